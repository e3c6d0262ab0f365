package schedule

import (
	"context"
	"fmt"

	"brine/internal/call"
	"brine/internal/fleet/overlay"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// Present ensures that a job is scheduled.
type Present struct {
	// Name is the job's.
	Name string `salt:"name,required"`
	// Args lists the function's arguments.
	Args value.Value `salt:"job_args,keyword"`
	// Kwargs holds its keywords.
	Kwargs value.Value `salt:"job_kwargs,keyword"`
	// Persist can only be true.
	Persist bool         `salt:"persist,keyword" default:"true"`
	_       bind.Ignored `salt:"offline,keyword"`
	// Rest are those of a job in the setting `schedule`, such as function and seconds.
	Rest *value.Dict `salt:",extra"`
}

// Plan implements call.State.
func (a Present) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	wanted := value.DictOf("name", a.Name, "enabled", true, "maxrunning", 1, "jid_include", true)
	wanted.Update(a.Rest)
	if a.Args != nil {
		wanted.Set("args", a.Args)
	}
	if a.Kwargs != nil {
		wanted.Set("kwargs", a.Kwargs)
	}
	if isReserved(a.Name) {
		return call.Plan{}, fmt.Errorf("%q cannot be the name of a job", a.Name)
	}
	if !a.Persist {
		return call.Plan{}, fmt.Errorf("persist=False %w", bind.ErrUnsupported)
	}
	if _, err := Parse(wanted); err != nil {
		return call.Plan{}, err
	}
	seen, err := look(ctx, env)
	if err != nil || value.Equal(seen.Jobs.At(a.Name), wanted) {
		return call.Plan{Comment: "Job " + a.Name + " in correct state"}, err
	}
	save := func(changes overlay.Changes) { changes.Set(a.Name, wanted) }
	if !seen.Jobs.Has(a.Name) {
		return planChange(env, a.Name, "added", save), nil
	}
	plan := planChange(env, a.Name, "modified", save)
	plan.Changes = value.DictOf(a.Name, value.DictOf("old", seen.Jobs.At(a.Name), "new", wanted.Clone()))
	return plan, nil
}

func planChange(env *call.Env, name, done string, edit func(overlay.Changes)) call.Plan {
	return call.Plan{
		Comment: "Job " + name + " would be " + done,
		Changes: value.DictOf(name, done),
		Apply: func(ctx context.Context) (call.Report, error) {
			return call.Report{Comment: "Job " + name + " was " + done}, File(env.Config).Change(ctx, edit)
		},
	}
}

// Changed ensures that a job is absent, enabled or disabled.
type Changed struct {
	// Name is the job's.
	Name string       `salt:"name,required"`
	_    bind.Ignored `salt:"persist offline,keyword"`
}

// Plan implements call.State.
func (a Changed) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	seen, err := look(ctx, env)
	if err != nil {
		return call.Plan{}, err
	}
	return a.plan(env, seen, env.Step.Function)
}

func (a Changed) plan(env *call.Env, seen view, wanted string) (call.Plan, error) {
	written, exists := seen.Jobs.At(a.Name).(*value.Dict)
	switch {
	case !exists && wanted != "enabled":
		return call.Unchanged("Job " + a.Name + " not present in schedule")
	case !exists:
		return call.Blocked(errNoJob(a.Name))
	case wanted == "absent" && seen.fromPillar.Has(a.Name):
		return call.Plan{}, fmt.Errorf("the job %q comes from the pillar: remove it there, or disable it", a.Name)
	case wanted == "absent":
		return planChange(env, a.Name, "removed", func(changes overlay.Changes) { changes.Remove(env.Config, settingKey, a.Name) }), nil
	case value.Truthy(written.At("enabled")) == (wanted == "enabled"):
		return call.Unchanged("Job " + a.Name + " is already " + wanted)
	}
	return planChange(env, a.Name, wanted, func(changes overlay.Changes) { changes.Switches.Set(a.Name, wanted == "enabled") }), nil
}

func errNoJob(name string) error {
	return fmt.Errorf("the schedule has no job %q", name)
}
