package beacon

import (
	"context"
	"fmt"
	"strings"

	"brine/internal/call"
	"brine/internal/fleet/overlay"
	"brine/internal/lang/diff"
	"brine/internal/lang/value"
)

// view is a machine's beacons as they now are.
type view struct {
	overlay.View
	env *call.Env
}

func look(ctx context.Context, env *call.Env) (view, error) {
	seen, err := File(env.Config).Look(ctx, env, settingKey)
	return view{View: seen, env: env}, err
}

func (v view) has(name string) bool {
	return name != overlay.Enabled && v.All.Has(name)
}

func (v view) planEdit(subject, done string, edit func(overlay.Changes)) call.Plan {
	return call.Plan{
		Comment: subject + " would be " + done + ".",
		Apply: func(ctx context.Context) (call.Report, error) {
			return call.Report{Comment: subject + " " + done + "."}, File(v.env.Config).Change(ctx, edit)
		},
	}
}

// planChange is planEdit for one beacon.
func (v view) planChange(name, done string, edit func(overlay.Changes)) (call.Plan, error) {
	if v.FromPillar.Has(name) {
		return call.Plan{}, fmt.Errorf("the beacon %q comes from the pillar: change it there", name)
	}
	plan := v.planEdit("Beacon "+name, done, edit)
	plan.Changes = value.DictOf(name, done)
	return plan, nil
}

func (v view) planPresent(name string, wanted value.Value) (call.Plan, error) {
	if name == overlay.Enabled {
		return call.Plan{}, fmt.Errorf("%q cannot be the name of a beacon", name)
	}
	if _, err := parseOne(name, wanted); err != nil {
		return call.Plan{}, fmt.Errorf("the beacon %q: %w", name, err)
	}
	set := func(changes overlay.Changes) { changes.Set(name, wanted) }
	switch {
	case !v.has(name):
		return v.planChange(name, "added", set)
	case value.Equal(v.All.At(name), wanted):
		return call.Unchanged("Job " + name + " in correct state")
	}
	plan, err := v.planChange(name, "modified", set)
	if err == nil {
		plan.Changes = value.DictOf("diff", diff.Unified(asLines(v.All.At(name)), asLines(wanted)))
	}
	return plan, err
}

func asLines(written value.Value) string {
	var lines strings.Builder
	_, keywords := call.Listed(written)
	for key, item := range keywords.All() {
		fmt.Fprintf(&lines, "%s:%s\n", value.Str(key), value.Str(item))
	}
	return lines.String()
}

func (v view) planAbsent(name string) (call.Plan, error) {
	if !v.has(name) {
		return call.Unchanged(name + " not configured in beacons")
	}
	return v.planChange(name, "removed", func(changes overlay.Changes) { v.remove(changes, name) })
}

func (v view) remove(changes overlay.Changes, name string) {
	changes.Remove(v.env.Config, settingKey, name)
	noteStop(changes, name)
}

func (v view) planSwitch(name string, on bool) (call.Plan, error) {
	if !v.has(name) {
		return call.Blocked(errNoBeacon(name))
	}
	done := describeSwitch(on)
	_, keywords := call.Listed(v.All.At(name))
	if isOn := !keywords.Has(overlay.Enabled) || value.Truthy(keywords.At(overlay.Enabled)); isOn == on {
		return call.Unchanged("Beacon " + name + " is already " + done + ".")
	}
	return v.planChange(name, done, turn(name, on))
}

func describeSwitch(on bool) string {
	if on {
		return "enabled"
	}
	return "disabled"
}

func turn(name string, on bool) func(overlay.Changes) {
	return func(changes overlay.Changes) {
		changes.Switches.Set(name, on)
		if !on {
			noteStop(changes, name)
		}
	}
}

// andSave makes a plan for one beacon also save all changes, unless it has nothing to do and that beacon is saved as it is.
func (v view) andSave(name string, plan call.Plan) (call.Plan, error) {
	saved, err := savedFile(v.env.Config).Read()
	if err != nil {
		return call.Plan{}, err
	}
	settings := v.env.Config
	isSaved := value.Equal(saved.Over(settings, settingKey, nil).At(name), v.Changes.Over(settings, settingKey, nil).At(name))
	if plan.Apply == nil && isSaved {
		return plan, nil
	}
	saving := plan
	if plan.Apply == nil {
		saving = call.Plan{Comment: "Beacon " + name + " would be saved.", Changes: value.DictOf(name, "saved")}
	}
	saving.Apply = func(ctx context.Context) (call.Report, error) {
		report, err := call.Execute(ctx, plan)
		if err != nil {
			return report, err
		}
		return call.Report{Comment: report.Comment + "\nBeacon " + name + " saved"}, savedFile(settings).CopyFrom(ctx, File(settings))
	}
	return saving, nil
}

func errNoBeacon(name string) error {
	return fmt.Errorf("there is no beacon %q", name)
}
