cases:
  - state: ssh_auth.present
    system: true
    setup: useradd -m ann
    args: {name: 'command="echo ssh-rsa a,b" ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB my key', user: ann}
    check: ssh-keygen -lf ~ann/.ssh/authorized_keys | grep -q 'my key' && test "$(stat -c %U%a ~ann/.ssh ~ann/.ssh/* | xargs)" = 'ann700 ann600'
  - state: ssh_auth.absent
    system: true
    setup: &keys printf '# ours\nnot a key\nno-pty ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB\nssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgIC b\nssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB a\n' >keys
    args: {name: AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB, user: root, config: $T/keys}
    check: printf '# ours\nnot a key\nssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgIC b\n' | cmp - keys
  - state: ssh_auth.manage
    system: true
    setup: *keys
    args: {name: all, ssh_keys: [AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB], enc: ed25519, options: [restrict], user: root, config: $T/keys}
    check: printf '# ours\nnot a key\nrestrict ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB\n' | cmp - keys
  - state: ssh_known_hosts.present
    needs: [ssh-keygen]
    setup: echo '[box.test]:2222 ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgIC' >known; ssh-keygen -Hf known
    args: {name: box.test, port: 2222, enc: ssh-ed25519, key: AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB, config: $T/known}
    check: ssh-keygen -F '[box.test]:2222' -f known | grep -q AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB && ! grep -e box.test -e AAAAC3NzaC1lZDI1NTE5AAAAIAICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgIC known
  - state: ssh_known_hosts.absent
    setup: printf 'box.test,10.0.0.1 ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB\n@revoked box.test ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgIC\n' >known
    args: {name: box.test, config: $T/known}
    check: test "$(cut -d' ' -f1 known)" = @revoked
