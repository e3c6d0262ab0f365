//go:build unix

package files

import (
	"io/fs"

	"golang.org/x/sys/unix"
)

func stampOf(path string) (stamp, error) {
	var status unix.Stat_t
	if err := unix.Stat(path, &status); err != nil {
		return stamp{}, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	//nolint:unconvert // The type of Dev differs between systems.
	return stamp{device: uint64(status.Dev), inode: status.Ino, size: status.Size, modified: status.Mtim.Nano(), changed: status.Ctim.Nano()}, nil
}
