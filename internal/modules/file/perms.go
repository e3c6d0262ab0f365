package file

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"brine/internal/call"
	"brine/internal/host/safefile"
	"brine/internal/lang/value"
)

// Owner holds the arguments that say whose a file is.
type Owner struct {
	// User is the owner, by name or id.
	User value.Value `salt:"user,alias=owner"`
	// Group is the group, by name or id.
	Group value.Value `salt:"group"`
}

// Perms is a wanted owner and mode, both as they were written and as numbers.
type Perms struct {
	Owner
	safefile.Meta
	// Unknown is set if the user or group does not exist. An earlier state may yet add it, so only an action fails by it.
	Unknown error
}

// WithMode returns the same owner with another mode.
func (p Perms) WithMode(mode *safefile.Mode) Perms {
	p.Mode = mode
	return p
}

// Changes returns what would change in a file.
func (p Perms) Changes(have safefile.Info) *value.Dict {
	changes := &value.Dict{}
	if onWindows {
		changes.Update(have.AccessChanges(p.Meta))
		return changes
	}
	if p.UID != nil && *p.UID != have.UID {
		changes.Set("user", p.User)
	}
	if p.GID != nil && *p.GID != have.GID {
		changes.Set("group", p.Group)
	}
	if p.Mode != nil && *p.Mode != have.Mode && !have.IsLink() {
		changes.Set("mode", p.Mode.String())
	}
	return changes
}

// forNew returns the owner and mode of a new file. widest is its mode before the state's umask.
func (p Perms) forNew(env *call.Env, widest safefile.Mode) safefile.Meta {
	meta := p.Meta
	if meta.Mode == nil && env.Umask != nil {
		meta.Mode = new(widest &^ safefile.Mode(*env.Umask))
	}
	return meta
}

// MakeFolder makes a folder and its parents with these perms.
func (p Perms) MakeFolder(env *call.Env, path string) error {
	if p.Unknown != nil {
		return p.Unknown
	}
	return safefile.MkdirAll(path, p.forNew(env, 0o777))
}

// needParent makes a path's folder if makedirs allows, or else requires it.
func (p Perms) needParent(env *call.Env, path string, makedirs bool) error {
	parent := filepath.Dir(filepath.Clean(path))
	if !makedirs && !safefile.Stat(parent).IsDir() {
		return fmt.Errorf("the folder %s does not exist: set makedirs to True to create it", parent)
	}
	return p.MakeFolder(env, parent)
}

// searchable returns the mode of a folder for files of a mode: whoever may use them may enter it.
func searchable(mode *safefile.Mode) *safefile.Mode {
	if mode == nil {
		return nil
	}
	folder := *mode & 0o777
	for _, class := range []safefile.Mode{0o700, 0o070, 0o007} {
		if folder&class != 0 {
			folder |= class & 0o111
		}
	}
	return &folder
}

// newborn describes a file as this process would make it in a folder.
func newborn(folder safefile.Info, mode safefile.Mode) safefile.Info {
	const setgid = 0o2000
	info := safefile.Info{UID: os.Geteuid(), GID: os.Getegid(), Mode: mode}
	if folder.Mode&setgid != 0 {
		info.GID = folder.GID
	}
	return info
}

// keepableMode is an octal mode, or `keep` for the mode of the source.
type keepableMode struct {
	bits *safefile.Mode
	keep bool
}

// Bind implements bind.Binder.
func (m *keepableMode) Bind(arg value.Value) error {
	text, _ := arg.(string)
	*m = (keepableMode{keep: strings.EqualFold(text, "keep")})
	if m.keep || arg == nil {
		return nil
	}
	m.bits = new(safefile.Mode)
	return m.bits.Bind(arg)
}

// userName returns the name of a user id, or the id if it has none.
func userName(ctx context.Context, env *call.Env, uid int) value.Value {
	if user, err := env.Accounts().User(ctx, strconv.Itoa(uid)); err == nil {
		return user.Name
	}
	return uid
}

// groupName returns the name of a group id, or the id if it has none.
func groupName(ctx context.Context, env *call.Env, gid int) value.Value {
	if group, err := env.Accounts().Group(ctx, strconv.Itoa(gid)); err == nil {
		return group.Name
	}
	return gid
}
