cases:
  - state: locale.present
    system: true
    needs: [locale-gen]
    args: {name: nb_NO.utf8}
    check: locale -a | grep -qx nb_NO.utf8 && grep -qx 'nb_NO.UTF-8 UTF-8' /etc/locale.gen
  - state: locale.system
    system: true
    setup: printf 'LANG="C"\nLC_TIME=C\n' >/etc/default/locale
    args: {name: C.UTF-8}
    check: printf 'LANG=C.UTF-8\nLC_TIME=C\n' | cmp - /etc/default/locale
