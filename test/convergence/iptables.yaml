cases:
  - state: iptables.append
    fakes: [iptables]
    setup: &setup |
      printf '%s\n' '-P INPUT ACCEPT' '-N OLD' '-A OLD --jump DROP' '-A INPUT -i lo --jump ACCEPT' >rules
    args: {name: web, chain: INPUT, jump: ACCEPT, protocol: tcp, dports: [80, 443], save: $T/saved/rules}
    check: tail -1 saved/rules | grep -x -- '-A INPUT -p tcp -m multiport --dports 80,443 --jump ACCEPT'
  - state: iptables.append
    fakes: [iptables]
    setup: *setup
    args: {name: two, chain: INPUT, rules: [{jump: OLD}, {chain: OLD, jump: RETURN}]}
    check: test $(grep -c ^-A rules) = 4
  - state: iptables.insert
    fakes: [iptables]
    setup: *setup
    args: {name: first, chain: INPUT, position: 1, source: 192.0.2.1, jump: DROP}
    check: grep '^-A INPUT' rules | head -1 | grep DROP
  - state: iptables.delete
    fakes: [iptables]
    setup: *setup
    args: {name: local, chain: INPUT, if: lo, jump: ACCEPT}
    check: '! grep -w lo rules'
  - state: iptables.chain_present
    fakes: [iptables]
    setup: *setup
    args: {name: NEW}
    check: grep -x -- '-N NEW' rules
  - state: iptables.chain_absent
    fakes: [iptables]
    setup: *setup
    args: {name: OLD}
    check: '! grep OLD rules'
  - state: iptables.set_policy
    fakes: [iptables]
    setup: *setup
    args: {name: closed, chain: INPUT, policy: DROP}
    check: grep -x -- '-P INPUT DROP' rules
  - state: iptables.flush
    fakes: [iptables]
    setup: *setup
    args: {name: empty, chain: INPUT}
    check: test $(grep -c ^-A rules) = 1
