cases:
  - state: file.managed
    setup: echo old >f
    args: {name: $T/f, contents: new, mode: 640}
    check: grep -qx new f; test $(stat -c %a f) = 640
  - state: file.managed
    setup: echo '{{ n }}' >$TREE/f.j2
    args: {name: $T/a/b/f, source: 'salt://f.j2', template: jinja, context: {n: 7}, makedirs: true}
    check: grep -qx 7 a/b/f
  - state: file.managed
    setup: seq 100000 >$TREE/big; seq 100000 | tr 7 8 >f
    args: {name: $T/f, source: 'salt://big'}
    check: cmp f $TREE/big
  - state: file.managed
    system: true
    args: {name: /etc/brine-test.conf, contents: x, user: daemon, group: adm, mode: 4750}
    check: test "$(stat -c '%a %U %G' /etc/brine-test.conf)" = '4750 daemon adm'
  - state: file.directory
    args: {name: $T/a/b, makedirs: true, mode: 750}
    check: test $(stat -c %a a/b) = 750
  - state: file.directory
    setup: mkdir -p d/sub d/stale; touch d/sub/kept.local d/sub/f d/stale/f
    args: {name: $T/d, dir_mode: 700, file_mode: 600, recurse: [mode], clean: true, exclude_pat: '*.local'}
    check: test "$(find d -printf '%p %m ')" = 'd 700 d/sub 700 d/sub/kept.local 600 '
  - state: file.absent
    setup: mkdir -p d/sub kept; touch kept/f; ln -s ../../kept d/sub/link
    args: {name: $T/d}
    check: test ! -e d; test -e kept/f
  - state: file.symlink
    setup: mkdir link
    args: {name: $T/link, target: /etc, backupname: saved}
    check: test $(readlink link) = /etc; test -d saved
  - state: file.hardlink
    setup: touch f
    args: {name: $T/link, target: $T/f}
    check: test link -ef f
  - state: file.recurse
    setup: mkdir -p $TREE/d/sub d/one; echo 1 >$TREE/d/one; echo 2 >$TREE/d/sub/two; ln -s one $TREE/d/link; touch d/sub d/stale
    args: {name: $T/d, source: 'salt://d', clean: true, keep_symlinks: true}
    check: diff -r d $TREE/d; test -L d/link
    differs: ['*']
  - state: file.replace
    setup: printf 'a=1\r\n' >f
    args: {name: $T/f, pattern: '^b=\d+$', repl: b=2, append_if_not_found: true}
    check: printf 'a=1\r\nb=2\r\n' | cmp - f; printf 'a=1\r\n' | cmp - f.bak
  - state: file.line
    setup: printf '[x]\r\n  a\r\n' >f
    args: {name: $T/f, mode: ensure, after: ' a$', content: b}
    check: printf '[x]\r\n  a\r\n  b\r\n' | cmp - f
  - state: file.append
    setup: printf a >f
    args: {name: $T/f, text: [a, "b 'c'\nd"]}
    check: printf "a\nb 'c'\nd\n" | cmp - f
  - state: file.prepend
    setup: printf 'a\ntop\n' >f
    args: {name: $T/f, text: top, header: true}
    check: printf 'top\na\ntop\n' | cmp - f
  - state: file.comment
    setup: printf '#an x\nthe x\n' >f
    args: {name: $T/f, regex: '.*x$'}
    check: printf '#an x\n#the x\n' | cmp - f
  - state: file.uncomment
    setup: echo '#Port 22' >f
    args: {name: $T/f, regex: '(?i)^port'}
    check: grep -qx 'Port 22' f
  - state: file.blockreplace
    setup: printf a >f
    args: {name: $T/f, content: x, marker_start: '# <', marker_end: '# >', append_if_not_found: true}
    check: |
      printf 'a\n# <\nx\n# >\n' | cmp - f
  - state: file.keyvalue
    setup: printf 'a=1\na=2' >f
    args: {name: $T/f, key_values: {a: 3, b: 4}, append_if_not_found: true}
    check: printf 'a=3\nb=4\n' | cmp - f
  - state: file.serialize
    setup: |
      echo 'a: 1' >f
    args: {name: $T/f, dataset: {b: [2]}, merge_if_exists: true}
    check: |
      printf 'a: 1\nb:\n- 2\n' | cmp - f
  - state: file.decode
    setup: echo old >f
    args: {name: $T/f, encoded_data: bmV3Cg==}
    check: grep -qx new f
  - state: file.copy
    setup: mkdir -p d/sub; echo x >d/sub/f; ln -s sub d/link
    args: {name: $T/copy, source: $T/d}
    check: diff -r d copy; test -L copy/link; test "$(ls -A | xargs)" = 'copy d'
  - state: file.rename
    setup: mkdir d; touch d/f new
    args: {name: $T/new, source: $T/d, force: true}
    check: test -f new/f; test ! -e d
  - state: file.rename
    system: true
    setup: mkdir d other; mount -t tmpfs tmpfs /mnt; echo x >d/f; chown daemon d/f
    args: {name: /mnt/d, source: $T/d}
    check: test $(stat -c %U /mnt/d/f) = daemon; test ! -e d
  - state: file.mknod
    args: {name: $T/pipe, ntype: p, mode: 660}
    check: test -p pipe; test $(stat -c %a pipe) = 660
  - state: file.patch
    needs: [patch]
    setup: mkdir d; echo a >d/f; printf '%s\n' '--- x/f' '+++ x/f' '@@ -1 +1 @@' -a +b >$TREE/p
    args: {name: $T/d, source: 'salt://p', strip: 1}
    check: grep -qx b d/f
    differs: [pid, stdout]
  - state: file.tidied
    setup: touch new; touch -d '9 days ago' old
    args: {name: $T, age: 7, time_comparison: mtime}
    check: test "$(ls)" = new
  - state: file.pruned
    setup: mkdir -p d/a/b d/full; touch d/full/f
    args: {name: $T/d, ignore_errors: true}
    check: test "$(ls d)" = full
    differs: [deleted]
  - state: file.retention_schedule
    setup: touch -d 2020-01-01 a; touch -d 2020-01-02 b; touch -d 2020-01-03 c
    args: {name: $T, retain: {most_recent: 1, first_of_year: 1}}
    check: test "$(ls | xargs)" = 'a c'
not_convergent:
  file.accumulated: only collects text for other states
  file.exists: only checks
  file.missing: only checks
  file.touch: sets the times on every run
  file.cached: changes only Brine's own cache, which a Go test with a web server checks
  file.not_cached: changes only Brine's own cache, which a Go test with a web server checks
