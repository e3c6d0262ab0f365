name: brine
arch: ${ARCH}
version: ${VERSION}
section: admin
maintainer: The Brine project
description: Runs Salt's state trees and commands, and pyinfra's deploys
rpm: {buildhost: localhost}
scripts:
  postinstall: packaging/scripts/daemons
  preremove: packaging/scripts/daemons
  postremove: packaging/scripts/reload
# Nothing goes in /etc/brine: settings there would be read in place of Salt's.
contents:
  - {src: 'linux-${ARCH}/brine', dst: /usr/bin/brine, expand: true}
  - {src: share/systemd/*, dst: /usr/lib/systemd/system/}
  - {src: share/man/*, dst: /usr/share/man/man1/}
  - {src: share/completion/bash, dst: /usr/share/bash-completion/completions/brine}
  - {src: share/completion/fish, dst: /usr/share/fish/vendor_completions.d/brine.fish}
  - {src: share/completion/zsh, dst: /usr/share/zsh/vendor-completions/_brine, packager: deb}
  - {src: share/completion/zsh, dst: /usr/share/zsh/site-functions/_brine, packager: rpm}
  - {src: manual, dst: /usr/share/doc/brine, type: tree}
