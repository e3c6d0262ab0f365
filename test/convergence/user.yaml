cases:
  - state: user.present
    system: true
    args: {name: ann, password: secret, hash_password: true, password_lock: true, mindays: 0, maxdays: 30, groups: [adm]}
    check: grep -q '^ann:!\$6\$.*:0:30:' /etc/shadow
  - state: user.present
    system: true
    setup: useradd -G adm,users ann
    args: {name: ann, gid: users, allow_gid_change: true, groups: [ann], home: $T/home, empty_password: true}
    check: test "$(id -Gn ann)" = 'users ann' && test -d home && grep -q '^ann::' /etc/shadow
  - {state: user.absent, system: true, setup: useradd ann, args: {name: ann}, check: '! id ann'}
  - {state: group.present, system: true, args: {name: crew, members: [root]}, check: grep -q '^crew:.*:root' /etc/group}
  - {state: group.absent, system: true, setup: groupadd crew, args: {name: crew}, check: '! getent group crew'}
