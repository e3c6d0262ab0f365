cases:
  - state: chocolatey.installed
    fakes: [chocolatey]
    setup: &setup |
      printf 'Git|2.9.0\nGit|2.40.0\nGit|2.44.0\n7zip|23.1.0\n' >feed; echo 'Git|2.40.0' >lib
      echo 'inside|https://old.example/|False||||False|False|False' >sources
    args: {name: 7zip, install_args: '/D="C:\a b"', package_args: /NoIcon, execution_timeout: 60}
    check: grep -qx '7zip|23.1.0' lib && grep -qxF -- '--install-arguments=/D="C:\a b"' last
  - state: chocolatey.installed
    fakes: [chocolatey]
    env: {CHOCO: 1.4.0}
    setup: *setup
    args: {name: git, version: 2.9.0}
    check: test "$(cat lib)" = 'Git|2.9.0' && grep -qx -- --allow-downgrade last
  - state: chocolatey.installed
    fakes: [chocolatey]
    env: {CHOCO: 1.4.0}
    setup: *setup
    args: {name: git, version: 2.9.0, allow_multiple: true}
    check: test $(grep -c Git lib) = 2
  - state: chocolatey.upgraded
    fakes: [chocolatey]
    setup: *setup
    args: {name: git}
    check: test "$(cat lib)" = 'Git|2.44.0'
  - state: chocolatey.uninstalled
    fakes: [chocolatey]
    setup: *setup
    args: {name: GIT}
    check: test ! -s lib
  - state: chocolatey.source_present
    fakes: [chocolatey]
    setup: *setup
    args: {name: inside, source_location: 'https://new.example/', username: me, password: secret, priority: 2}
    check: test "$(cut -d'|' -f1,2,4,6 sources)" = 'inside|https://new.example/|me|2'
not_convergent:
  chocolatey.bootstrapped: needs Windows PowerShell and Chocolatey's own script; test/windows covers its failure, and its finding Chocolatey there
  chocolatey.unbootstrapped: needs Windows; test/windows holds it to the rules under Wine
