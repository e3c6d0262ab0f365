package file

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"brine/internal/call"
	"brine/internal/host/safefile"
	"brine/internal/lang/value"
)

// Touch sets a file's times, and creates it if it does not exist.
type Touch struct {
	// Name is the file's path.
	Name Path `salt:"name,required"`
	// Atime is the time of last access, in seconds since 1970. The default is now.
	Atime *float64 `salt:"atime"`
	// Mtime is the time of last change.
	Mtime *float64 `salt:"mtime"`
}

// Run implements call.Function.
func (a Touch) Run(_ context.Context, env *call.Env) (value.Value, error) {
	return true, a.touch(env)
}

func (a Touch) touch(env *call.Env) error {
	orNow := func(seconds *float64) time.Time {
		if seconds == nil {
			return time.Now()
		}
		return time.UnixMicro(int64(*seconds * 1e6))
	}
	return safefile.At(string(a.Name), true, func(place *safefile.Place) error {
		if !place.Info().Exists() {
			file, err := place.Open(os.O_WRONLY|os.O_CREATE, 0o666)
			if err != nil {
				return err
			}
			if err := errors.Join(file.Close(), place.SetMeta(Perms{}.forNew(env, 0o666))); err != nil {
				return err
			}
		}
		return place.SetTimes(orNow(a.Atime), orNow(a.Mtime))
	})
}

// TouchState sets a file's times on every run, and creates it if it does not exist.
type TouchState struct {
	Touch
	// Makedirs creates the folders above the file.
	Makedirs bool `salt:"makedirs"`
}

// Plan implements call.State.
func (a TouchState) Plan(_ context.Context, env *call.Env) (call.Plan, error) {
	path, err := a.Name.Absolute()
	if err != nil {
		return call.Plan{}, err
	}
	steps := []func() error{func() error { return Perms{}.needParent(env, path, a.Makedirs) }, func() error { return a.touch(env) }}
	if safefile.Stat(path).Exists() {
		return change("Times set to be updated on "+path, "Updated times on "+path, value.DictOf("touched", path), steps...)
	}
	return change("File "+path+" is set to be created", "Created empty file "+path, value.DictOf("new", path), steps...)
}

// Mknod makes a character device, a block device or a named pipe. It never replaces another file.
type Mknod struct {
	// Name is the node's path.
	Name Path `salt:"name,required"`
	// Type is c, b or p.
	Type string `salt:"ntype,required"`
	// Major is a device's major number.
	Major int `salt:"major"`
	// Minor is its minor number.
	Minor int `salt:"minor"`
	Owner
	// Mode is the octal mode.
	Mode safefile.Mode `salt:"mode" default:"0600"`
}

// Plan implements call.State.
func (a Mknod) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	kind, known := map[string]struct {
		fileType uint32
		name     string
	}{"c": {safefile.TypeCharDevice, "Character device"}, "b": {safefile.TypeBlockDevice, "Block device"}, "p": {safefile.TypePipe, "Fifo pipe"}}[a.Type]
	path, perms := string(a.Name), a.Resolve(ctx, env, &a.Mode)
	device, have, title := safefile.MakeNode(uint32(a.Major), uint32(a.Minor)), safefile.Lstat(path), kind.name+" "+path
	ownerKnown := func() error { return perms.Unknown }
	switch {
	case !known:
		return call.Plan{}, errors.New("ntype must be c, b or p")
	case !have.Exists():
		create := func() error {
			return safefile.At(path, false, func(place *safefile.Place) error { return place.Mknod(kind.fileType, device, perms.Meta) })
		}
		apply := func(context.Context) (call.Report, error) {
			return reportUnless(
				inOrder(ownerKnown, create),
				call.Report{Comment: title + " created", Changes: value.DictOf("new", title+" created.")},
			)
		}
		return call.Plan{Comment: title + " is set to be created", Apply: apply}, nil
	case have.Type != kind.fileType || a.Type != "p" && have.Node != device:
		return call.Plan{}, fmt.Errorf("%s exists, and is of another kind or has other numbers", path)
	case have.Has(perms.Meta):
		return call.Unchanged(title + " is in the correct state")
	}
	return change(
		title+" would be updated",
		title+" updated",
		perms.Changes(have),
		ownerKnown,
		func() error { return safefile.SetMeta(path, false, perms.Meta) },
	)
}

// Run implements call.Function.
func (a Mknod) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	report, err := execute(ctx, env, a)
	return value.DictOf("name", string(a.Name), "changes", report.Changes, "comment", report.Comment, "result", true), err
}
