package schedule

import (
	"context"
	"fmt"
	"strings"

	"brine/internal/call"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
	"brine/internal/lang/yaml"
)

// Register adds the functions and states that show and change a minion's schedule.
func Register(r *call.Registry) {
	call.AddQuery[List](r, "schedule.list")
	call.AddQuery[IsEnabled](r, "schedule.is_enabled")
	call.AddFunction[Add](r, "schedule.add", "schedule.modify")
	call.AddFunction[Edit](r, "schedule.delete", "schedule.enable_job", "schedule.disable_job")
	call.AddFunction[Switch](r, "schedule.enable", "schedule.disable")
	call.AddFunction[RunJob](r, "schedule.run_job")
	call.AddState[Present](r, "schedule.present")
	call.AddState[Changed](r, "schedule.absent", "schedule.enabled", "schedule.disabled")
}

// view is a machine's schedule as it now is.
type view struct {
	jobs, fromPillar *value.Dict
	enabled          bool
}

func look(ctx context.Context, env *call.Env) (view, error) {
	pillar, err := env.Pillar(ctx)
	if err != nil {
		return view{}, err
	}
	saved, err := Read(env.Config)
	var seen view
	seen.jobs, seen.enabled = saved.Over(env.Config.Values.At("schedule"), pillar.At("schedule"))
	seen.fromPillar, _ = pillar.At("schedule").(*value.Dict)
	for _, written := range seen.jobs.All() {
		if dict, ok := written.(*value.Dict); ok && !dict.Has("enabled") {
			dict.Set("enabled", true)
		}
	}
	return seen, err
}

// List shows the scheduled jobs.
type List struct {
	_ bind.Ignored `salt:"show_all"`
	// ShowDisabled includes those that are turned off.
	ShowDisabled bool `salt:"show_disabled" default:"true"`
	// Where limits the list to the jobs of the `pillar`, or to the others (`opts`).
	Where string `salt:"where"`
	// AsYAML gives text rather than data.
	AsYAML bool         `salt:"return_yaml" default:"true"`
	_      bind.Ignored `salt:"offline"`
}

// Run implements call.Function.
func (a List) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	seen, err := look(ctx, env)
	if err != nil {
		return nil, err
	}
	for _, name := range seen.jobs.Names() {
		written, _ := seen.jobs.At(name).(*value.Dict)
		if !a.ShowDisabled && written.At("enabled") == false || a.Where != "" && seen.fromPillar.Has(name) != (a.Where == "pillar") {
			seen.jobs.Delete(name)
		}
	}
	if !seen.enabled {
		seen.jobs.Set(allJobs, false)
	}
	if a.AsYAML {
		return yaml.Serialize(value.DictOf("schedule", seen.jobs), value.DictOf("default_flow_style", false))
	}
	return seen.jobs, nil
}

// IsEnabled gives a job, or an empty dict if there is none. Without a name it says whether the schedule is on.
type IsEnabled struct {
	// Name is the job's.
	Name string `salt:"name"`
}

// Run implements call.Function.
func (a IsEnabled) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	seen, err := look(ctx, env)
	if a.Name == "" {
		return seen.enabled, err
	}
	written, _ := seen.jobs.At(a.Name).(*value.Dict)
	return written.Copy(), err
}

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
	if !a.Persist {
		return call.Plan{}, fmt.Errorf("persist=False %w", bind.ErrUnsupported)
	}
	if _, err := Parse(wanted); err != nil {
		return call.Plan{}, err
	}
	seen, err := look(ctx, env)
	if err != nil || value.Equal(seen.jobs.At(a.Name), wanted) {
		return call.Plan{Comment: "Job " + a.Name + " in correct state"}, err
	}
	done := "added"
	if seen.jobs.Has(a.Name) {
		done = "modified"
	}
	return planChange(env, a.Name, done, func(saved Saved) {
		saved.Jobs.Set(a.Name, wanted)
		saved.Switches.Delete(a.Name)
	}), nil
}

func planChange(env *call.Env, name, done string, edit func(Saved)) call.Plan {
	return call.Plan{
		Comment: "Job " + name + " would be " + done,
		Changes: value.DictOf(name, done),
		Apply: func(ctx context.Context) (call.Report, error) {
			return call.Report{Comment: "Job " + name + " was " + done}, change(ctx, env.Config, edit)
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
	return a.plan(ctx, env, env.Step.Function)
}

func (a Changed) plan(ctx context.Context, env *call.Env, wanted string) (call.Plan, error) {
	seen, err := look(ctx, env)
	written, exists := seen.jobs.At(a.Name).(*value.Dict)
	switch {
	case err != nil:
		return call.Plan{}, err
	case !exists && wanted == "absent":
		return call.Unchanged("Job " + a.Name + " not present in schedule")
	case !exists:
		return call.Plan{}, fmt.Errorf("the schedule has no job %q", a.Name)
	case wanted == "absent" && seen.fromPillar.Has(a.Name):
		return call.Plan{}, fmt.Errorf("the job %q comes from the pillar: remove it there, or disable it", a.Name)
	case wanted == "absent":
		fromSettings, _ := env.Config.Values.At("schedule").(*value.Dict)
		return planChange(env, a.Name, "removed", func(saved Saved) {
			saved.Switches.Delete(a.Name)
			if saved.Jobs.Delete(a.Name); fromSettings.Has(a.Name) {
				saved.Jobs.Set(a.Name, nil)
			}
		}), nil
	case value.Truthy(written.At("enabled")) == (wanted == "enabled"):
		return call.Unchanged("Job " + a.Name + " is already " + wanted)
	}
	return planChange(env, a.Name, wanted, func(saved Saved) { saved.Switches.Set(a.Name, wanted == "enabled") }), nil
}

// carryOut gives a plan's result as Salt's schedule functions do.
func carryOut(ctx context.Context, plan call.Plan, test bool) (value.Value, error) {
	if test {
		plan.Apply = nil
	}
	report, err := call.Execute(ctx, plan)
	return value.DictOf("result", true, "comment", report.Comment, "changes", report.Changes), err
}

// Add adds a job or, as schedule.modify, replaces one.
type Add struct {
	Present
	// Test changes nothing.
	Test bool `salt:"test,keyword"`
}

// Run implements call.Function.
func (a Add) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	seen, err := look(ctx, env)
	if err != nil {
		return nil, err
	}
	switch old, exists := seen.jobs.At(a.Name).(*value.Dict); {
	case exists && env.Function == "schedule.add":
		return value.DictOf("result", false, "comment", "Job "+a.Name+" already exists in schedule.", "changes", &value.Dict{}), nil
	case !exists && env.Function == "schedule.modify":
		return value.DictOf("result", false, "comment", "Job "+a.Name+" does not exist in schedule.", "changes", &value.Dict{}), nil
	case exists && !a.Rest.Has("function"):
		a.Rest = a.Rest.Copy()
		a.Rest.Set("function", old.At("function"))
	}
	plan, err := a.Plan(ctx, env)
	if err != nil {
		return nil, err
	}
	return carryOut(ctx, plan, a.Test)
}

// Edit deletes, enables or disables a job.
type Edit struct {
	Changed
	// Test changes nothing.
	Test bool `salt:"test,keyword"`
}

// Run implements call.Function.
func (a Edit) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	wanted := map[string]string{"schedule.delete": "absent", "schedule.enable_job": "enabled", "schedule.disable_job": "disabled"}[env.Function]
	plan, err := a.plan(ctx, env, wanted)
	if err != nil {
		return nil, err
	}
	if wanted == "absent" && plan.Apply == nil {
		return value.DictOf("result", false, "comment", "Job "+a.Name+" does not exist.", "changes", &value.Dict{}), nil
	}
	return carryOut(ctx, plan, a.Test)
}

// Switch turns the whole schedule on or off.
type Switch struct {
	// Test changes nothing.
	Test bool         `salt:"test,keyword"`
	_    bind.Ignored `salt:"persist,keyword"`
}

// Run implements call.Function.
func (a Switch) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	done := strings.TrimPrefix(env.Function, "schedule.") + "d"
	return carryOut(ctx, planChange(env, "schedule", done, func(saved Saved) { saved.Switches.Set(allJobs, done == "enabled") }), a.Test)
}

// RunJob runs a scheduled job now, and gives its result.
type RunJob struct {
	// Name is the job's.
	Name string `salt:"name,required"`
	// Force runs one that is disabled.
	Force bool `salt:"force"`
}

// Run implements call.Function.
func (a RunJob) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	seen, err := look(ctx, env)
	if err != nil {
		return nil, err
	}
	if !seen.jobs.Has(a.Name) {
		return nil, fmt.Errorf("the schedule has no job %q", a.Name)
	}
	entry, err := Parse(seen.jobs.At(a.Name))
	if err != nil {
		return nil, err
	}
	if !entry.Enabled && !a.Force {
		return nil, fmt.Errorf("the job %q is disabled; force=True runs it anyway", a.Name)
	}
	wanted := entry.Call()
	return env.Call(ctx, wanted.Function, wanted.Args, wanted.Kwargs)
}
