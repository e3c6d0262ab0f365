cases:
  - state: alias.present
    system: true
    setup: &aliases |
      printf '# mail\nops: ann,\n  bob # team\nwww: root\n' >/etc/aliases
      printf '#!/bin/sh\ncp /etc/aliases /etc/aliases.built\n' >/usr/local/sbin/newaliases; chmod +x /usr/local/sbin/newaliases
    args: {name: ops, target: [cy, di]}
    check: |
      printf '# mail\nops: cy, di # team\nwww: root\n' | cmp - /etc/aliases.built
  - state: alias.absent
    system: true
    setup: *aliases
    args: {name: ops}
    check: |
      printf '# mail\nwww: root\n' | cmp - /etc/aliases.built
