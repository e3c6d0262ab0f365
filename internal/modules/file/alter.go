package file

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"brine/internal/call"
	"brine/internal/host/safefile"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// Mkdir makes a folder and the parents that it lacks.
type Mkdir struct {
	// Path is the folder.
	Path Path `salt:"dir_path,required,alias=name"`
	Owner
	// Mode is the mode of each new folder.
	Mode *safefile.Mode `salt:"mode"`
}

// Run implements call.Function.
func (a Mkdir) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return true, a.Resolve(ctx, env, a.Mode).MakeFolder(env, string(a.Path))
}

// Makedirs makes the folders above a path. End the path with "/" to make it too.
type Makedirs struct {
	OnePath
	Owner
	// Mode is the mode of each new folder.
	Mode *safefile.Mode `salt:"mode"`
}

// Run implements call.Function.
func (a Makedirs) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	folder := filepath.Dir(string(a.Path))
	if safefile.Stat(folder).IsDir() {
		return "Directory '" + folder + "' already exists", nil
	}
	return nil, a.Resolve(ctx, env, a.Mode).MakeFolder(env, folder)
}

// Remove removes a file, a link or a whole folder, and reports whether there was one.
type Remove struct {
	OnePath
	_ bind.Ignored `salt:"force,keyword"`
}

// Run implements call.Function.
func (a Remove) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	report, err := execute(ctx, env, Absent{Name: a.Path})
	return report.Changes.Len() > 0, err
}

// SetMode sets a file's mode, and returns it.
type SetMode struct {
	OnePath
	// Mode is the octal mode.
	Mode safefile.Mode `salt:"mode,required"`
}

// Run implements call.Function.
func (a SetMode) Run(context.Context, *call.Env) (value.Value, error) {
	return a.Mode.String(), safefile.SetMeta(string(a.Path), true, safefile.Meta{Mode: &a.Mode})
}

// Chown sets a file's owner and group.
type Chown struct {
	OnePath
	Owner
}

// Run implements call.Function.
func (a Chown) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return nil, a.set(ctx, env, safefile.Stat(string(a.Path)).Exists())
}

// set drops setuid and setgid from a file that changes hands, as chown(1) does.
func (a Chown) set(ctx context.Context, env *call.Env, follow bool) error {
	perms := a.Resolve(ctx, env, nil)
	if perms.Unknown != nil {
		return perms.Unknown
	}
	return safefile.At(string(a.Path), follow, func(place *safefile.Place) error {
		if have := place.Info(); have.IsRegular() && !have.Has(perms.Meta) {
			perms.Mode = new(have.Mode &^ 0o6000)
		}
		return place.SetMeta(perms.Meta)
	})
}

// Lchown sets the owner and group of a link itself.
type Lchown Chown

// Run implements call.Function.
func (a Lchown) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return nil, Chown(a).set(ctx, env, false)
}

// Chgrp sets a file's group.
type Chgrp struct {
	OnePath
	// Group is the group, by name or id.
	Group value.Value `salt:"group,required"`
}

// Run implements call.Function.
func (a Chgrp) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return Chown{a.OnePath, Owner{Group: a.Group}}.Run(ctx, env)
}

// MakeLink makes a hard link.
type MakeLink struct {
	// Target is the file to link to.
	Target Path `salt:"src,required"`
	OnePath
}

// Run implements call.Function.
func (a MakeLink) Run(context.Context, *call.Env) (value.Value, error) {
	if safefile.Lstat(string(a.Path)).Exists() {
		return nil, fmt.Errorf("%s exists", a.Path)
	}
	return true, putHardlink(string(a.Target), string(a.Path))
}

// MakeSymlink makes a symbolic link.
type MakeSymlink struct {
	// Target is where the link leads.
	Target string `salt:"src,required"`
	OnePath
	// Force replaces a file or link that has the link's name, in one step.
	Force bool `salt:"force"`
	// Atomic does the same.
	Atomic bool         `salt:"atomic"`
	_      bind.Ignored `salt:"follow_symlinks"`
}

// Run implements call.Function.
func (a MakeSymlink) Run(context.Context, *call.Env) (value.Value, error) {
	path, err := a.Path.Absolute()
	switch text, _ := os.Readlink(path); {
	case err != nil || text != "" && filepath.Clean(text) == filepath.Clean(a.Target):
		return true, err
	case safefile.Lstat(path).Exists() && !a.Force && !a.Atomic:
		return nil, fmt.Errorf("%s exists: set force to True to replace it", path)
	}
	return true, putSymlink(a.Target, path, safefile.Meta{})
}

// Truncate cuts a file to a length, or pads it with zeros.
type Truncate struct {
	OnePath
	// Length is the new size in bytes.
	Length int64 `salt:"length,required"`
}

// Run implements call.Function.
func (a Truncate) Run(context.Context, *call.Env) (value.Value, error) {
	return nil, inPlace(a.Path, os.O_WRONLY, func(file *os.File, _ int64) error { return file.Truncate(a.Length) })
}

// SeekWrite overwrites part of a file, and returns how many bytes it wrote.
type SeekWrite struct {
	OnePath
	// Data is what to write.
	Data string `salt:"data,required"`
	// Offset is where to start.
	Offset int64 `salt:"offset,required"`
}

// Run implements call.Function.
func (a SeekWrite) Run(context.Context, *call.Env) (value.Value, error) {
	return len(a.Data), inPlace(a.Path, os.O_WRONLY, func(file *os.File, _ int64) error {
		_, err := file.WriteAt([]byte(a.Data), a.Offset)
		return errors.Join(err, file.Sync())
	})
}

// Lsattr returns the letters of a file's chattr attributes.
type Lsattr OnePath

// Run implements call.Function.
func (a Lsattr) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	letters, err := readAttrs(ctx, env, string(a.Path))
	return value.DictOf(string(a.Path), value.ListOf(strings.Split(letters, ""))), err
}

// Chattr adds or removes chattr attributes.
type Chattr struct {
	// Files are the paths.
	Files []value.Value `salt:",rest"`
	// Operator is add or remove.
	Operator string `salt:"operator,required"`
	// Attributes are the letters.
	Attributes string `salt:"attributes,required"`
	// Flags are the letters of chattr's options, such as R.
	Flags string           `salt:"flags"`
	_     bind.Unsupported `salt:"version"`
}

// Run implements call.Function.
func (a Chattr) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	sign := map[string]string{"add": "+", "remove": "-"}[a.Operator]
	if sign == "" {
		return nil, errors.New("operator must be add or remove")
	}
	args := []string{"chattr", sign + a.Attributes}
	for _, flag := range a.Flags {
		args = append(args, "-"+string(flag))
	}
	args = append(args, "--")
	for _, path := range a.Files {
		args = append(args, value.Str(path))
	}
	_, err := env.Tool(ctx, args...)
	return true, err
}
