cases:
  - state: blockdev.formatted
    needs: [mkfs.ext4, blkid]
    setup: truncate -s 8M image
    args: {name: $T/image}
    check: blkid -p image | grep -q ext4
  - state: blockdev.formatted
    needs: [mkfs.ext4, blkid]
    setup: truncate -s 8M image; mkfs.ext2 -q image
    args: {name: $T/image, force: true}
    check: blkid -p image | grep -q ext4
