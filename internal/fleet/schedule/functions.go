package schedule

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"brine/internal/call"
	"brine/internal/fleet/overlay"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// Register adds the functions and states that show and change a minion's schedule.
func Register(r *call.Registry) {
	call.AddQuery[List](r, "schedule.list")
	call.AddQuery[IsEnabled](r, "schedule.is_enabled")
	call.AddFunction[Add](r, "schedule.add", "schedule.modify")
	call.AddFunction[Edit](r, "schedule.delete", "schedule.enable_job", "schedule.disable_job")
	call.AddFunction[Switch](r, "schedule.enable", "schedule.disable")
	call.AddFunction[Purge](r, "schedule.purge")
	call.AddQuery[Save](r, "schedule.save")
	call.AddFunction[Reload](r, "schedule.reload")
	call.AddFunction[RunJob](r, "schedule.run_job")
	call.AddState[Present](r, "schedule.present")
	call.AddState[Changed](r, "schedule.absent", "schedule.enabled", "schedule.disabled")
}

// view is a machine's schedule as it now is.
type view struct {
	Schedule
	fromPillar *value.Dict
}

func look(ctx context.Context, env *call.Env) (view, error) {
	found, err := File(env.Config).Look(ctx, env, settingKey)
	seen := view{Schedule: sortOut(found.All), fromPillar: found.FromPillar}
	for _, written := range seen.Jobs.All() {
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
	for _, name := range seen.Jobs.Names() {
		written, _ := seen.Jobs.At(name).(*value.Dict)
		if !a.ShowDisabled && written.At("enabled") == false || a.Where != "" && seen.fromPillar.Has(name) != (a.Where == "pillar") {
			seen.Jobs.Delete(name)
		}
	}
	seen.Jobs.Update(seen.shared)
	if !seen.Enabled {
		seen.Jobs.Set(overlay.Enabled, false)
	}
	if a.AsYAML {
		return overlay.AsSetting(settingKey, seen.Jobs)
	}
	return seen.Jobs, nil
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
		return seen.Enabled, err
	}
	written, _ := seen.Jobs.At(a.Name).(*value.Dict)
	return written.Copy(), err
}

// refusal is how Salt's schedule functions fail.
func refusal(comment string) (value.Value, error) {
	return value.DictOf("result", false, "comment", comment, "changes", &value.Dict{}), nil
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
	switch old, exists := seen.Jobs.At(a.Name).(*value.Dict); {
	case exists && env.Function == "schedule.add":
		return refusal("Job " + a.Name + " already exists in schedule.")
	case !exists && env.Function == "schedule.modify":
		return refusal("Job " + a.Name + " does not exist in schedule.")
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
	seen, err := look(ctx, env)
	if err != nil {
		return nil, err
	}
	if !seen.Jobs.Has(a.Name) {
		return refusal("Job " + a.Name + " does not exist.")
	}
	plan, err := a.plan(env, seen, wanted)
	if err != nil {
		return nil, err
	}
	return carryOut(ctx, plan, a.Test)
}

// Purge deletes every job, except those of the pillar.
type Purge struct {
	// Test changes nothing.
	Test bool         `salt:"test,keyword"`
	_    bind.Ignored `salt:"persist offline,keyword"`
}

// Run implements call.Function.
func (a Purge) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	seen, err := look(ctx, env)
	if err != nil {
		return nil, err
	}
	names := slices.DeleteFunc(seen.Jobs.Names(), seen.fromPillar.Has)
	plan := planChange(env, strings.Join(names, ", "), "removed", func(changes overlay.Changes) {
		for _, name := range names {
			changes.Remove(env.Config, settingKey, name)
		}
	})
	plan.Changes = &value.Dict{}
	for _, name := range names {
		plan.Changes.Set(name, "removed")
	}
	if len(names) == 0 {
		plan = call.Plan{Comment: "No jobs to delete"}
	}
	return carryOut(ctx, plan, a.Test)
}

// Save has nothing to do, since each change is saved as it is made.
type Save struct {
	_ bind.Ignored `salt:"test,keyword"`
}

// Run implements call.Function.
func (Save) Run(context.Context, *call.Env) (value.Value, error) {
	return value.DictOf("result", true, "comment", "Schedule (non-pillar items) saved."), nil
}

// Reload refreshes the pillar, and so its jobs. Those of the settings are read only when the minion starts.
type Reload struct{}

// Run implements call.Function.
func (Reload) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	_, err := env.Call(ctx, "saltutil.refresh_pillar", nil, nil)
	return value.DictOf("result", true, "comment", value.NewList("Reloaded schedule from pillar on minion.")), err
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
	return carryOut(ctx, planChange(env, "schedule", done, func(changes overlay.Changes) { changes.Switches.Set(overlay.Enabled, done == "enabled") }), a.Test)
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
	if !seen.Jobs.Has(a.Name) {
		return nil, errNoJob(a.Name)
	}
	entry, err := Parse(seen.Jobs.At(a.Name))
	if err != nil {
		return nil, err
	}
	if !entry.Enabled && !a.Force {
		return nil, fmt.Errorf("the job %q is disabled; force=True runs it anyway", a.Name)
	}
	wanted := entry.Call()
	return env.Call(ctx, wanted.Function, wanted.Args, wanted.Kwargs)
}
