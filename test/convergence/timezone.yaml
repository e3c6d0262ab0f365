cases:
  - state: timezone.system
    system: true
    setup: printf '0.0 0 0.0\n0\nLOCAL\n' >/etc/adjtime; echo Etc/UTC >/etc/timezone
    args: {name: Asia/Tokyo}
    check: test $(env -u TZ date +%Z) = JST && grep -qx UTC /etc/adjtime && grep -qx Asia/Tokyo /etc/timezone
