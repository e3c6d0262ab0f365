cases:
  - state: sysctl.present
    system: true
    watch: [/var/tmp/kernel]
    setup: |
      mkdir /var/tmp/kernel; echo 0 >/var/tmp/kernel/fake.range
      printf '# kept\nfake.range=1\nfake.range = 2\n' >conf
      cat >$(command -v sysctl) <<'END'
      #!/bin/sh
      # sysctl(8): -n NAME prints a value, and -w NAME=VALUE sets one. The kernel puts tabs between numbers.
      file=/var/tmp/kernel/${3%%=*}
      [ -e "$file" ] || { echo "sysctl: cannot stat $file" >&2; exit 255; }
      case $1 in -n) cat "$file" ;; -w) echo "${3#*=}" | tr ' ' '\t' >"$file" ;; esac
      END
    args: {name: fake.range, value: 10 20, config: $T/conf}
    check: printf '# kept\nfake.range = 10 20\n' | cmp - conf && grep -q 10.20 /var/tmp/kernel/fake.range
