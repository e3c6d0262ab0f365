package file

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"time"

	"brine/internal/call"
	"brine/internal/host/safefile"
	"brine/internal/lang/value"
	"brine/internal/modules/fetch"
)

// Subject holds the arguments of the functions that describe a file.
type Subject struct {
	OnePath
	// Follow, if False, describes a link itself.
	Follow bool `salt:"follow_symlinks" default:"true"`
}

func (s Subject) info() (safefile.Info, error) {
	info := safefile.Lstat(string(s.Path))
	if info.IsLink() && s.Follow {
		info = cmp.Or(safefile.Stat(string(s.Path)), info)
	}
	if !info.Exists() {
		return info, fmt.Errorf("the path %s does not exist", s.Path)
	}
	return info, nil
}

// typeName returns Salt's name for a kind of file, and find's letter.
func typeName(info safefile.Info) (name, letter string) {
	switch info.Type {
	case safefile.TypeFolder:
		return "dir", "d"
	case safefile.TypeLink:
		return "link", "l"
	case safefile.TypeCharDevice:
		return "char", "c"
	case safefile.TypeBlockDevice:
		return "block", "b"
	case safefile.TypePipe:
		return "pipe", "p"
	case safefile.TypeSocket:
		return "socket", "s"
	}
	return "file", "f"
}

func seconds(moment time.Time) float64 {
	return float64(moment.Unix()) + float64(moment.Nanosecond())*1e-9
}

// realPath resolves the links in as much of a path as exists.
func realPath(path string) string {
	path, _ = filepath.Abs(path)
	if resolved, err := filepath.EvalSymlinks(path); err == nil || path == filepath.Dir(path) {
		return resolved
	}
	return filepath.Join(realPath(filepath.Dir(path)), filepath.Base(path))
}

// Stats returns a file's type, owner, mode, size and times.
type Stats struct {
	OnePath
	// HashType adds a digest of this type, as `sum`.
	HashType string `salt:"hash_type"`
	// Follow, if False, describes a link itself.
	Follow bool `salt:"follow_symlinks" default:"true"`
}

// Run implements call.Function.
func (a Stats) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	info, err := Subject{a.OnePath, a.Follow}.info()
	if err != nil {
		return nil, err
	}
	ids, names := idsOf(info), ownerOf(ctx, env, info)
	stats := value.DictOf(
		"inode", int(info.Inode), "uid", ids.User, "gid", ids.Group, "group", names.Group, "user", names.User,
		"atime", seconds(info.Accessed), "mtime", seconds(info.Modified), "ctime", seconds(info.Changed), "size", int(info.Size), "mode", info.Mode.String(),
	)
	if a.HashType != "" {
		var sum fetch.Sum
		sum, err = fetch.SumFile(string(a.Path), a.HashType)
		stats.Set("sum", sum.Digest)
	}
	kind, _ := typeName(info)
	stats.Set("type", kind)
	stats.Set("target", realPath(string(a.Path)))
	return stats, err
}

// Lstat returns the system's description of a file or link, or an empty dict if there is none.
type Lstat OnePath

// Run implements call.Function.
func (a Lstat) Run(context.Context, *call.Env) (value.Value, error) {
	path, err := a.Path.Absolute()
	info := safefile.Lstat(path)
	if !info.Exists() {
		return &value.Dict{}, err
	}
	return value.DictOf(
		"st_atime", seconds(info.Accessed), "st_ctime", seconds(info.Changed), "st_gid", info.GID, "st_mode", int(info.Type|uint32(info.Mode)),
		"st_mtime", seconds(info.Modified), "st_nlink", int(info.Links), "st_size", int(info.Size), "st_uid", info.UID,
	), nil
}

// GetUID returns the id of a file's owner.
type GetUID struct{ Subject }

// Run implements call.Function.
func (a GetUID) Run(context.Context, *call.Env) (value.Value, error) {
	info, err := a.info()
	return idsOf(info).User, err
}

// GetGID returns the id of a file's group.
type GetGID struct{ Subject }

// Run implements call.Function.
func (a GetGID) Run(context.Context, *call.Env) (value.Value, error) {
	info, err := a.info()
	return idsOf(info).Group, err
}

// GetUser returns the name of a file's owner.
type GetUser struct{ Subject }

// Run implements call.Function.
func (a GetUser) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	info, err := a.info()
	return ownerOf(ctx, env, info).User, err
}

// GetGroup returns the name of a file's group.
type GetGroup struct{ Subject }

// Run implements call.Function.
func (a GetGroup) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	info, err := a.info()
	return ownerOf(ctx, env, info).Group, err
}

// GetMode returns a file's mode, such as "0644".
type GetMode struct{ Subject }

// Run implements call.Function.
func (a GetMode) Run(context.Context, *call.Env) (value.Value, error) {
	info, err := a.info()
	return info.Mode.String(), err
}

// UIDToUser returns the name of a user id, or the id if it has none.
type UIDToUser struct {
	// ID is the user id.
	ID int `salt:"uid,required"`
}

// Run implements call.Function.
func (a UIDToUser) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return userName(ctx, env, a.ID), nil
}

// GIDToGroup returns the name of a group id, or the id if it has none.
type GIDToGroup struct {
	// ID is the group id.
	ID int `salt:"gid,required"`
}

// Run implements call.Function.
func (a GIDToGroup) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return groupName(ctx, env, a.ID), nil
}

// UserToUID returns a user's id, or "" if there is no such user.
type UserToUID struct {
	// User is the name. The default is Brine's own user.
	User value.Value `salt:"user,required"`
}

// Run implements call.Function.
func (a UserToUID) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return knownID(Owner{User: a.User}.withDefaults(ctx, env).Resolve(ctx, env, nil).UID), nil
}

// GroupToGID returns a group's id, or "" if there is no such group.
type GroupToGID struct {
	// Group is the name.
	Group value.Value `salt:"group,required"`
}

// Run implements call.Function.
func (a GroupToGID) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return knownID(Owner{Group: a.Group}.Resolve(ctx, env, nil).GID), nil
}

func knownID(id *int) value.Value {
	if id == nil || *id < 0 {
		return ""
	}
	return *id
}

// IsLink reports whether a path is a symbolic link.
type IsLink OnePath

// Run implements call.Function.
func (a IsLink) Run(context.Context, *call.Env) (value.Value, error) {
	return safefile.Lstat(string(a.Path)).IsLink(), nil
}

// IsHardlink reports whether a file has more than one name.
type IsHardlink OnePath

// Run implements call.Function.
func (a IsHardlink) Run(context.Context, *call.Env) (value.Value, error) {
	return safefile.Lstat(string(a.Path)).Links > 1, nil
}

// IsFifo reports whether a path leads to a named pipe.
type IsFifo struct {
	// Name is the path.
	Name Path `salt:"name,required"`
}

// Run implements call.Function.
func (a IsFifo) Run(context.Context, *call.Env) (value.Value, error) {
	return safefile.Stat(string(a.Name)).Type == safefile.TypePipe, nil
}

// IsCharDevice reports whether a path leads to a character device.
type IsCharDevice IsFifo

// Run implements call.Function.
func (a IsCharDevice) Run(context.Context, *call.Env) (value.Value, error) {
	return safefile.Stat(string(a.Name)).Type == safefile.TypeCharDevice, nil
}

// IsBlockDevice reports whether a path leads to a block device.
type IsBlockDevice IsFifo

// Run implements call.Function.
func (a IsBlockDevice) Run(context.Context, *call.Env) (value.Value, error) {
	return safefile.Stat(string(a.Name)).Type == safefile.TypeBlockDevice, nil
}

// DeviceNumbers returns a device's major and minor numbers, or two zeros for another file.
type DeviceNumbers IsFifo

// Run implements call.Function.
func (a DeviceNumbers) Run(context.Context, *call.Env) (value.Value, error) {
	major, minor := safefile.Stat(string(a.Name)).DeviceNumbers()
	return value.Tuple{int(major), int(minor)}, nil
}

// Access reports whether Brine's user may use a path.
type Access struct {
	OnePath
	// Mode is f for existence, or r, w or x.
	Mode string `salt:"mode,required"`
}

// Run implements call.Function.
func (a Access) Run(context.Context, *call.Env) (value.Value, error) {
	path, err := a.Path.Absolute()
	mode, known := map[string]uint32{"f": 0, "r": 4, "w": 2, "x": 1}[a.Mode]
	if !known {
		return nil, fmt.Errorf("mode must be f, r, w or x, not %q", a.Mode)
	}
	return safefile.Allows(path, mode), err
}

// DiskUsage returns the size in bytes of a file, or of the files below a folder.
type DiskUsage OnePath

// Run implements call.Function.
func (a DiskUsage) Run(context.Context, *call.Env) (value.Value, error) {
	if top := safefile.Stat(string(a.Path)); !top.IsDir() {
		return int(top.Size), nil
	}
	total, seen := 0, map[[2]uint64]bool{}
	err := walk(string(a.Path), func(place *safefile.Place, info safefile.Info) error {
		if info.IsLink() {
			info = safefile.Stat(place.Path)
		}
		if id := [2]uint64{info.Device, info.Inode}; !info.IsDir() && !seen[id] {
			total, seen[id] = total+int(info.Size), true
		}
		return nil
	})
	return total, err
}
