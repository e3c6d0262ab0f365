cases:
  - state: alternatives.install
    system: true
    args: {name: tool, link: $T/tool, path: /bin/true, priority: 5}
    check: ./tool
  - state: alternatives.set
    system: true
    setup: &choices |
      update-alternatives --install $T/tool tool /bin/false 1
      update-alternatives --install $T/tool tool /bin/true 2
      update-alternatives --set tool /bin/false
    args: {name: tool, path: /bin/true}
    check: ./tool
  - {state: alternatives.auto, system: true, setup: *choices, args: {name: tool}, check: ./tool}
  - {state: alternatives.remove, system: true, setup: *choices, args: {name: tool, path: /bin/false}, check: ./tool}
