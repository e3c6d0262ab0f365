// Package module has the states that call execution functions.
package module

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"brine/internal/call"
	"brine/internal/job"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// Register adds this package's states.
func Register(r *call.Registry) {
	call.AddState[Run](r, "module.run")
	call.AddState[Wait](r, "module.wait", "module.watch")
}

// Run calls execution functions, every time. It fails if one raises an error, returns False or has a retcode other than 0.
//
// Each argument of the form `module.function: [arguments]` is a call. In the older form, `name` is the
// function and the other arguments are its own; write m_name, m_fun or m_state for those of that name.
type Run struct {
	// Name is the function, in the older form.
	Name string `salt:"name"`
	// Calls are the functions and their arguments.
	Calls *value.Dict      `salt:",extra"`
	_     bind.Unsupported `salt:"returner"`
}

// invocation is one call, and the key of its return among the changes.
type invocation struct {
	key, function string
	args          []value.Value
	kwargs        *value.Dict
}

// Functions lists the functions that the state calls.
func (a Run) Functions() []string {
	var names []string
	for _, one := range a.invocations(nil) {
		names = append(names, one.function)
	}
	return names
}

// invocations needs the function's declaration only to bind the arguments of the older form.
func (a Run) invocations(declaration *call.Declaration) []invocation {
	if a.Calls.Len() == 0 || slices.ContainsFunc(a.Calls.Names(), func(name string) bool { return !strings.Contains(name, ".") }) {
		return []invocation{a.olderForm(declaration)}
	}
	var calls []invocation
	for key, items := range a.Calls.All() {
		// "cmd.run:2" lets one state call a function twice.
		function, _, _ := strings.Cut(value.Str(key), ":")
		one := invocation{key: value.Str(key), function: function, kwargs: &value.Dict{}}
		for _, item := range value.OneOrMany(items) {
			if keywords, ok := item.(*value.Dict); ok {
				one.kwargs.Update(keywords)
			} else {
				one.args = append(one.args, item)
			}
		}
		calls = append(calls, one)
	}
	return calls
}

// olderForm passes only what the function declares, as Salt does; `kwargs` holds anything more.
func (a Run) olderForm(declaration *call.Declaration) invocation {
	one := invocation{key: "ret", function: a.Name, kwargs: &value.Dict{}}
	if declaration == nil {
		return one
	}
	spec := declaration.Spec()
	for key, item := range a.Calls.All() {
		name := strings.TrimPrefix(value.Str(key), "m_")
		switch extra, _ := item.(*value.Dict); {
		case spec.Takes(name):
			one.kwargs.Set(name, item)
		case name == "kwargs":
			one.kwargs.Update(extra)
		case spec.Rest != nil && (name == "args" || name == "names" || name == "pkgs"):
			one.args = value.OneOrMany(item)
		case spec.Extra != nil:
			one.kwargs.Set(name, item)
		}
	}
	return one
}

// Plan implements call.State.
func (a Run) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	var declaration *call.Declaration
	for _, function := range a.Functions() {
		var err error
		if declaration, err = env.FindFunction(ctx, function); err != nil {
			return call.Plan{}, env.Step.Position().Errorf("the function %w", err)
		}
	}
	calls := a.invocations(declaration)
	names := strings.Join(a.Functions(), ", ")
	return call.Plan{Comment: "Function " + names + " to be executed.", Apply: func(ctx context.Context) (call.Report, error) {
		report := call.Report{Comment: "Module function " + names + " executed", Changes: &value.Dict{}}
		var failures []error
		for _, one := range calls {
			failures = append(failures, one.perform(ctx, env, report.Changes))
		}
		return report, errors.Join(failures...)
	}}, nil
}

func (i invocation) perform(ctx context.Context, env *call.Env, changes *value.Dict) error {
	result, err := env.Call(ctx, i.function, i.args, i.kwargs)
	if err != nil {
		return fmt.Errorf("'%s' failed: %w", i.function, err)
	}
	dict, _ := result.Value.(*value.Dict)
	failed := !job.Verdict(result, nil).Succeeded() || result.Value == false || value.Truthy(dict.At("retcode"))
	if older := i.key == "ret"; older && result.Value != nil || !older && !failed {
		changes.Set(i.key, result.Value)
	}
	if failed {
		return fmt.Errorf("'%s' failed with retcode %d: %s", i.function, result.Retcode, value.Str(result.Value))
	}
	return nil
}

// Watch implements call.Watcher.
func (a Run) Watch(ctx context.Context, env *call.Env, _ []string) (call.Plan, error) {
	return a.Plan(ctx, env)
}

// Wait is module.run, but only when a state that it watches has changed.
type Wait struct{ Run }

// Plan implements call.State.
func (Wait) Plan(context.Context, *call.Env) (call.Plan, error) {
	return call.Unchanged("")
}
