cases:
  - state: ini.options_present
    setup: printf '[a]\r\n\tx = 1\r\n\ty = 2\r\n' >f
    args: {name: $T/f, sections: {a: {x: 5, z: 6}}}
    check: printf '[a]\r\n\tx = 5\r\n\ty = 2\r\n\tz = 6\r\n' | cmp - f
  - state: ini.options_absent
    setup: printf '[a]\nx =\ny = 2\n' >f
    args: {name: $T/f, sections: {a: [x]}}
    check: printf '[a]\ny = 2\n' | cmp - f
  - state: ini.sections_present
    args: {name: $T/f, sections: [a]}
    check: echo '[a]' | cmp - f
  - state: ini.sections_absent
    setup: printf '[a]\n[b]\n' >f
    args: {name: $T/f, sections: [a]}
    check: echo '[b]' | cmp - f
