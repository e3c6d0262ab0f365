cases:
  - state: debconf.set
    system: true
    needs: [debconf-get-selections]
    args: {name: tiny, data: {tiny/on: {type: boolean, value: true}, tiny/key: {type: password, value: a secret}}}
    differs: ['tiny/*']
    check: debconf-get-selections | grep -q 'tiny/on.*true'
not_convergent:
  debconf.set_file: loads the file on every run
