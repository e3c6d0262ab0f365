name: brine-salt-names
arch: all
version: ${VERSION}
section: admin
maintainer: The Brine project
description: Salt's command and service names, for Brine
depends: [brine]
# Salt's base package is salt-common as a deb, and salt as an rpm.
conflicts: [salt, salt-common, salt-api, salt-master, salt-minion, salt-ssh, salt-syndic]
rpm: {buildhost: localhost}
scripts:
  postinstall: packaging/scripts/reload
  postremove: packaging/scripts/reload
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
  - {src: brine-api.service, dst: /usr/lib/systemd/system/salt-api.service, type: symlink}
  - {src: brine-master.service, dst: /usr/lib/systemd/system/salt-master.service, type: symlink}
  - {src: brine-minion.service, dst: /usr/lib/systemd/system/salt-minion.service, type: symlink}
  - {src: brine-syndic.service, dst: /usr/lib/systemd/system/salt-syndic.service, type: symlink}
