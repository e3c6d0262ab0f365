cases:
  - state: acl.present
    needs: [setfacl]
    setup: mkdir -p d/sub; touch d/file
    args: {name: $T/d, acl_type: 'd:user', acl_name: daemon, perms: rx, recurse: true}
    check: getfacl d/sub | grep -qx default:user:daemon:r-x
  - state: acl.present
    needs: [setfacl]
    setup: mkdir d; touch d/file; setfacl -m g:daemon:r,u:bin:r d
    args: {name: $T/d, acl_type: group, acl_name: daemon, perms: rwX, recurse: true, force: true}
    check: getfacl d/file | grep -qx group:daemon:rw- && ! getfacl d | grep user:bin
  - state: acl.absent
    needs: [setfacl]
    setup: touch f; setfacl -m u:daemon:r f
    args: {name: $T/f, acl_type: user, acl_name: daemon}
    check: '! getfacl f | grep daemon'
  - state: acl.list_present
    needs: [setfacl]
    setup: touch f; setfacl -m u:daemon:r,u:sys:r f
    args: {name: $T/f, acl_type: user, acl_names: [daemon, bin], perms: r, force: true}
    check: test "$(getfacl f | grep '^user:[a-z]' | xargs)" = 'user:daemon:r-- user:bin:r--'
  - state: acl.list_absent
    needs: [setfacl]
    setup: touch f; setfacl -m u:daemon:r,u:sys:r f
    args: {name: $T/f, acl_type: user, acl_names: [daemon, bin]}
    check: test "$(getfacl f | grep '^user:[a-z]')" = user:sys:r--
