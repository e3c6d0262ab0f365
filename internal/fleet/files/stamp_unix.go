//go:build unix

package files

import (
	"fmt"
	"io/fs"

	"golang.org/x/sys/unix"
)

// stamp differs after any write to a file. Unlike the time of modification, the time of change cannot be set back.
type stamp struct {
	device, inode           uint64
	size, modified, changed int64
}

func (s stamp) String() string {
	return fmt.Sprintln(s.device, s.inode, s.size, s.modified, s.changed)
}

func stampOf(path string) (stamp, error) {
	var status unix.Stat_t
	if err := unix.Stat(path, &status); err != nil {
		return stamp{}, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	//nolint:unconvert // The type of Dev differs between systems.
	return stamp{device: uint64(status.Dev), inode: status.Ino, size: status.Size, modified: status.Mtim.Nano(), changed: status.Ctim.Nano()}, nil
}
