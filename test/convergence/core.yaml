cases:
  - state: environ.setenv
    args: {name: BRINE_DEMO, value: set, update_minion: true}
    check: test "$BRINE_DEMO" = set
  - state: grains.present
    args: {name: role, value: web}
    check: grep -q 'role. web' ../etc/grains
  - state: grains.absent
    setup: "echo 'role: web' >../etc/grains"
    args: {name: role, destructive: true}
    check: test -z "$(grep role ../etc/grains)"
  - state: grains.append
    setup: "echo 'roles: [web]' >../etc/grains"
    args: {name: roles, value: db}
    check: grep -q db ../etc/grains
  - state: grains.list_present
    args: {name: roles, value: [web, db]}
    check: grep -q db ../etc/grains
    differs: [new]
  - state: grains.list_absent
    setup: "echo 'roles: [web, db]' >../etc/grains"
    args: {name: roles, value: db}
    check: test -z "$(grep db ../etc/grains)"
not_convergent:
  grains.exists: only checks
  loop.*: calls a function on every run
  module.*: calls a function on every run, or whenever a watched state changes
  test.*: gives a fixed result, and changes nothing
