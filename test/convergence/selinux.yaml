cases:
  - state: selinux.boolean
    fakes: [selinux]
    setup: &setup |
      echo 'httpd_can_network_connect      (off  ,  off)  Allow httpd to connect' >boolean
      echo '/srv/old(/.*)?    all files          system_u:object_r:var_t:s0' >fcontext
      printf 'http_port_t tcp 80, 443\nssh_port_t tcp 2222\n' >port
      printf '100 zebra pp disabled\n400 local pp\n' >modules
    args: {name: httpd_can_network_connect, value: true, persist: true}
    check: grep '(on , on)' boolean
  - state: selinux.mode
    system: true
    fakes: [selinux]
    setup: echo Permissive >mode; mkdir -p /etc/selinux; printf 'SELINUX=permissive\nSELINUXTYPE=targeted\n' >/etc/selinux/config
    args: {name: enforcing}
    check: grep -x SELINUX=enforcing /etc/selinux/config && grep Enforcing mode
  - state: selinux.module
    fakes: [selinux]
    setup: *setup
    args: {name: zebra}
    check: grep -x '100 zebra pp' modules
  - state: selinux.module_remove
    fakes: [selinux]
    setup: *setup
    args: {name: local}
    check: '! grep local modules'
  - state: selinux.fcontext_policy_present
    fakes: [selinux]
    setup: *setup
    args: {name: "/srv/www(/.*)?", sel_type: httpd_sys_content_t}
    check: grep 'www.*httpd_sys_content_t' fcontext
  - state: selinux.fcontext_policy_present
    fakes: [selinux]
    setup: *setup
    args: {name: "/srv/old(/.*)?", sel_type: httpd_sys_content_t}
    check: '! grep var_t fcontext'
  - state: selinux.fcontext_policy_absent
    fakes: [selinux]
    setup: *setup
    args: {name: "/srv/old(/.*)?"}
    check: test ! -s fcontext
  - state: selinux.fcontext_policy_applied
    fakes: [selinux]
    setup: *setup
    args: {name: $T, recursive: true}
    check: grep -x $T relabelled
  - state: selinux.port_policy_present
    fakes: [selinux]
    setup: *setup
    args: {name: tcp/443, sel_type: ssh_port_t}
    check: grep 'ssh_port_t tcp 443' port
  - state: selinux.port_policy_absent
    fakes: [selinux]
    setup: *setup
    args: {name: ssh, protocol: tcp, port: 2222}
    check: '! grep 2222 port'
not_convergent:
  selinux.module_install: installs the file on every run
