// Package environ has the functions and the state for the environment that commands run in.
package environ

import (
	"context"
	"fmt"
	"strings"

	"brine/internal/call"
	"brine/internal/host/process"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// Register adds this package's functions and states.
func Register(r *call.Registry) {
	call.AddQuery[Get](r, "environ.get")
	call.AddQuery[HasValue](r, "environ.has_value")
	call.AddQuery[Item](r, "environ.item")
	call.AddQuery[Items](r, "environ.items")
	call.AddFunction[SetValue](r, "environ.setval")
	call.AddFunction[SetValues](r, "environ.setenv")
	call.AddState[Variables](r, "environ.setenv")
}

// Get returns a variable.
type Get struct {
	// Key is its name.
	Key string `salt:"key,required"`
	// Default is returned if it is not set. It is "" unless given.
	Default bind.Optional `salt:"default"`
}

// Run implements call.Function.
func (a Get) Run(_ context.Context, env *call.Env) (value.Value, error) {
	if text, ok := env.Environ.Lookup(a.Key); ok {
		return text, nil
	}
	return a.Default.Or(""), nil
}

// HasValue reports whether a variable is set.
type HasValue struct {
	// Key is its name.
	Key string `salt:"key,required"`
	// Value, if given, is what it must be set to.
	Value *string `salt:"value"`
}

// Run implements call.Function.
func (a HasValue) Run(_ context.Context, env *call.Env) (value.Value, error) {
	text, ok := env.Environ.Lookup(a.Key)
	return ok && (a.Value == nil || *a.Value == text), nil
}

// Item returns some variables, as a dict.
type Item struct {
	// Keys are their names.
	Keys []string `salt:"keys,required"`
	// Default stands for one that is not set. It is "" unless given.
	Default bind.Optional `salt:"default"`
}

// Run implements call.Function.
func (a Item) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	found := value.NewDict(len(a.Keys))
	for _, key := range a.Keys {
		text, _ := Get{key, a.Default}.Run(ctx, env)
		found.Set(key, text)
	}
	return found, nil
}

// Items returns every variable.
type Items struct{}

// Run implements call.Function.
func (Items) Run(_ context.Context, env *call.Env) (value.Value, error) {
	return current(env), nil
}

func current(env *call.Env) *value.Dict {
	all := &value.Dict{}
	for _, entry := range env.Environ.List() {
		// Windows keeps each drive's current folder in an entry that starts with "=".
		if name, text, _ := strings.Cut(entry, "="); name != "" {
			all.Set(name, text)
		}
	}
	return all
}

// setting is the arguments that say how variables are set.
type setting struct {
	// FalseUnsets removes a variable whose value is False, rather than making it empty.
	FalseUnsets bool `salt:"false_unsets"`
	// ClearAll treats every other variable as False.
	ClearAll bool `salt:"clear_all"`
	// UpdateMinion keeps the change for later jobs, until the minion restarts.
	UpdateMinion bool             `salt:"update_minion"`
	_            bind.Unsupported `salt:"permanent"`
}

// wanted returns each variable's new text, or nil for one to remove.
func (s setting) wanted(env *call.Env, given *value.Dict) (*value.Dict, error) {
	wanted := &value.Dict{}
	if s.ClearAll {
		for _, name := range current(env).Names() {
			wanted.Set(name, false)
		}
	}
	wanted.Update(given)
	for name, item := range wanted.All() {
		switch _, isText := item.(string); {
		case name == "" || strings.ContainsAny(value.Str(name), "=\x00"):
			return nil, fmt.Errorf("%s cannot be the name of a variable", value.Repr(name))
		case item == false && s.FalseUnsets:
			wanted.Set(name, nil)
		case item == false:
			wanted.Set(name, "")
		case !isText:
			return nil, fmt.Errorf("the variable %v %w", name, bind.Mismatch("text or False", item))
		}
	}
	return wanted, nil
}

func (s setting) apply(env *call.Env, wanted *value.Dict) {
	environments := []*process.Environ{env.Environ}
	if s.UpdateMinion {
		environments = append(environments, env.Machine.Environ)
	}
	for _, environment := range environments {
		for name, item := range wanted.All() {
			if text, ok := item.(string); ok {
				environment.Set(value.Str(name), text)
			} else {
				environment.Unset(value.Str(name))
			}
		}
	}
}

// SetValues sets variables for the rest of the job.
type SetValues struct {
	// Variables are the names and values.
	Variables *value.Dict `salt:"environ,required"`
	setting
}

// Run implements call.Function.
func (a SetValues) Run(_ context.Context, env *call.Env) (value.Value, error) {
	wanted, err := a.wanted(env, a.Variables)
	a.apply(env, wanted)
	return wanted, err
}

// SetValue sets one variable for the rest of the job.
type SetValue struct {
	// Key is its name.
	Key string `salt:"key,required"`
	// Value is text, or False.
	Value value.Value `salt:"val,required"`
	setting
}

// Run implements call.Function.
func (a SetValue) Run(_ context.Context, env *call.Env) (value.Value, error) {
	wanted, err := a.wanted(env, value.DictOf(a.Key, a.Value))
	a.apply(env, wanted)
	return wanted.At(a.Key), err
}

// Variables sets variables for the later states of the run.
type Variables struct {
	// Name is the variable's name, unless value is a dict.
	Name string `salt:"name,required"`
	// Value is text, False, or a dict of several variables.
	Value value.Value `salt:"value,required"`
	setting
}

// Plan implements call.State.
func (a Variables) Plan(_ context.Context, env *call.Env) (call.Plan, error) {
	given, ok := a.Value.(*value.Dict)
	if !ok {
		given = value.DictOf(a.Name, a.Value)
	}
	wanted, err := a.wanted(env, given)
	if err != nil {
		return call.Plan{}, err
	}
	changes := &value.Dict{}
	for name, item := range wanted.All() {
		if old, isSet := env.Environ.Lookup(value.Str(name)); isSet && item != old || !isSet && item != nil {
			changes.Set(name, item)
		}
	}
	if changes.Len() == 0 {
		return call.Unchanged("Environ values are already set with the correct values")
	}
	return call.Plan{Comment: "Environ values will be changed", Changes: changes, Apply: func(context.Context) (call.Report, error) {
		a.apply(env, changes)
		return call.Report{Comment: "Environ values were set"}, nil
	}}, nil
}
