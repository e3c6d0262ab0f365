cases:
  - state: mount.mounted
    system: true
    watch: [/var/tmp/kernel]
    setup: &kernel |
      mkdir /var/tmp/kernel /mnt/old
      echo '/dev/fake1 on /mnt/old type ext4 (rw,relatime)' >/var/tmp/kernel/mounts
      echo 'Filename Type Size Used Priority' >/var/tmp/kernel/swaps
      printf '# kept\n/dev/fake1 /mnt/old ext4 defaults\n/dev/fake9 none swap sw,pri=1 0 0\n' >/etc/fstab
      cat >fake <<'END'
      #!/bin/sh -e
      # mount(8), umount(8) and swapon(8). As the kernel does, it lists only some of the options.
      cd /var/tmp/kernel
      case "${0##*/} $1" in
      'mount ') cat mounts ;;
      'mount -o') test -d "$7"
        case $2 in *remount*) grep -q " on $7 type" mounts; sed -i "\| on $7 type|d" mounts ;; esac
        echo "$6 on $7 type $4 ($(echo rw,$2 | sed -E 's/,(defaults|nofail|remount|commit=5)//g'))" >>mounts ;;
      'umount --') grep -q " on $2 type" mounts; sed -i "\| on $2 type|d" mounts ;;
      'swapon -s') cat swaps ;;
      'swapon --') echo "$2 partition 1024 0 -2" >>swaps ;;
      *) exit 1 ;;
      esac
      END
      for tool in mount umount swapon; do install fake /usr/local/sbin/$tool; test $(command -v $tool) = /usr/local/sbin/$tool; done
    args: {name: /mnt/my data/, device: /dev/fake2, fstype: ext4, opts: 'nofail,noatime,commit=5', mkmnt: true}
    check: mount | grep -q 'fake2 on /mnt/my data type' && grep -qF '/mnt/my\040data' /etc/fstab && grep -q kept /etc/fstab
  - {state: mount.mounted, system: true, setup: *kernel, args: {name: /mnt/old, device: /dev/fake1, fstype: ext4, opts: [noexec]}, check: mount | grep -q noexec && grep -q noexec /etc/fstab}
  - {state: mount.mounted, system: true, setup: *kernel, args: {name: /mnt/old, device: /dev/fake2, fstype: ext4}, check: '! grep fake1 /etc/fstab /var/tmp/kernel/mounts'}
  - {state: mount.unmounted, system: true, setup: *kernel, args: {name: /mnt/old, persist: true}, check: '! grep fake1 /etc/fstab /var/tmp/kernel/mounts'}
  - {state: mount.swap, system: true, setup: *kernel, args: {name: /dev/fake3}, check: swapon -s | grep -q fake3 && test $(grep -c swap /etc/fstab) = 2}
  - {state: mount.swap, system: true, setup: *kernel, args: {name: /dev/fake9}, check: swapon -s | grep -q fake9 && grep -q pri=1 /etc/fstab}
  - {state: mount.fstab_present, system: true, setup: *kernel, args: {name: /dev/fake2, fs_file: /mnt, fs_vfstype: xfs}, check: mount | grep -q xfs && findmnt --fstab /mnt}
  - {state: mount.fstab_absent, system: true, setup: *kernel, args: {name: /dev/fake1, fs_file: /mnt/old}, check: mount | grep -q fake1 && ! grep fake1 /etc/fstab}
