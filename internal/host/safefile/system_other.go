//go:build unix && !linux

package safefile

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

const folderFlags = unix.O_RDONLY | unix.O_DIRECTORY

func openWithoutLinks(string, int) (int, error) { return -1, errors.ErrUnsupported }

func hardLinksProtected() bool { return false }

func chmodUnopened(folder int, name string, mode Mode) error {
	return unix.Fchmodat(folder, name, uint32(mode), unix.AT_SYMLINK_NOFOLLOW)
}

func mknod(*Place, uint32, uint64) error { return errors.ErrUnsupported }

func reserve(int, int64) error { return errors.ErrUnsupported }

// SyncAll makes durable all that was written to the file system that holds a folder.
func SyncAll(string) error { return unix.Sync() }

func (*Place) copyAttributes(*os.File) error { return nil }
