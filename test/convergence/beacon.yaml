# The setups write changes in format 1, with the beacon load, so these also hold that format readable.
cases:
  - state: beacon.present
    args: {name: load, averages: {1m: [0, 9]}, save: true}
    check: grep -q averages ../var/lib/brine/minion/beacons
  - state: beacon.absent
    setup: &enabled |
      mkdir -p ../var/lib/brine/minion
      printf '\001\202\246format\001\244jobs\201\244load\221\201\250interval\001' >../var/lib/brine/minion/beacons.unsaved
    args: {name: load}
    check: '! grep -q interval ../var/lib/brine/minion/beacons.unsaved'
  - state: beacon.disabled
    setup: *enabled
    args: {name: load}
    check: LC_ALL=C grep -q "$(printf '\244load\302')" ../var/lib/brine/minion/beacons.unsaved
  - state: beacon.enabled
    setup: |
      mkdir -p ../var/lib/brine/minion
      printf '\001\203\246format\001\244jobs\201\244load\221\201\250interval\001\250switches\201\244load\302' >../var/lib/brine/minion/beacons.unsaved
    args: {name: load}
    check: LC_ALL=C grep -q "$(printf '\244load\303')" ../var/lib/brine/minion/beacons.unsaved
