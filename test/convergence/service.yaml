# The fakes follow systemctl(1), rc-service(8) and rc-update(8).
cases:
  - state: service.running
    system: true
    setup: &systemd |
      mkdir -p /run/systemd/system /etc/systemd/system
      touch /run/up.service.active /run/up.service.enabled /run/hidden.service.active; ln -s /dev/null /etc/systemd/system/hidden.service
      cat >/usr/local/bin/systemctl <<'END'
      #!/bin/sh
      for unit; do :; done
      [ $1 = --no-ask-password ] && shift
      case $1 in
        show) echo LoadState=loaded
          [ -e /run/$unit.active ] && echo ActiveState=active || echo ActiveState=inactive
          [ -e /run/$unit.enabled ] && echo UnitFileState=enabled || echo UnitFileState=disabled ;;
        start) touch /run/$unit.active ;;
        stop) rm /run/$unit.active ;;
        enable) touch /run/$unit.enabled ;;
        disable) rm /run/$unit.enabled ;;
        mask) ln -s /dev/null /etc/systemd/system/$unit ;;
        unmask) rm /etc/systemd/system/$unit ;;
        *) exit 1 ;;
      esac
      END
      chmod +x /usr/local/bin/systemctl
    args: {name: down, enable: true}
    check: test -e /run/down.service.active -a -e /run/down.service.enabled
  - {state: service.running, system: true, setup: *systemd, args: {name: hidden, unmask: true}, check: test ! -L /etc/systemd/system/hidden.service}
  - {state: service.dead, system: true, setup: *systemd, args: {name: up}, check: test ! -e /run/up.service.active}
  - {state: service.enabled, system: true, setup: *systemd, args: {name: down}, check: test -e /run/down.service.enabled}
  - {state: service.disabled, system: true, setup: *systemd, args: {name: up}, check: test ! -e /run/up.service.enabled}
  - {state: service.masked, system: true, setup: *systemd, args: {name: up}, check: test -L /etc/systemd/system/up.service}
  - {state: service.unmasked, system: true, setup: *systemd, args: {name: hidden}, check: test ! -L /etc/systemd/system/hidden.service}
  - state: service.running
    system: true
    setup: |
      rm -rf /run/systemd; mkdir -p /run/openrc /etc/runlevels/default; touch /run/openrc/softlevel /etc/init.d/demo
      printf '#!/bin/sh\ncase $2 in start) touch /run/$1.up ;; status) [ -e /run/$1.up ] || exit 3 ;; esac\n' >/usr/local/bin/rc-service
      printf '#!/bin/sh\n[ $1 = add ] && ln -s /etc/init.d/$2 /etc/runlevels/$3/\n' >/usr/local/bin/rc-update
      chmod +x /usr/local/bin/rc-* /etc/init.d/demo
    args: {name: demo, enable: true}
    check: test -e /run/demo.up -a -L /etc/runlevels/default/demo
