package file

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"brine/internal/call"
	"brine/internal/host/safefile"
	"brine/internal/host/winacl"
	"brine/internal/lang/value"
)

// Directory makes a folder, sets its owner and mode and those of what it holds, and can empty it of what is not managed.
type Directory struct {
	// Name is the folder's path.
	Name Path `salt:"name,required"`
	Owner
	// Recurse lists what to set below the folder: user, group and mode. It may also hold ignore_files, ignore_dirs and silent.
	Recurse Texts `salt:"recurse"`
	// MaxDepth limits recurse to this many levels of folders.
	MaxDepth *int `salt:"max_depth"`
	// DirMode is the mode of folders.
	DirMode *safefile.Mode `salt:"dir_mode"`
	// Mode is dir_mode, if that is not given.
	Mode *safefile.Mode `salt:"mode"`
	// FileMode is the mode of files under recurse. The default is dir_mode.
	FileMode *safefile.Mode `salt:"file_mode"`
	// Makedirs creates the folders above this one.
	Makedirs bool `salt:"makedirs"`
	// Clean removes everything in the folder except the files of the states that this one requires.
	Clean bool `salt:"clean"`
	// ExcludePat holds globs, or regular expressions after E@, for what clean must keep.
	ExcludePat Texts `salt:"exclude_pat"`
	// FollowSymlinks sets the owner and mode of what links lead to.
	FollowSymlinks bool `salt:"follow_symlinks"`
	// Force removes a file or link that has the folder's name.
	Force bool `salt:"force"`
	// Backupname is where to move such a file instead.
	Backupname string `salt:"backupname"`
	// AllowSymlink accepts a link to a folder.
	AllowSymlink bool `salt:"allow_symlink" default:"true"`
	// ChildrenOnly leaves the owner and mode of the folder itself alone.
	ChildrenOnly bool `salt:"children_only"`
	others
	WindowsOnly
}

func (a Directory) validate() error {
	for _, option := range a.Recurse {
		if !slices.Contains([]string{"user", "group", "mode", "ignore_files", "ignore_dirs", "silent"}, option) {
			return fmt.Errorf("recurse must be a list of user, group, mode, ignore_files, ignore_dirs and silent, and has %q", option)
		}
	}
	switch {
	case a.recurses("ignore_files") && a.recurses("ignore_dirs"):
		return errors.New("recurse cannot hold both ignore_files and ignore_dirs")
	case a.MaxDepth != nil && a.Clean:
		return errors.New("max_depth cannot be used with clean")
	}
	return nil
}

func (a Directory) recurses(option string) bool {
	return slices.Contains(a.Recurse, option)
}

// Plan implements call.State.
func (a Directory) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	path, err := a.Name.Absolute()
	if err = cmp.Or(err, a.validate()); err != nil {
		return call.Plan{}, err
	}
	path = cmp.Or(strings.TrimRight(path, "/"), "/")
	if onWindows {
		path = filepath.Clean(string(a.Name))
	}
	perms := a.Resolve(ctx, env, cmp.Or(a.DirMode, a.Mode))
	if err := a.addTo(&perms); err != nil {
		return call.Plan{}, err
	}
	if onWindows && perms.Mode != nil {
		env.Log.Warn("the mode of a folder is ignored on Windows; use win_perms", "folder", path)
	}
	own := safefile.Lstat(path)
	reached := own
	if own.IsLink() {
		reached = safefile.Stat(path)
	}
	if !reached.IsDir() || own.IsLink() && (a.Force || !a.AllowSymlink) {
		return a.planNew(env, path, own, perms)
	}
	if a.FollowSymlinks {
		own = reached
	}
	return a.planExisting(ctx, env, path, own, perms)
}

func newFolder(path string) *value.Dict {
	return value.DictOf(path, value.DictOf("directory", "new"))
}

func (a Directory) planNew(env *call.Env, path string, obstacle safefile.Info, perms Perms) (call.Plan, error) {
	plan := call.Plan{Comment: "The directory " + path + " would be created", Changes: newFolder(path)}
	report := call.Report{Comment: "Directory " + path + " created", Changes: newFolder(path)}
	kind := "File"
	if obstacle.IsLink() && !safefile.Stat(path).IsRegular() {
		kind = "Symlink"
	}
	makeWay := func() error { return nil }
	switch backupTaken := safefile.Lstat(a.Backupname).Exists(); {
	case !obstacle.Exists():
	case a.Backupname != "" && backupTaken && !a.Force:
		return call.Plan{}, fmt.Errorf("backupname %s exists: set force to True to replace it", a.Backupname)
	case a.Backupname != "":
		if backupTaken {
			plan.Changes.Set("forced", "Existing file at backup path "+a.Backupname+" would be removed")
		}
		plan.Changes.Set("backup", path+" would be renamed to "+a.Backupname)
		makeWay = func() error { return moveOver(path, a.Backupname) }
	case a.Force:
		if safefile.Stat(path).IsDir() {
			plan.Changes.Clear()
		}
		plan.Changes.Set("forced", kind+" would be forcibly replaced")
		report.Changes.Set("forced", kind+" was forcibly replaced")
		makeWay = func() error { return safefile.RemoveAll(path) }
	default:
		return call.Plan{}, fmt.Errorf("%s exists and is a %s", path, strings.ToLower(kind))
	}
	plan.Apply = func(context.Context) (call.Report, error) {
		if perms.Unknown != nil {
			return call.Report{}, perms.Unknown
		}
		// Salt shows the folder that it meant to make beside a missing parent.
		if err := perms.needParent(env, path, a.Makedirs); err != nil {
			return call.Report{Changes: newFolder(path)}, err
		}
		return reportUnless(inOrder(makeWay, func() error { return perms.MakeFolder(env, path) }), report)
	}
	return plan, nil
}

func (a Directory) planExisting(ctx context.Context, env *call.Env, path string, own safefile.Info, perms Perms) (call.Plan, error) {
	below := a.below(path, perms)
	changes := &value.Dict{}
	if len(a.Recurse) > 0 {
		err := below.Each(func(place *safefile.Place, have safefile.Info, want Perms) error {
			changes.Set(place.Path, want.Changes(have))
			return nil
		})
		if err != nil {
			return call.Plan{}, err
		}
	}
	ownDiffers := !a.ChildrenOnly && !own.Has(perms.Meta)
	if ownDiffers {
		// Under recurse, Salt lists for the folder only what is recursed.
		listed := below.Folders.Changes(own)
		if len(a.Recurse) == 0 || listed.Len()+changes.Len() == 0 {
			listed = perms.Changes(own)
		}
		if listed.Len() > 0 {
			changes.Set(path, listed)
		}
	}
	var stale strays
	if a.Clean {
		var err error
		if stale, err = findStrays(ctx, env, path, nil, a.ExcludePat); err != nil {
			return call.Plan{}, err
		}
		for _, stray := range stale.all {
			changes.Set(stray, value.DictOf("removed", "Removed due to clean"))
		}
	}
	if changes.Len() == 0 {
		return call.Unchanged("The directory " + path + " is in the correct state")
	}
	apply := func(context.Context) (call.Report, error) {
		report := call.Report{Comment: "Directory " + path + " updated", Changes: changes.Copy()}
		if perms.Unknown != nil {
			return call.Report{}, perms.Unknown
		}
		if ownDiffers {
			if err := safefile.SetMeta(path, a.FollowSymlinks, perms.Meta); err != nil {
				return call.Report{}, err
			}
			report.Changes.Update(perms.Changes(own))
		}
		return report, cmp.Or(a.applyBelow(below, report.Changes), stale.remove(report.Changes))
	}
	return call.Plan{Comment: "The directory " + path + " would be updated", Changes: changes, Apply: apply}, nil
}

func (a Directory) applyBelow(below Subtree, changes *value.Dict) error {
	if len(a.Recurse) == 0 {
		return nil
	}
	if a.recurses("silent") {
		changes.Clear()
		changes.Set("recursion", "Changes silenced")
	}
	err := below.Each(func(place *safefile.Place, have safefile.Info, want Perms) error {
		changes.Update(want.Changes(have))
		return place.SetMeta(want.Meta)
	})
	if err == nil && (a.recurses("user") && a.User == nil && below.Folders.Access == nil || a.recurses("group") && a.Group == nil) {
		err = errors.New("recurse names a user or group that is not given")
	}
	return err
}

func (a Directory) below(path string, perms Perms) Subtree {
	if !a.recurses("user") {
		perms.UID, perms.Access = nil, nil
	} else if perms.Access != nil {
		// What is below inherits the permissions.
		perms.Access = &winacl.Wanted{Owner: perms.Access.Owner}
	}
	if !a.recurses("group") {
		perms.GID = nil
	}
	below := Subtree{
		Root:     path,
		Folders:  perms,
		Files:    perms.WithMode(cmp.Or(a.FileMode, perms.Mode)),
		maxDepth: a.MaxDepth,
		follow:   a.FollowSymlinks,
	}
	if !a.recurses("mode") {
		below.Folders.Mode, below.Files.Mode = nil, nil
	}
	below.skipFiles, below.skipFolders = a.recurses("ignore_files"), a.recurses("ignore_dirs")
	return below
}

// Subtree is the owner and modes that everything below a folder should have.
type Subtree struct {
	Root           string
	Folders, Files Perms

	maxDepth                       *int
	follow, skipFiles, skipFolders bool
}

// Each visits what differs. It never descends through a link.
func (s Subtree) Each(visit func(place *safefile.Place, have safefile.Info, want Perms) error) error {
	check := func(place *safefile.Place, have safefile.Info) error {
		want, skip := s.Files, s.skipFiles
		if have.IsDir() {
			want, skip = s.Folders, s.skipFolders
		}
		if skip || !have.Exists() || have.Has(want.Meta) {
			return nil
		}
		return visit(place, have, want)
	}
	return walk(s.Root, func(place *safefile.Place, have safefile.Info) error {
		if have.IsDir() && s.maxDepth != nil && strings.Count(relative(s.Root, place.Path), "/") >= *s.maxDepth {
			return fs.SkipDir
		}
		if !have.IsLink() || !s.follow {
			return check(place, have)
		}
		return safefile.At(place.Path, true, func(reached *safefile.Place) error { return check(reached, reached.Info()) })
	})
}

// walk visits everything below a folder. What vanishes meanwhile is no fault.
func walk(root string, visit func(*safefile.Place, safefile.Info) error) error {
	return safefile.At(root, true, func(top *safefile.Place) error {
		return top.Walk(func(place *safefile.Place, info safefile.Info) error {
			if err := visit(place, info); !safefile.IsMissing(err) {
				return err
			}
			return nil
		})
	})
}

func relative(root, path string) string {
	return strings.TrimPrefix(filepath.ToSlash(strings.TrimPrefix(path, filepath.Clean(root))), "/")
}

// inOrder runs steps until one fails.
func inOrder(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func reportUnless(err error, report call.Report) (call.Report, error) {
	if err != nil {
		return call.Report{}, err
	}
	return report, nil
}
