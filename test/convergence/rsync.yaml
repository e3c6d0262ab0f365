cases:
  - state: rsync.synchronized
    needs: [rsync]
    setup: mkdir from to; echo new >from/a; touch from/skip to/stale
    args: {name: $T/to, source: $T/from/, delete: true, exclude: skip}
    check: test "$(ls to)" = a
  - state: rsync.synchronized
    needs: [rsync]
    setup: mkdir from; echo new >from/a
    args: {name: $T/deep/to, source: $T/from, prepare: true}
    check: cmp from/a deep/to/from/a
