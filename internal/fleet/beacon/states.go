package beacon

import (
	"context"

	"brine/internal/call"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// Named is the arguments that say which beacon a state is for.
type Named struct {
	// Name is the beacon's. It is also its kind, unless it has a beacon_module.
	Name string `salt:"name,required"`
	// Save keeps this and all earlier changes when the minion restarts.
	Save bool `salt:"save"`
}

func (a Named) plan(ctx context.Context, env *call.Env, planIn func(view) (call.Plan, error)) (call.Plan, error) {
	seen, err := look(ctx, env)
	if err != nil {
		return call.Plan{}, err
	}
	plan, err := planIn(seen)
	if err != nil || !a.Save {
		return plan, err
	}
	return seen.andSave(a.Name, plan)
}

// Present ensures that a minion has a beacon.
type Present struct {
	Named
	// Salt's manual shows this beside `save`, and nothing reads it.
	_ bind.Ignored `salt:"enable,keyword"`
	// Options are those of a beacon in the setting `beacons`.
	Options *value.Dict `salt:",extra"`
}

// Plan implements call.State.
func (a Present) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	wanted := value.NewList()
	for key, item := range a.Options.All() {
		wanted.Items = append(wanted.Items, value.DictOf(key, item))
	}
	return a.plan(ctx, env, func(seen view) (call.Plan, error) { return seen.planPresent(a.Name, wanted) })
}

// Changed ensures that a beacon is absent, enabled or disabled.
type Changed struct {
	Named
}

// Plan implements call.State.
func (a Changed) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	return a.plan(ctx, env, func(seen view) (call.Plan, error) {
		switch wanted := env.Step.Function; {
		case wanted == "absent":
			return seen.planAbsent(a.Name)
		case wanted == "disabled" && !seen.has(a.Name):
			return call.Unchanged("Job " + a.Name + " is not configured.")
		default:
			return seen.planSwitch(a.Name, wanted == "enabled")
		}
	})
}
