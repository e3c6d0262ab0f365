name: brine-salt-names
arch: all
version: ${VERSION}
section: admin
maintainer: The Brine project
description: Salt's command names, for Brine
depends: [brine]
conflicts: [salt, salt-common]
contents:
  - {src: brine, dst: /usr/bin/salt, type: symlink}
  - {src: brine, dst: /usr/bin/salt-api, type: symlink}
  - {src: brine, dst: /usr/bin/salt-call, type: symlink}
  - {src: brine, dst: /usr/bin/salt-cp, type: symlink}
  - {src: brine, dst: /usr/bin/salt-key, type: symlink}
  - {src: brine, dst: /usr/bin/salt-master, type: symlink}
  - {src: brine, dst: /usr/bin/salt-minion, type: symlink}
  - {src: brine, dst: /usr/bin/salt-run, type: symlink}
  - {src: brine, dst: /usr/bin/salt-ssh, type: symlink}
  - {src: brine, dst: /usr/bin/salt-syndic, type: symlink}
