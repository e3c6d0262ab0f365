cases:
  - state: iptables.append
    system: true
    needs: [iptables]
    setup: &setup |
      iptables -N OLD; iptables -A OLD -j DROP; iptables -A INPUT -i lo -j ACCEPT
    args: {name: web, chain: INPUT, jump: ACCEPT, protocol: tcp, dports: [80, 443], save: $T/saved/rules}
    check: grep '^-A INPUT' saved/rules | tail -1 | grep -x -- '-A INPUT -p tcp -m multiport --dports 80,443 -j ACCEPT'
  - state: iptables.append
    system: true
    needs: [iptables]
    setup: *setup
    args: {name: two, chain: INPUT, rules: [{jump: OLD}, {chain: OLD, jump: RETURN}]}
    check: test $(iptables -S | grep -c ^-A) = 4
  - state: iptables.insert
    system: true
    needs: [iptables]
    setup: *setup
    args: {name: first, chain: INPUT, position: 1, source: 192.0.2.1, jump: DROP}
    check: iptables -S INPUT 1 | grep DROP
  - state: iptables.delete
    system: true
    needs: [iptables]
    setup: *setup
    args: {name: local, chain: INPUT, if: lo, jump: ACCEPT}
    check: '! iptables -S | grep -w lo'
  - state: iptables.chain_present
    system: true
    needs: [iptables]
    setup: *setup
    args: {name: NEW}
    check: iptables -S | grep -x -- '-N NEW'
  - state: iptables.chain_absent
    system: true
    needs: [iptables]
    setup: *setup
    args: {name: OLD}
    check: '! iptables -S | grep OLD'
  - state: iptables.set_policy
    system: true
    needs: [iptables]
    setup: *setup
    args: {name: closed, chain: INPUT, policy: DROP}
    check: iptables -S | grep -x -- '-P INPUT DROP'
  - state: iptables.flush
    system: true
    needs: [iptables]
    setup: *setup
    args: {name: empty, chain: INPUT}
    check: test $(iptables -S | grep -c ^-A) = 1
  - state: iptables.append
    system: true
    needs: [ip6tables]
    args: {name: log, family: ipv6, chain: INPUT, protocol: tcp, dport: 22, connstate: NEW, source: '! 2001:db8::/32', comment: a b, jump: LOG, log-prefix: 'in: '}
    check: ip6tables -S | grep '! -s 2001:db8::/32 .*--comment "a b"'
  - state: iptables.append
    system: true
    needs: [iptables]
    args: {name: forward, table: nat, chain: PREROUTING, protocol: tcp, dport: 80, jump: DNAT, to-destination: '192.0.2.1:8080'}
    check: iptables -t nat -S | grep 192.0.2.1:8080
