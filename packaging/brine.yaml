name: brine
arch: ${ARCH}
version: ${VERSION}
section: admin
maintainer: The Brine project
description: Runs Salt's state trees and commands, and pyinfra's deploys
contents:
  - {src: 'dist/work/linux-${ARCH}/brine', dst: /usr/bin/brine, expand: true}
  - {src: dist/work/share/systemd/*, dst: /usr/lib/systemd/system/}
  - {src: dist/work/share/man/*, dst: /usr/share/man/man1/}
  - {src: dist/work/share/completion/bash, dst: /usr/share/bash-completion/completions/brine}
  - {src: dist/work/share/completion/fish, dst: /usr/share/fish/vendor_completions.d/brine.fish}
  - {src: dist/work/share/completion/zsh, dst: /usr/share/zsh/vendor-completions/_brine, packager: deb}
  - {src: dist/work/share/completion/zsh, dst: /usr/share/zsh/site-functions/_brine, packager: rpm}
