cases:
  - state: archive.extracted
    setup: mkdir -p src/app/ro; echo x >src/app/ro/f; ln src/app/ro/f src/app/hard; ln -s ro src/app/link; tar -C src -czf $TREE/a.tgz app
    args: {name: $T/out, source: 'salt://a.tgz'}
    check: diff -r src out; test out/app/hard -ef out/app/ro/f; test -L out/app/link
  - state: archive.extracted
    system: true
    setup: mkdir -p app; echo x >app/f; tar -cf a.tar app; mkdir out; cp app/f out
    args: {name: $T/out, source: $T/a.tar, options: --strip-components=1, enforce_toplevel: false, user: daemon}
    check: test $(stat -c %U out/f) = daemon
