cases:
  - state: cron.present
    system: true
    watch: [/var/spool/cron]
    setup: &tab |
      printf '%s\n' '1 1 * * * mine' '# Lines below here are managed by Salt, do not edit' A=1 '# SALT_CRON_IDENTIFIER:job' '@reboot old' | crontab -
    args: {name: 'echo "a  b" X=1', identifier: job, minute: random, hour: '9:11', comment: "two\nlines"}
    check: crontab -l | grep -Eqx '[0-9]+ (9|10|11) \* \* \* echo "a  b" X=1' && crontab -l | grep -q mine && ! crontab -l | grep old
  - state: cron.absent
    system: true
    setup: *tab
    args: {name: other, identifier: job}
    check: crontab -l | grep -q mine && ! crontab -l | grep -e old -e job
  - state: cron.env_present
    system: true
    setup: *tab
    args: {name: A}
    check: test "$(crontab -l | grep ^A)" = 'A=""'
  - state: cron.env_absent
    system: true
    setup: *tab
    args: {name: A}
    check: '! crontab -l | grep A=1'
  - state: cron.file
    system: true
    setup: useradd ann; printf '@daily {{ what }}' >$TREE/tab
    args: {name: 'salt://tab', user: ann, template: jinja, context: {what: work}}
    check: test "$(crontab -u ann -l)" = '@daily work'
