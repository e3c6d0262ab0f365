package safefile

import (
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"brine/internal/lang/value"
)

// Mode is a file's permission bits, with setuid, setgid and sticky where Unix has them.
type Mode uint32

// Bind implements bind.Binder. YAML reads 0644 as the number 644, whose digits are the octal ones meant.
func (m *Mode) Bind(arg value.Value) error {
	digits := strings.TrimPrefix(strings.Trim(value.Str(arg), `"'`), "0o")
	bits, err := strconv.ParseUint(digits, 8, 12)
	if err != nil {
		return errors.New("must be an octal mode such as 0644")
	}
	*m = Mode(bits)
	return nil
}

// String spells the mode as Salt reports it: "0644".
func (m Mode) String() string {
	return fmt.Sprintf("%04o", uint32(m))
}

// ModeOf converts Go's form of a mode.
func ModeOf(mode fs.FileMode) Mode {
	bits := Mode(mode.Perm())
	for flag, bit := range map[fs.FileMode]Mode{fs.ModeSetuid: unix.S_ISUID, fs.ModeSetgid: unix.S_ISGID, fs.ModeSticky: unix.S_ISVTX} {
		if mode&flag != 0 {
			bits |= bit
		}
	}
	return bits
}

// Meta is an owner and a mode to give a file. A nil field is left as it is.
type Meta struct {
	UID, GID *int
	Mode     *Mode
}

// Or fills the gaps in m from other.
func (m Meta) Or(other Meta) Meta {
	if m.UID == nil {
		m.UID = other.UID
	}
	if m.GID == nil {
		m.GID = other.GID
	}
	if m.Mode == nil {
		m.Mode = other.Mode
	}
	return m
}

// Info describes a file. The zero Info is that of a file that does not exist.
type Info struct {
	// Type is one of the S_IF constants of package unix.
	Type                        uint32
	Mode                        Mode
	UID, GID                    int
	Size                        int64
	Device, Inode, Links, Node  uint64
	Accessed, Modified, Changed time.Time
}

//nolint:unconvert // The fields' types differ between systems.
func infoOf(stat *unix.Stat_t) Info {
	return Info{
		Type: uint32(stat.Mode) & unix.S_IFMT, Mode: Mode(stat.Mode) &^ unix.S_IFMT,
		UID: int(stat.Uid), GID: int(stat.Gid), Size: stat.Size,
		Device: uint64(stat.Dev), Inode: uint64(stat.Ino), Links: uint64(stat.Nlink), Node: uint64(stat.Rdev),
		Accessed: time.Unix(stat.Atim.Unix()), Modified: time.Unix(stat.Mtim.Unix()), Changed: time.Unix(stat.Ctim.Unix()),
	}
}

// Exists reports whether there is a file of any kind.
func (i Info) Exists() bool { return i.Type != 0 }

// IsDir reports whether the file is a folder.
func (i Info) IsDir() bool { return i.Type == unix.S_IFDIR }

// IsRegular reports whether the file is an ordinary one.
func (i Info) IsRegular() bool { return i.Type == unix.S_IFREG }

// IsLink reports whether the file is a symbolic link.
func (i Info) IsLink() bool { return i.Type == unix.S_IFLNK }

// Same reports whether both describe one file.
func (i Info) Same(other Info) bool {
	return i.Exists() && i.Device == other.Device && i.Inode == other.Inode
}

// Meta returns the file's owner and mode.
func (i Info) Meta() Meta {
	return Meta{&i.UID, &i.GID, &i.Mode}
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
