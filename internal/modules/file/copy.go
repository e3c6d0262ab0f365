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
	"brine/internal/lang/value"
)

// CopyState copies a file or folder of this machine, once. With force, it copies on every run.
type CopyState struct {
	// Name is the path of the copy.
	Name Path `salt:"name,required"`
	// Source is what to copy.
	Source Path `salt:"source,required"`
	// Force replaces what is there.
	Force bool `salt:"force"`
	// Makedirs creates the folders above the copy.
	Makedirs bool `salt:"makedirs"`
	// Preserve gives the copy the source's owner, group and mode.
	Preserve bool `salt:"preserve"`
	Owner
	// Mode is the copy's mode. The default is the source's.
	Mode *safefile.Mode `salt:"mode"`
	// DirMode is the mode of the folders that makedirs creates.
	DirMode *safefile.Mode `salt:"dir_mode"`
	// Subdir copies into name, if that is a folder.
	Subdir bool `salt:"subdir"`
	others
}

// Plan implements call.State.
func (a CopyState) Plan(_ context.Context, env *call.Env) (call.Plan, error) {
	path, err := a.Name.Absolute()
	from := string(a.Source)
	if a.Subdir && safefile.Stat(path).IsDir() {
		path = filepath.Join(path, filepath.Base(from))
	}
	source, obstacle := safefile.Stat(from), safefile.Lstat(path)
	switch {
	case err != nil:
		return call.Plan{}, err
	case !source.Exists():
		return call.Plan{}, fmt.Errorf("the source %s does not exist", from)
	case obstacle.Exists() && !a.Force:
		return call.Unchanged(`The target file "` + path + `" exists and will not be overwritten`)
	case IsWithin(path, from) || IsWithin(from, path):
		return call.Plan{}, fmt.Errorf("cannot copy %s to %s: one holds the other", from, path)
	}
	apply := func(ctx context.Context) (call.Report, error) {
		report := call.Report{Comment: `Copied "` + from + `" to "` + path + `"`, Changes: value.DictOf(path, from)}
		perms := Perms{Meta: source.Meta()}
		if a.Preserve && onWindows {
			perms = Owner{User: idsOf(source).User}.Resolve(ctx, env, nil)
		} else if !a.Preserve {
			perms = a.withDefaults(ctx, env).Resolve(ctx, env, cmp.Or(a.Mode, &source.Mode))
			report.Changes.Update(perms.Changes(newborn(safefile.Stat(filepath.Dir(path)), source.Mode)))
		}
		return reportUnless(inOrder(
			func() error {
				return perms.WithMode(cmp.Or(a.DirMode, searchable(perms.Mode))).needParent(env, path, a.Makedirs)
			},
			func() error { return copyOver(from, path, perms.Meta) },
		), report)
	}
	return call.Plan{Comment: `File "` + from + `" is set to be copied to "` + path + `"`, Apply: apply}, nil
}

// copyOver copies a file or folder in place of what is at a path, which stays until the copy is whole.
func copyOver(from, to string, meta safefile.Meta) error {
	source := safefile.Stat(from)
	if !source.IsDir() && !safefile.Lstat(to).IsDir() {
		return safefile.At(to, false, func(place *safefile.Place) error { return (&content{path: from}).writeTo(place, meta, nil) })
	}
	draft := safefile.DraftBeside(to)
	copier := treeCopy{keepLinks: true, followTop: true, owner: safefile.Meta{UID: meta.UID, GID: meta.GID, Access: meta.Access}}
	err := inOrder(
		func() error { return copier.run(from, draft) },
		func() error { return safefile.SetMeta(draft, false, meta) },
		func() error { return moveOver(draft, to) },
	)
	return errors.Join(err, safefile.RemoveAll(draft))
}

// RenameState moves a file or folder of this machine, if it is still at its old path.
type RenameState struct {
	// Name is the new path.
	Name Path `salt:"name,required"`
	// Source is the old path.
	Source Path `salt:"source,required"`
	// Force replaces what is at the new path.
	Force bool `salt:"force"`
	// Makedirs creates the folders above the new path.
	Makedirs bool `salt:"makedirs"`
	others
}

// Plan implements call.State.
func (a RenameState) Plan(_ context.Context, env *call.Env) (call.Plan, error) {
	expand := func(path Path) Path {
		return Path(os.Expand(string(path), func(name string) string {
			if text, isSet := env.Environ.Lookup(name); isSet {
				return text
			}
			return "$" + name
		}))
	}
	path, err := expand(a.Name).Absolute()
	from := string(expand(a.Source))
	switch {
	case err != nil:
		return call.Plan{}, err
	case !safefile.Lstat(from).Exists():
		return call.Unchanged(`Source file "` + from + `" has already been moved out of place`)
	case safefile.Lstat(path).Exists() && !a.Force:
		return call.Unchanged(`The target file "` + path + `" exists and will not be overwritten`)
	}
	apply := func(context.Context) (call.Report, error) {
		err := inOrder(func() error { return Perms{}.needParent(env, path, a.Makedirs) }, func() error { return moveOver(from, path) })
		return reportUnless(err, call.Report{Comment: `Moved "` + from + `" to "` + path + `"`, Changes: value.DictOf(path, from)})
	}
	return call.Plan{Comment: `File "` + from + `" is set to be moved to "` + path + `"`, Apply: apply}, nil
}

// TwoPaths holds the arguments of the functions that copy or move.
type TwoPaths struct {
	// From is the source.
	From Path `salt:"src,required"`
	// To is the destination.
	To Path `salt:"dst,required"`
}

// Copy copies a file, with its owner and mode, or with recurse a folder.
type Copy struct {
	TwoPaths
	// Recurse copies what a folder holds into the destination.
	Recurse bool `salt:"recurse"`
	// RemoveExisting replaces a destination folder instead of adding to it.
	RemoveExisting bool `salt:"remove_existing"`
}

// Run implements call.Function.
func (a Copy) Run(context.Context, *call.Env) (value.Value, error) {
	from, err := a.From.Absolute()
	source, to := safefile.Stat(from), string(a.To)
	switch {
	case err != nil:
		return nil, err
	case !source.IsDir() && !safefile.Stat(to).IsDir():
		return true, copyFile(from, to, source.Meta())
	case !a.Recurse || !source.IsDir():
		return nil, errors.New("only a folder can be copied to a folder, and only with recurse=True")
	case a.RemoveExisting && !IsWithin(to, from):
		return true, copyOver(from, to, source.Meta())
	}
	return true, inOrder(
		func() error { return safefile.MkdirAll(to, safefile.Meta{}) },
		func() error { return treeCopy{followTop: true}.run(from, to) },
		func() error { return safefile.SetMeta(to, true, source.Meta()) },
	)
}

// Rename renames a file or folder within one file system.
type Rename struct{ TwoPaths }

// Run implements call.Function.
func (a Rename) Run(context.Context, *call.Env) (value.Value, error) {
	from, err := a.From.Absolute()
	if err != nil {
		return nil, err
	}
	return true, rename(from, string(a.To))
}

// Move moves a file or folder to a path, or into it if it is a folder.
type Move struct {
	TwoPaths
	// DisallowCopy fails rather than copy to another file system.
	DisallowCopy bool `salt:"disallow_copy_and_unlink"`
}

// Run implements call.Function.
func (a Move) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	from, fromErr := a.From.Absolute()
	to, toErr := a.To.Absolute()
	if err := errors.Join(fromErr, toErr); err != nil {
		return nil, err
	}
	if a.DisallowCopy {
		return Rename{a.TwoPaths}.Run(ctx, env)
	}
	result := value.DictOf("result", true, "comment", "'"+from+"' moved to '"+to+"'")
	into := safefile.Stat(to).IsDir()
	if into {
		to = filepath.Join(to, filepath.Base(from))
	}
	if safefile.Lstat(to).Exists() && (into || safefile.Lstat(from).IsDir()) {
		return nil, fmt.Errorf("%s exists", to)
	}
	return result, moveOver(from, to)
}
