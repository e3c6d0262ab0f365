package files

import (
	"io/fs"

	"brine/internal/host/safefile"
)

func stampOf(path string) (stamp, error) {
	info := safefile.Stat(path)
	if !info.Exists() {
		return stamp{}, &fs.PathError{Op: "stat", Path: path, Err: fs.ErrNotExist}
	}
	return stamp{device: info.Device, inode: info.Inode, size: info.Size, modified: info.Modified.UnixNano(), changed: info.Changed.UnixNano()}, nil
}
