cases:
  - state: host.present
    system: true
    setup: |
      printf '# kept\r\n\r\n10.1.1.1 web old # why\r\n10.1.1.2 db' >>/etc/hosts
    args: {name: web, ip: [10.1.1.2, '2001:db8::1'], clean: true, comment: ours}
    check: |
      getent hosts 10.1.1.2 | grep -q 'db web' && grep -qx '# kept' /etc/hosts && grep -qx '10.1.1.1..old..# why' /etc/hosts
  - state: host.absent
    system: true
    setup: printf '10.1.1.1 web\n10.1.1.1 db web\n' >>/etc/hosts
    args: {name: web, ip: 10.1.1.1}
    check: test "$(grep 10.1.1.1 /etc/hosts | xargs)" = '10.1.1.1 db'
  - state: host.only
    system: true
    setup: printf '10.1.1.1 web\n10.1.1.1 db\n' >>/etc/hosts
    args: {name: 10.1.1.1, hostnames: [a, b]}
    check: test "$(grep 10.1.1.1 /etc/hosts | xargs)" = '10.1.1.1 a b'
