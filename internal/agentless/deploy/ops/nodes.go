package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strconv"
	"time"

	"brine/internal/agentless/agent"
	"brine/internal/agentless/remote"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// ownership is who a path belongs to.
type ownership struct {
	User  string `salt:"user"`
	Group string `salt:"group"`
}

// access is ownership and a mode. The mode is octal digits, as text or as a number.
type access struct {
	ownership
	Mode value.Value `salt:"mode"`
}

func (a access) arguments(more ...value.Value) []value.Value {
	var mode value.Value
	if a.Mode != nil {
		mode = value.Str(a.Mode)
	}
	return append(more, "user", a.User, "group", a.Group, "mode", mode)
}

// clearing says what to do with something of another type that is in the way.
type clearing struct {
	Force        bool   `salt:"force"`
	Backup       bool   `salt:"force_backup" default:"true"`
	BackupFolder string `salt:"force_backup_dir"`
}

// inspect returns a path's type and details without following a link, or nil if it is absent.
func (r *Run) inspect(ctx context.Context, name string) (*value.Dict, error) {
	return request(ctx, r, func(to *remote.Agent) (*value.Dict, error) { return agent.Inspect.Call(ctx, to.Link, name) })
}

// settle resolves a path, and clears away what is there if it is not of the wanted type. It reports whether that type is there now.
func (c clearing) settle(ctx context.Context, run *Run, name *string, kind string) (exists bool, err error) {
	if *name, err = run.absolute(ctx, *name); err != nil {
		return false, err
	}
	found, err := run.inspect(ctx, *name)
	switch {
	case err != nil || found == nil || found.At("type") == kind:
		return found != nil, err
	case !c.Force:
		return false, fmt.Errorf("%s exists and is not a %s; force=True moves it away", *name, kind)
	case !c.Backup:
		return false, run.state(ctx, "file.absent", *name)
	}
	backup := path.Join(cmp.Or(c.BackupFolder, path.Dir(*name)), path.Base(*name)+backupSuffix())
	return false, run.change(ctx, "file.move", *name, backup)
}

// begin settles a path, and then is done if it must be absent, or if a dry run would have to make it.
func (c clearing) begin(ctx context.Context, run *Run, name *string, kind string, present bool) (exists, done bool, err error) {
	exists, err = c.settle(ctx, run, name, kind)
	switch {
	case err != nil || !present && !exists:
	case !present:
		err = run.state(ctx, "file.absent", *name)
	case !exists && run.Dry:
		run.Changed = true
	default:
		return exists, false, nil
	}
	return exists, true, err
}

func backupSuffix() string {
	return "." + time.Now().Format("060102150405")
}

// makeParent makes the folder that holds a path, for the path's own owner, unless it is there.
func (r *Run) makeParent(ctx context.Context, name string, owner ownership) error {
	found, err := r.inspect(ctx, path.Dir(name))
	if err != nil || found != nil {
		return err
	}
	return Directory{Path: path.Dir(name), Present: true, access: access{ownership: owner}}.Apply(ctx, r)
}

// Directory makes or removes a folder.
type Directory struct {
	Path    string `salt:"path,required"`
	Present bool   `salt:"present" default:"true"`
	access
	Recursive bool `salt:"recursive"`
	clearing
	_ bind.Ignored `salt:"_no_check_owner_mode _no_fail_on_link"`
}

// Apply implements Operation.
func (a Directory) Apply(ctx context.Context, run *Run) error {
	exists, done, err := a.begin(ctx, run, &a.Path, "directory", a.Present)
	if done {
		return err
	}
	// As with mkdir -p, the folders above belong to whoever runs this.
	if !exists {
		if err := run.makeParent(ctx, a.Path, ownership{}); err != nil {
			return err
		}
	}
	arguments := a.arguments()
	if a.Recursive {
		aspects := value.NewList()
		for i := 0; i < len(arguments); i += 2 {
			if value.Truthy(arguments[i+1]) {
				aspects.Append(arguments[i])
			}
		}
		arguments = append(arguments, "recurse", aspects, "file_mode", arguments[len(arguments)-1])
	}
	return run.state(ctx, "file.directory", a.Path, arguments...)
}

// File makes an empty file, or removes one. It never changes the content.
type File struct {
	Path    string `salt:"path,required"`
	Present bool   `salt:"present" default:"true"`
	access
	Touch      bool `salt:"touch"`
	MakeParent bool `salt:"create_remote_dir" default:"true"`
	clearing
}

// Apply implements Operation.
func (a File) Apply(ctx context.Context, run *Run) error {
	exists, done, err := a.begin(ctx, run, &a.Path, "file", a.Present)
	if done {
		return err
	}
	return inOrder(
		when(!exists && a.MakeParent, func() error { return run.makeParent(ctx, a.Path, a.ownership) }),
		func() error { return run.state(ctx, "file.managed", a.Path, a.arguments("replace", false)...) },
		when(exists && a.Touch, func() error { return run.change(ctx, "file.touch", a.Path) }),
	)
}

// Link makes or removes a link.
type Link struct {
	Path    string `salt:"path,required"`
	Target  string `salt:"target"`
	Present bool   `salt:"present" default:"true"`
	ownership
	Symbolic   bool `salt:"symbolic" default:"true"`
	MakeParent bool `salt:"create_remote_dir" default:"true"`
	clearing
}

// Apply implements Operation.
func (a Link) Apply(ctx context.Context, run *Run) error {
	kind, function := "link", "file.symlink"
	if !a.Symbolic {
		kind, function = "file", "file.hardlink"
	}
	exists, err := a.settle(ctx, run, &a.Path, kind)
	switch {
	case err != nil || !a.Present && !exists:
		return err
	case !a.Present:
		return run.state(ctx, "file.absent", a.Path)
	case a.Target == "":
		return errors.New("a link needs a target")
	case !exists && run.Dry:
		run.Changed = true
		return nil
	}
	return inOrder(
		when(!exists && a.MakeParent, func() error { return run.makeParent(ctx, a.Path, a.ownership) }),
		func() error {
			return run.state(ctx, function, a.Path, "target", a.Target, "user", a.User, "group", a.Group)
		},
	)
}

func octal(mode uint32) string {
	return strconv.FormatUint(uint64(mode&0o777), 8)
}
