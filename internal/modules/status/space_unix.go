//go:build unix

package status

import (
	"os"

	"golang.org/x/sys/unix"
)

// space returns a file system's size in bytes, what is used, and what a user other than root may still take.
func space(path string) (total, used, available int, err error) {
	var stats unix.Statfs_t
	if err := unix.Statfs(path, &stats); err != nil {
		return 0, 0, 0, &os.PathError{Op: "statfs", Path: path, Err: err}
	}
	size := int(stats.Bsize)
	return int(stats.Blocks) * size, int(stats.Blocks-stats.Bfree) * size, int(stats.Bavail) * size, nil
}
