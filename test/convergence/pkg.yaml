cases:
  - state: pkg.installed
    system: true
    watch: [/var/lib/dpkg]
    setup: &repository |
      mkdir -p /srv/repo; cd /srv/repo
      for version in 1.0 2.0; do
        mkdir -p -m 755 $version/DEBIAN
        printf 'Package: tiny\nVersion: %s\nArchitecture: all\nMaintainer: x\nDescription: x\n' $version >$version/DEBIAN/control
        dpkg-deb -Zgzip -b $version $version.deb
        cat $version/DEBIAN/control >>Packages
        printf 'Filename: ./%s.deb\nSize: %s\nSHA256: %s\n\n' $version $(stat -c %s $version.deb) $(sha256sum <$version.deb | cut -c-64) >>Packages
      done
      rm -rf /etc/apt/sources.list.d/*
      echo "deb [trusted=yes] file:/srv/repo ./" >/etc/apt/sources.list
      apt-get update; dpkg -i 1.0.deb
    args: {name: tiny, version: '2.0', refresh: false}
    differs: [tiny]
    check: &upgraded dpkg-query -W tiny | grep -q 2.0
  - {state: pkg.latest, system: true, setup: *repository, args: {name: tiny, refresh: false}, check: *upgraded}
  - {state: pkg.uptodate, system: true, setup: *repository, args: {name: all}, check: *upgraded}
  - {state: pkg.removed, system: true, setup: *repository, args: {name: tiny}, differs: [tiny], check: '! dpkg -s tiny'}
  - {state: pkg.purged, system: true, setup: *repository, args: {name: tiny}, check: '! dpkg -s tiny'}
  - state: pkg.removed
    system: true
    setup: |
      mkdir -p -m 755 tiny/DEBIAN
      printf 'Package: tiny\nVersion: 1\nArchitecture: all\nMaintainer: x\nDescription: x\n' >tiny/DEBIAN/control
      dpkg-deb -Zgzip -b tiny; dpkg --unpack tiny.deb
    args: {name: tiny}
    differs: [tiny]
    check: '! dpkg -s tiny'
  - {state: pkg.held, system: true, args: {name: bash}, check: apt-mark showhold | grep -qx bash}
  - {state: pkg.unheld, system: true, setup: apt-mark hold bash, args: {name: bash}, check: '! apt-mark showhold | grep -qx bash'}
  - state: pkgrepo.managed
    system: true
    needs: [gpg]
    setup: gpg --homedir $T --batch --no-default-keyring --keyring /usr/share/keyrings/debian-archive-keyring.gpg --armor --export >$TREE/key.asc
    args:
      name: deb [signed-by=/etc/apt/keyrings/tiny.gpg] file:/srv stable main
      file: /etc/apt/sources.list.d/tiny.list
      key_url: salt://key.asc
      refresh: false
    check: grep -q stable /etc/apt/sources.list.d/tiny.list && gpg --homedir $T --show-keys /etc/apt/keyrings/tiny.gpg
  - state: pkgrepo.absent
    system: true
    setup: echo 'deb file:/srv stable main extra' >/etc/apt/sources.list.d/tiny.list
    args: {name: 'deb file:/srv stable main'}
    check: grep -qx 'deb file:/srv stable extra' /etc/apt/sources.list.d/tiny.list
