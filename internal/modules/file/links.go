package file

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"brine/internal/call"
	"brine/internal/host/safefile"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// Symlink makes a symbolic link. An existing link is changed in one step.
type Symlink struct {
	// Name is the link's path.
	Name Path `salt:"name,required"`
	// Target is where the link leads.
	Target string `salt:"target,required"`
	// Force removes a file or folder that has the link's name.
	Force bool `salt:"force"`
	// Backupname is where to move such a file instead: a path, or a name in the same folder.
	Backupname string `salt:"backupname"`
	// Makedirs creates the folders above the link.
	Makedirs bool `salt:"makedirs"`
	Owner
	// Mode is the mode of those folders.
	Mode *safefile.Mode `salt:"mode"`
	// Atomic replaces a file that has the link's name, but not a folder.
	Atomic bool `salt:"atomic"`
	// DisallowCopy fails rather than copy a backup to another file system.
	DisallowCopy bool `salt:"disallow_copy_and_unlink"`
	// InheritOwner keeps the user and group of an existing link where none is given.
	InheritOwner bool `salt:"inherit_user_and_group"`
	others
	WindowsOnly
	_ bind.Ignored `salt:"follow_symlinks"`
}

// orThatOf fills the gaps in an owner from a file.
func (o Owner) orThatOf(ctx context.Context, env *call.Env, info safefile.Info) Owner {
	theirs := ownerOf(ctx, env, info)
	return Owner{cmp.Or(o.User, theirs.User), cmp.Or(o.Group, theirs.Group)}
}

// Plan implements call.State.
func (a Symlink) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	path, err := a.Name.Absolute()
	if err != nil {
		return call.Plan{}, err
	}
	have := safefile.Lstat(filepath.Clean(path))
	if a.InheritOwner && have.IsLink() {
		a.Owner = a.orThatOf(ctx, env, have)
	}
	perms := a.withDefaults(ctx, env).Resolve(ctx, env, nil)
	if err := a.addTo(&perms); err != nil {
		return call.Plan{}, err
	}
	plan := call.Plan{Comment: "Symlink " + path + " to " + a.Target + " is set for creation", Changes: &value.Dict{}}
	makeWay := func() error { return nil }
	switch text, _ := os.Readlink(filepath.Clean(path)); {
	case !have.Exists():
		plan.Changes.Set("new", path)
	case !have.IsLink():
		if makeWay, err = a.makeWay(path, have); err != nil {
			return call.Plan{}, err
		}
	case comparablePath(filepath.Clean(text)) != comparablePath(filepath.Clean(a.Target)):
		plan.Changes.Set("change", path)
	case have.Has(perms.Meta):
		return call.Unchanged("Symlink " + path + " is present and owned by " + perms.pair())
	default:
		plan.Comment = "The owner of the symlink " + path + " would be set to " + perms.pair()
		plan.Changes.Set("ownership", ownerOf(ctx, env, have).pair())
		plan.Apply = func(context.Context) (call.Report, error) {
			err := inOrder(func() error { return perms.Unknown }, func() error { return safefile.SetMeta(path, false, perms.Meta) })
			return reportUnless(err, call.Report{Comment: "Set ownership of symlink " + path, Changes: value.DictOf("ownership", perms.pair())})
		}
		return plan, nil
	}
	plan.Apply = func(context.Context) (call.Report, error) {
		err := inOrder(
			func() error { return perms.WithMode(a.Mode).needParent(env, path, a.Makedirs) },
			makeWay,
			func() error { return putSymlink(a.Target, path, perms.Meta) },
		)
		return reportUnless(err, call.Report{Comment: "Created new symlink " + path + " -> " + a.Target, Changes: value.DictOf("new", path)})
	}
	return plan, nil
}

func putSymlink(target, path string, owner safefile.Meta) error {
	return safefile.At(path, false, func(place *safefile.Place) error { return place.Symlink(target, owner) })
}

// makeWay returns what removes the file or folder that has the link's name.
func (a Symlink) makeWay(path string, have safefile.Info) (func() error, error) {
	backup := a.Backupname
	if backup != "" && backup == filepath.Base(backup) {
		backup = filepath.Join(filepath.Dir(filepath.Clean(path)), backup)
	}
	switch {
	case backup == "" && !have.IsDir() && (a.Force || a.Atomic):
		return func() error { return nil }, nil
	case backup == "" && a.Force:
		return func() error { return safefile.RemoveAll(path) }, nil
	case backup == "":
		return nil, fmt.Errorf("a file or folder exists where the symlink %s should be: set force or backupname", path)
	case !filepath.IsAbs(backup):
		return nil, errors.New("backupname must be an absolute path or a file name")
	case safefile.Lstat(backup).Exists() && !a.Force:
		return nil, fmt.Errorf("backupname %s exists: set force to True to replace it", backup)
	case a.DisallowCopy && safefile.Stat(filepath.Dir(backup)).Device != have.Device:
		return nil, fmt.Errorf("backupname %s is not on the same file system", backup)
	}
	return func() error { return moveOver(path, backup) }, nil
}

// Hardlink makes a hard link.
type Hardlink struct {
	// Name is the link's path.
	Name Path `salt:"name,required"`
	// Target is the file to link to.
	Target Path `salt:"target,required"`
	// Force replaces a file that has the link's name.
	Force bool `salt:"force"`
	// Makedirs creates the folders above the link, for user and group.
	Makedirs bool `salt:"makedirs"`
	Owner
	// DirMode is the mode of those folders.
	DirMode *safefile.Mode `salt:"dir_mode"`
	others
}

// Plan implements call.State.
func (a Hardlink) Plan(_ context.Context, env *call.Env) (call.Plan, error) {
	path, pathErr := a.Name.Absolute()
	target, targetErr := a.Target.Absolute()
	have, want := safefile.Lstat(path), safefile.Stat(target)
	plan := call.Plan{Comment: "Hard link " + path + " to " + target + " is set for creation", Changes: &value.Dict{}}
	switch isLink := have.IsRegular() && have.Links > 1; {
	case pathErr != nil || targetErr != nil:
		return call.Plan{}, errors.Join(pathErr, targetErr)
	case !want.Exists():
		return call.Plan{}, fmt.Errorf("the target %s does not exist", target)
	case want.IsDir() || have.IsDir():
		return call.Plan{}, errors.New("a folder cannot be hard linked")
	case have.Same(want):
		return call.Unchanged("Target of hard link " + path + " is already pointing to " + target)
	case !have.Exists():
		plan.Changes.Set("new", path)
	case isLink:
		plan.Changes.Set("change", path)
	case !a.Force:
		return call.Plan{}, fmt.Errorf("a file exists where the hard link %s should be: set force to True to replace it", path)
	}
	plan.Apply = func(ctx context.Context) (call.Report, error) {
		report := call.Report{Comment: "Created new hard link " + path + " -> " + target, Changes: value.DictOf("new", path)}
		if plan.Changes.Len() == 0 {
			report.Changes.Set("forced", "File for hard link was forcibly replaced")
		}
		return reportUnless(inOrder(
			func() error {
				return a.withDefaults(ctx, env).Resolve(ctx, env, a.DirMode).needParent(env, path, a.Makedirs)
			},
			func() error { return putHardlink(target, path) },
		), report)
	}
	return plan, nil
}

func putHardlink(target, path string) error {
	return safefile.At(target, true, func(to *safefile.Place) error {
		return safefile.At(path, false, func(place *safefile.Place) error { return place.Link(to) })
	})
}
