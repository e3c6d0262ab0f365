package safefile

import (
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"
	"time"

	"brine/internal/host/winacl"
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
	for flag, bit := range map[fs.FileMode]Mode{fs.ModeSetuid: 0o4000, fs.ModeSetgid: 0o2000, fs.ModeSticky: 0o1000} {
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
	// Access is what Windows has in place of the others. There, a Mode only makes a new file private.
	Access *winacl.Wanted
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
	if m.Access == nil {
		m.Access = other.Access
	}
	return m
}

// The types of file, as every Unix numbers them.
const (
	TypePipe        = 0o010000
	TypeCharDevice  = 0o020000
	TypeFolder      = 0o040000
	TypeBlockDevice = 0o060000
	TypeRegular     = 0o100000
	TypeLink        = 0o120000
	TypeSocket      = 0o140000
)

// Info describes a file. The zero Info is that of a file that does not exist.
type Info struct {
	origin
	// Type is one of the Type constants.
	Type                        uint32
	Mode                        Mode
	UID, GID                    int
	Size                        int64
	Device, Inode, Links, Node  uint64
	Accessed, Modified, Changed time.Time
}

// Exists reports whether there is a file of any kind.
func (i Info) Exists() bool { return i.Type != 0 }

// IsDir reports whether the file is a folder.
func (i Info) IsDir() bool { return i.Type == TypeFolder }

// IsRegular reports whether the file is an ordinary one.
func (i Info) IsRegular() bool { return i.Type == TypeRegular }

// IsLink reports whether the file is a symbolic link.
func (i Info) IsLink() bool { return i.Type == TypeLink }

// Same reports whether both describe one file.
func (i Info) Same(other Info) bool {
	return i.Exists() && i.Device == other.Device && i.Inode == other.Inode
}

// Meta returns the file's owner and mode.
func (i Info) Meta() Meta {
	return Meta{UID: &i.UID, GID: &i.GID, Mode: &i.Mode}
}
