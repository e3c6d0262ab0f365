package ops

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path"
	"slices"
	"strings"

	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// Group adds or removes a group.
type Group struct {
	Name    string      `salt:"group,required"`
	Present bool        `salt:"present" default:"true"`
	System  bool        `salt:"system"`
	GID     value.Value `salt:"gid"`
}

// Apply implements Operation.
func (a Group) Apply(ctx context.Context, run *Run) error {
	if !a.Present {
		return run.state(ctx, "group.absent", a.Name)
	}
	// As in pyinfra, the id is only for a new group.
	if existing, err := run.query(ctx, "group.info", a.Name); err != nil || value.Truthy(existing) {
		return err
	}
	return run.state(ctx, "group.present", a.Name, "gid", a.GID, "system", a.System)
}

// User adds, changes or removes a user.
type User struct {
	Name       string       `salt:"user,required"`
	Present    bool         `salt:"present" default:"true"`
	Home       string       `salt:"home"`
	Shell      string       `salt:"shell"`
	Group      string       `salt:"group"`
	Groups     []string     `salt:"groups"`
	PublicKeys []string     `salt:"public_keys"`
	DeleteKeys bool         `salt:"delete_keys"`
	EnsureHome bool         `salt:"ensure_home" default:"true"`
	CreateHome bool         `salt:"create_home"`
	System     bool         `salt:"system"`
	UID        value.Value  `salt:"uid"`
	Comment    string       `salt:"comment"`
	_          bind.Ignored `salt:"add_deploy_dir"`
	Unique     bool         `salt:"unique" default:"true"`
	Password   string       `salt:"password"`
	Append     bool         `salt:"append"`
}

func (r *Run) userInfo(ctx context.Context, name string) (*value.Dict, error) {
	found, err := r.query(ctx, "user.info", name)
	info, _ := found.(*value.Dict)
	return info, err
}

// Apply implements Operation.
func (a User) Apply(ctx context.Context, run *Run) error {
	if !a.Present {
		return run.state(ctx, "user.absent", a.Name)
	}
	existing, err := run.userInfo(ctx, a.Name)
	if err != nil {
		return err
	}
	arguments := []value.Value{"home", a.Home, "shell", a.Shell, "gid", a.Group, "allow_gid_change", true, "fullname", a.Comment,
		"system", a.System, "unique", a.Unique, "password", a.Password, "createhome", a.CreateHome, "remove_groups", len(a.Groups) > 0 && !a.Append}
	if len(a.Groups) > 0 {
		arguments = append(arguments, "groups", value.ListOf(a.Groups))
	}
	if existing.Len() == 0 {
		arguments = append(arguments, "uid", a.UID)
	}
	if err := run.state(ctx, "user.present", a.Name, arguments...); err != nil || run.Dry && existing.Len() == 0 {
		return err
	}
	if existing, err = run.userInfo(ctx, a.Name); err != nil {
		return err
	}
	home := value.Str(existing.At("home"))
	found, err := run.inspect(ctx, home)
	return inOrder(
		func() error { return err },
		// A home that exists may be shared, as /bin or /var/www is, so its owner is left alone.
		when(a.EnsureHome && found == nil, func() error {
			return Directory{Path: home, Present: true, access: access{ownership: ownership{a.Name, value.Str(existing.At("gid"))}}}.Apply(ctx, run)
		}),
		when(a.PublicKeys != nil, func() error {
			return AuthorizedKeys{User: a.Name, Keys: a.PublicKeys, Group: a.Group, Delete: a.DeleteKeys}.Apply(ctx, run)
		}),
	)
}

// AuthorizedKeys keeps SSH keys in a user's authorized_keys. A key may be the path of a local file of them.
type AuthorizedKeys struct {
	User   string   `salt:"user,required"`
	Keys   []string `salt:"public_keys,required"`
	Group  string   `salt:"group"`
	Delete bool     `salt:"delete_keys"`
	Folder string   `salt:"authorized_key_directory"`
	File   string   `salt:"authorized_key_filename"`
}

// Apply implements Operation.
func (a AuthorizedKeys) Apply(ctx context.Context, run *Run) error {
	var keys []string
	for _, key := range a.Keys {
		if !strings.Contains(strings.TrimSpace(key), " ") {
			text, err := os.ReadFile(key)
			key = string(text)
			if err != nil {
				return err
			}
		}
		keys = append(keys, lines(strings.TrimSpace(key))...)
	}
	info, err := run.userInfo(ctx, a.User)
	if err == nil && info.Len() == 0 {
		err = errors.New("the user " + a.User + " does not exist")
	}
	if err != nil {
		return err
	}
	owner := ownership{a.User, cmp.Or(a.Group, value.Str(info.At("gid")))}
	folder := cmp.Or(a.Folder, path.Join(value.Str(info.At("home")), ".ssh"))
	file := path.Join(folder, cmp.Or(a.File, "authorized_keys"))
	return inOrder(
		func() error {
			return Directory{Path: folder, Present: true, access: access{owner, "700"}}.Apply(ctx, run)
		},
		func() error { return File{Path: file, Present: true, access: access{owner, "600"}}.Apply(ctx, run) },
		func() error {
			return run.edit(ctx, file, false, func(lines []string) []string {
				if a.Delete {
					return keys
				}
				return append(lines, slices.DeleteFunc(keys, func(key string) bool { return slices.Contains(lines, key) })...)
			})
		},
	)
}
