package beacon

import (
	"context"

	"brine/internal/call"
	"brine/internal/fleet/overlay"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// Register adds the functions and states that show and change a minion's beacons.
func Register(r *call.Registry) {
	call.AddQuery[List](r, "beacons.list")
	call.AddQuery[ListAvailable](r, "beacons.list_available")
	call.AddFunction[Add](r, "beacons.add", "beacons.modify")
	call.AddFunction[Edit](r, "beacons.delete", "beacons.enable_beacon", "beacons.disable_beacon")
	call.AddFunction[Switch](r, "beacons.enable", "beacons.disable")
	call.AddFunction[Reset](r, "beacons.reset")
	call.AddFunction[Save](r, "beacons.save")
	call.AddState[Present](r, "beacon.present")
	call.AddState[Changed](r, "beacon.absent", "beacon.enabled", "beacon.disabled")
}

// Shown is the arguments of a function that lists.
type Shown struct {
	// AsYAML gives text rather than data.
	AsYAML bool `salt:"return_yaml" default:"true"`
	// Salt waits this long for its daemon to answer.
	_ bind.Ignored `salt:"timeout,keyword"`
}

func (a Shown) show(data value.Value) (value.Value, error) {
	if !a.AsYAML {
		return data, nil
	}
	return overlay.AsSetting(settingKey, data)
}

// List shows the beacons.
type List struct {
	Shown
	// FromPillar includes those of the pillar.
	FromPillar bool `salt:"include_pillar" default:"true"`
	// Others includes those of the settings, and those that were added.
	Others bool `salt:"include_opts" default:"true"`
}

// Run implements call.Function.
func (a List) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	seen, err := look(ctx, env)
	switch {
	case err != nil:
		return nil, err
	case a.FromPillar && a.Others:
		return a.show(seen.All)
	case a.FromPillar:
		return a.show(seen.FromPillar.Copy())
	case a.Others:
		return a.show(seen.Changes.Over(env.Config, settingKey, nil))
	}
	return a.show(&value.Dict{})
}

// ListAvailable shows the kinds of beacon.
type ListAvailable struct {
	Shown
}

// Run implements call.Function.
func (a ListAvailable) Run(context.Context, *call.Env) (value.Value, error) {
	return a.show(value.ListOf(kindNames()))
}

// Tried is the arguments of a function that changes beacons.
type Tried struct {
	// Test changes nothing.
	Test bool         `salt:"test,keyword"`
	_    bind.Ignored `salt:"timeout,keyword"`
}

// carryOut gives a plan's result as Salt's beacon functions do.
func (a Tried) carryOut(ctx context.Context, env *call.Env, planIn func(view) (call.Plan, error)) (value.Value, error) {
	plan, err := Named{}.plan(ctx, env, planIn)
	if a.Test {
		plan.Apply = nil
	}
	var report call.Report
	if err == nil {
		report, err = call.Execute(ctx, plan)
	}
	if err != nil {
		report.Comment = err.Error()
	}
	result := value.DictOf("comment", report.Comment, "result", err == nil)
	if env.Function == "beacons.modify" && report.Changes.Len() > 0 {
		result.Set("changes", report.Changes)
	}
	return result, nil
}

// Add adds a beacon that is not there or, as beacons.modify, replaces one that is.
type Add struct {
	// Name is the beacon's. It is also its kind, unless it has a beacon_module.
	Name string `salt:"name,required"`
	// Options is the list that the setting `beacons` would have for it.
	Options value.Value `salt:"beacon_data,required"`
	Tried
}

// Run implements call.Function.
func (a Add) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return a.carryOut(ctx, env, func(seen view) (call.Plan, error) {
		switch exists := seen.has(a.Name); {
		case exists && env.Function == "beacons.add":
			return call.Unchanged("Beacon " + a.Name + " is already configured.")
		case !exists && env.Function == "beacons.modify":
			return call.Plan{}, errNoBeacon(a.Name)
		}
		return seen.planPresent(a.Name, a.Options)
	})
}

// Edit deletes, enables or disables a beacon.
type Edit struct {
	// Name is the beacon's.
	Name string `salt:"name,required"`
	Tried
}

// Run implements call.Function.
func (a Edit) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return a.carryOut(ctx, env, func(seen view) (call.Plan, error) {
		switch {
		case env.Function == "beacons.delete":
			return seen.planAbsent(a.Name)
		case !seen.has(a.Name):
			return call.Plan{}, errNoBeacon(a.Name)
		}
		return seen.planSwitch(a.Name, env.Function == "beacons.enable_beacon")
	})
}

// Switch turns all beacons on or off. Nothing that happens while they are off is told.
type Switch struct {
	Tried
}

// Run implements call.Function.
func (a Switch) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	on := env.Function == "beacons.enable"
	return a.carryOut(ctx, env, func(seen view) (call.Plan, error) {
		return seen.planEdit("Beacons", describeSwitch(on), turn(overlay.Enabled, on)), nil
	})
}

// Reset deletes every beacon, except those of the pillar.
type Reset struct {
	Tried
}

// Run implements call.Function.
func (a Reset) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return a.carryOut(ctx, env, func(seen view) (call.Plan, error) {
		return seen.planEdit("Beacons", "reset", func(changes overlay.Changes) {
			for _, name := range changes.Over(env.Config, settingKey, nil).Names() {
				seen.remove(changes, name)
			}
		}), nil
	})
}

// Save keeps the changes that were made so far when the minion restarts.
type Save struct {
	_ bind.Ignored `salt:"timeout,keyword"`
}

// Run implements call.Function.
func (Save) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return value.DictOf("comment", "Beacons saved.", "result", true), savedFile(env.Config).CopyFrom(ctx, File(env.Config))
}
