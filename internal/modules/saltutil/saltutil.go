// Package saltutil has the states that copy a tree's own Python to the machine.
package saltutil

import (
	"context"
	"strings"

	"brine/internal/call"
	"brine/internal/lang/value"
)

// Register adds this package's states.
func Register(r *call.Registry) {
	call.AddState[Synced](r, "saltutil.sync_all", "saltutil.sync_modules", "saltutil.sync_states", "saltutil.sync_grains", "saltutil.sync_utils")
}

// Synced runs the function of the same name, and reports the modules that changed.
type Synced struct {
	// Name is only the state's.
	Name string `salt:"name,required"`
	// Keywords are the function's.
	Keywords *value.Dict `salt:",extra"`
}

// Plan implements call.State.
func (a Synced) Plan(_ context.Context, env *call.Env) (call.Plan, error) {
	function := "saltutil." + env.Step.Function
	return call.Plan{Comment: function + " would have been run", Apply: func(ctx context.Context) (call.Report, error) {
		result, err := env.Call(ctx, function, nil, a.Keywords)
		byKind, ok := result.Value.(*value.Dict)
		if !ok {
			byKind = value.DictOf(strings.TrimPrefix(env.Step.Function, "sync_"), result.Value)
		}
		report := call.Report{Comment: "No updates to sync", Changes: &value.Dict{}}
		for kind, changed := range byKind.All() {
			if value.Truthy(changed) {
				report.Comment = "Sync performed"
				report.Changes.Set(kind, changed)
			}
		}
		return report, err
	}}, nil
}
