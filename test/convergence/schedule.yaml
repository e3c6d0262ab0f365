# The setups write a saved schedule in format 1, with the job n, so these also hold that format readable.
cases:
  - state: schedule.present
    args: {name: nightly, function: test.ping, cron: '0 3 * * *', splay: 60}
    check: grep -q nightly ../var/lib/brine/minion/schedule
  - state: schedule.absent
    setup: &enabled |
      mkdir -p ../var/lib/brine/minion
      printf '\001\203\246format\001\244jobs\201\241n\202\250function\241f\247seconds\001\250switches\200' >../var/lib/brine/minion/schedule
    args: {name: n}
    check: '! grep -q function ../var/lib/brine/minion/schedule'
  - state: schedule.disabled
    setup: *enabled
    args: {name: n}
    check: LC_ALL=C grep -q "$(printf '\241n\302')" ../var/lib/brine/minion/schedule
  - state: schedule.enabled
    setup: |
      mkdir -p ../var/lib/brine/minion
      printf '\001\203\246format\001\244jobs\201\241n\202\250function\241f\247seconds\001\250switches\201\241n\302' >../var/lib/brine/minion/schedule
    args: {name: n}
    check: LC_ALL=C grep -q "$(printf '\241n\303')" ../var/lib/brine/minion/schedule
