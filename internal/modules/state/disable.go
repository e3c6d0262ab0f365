package state

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"brine/internal/call"
	"brine/internal/lang/bind"
	"brine/internal/lang/glob"
	"brine/internal/lang/value"
	"brine/internal/modules/grains"
)

const disabledGrain = "state_runs_disabled"

func disabled(env *call.Env) []value.Value {
	return slices.Clone(value.OneOrMany(env.Grains().At(disabledGrain)))
}

func refuseDisabled(env *call.Env, names []string) []error {
	var refused []error
	for _, pattern := range disabled(env) {
		for _, name := range glob.Filter(value.Str(pattern), names) {
			refused = append(refused, fmt.Errorf("the SLS %q is disabled by %q; `state.enable %s` turns it back on", name, pattern, pattern))
		}
	}
	return refused
}

// Disable stops SLS files or state functions from running, until they are enabled.
type Disable struct {
	// States are SLS names, state functions or `highstate`. Each may be a glob.
	States bind.CommaList `salt:"states,required"`
}

// Run implements call.Function.
func (a Disable) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return setDisabled(ctx, env, a.States, true)
}

// Enable undoes state.disable.
type Enable Disable

// Run implements call.Function.
func (a Enable) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return setDisabled(ctx, env, a.States, false)
}

func setDisabled(ctx context.Context, env *call.Env, names []string, disable bool) (value.Value, error) {
	var notes []string
	err := grains.ChangeList(ctx, env, disabledGrain, func(list []value.Value) []value.Value {
		for _, name := range names {
			list = slices.DeleteFunc(list, func(held value.Value) bool { return held == name })
			if disable {
				list = append(list, name)
				notes = append(notes, "Info: "+name+" state disabled.")
			} else {
				notes = append(notes, "Info: "+name+" state enabled.")
			}
		}
		return list
	})
	return value.DictOf("res", true, "msg", strings.Join(notes, "\n")), err
}

// ListDisabled lists what state.disable has turned off.
type ListDisabled struct{}

// Run implements call.Function.
func (ListDisabled) Run(_ context.Context, env *call.Env) (value.Value, error) {
	return value.NewList(disabled(env)...), nil
}

// ClearCache lists the cached compilations that it removed. Brine keeps none, so the list is empty.
type ClearCache struct{}

// Run implements call.Function.
func (ClearCache) Run(context.Context, *call.Env) (value.Value, error) {
	return value.NewList(), nil
}
