//go:build unix

package safefile

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"

	"brine/internal/lang/value"
)

// origin is what Windows needs beside an Info.
type origin struct{}

// Only Windows reads it.
var _ = Info{}.origin

// ErrOtherDevice is the error of a rename from one file system to another.
const ErrOtherDevice = unix.EXDEV

//nolint:unconvert // The fields' types differ between systems.
func infoOf(stat *unix.Stat_t) Info {
	return Info{
		Type: uint32(stat.Mode) & unix.S_IFMT, Mode: Mode(stat.Mode) &^ unix.S_IFMT,
		UID: int(stat.Uid), GID: int(stat.Gid), Size: stat.Size,
		Device: uint64(stat.Dev), Inode: uint64(stat.Ino), Links: uint64(stat.Nlink), Node: uint64(stat.Rdev),
		Accessed: time.Unix(stat.Atim.Unix()), Modified: time.Unix(stat.Mtim.Unix()), Changed: time.Unix(stat.Ctim.Unix()),
	}
}

// Has reports whether the file has all that meta asks for.
func (i Info) Has(meta Meta) bool {
	return i.hasOwner(meta) && (meta.Mode == nil || *meta.Mode == i.Mode || i.IsLink())
}

func (i Info) hasOwner(meta Meta) bool {
	return (meta.UID == nil || *meta.UID == i.UID) && (meta.GID == nil || *meta.GID == i.GID)
}

// Stat describes what a path leads to, or returns the zero Info if it cannot be reached.
func Stat(path string) Info {
	return describe(func(stat *unix.Stat_t) error { return unix.Stat(path, stat) })
}

// Lstat is Stat for a link itself.
func Lstat(path string) Info {
	return describe(func(stat *unix.Stat_t) error { return unix.Lstat(path, stat) })
}

func fstat(descriptor int) Info {
	var stat unix.Stat_t
	if retry(func() error { return unix.Fstat(descriptor, &stat) }) != nil {
		return Info{}
	}
	return infoOf(&stat)
}

func describe(look func(*unix.Stat_t) error) Info {
	var stat unix.Stat_t
	if retry(func() error { return look(&stat) }) != nil {
		return Info{}
	}
	return infoOf(&stat)
}

// retry repeats a system call that a signal interrupted, as happens on network file systems.
func retry(call func() error) error {
	for {
		if err := call(); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

// setMeta changes an open file. A change of owner clears setuid, so the mode is set after it.
func setMeta(descriptor int, meta Meta) error {
	have := fstat(descriptor)
	if have.Has(meta) {
		return nil
	}
	if have.IsRegular() && !trusted(have.UID) && !have.hasOwner(meta) {
		// A user's own setuid program must not come to run as its new owner.
		have.Mode &^= unix.S_ISUID | unix.S_ISGID
	}
	meta = meta.Or(have.Meta())
	if !have.hasOwner(meta) {
		if err := unix.Fchown(descriptor, *meta.UID, *meta.GID); err != nil {
			return err
		}
	}
	return unix.Fchmod(descriptor, uint32(*meta.Mode))
}

// MakeNode returns the Node of a device.
func MakeNode(major, minor uint32) uint64 { return unix.Mkdev(major, minor) }

// DeviceNumbers returns the parts of Node.
func (i Info) DeviceNumbers() (major, minor uint32) { return unix.Major(i.Node), unix.Minor(i.Node) }

// Allows reports whether this process may use a path in all of the ways that the bits give: 4 to read, 2 to write, 1 to run.
func Allows(path string, bits uint32) bool { return unix.Access(path, bits) == nil }

// AccessChanges returns how the file differs from meta.Access, which only Windows has.
func (Info) AccessChanges(Meta) *value.Dict { return nil }
