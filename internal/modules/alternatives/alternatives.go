// Package alternatives chooses among programs that do the same job, with update-alternatives.
package alternatives

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"brine/internal/call"
	"brine/internal/host/safefile"
	"brine/internal/lang/value"
)

// Register adds the alternatives module.
func Register(r *call.Registry) {
	call.AddState[Install](r, "alternatives.install")
	call.AddState[Remove](r, "alternatives.remove")
	call.AddState[Set](r, "alternatives.set")
	call.AddState[Auto](r, "alternatives.auto")
	call.AddFunction[Install](r, "alternatives.install")
	call.AddFunction[Remove](r, "alternatives.remove")
	call.AddFunction[Set](r, "alternatives.set")
	call.AddFunction[Auto](r, "alternatives.auto")
	call.AddQuery[Display](r, "alternatives.display")
	call.AddQuery[ShowLink](r, "alternatives.show_link")
	call.AddQuery[ShowCurrent](r, "alternatives.show_current")
	call.AddQuery[CheckExists](r, "alternatives.check_exists")
	call.AddQuery[CheckInstalled](r, "alternatives.check_installed")
}

// Group is the first argument of every function here.
type Group struct {
	// Name is the group of alternatives, such as `editor`.
	Name string `salt:"name,required"`
}

// record returns the lines of the group's file: its mode, its link, and later each choice. The group may not exist.
func (g Group) record() ([]string, error) {
	for _, folder := range []string{"/var/lib/dpkg/alternatives/", "/var/lib/alternatives/", "/var/lib/rpm/alternatives/"} {
		if text, err := safefile.ReadText(folder + g.Name); !safefile.IsMissing(err) {
			return strings.Split(text, "\n"), err
		}
	}
	return nil, nil
}

// current returns the chosen path, or "".
func (g Group) current() string {
	path, _ := os.Readlink("/etc/alternatives/" + g.Name)
	return path
}

func (g Group) run(ctx context.Context, env *call.Env, args ...string) (string, error) {
	output, err := env.Tool(ctx, append([]string{"update-alternatives"}, args...)...)
	return strings.TrimRight(output, "\n"), err
}

// Choice is one alternative of a group.
type Choice struct {
	Group
	// Path is the program.
	Path string `salt:"path,required"`
}

func (c Choice) exists() (bool, error) {
	lines, err := c.record()
	for i := 2; i+1 < len(lines); i++ {
		// A choice is followed by its priority; Red Hat may put @FAMILY@ before that.
		priority := lines[i+1][strings.LastIndexByte(lines[i+1], '@')+1:]
		if _, notNumber := strconv.Atoi(priority); lines[i] == c.Path && notNumber == nil {
			return true, nil
		}
	}
	return false, err
}

// Install adds a choice to a group.
type Install struct {
	Group
	// Link is the path by which the group is used.
	Link string `salt:"link,required"`
	// Path is the program.
	Path string `salt:"path,required"`
	// Priority ranks a new choice: in automatic mode the highest wins.
	Priority value.Value `salt:"priority,required"`
}

// Run implements call.Function.
func (a Install) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return a.run(ctx, env, "--install", a.Link, a.Name, a.Path, value.Str(a.Priority))
}

// Plan implements call.State.
func (a Install) Plan(_ context.Context, env *call.Env) (call.Plan, error) {
	subject := "Alternative " + a.Path + " for " + a.Name
	if exists, err := (Choice{a.Group, a.Path}).exists(); exists || err != nil {
		return call.Plan{Comment: subject + " is already registered"}, err
	}
	return plan(env, a, subject, "registered", func(value.Value) *value.Dict {
		return value.DictOf("name", a.Name, "link", a.Link, "path", a.Path, "priority", a.Priority)
	}), nil
}

// plan runs a function, and then asks what changed.
func plan(env *call.Env, action call.Function, subject, done string, changes func(output value.Value) *value.Dict) call.Plan {
	return call.Plan{
		Comment: subject + " will be " + done,
		Apply: func(ctx context.Context) (call.Report, error) {
			output, err := action.Run(ctx, env)
			if err != nil {
				return call.Report{}, err
			}
			return call.Report{Comment: subject + " was " + done, Changes: changes(output)}, nil
		},
	}
}

// Remove takes a choice out of a group.
type Remove struct{ Choice }

// Run implements call.Function.
func (a Remove) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return a.run(ctx, env, "--remove", a.Name, a.Path)
}

// Plan implements call.State.
func (a Remove) Plan(_ context.Context, env *call.Env) (call.Plan, error) {
	subject := "Alternative " + a.Path + " for " + a.Name
	if exists, err := a.exists(); !exists {
		return call.Plan{Comment: subject + " is not registered"}, err
	}
	return plan(env, a, subject, "removed", func(value.Value) *value.Dict {
		if path := a.current(); path != "" {
			return value.DictOf("path", path)
		}
		return nil
	}), nil
}

// Set selects a choice, and takes the group out of automatic mode.
type Set struct{ Choice }

// Run implements call.Function.
func (a Set) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return a.run(ctx, env, "--set", a.Name, a.Path)
}

// Plan implements call.State.
func (a Set) Plan(_ context.Context, env *call.Env) (call.Plan, error) {
	if a.current() == a.Path {
		return call.Unchanged("Alternative for " + a.Name + " already set to " + a.Path)
	}
	return plan(env, a, "Alternative for "+a.Name, "set to "+a.Path, func(value.Value) *value.Dict { return value.DictOf("path", a.Path) }), nil
}

// Auto lets a group follow its priorities.
type Auto struct{ Group }

// Run implements call.Function.
func (a Auto) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return a.run(ctx, env, "--auto", a.Name)
}

// Plan implements call.State.
func (a Auto) Plan(_ context.Context, env *call.Env) (call.Plan, error) {
	if lines, err := a.record(); err != nil || slices.Index(lines, "auto") == 0 {
		return call.Plan{Comment: a.Name + " already in auto mode"}, err
	}
	return plan(env, a, a.Name, "put in auto mode", func(output value.Value) *value.Dict { return value.DictOf("result", output) }), nil
}

// Display returns what update-alternatives says of a group.
type Display struct{ Group }

// Run implements call.Function.
func (a Display) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return a.run(ctx, env, "--display", a.Name)
}

// ShowLink returns the path by which a group is used, or false.
type ShowLink struct{ Group }

// Run implements call.Function.
func (a ShowLink) Run(context.Context, *call.Env) (value.Value, error) {
	lines, err := a.record()
	if err != nil {
		return nil, fmt.Errorf("cannot read the alternatives of %s: %w", a.Name, err)
	} else if len(lines) < 2 {
		return false, nil
	}
	return lines[1], nil
}

// ShowCurrent returns a group's selected choice, or false.
type ShowCurrent struct{ Group }

// Run implements call.Function.
func (a ShowCurrent) Run(context.Context, *call.Env) (value.Value, error) {
	if path := a.current(); path != "" {
		return path, nil
	}
	return false, nil
}

// CheckExists reports whether a path is one of a group's choices.
type CheckExists struct{ Choice }

// Run implements call.Function.
func (a CheckExists) Run(context.Context, *call.Env) (value.Value, error) { return a.exists() }

// CheckInstalled reports whether a path is a group's selected choice.
type CheckInstalled struct{ Choice }

// Run implements call.Function.
func (a CheckInstalled) Run(context.Context, *call.Env) (value.Value, error) {
	return a.current() == a.Path, nil
}
