cases:
  - state: kmod.present
    system: true
    watch: [/var/tmp/kernel]
    setup: &kernel |
      mkdir -p /var/tmp/kernel /etc/modules-load.d; touch /var/tmp/kernel/fake_old
      echo fake-old | tee /etc/modules >/etc/modules-load.d/salt_managed.conf
      cat >/usr/local/sbin/lsmod <<'END'
      #!/bin/sh
      # lsmod(8), modprobe(8) and rmmod(8), for a kernel that has fake_builtin built in.
      cd /var/tmp/kernel
      case "${0##*/} $*" in
      'lsmod ') echo 'Module Size Used by'; for each in $(ls); do echo "$each 16384 0"; done ;;
      'modprobe --show-depends -- fake_builtin') echo "builtin $3" ;;
      'modprobe --show-depends -- '*) echo "insmod /lib/modules/$3.ko" ;;
      'modprobe -- fake'*) touch $(echo $2 | tr - _) ;;
      'rmmod -- '*) rm $2 ;;
      *) exit 1 ;;
      esac
      END
      chmod +x /usr/local/sbin/lsmod; ln -s lsmod /usr/local/sbin/modprobe; ln -s lsmod /usr/local/sbin/rmmod
      test $(command -v modprobe) = /usr/local/sbin/modprobe
    args: {name: both, mods: [fake-new, fake_builtin], persist: true}
    check: lsmod | grep -q fake_new && grep -qx fake-new /etc/modules /etc/modules-load.d/salt_managed.conf
  - state: kmod.absent
    system: true
    setup: *kernel
    args: {name: fake_old, persist: true}
    check: "! lsmod | grep fake_old && grep -qx '#fake-old' /etc/modules /etc/modules-load.d/salt_managed.conf"
