cases:
  - state: rabbitmq_user.present
    fakes: [rabbitmq]
    setup: &setup |
      mkdir -p users/guest vhosts plugins; touch users/guest/tags vhosts/old plugins/rabbitmq_mqtt; echo guest >users/guest/password
    args: {name: app, password: s3cret, tags: [monitoring, management], perms: [{old: ['', '.*', '.*']}]}
    check: grep -x s3cret users/app/password && test -s users/app/on-old
  - state: rabbitmq_user.present
    fakes: [rabbitmq]
    setup: *setup
    args: {name: guest, password: s3cret}
    check: grep -x s3cret users/guest/password
  - state: rabbitmq_user.absent
    fakes: [rabbitmq]
    setup: *setup
    args: {name: guest}
    check: test ! -e users/guest
  - state: rabbitmq_vhost.present
    fakes: [rabbitmq]
    setup: *setup
    args: {name: new}
    check: test -e vhosts/new
  - state: rabbitmq_vhost.absent
    fakes: [rabbitmq]
    setup: *setup
    args: {name: old}
    check: test ! -e vhosts/old
  - state: rabbitmq_plugin.enabled
    fakes: [rabbitmq]
    setup: *setup
    args: {name: rabbitmq_management}
    check: test -e plugins/rabbitmq_management
  - state: rabbitmq_plugin.disabled
    fakes: [rabbitmq]
    setup: *setup
    args: {name: rabbitmq_mqtt}
    check: test ! -e plugins/rabbitmq_mqtt
