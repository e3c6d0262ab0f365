cases:
  - state: webutil.user_exists
    needs: [htpasswd]
    setup: htpasswd -bc users ann old
    args: {name: ann, password: ' new one', htpasswd_file: $T/users, update: true, options: B}
    check: htpasswd -bv users ann ' new one'
  - state: webutil.user_absent
    needs: [htpasswd]
    setup: htpasswd -bc users ann old; htpasswd -b users anna old
    args: {name: ann, htpasswd_file: $T/users}
    check: 'test $(cut -d: -f1 users) = anna'
