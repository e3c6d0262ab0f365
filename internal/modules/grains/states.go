package grains

import (
	"context"
	"fmt"
	"slices"

	"brine/internal/call"
	"brine/internal/lang/value"
)

// plan is the plan that stores an edit, unless the edit cannot be made.
// report, if it is not nil, makes the final changes from the top-level grain that was set.
func (makeEdit editor) plan(env *call.Env, comment string, predicted *value.Dict, report func(top *value.Dict) *value.Dict) (call.Plan, error) {
	if _, err := makeEdit(); err != nil {
		return call.Plan{}, err
	}
	return call.Plan{Comment: comment, Changes: predicted, Apply: func(ctx context.Context) (call.Report, error) {
		top, err := store(ctx, env, makeEdit)
		if err != nil {
			return call.Report{}, err
		}
		changes := predicted
		if report != nil {
			changes = report(top)
		}
		return call.Report{Changes: changes}, env.Pillars.Refresh(ctx, env)
	}}, nil
}

// Exists fails unless a grain is set.
type Exists struct{ path }

// Plan implements call.State.
func (a Exists) Plan(_ context.Context, env *call.Env) (call.Plan, error) {
	if _, ok := a.read(env); !ok {
		return call.Plan{}, fmt.Errorf("the grain %q does not exist", a.Name)
	}
	return call.Unchanged("Grain exists")
}

// Present keeps a grain at a value, in the grains file.
type Present struct {
	path
	// Value is the wanted value.
	Value value.Value `salt:"value,required"`
	// Force allows a list or a dict to be replaced.
	Force bool `salt:"force"`
}

// Plan implements call.State.
func (a Present) Plan(_ context.Context, env *call.Env) (call.Plan, error) {
	old, exists := a.read(env)
	if exists && value.Equal(old, a.Value) {
		return call.Unchanged("Grain is already set")
	}
	predicted := value.DictOf("new", a.Name)
	if exists {
		predicted = value.DictOf("changed", value.DictOf(a.Name, a.Value))
	}
	comment := "Set grain " + a.Name + " to " + value.Str(a.Value)
	return a.replacer(env, a.Value, false, a.Force).plan(env, comment, predicted, func(top *value.Dict) *value.Dict { return top })
}

// Absent keeps a grain null, or out of the grains file.
type Absent struct {
	path
	// Destructive removes the key too.
	Destructive bool `salt:"destructive"`
	// Force allows a list or a dict to be deleted.
	Force bool `salt:"force"`
}

// Plan implements call.State.
func (a Absent) Plan(_ context.Context, env *call.Env) (call.Plan, error) {
	if old, exists := a.read(env); !exists || old == nil && !a.Destructive {
		return call.Unchanged("Grain " + a.Name + " does not exist")
	}
	changes := value.DictOf("grain", a.Name, "value", nil)
	if a.Destructive {
		changes = value.DictOf("deleted", a.Name)
	}
	return a.replacer(env, nil, a.Destructive, a.Force).plan(env, "Delete grain "+a.Name, changes, nil)
}

// ListPresent keeps items in a grain that is a list.
type ListPresent struct {
	path
	// Values are the wanted items.
	Values []value.Value `salt:"value,required"`
}

// Plan implements call.State.
func (a ListPresent) Plan(_ context.Context, env *call.Env) (call.Plan, error) {
	items, err := a.items(env, false)
	if err != nil {
		return call.Plan{}, err
	}
	missing := without(a.Values, items)
	if len(missing) == 0 {
		return call.Unchanged("The grain " + a.Name + " has every value")
	}
	predicted := value.DictOf("new", value.NewList(items...))
	if len(items) == 0 {
		predicted = value.DictOf("new", nil)
	}
	comment := "Append " + value.Str(value.NewList(missing...)) + " to grain " + a.Name
	report := func(top *value.Dict) *value.Dict { return value.DictOf("new", top) }
	return a.listEditor(env, false, adding(missing)).plan(env, comment, predicted, report)
}

// ListAbsent keeps items out of a grain that is a list.
type ListAbsent struct {
	path
	// Values are the unwanted items.
	Values []value.Value `salt:"value,required"`
}

// Plan implements call.State.
func (a ListAbsent) Plan(_ context.Context, env *call.Env) (call.Plan, error) {
	items, err := a.items(env, false)
	if err != nil {
		return call.Plan{}, err
	}
	kept := without(items, a.Values)
	if len(kept) == len(items) {
		return call.Unchanged("The grain " + a.Name + " has none of the values")
	}
	deleted := value.NewList(without(items, kept)...)
	remove := a.listEditor(env, false, func(items []value.Value) []value.Value { return without(items, a.Values) })
	return remove.plan(env, "Delete "+value.Str(deleted)+" from grain "+a.Name, value.DictOf("deleted", deleted), nil)
}

// Appended adds an item to a grain that is a list, if it is not there.
type Appended struct {
	path
	// Value is the item.
	Value value.Value `salt:"value,required"`
	// Convert turns a grain that is not a list into one.
	Convert bool `salt:"convert"`
}

// Plan implements call.State.
func (a Appended) Plan(_ context.Context, env *call.Env) (call.Plan, error) {
	items, err := a.items(env, a.Convert)
	if err != nil {
		return call.Plan{}, err
	}
	missing := without(value.OneOrMany(a.Value), items)
	if len(missing) == 0 {
		return call.Unchanged("The grain " + a.Name + " has the value")
	}
	comment := "Add " + value.Str(a.Value) + " to grain " + a.Name
	return a.listEditor(env, a.Convert, adding(missing)).plan(env, comment, value.DictOf("added", a.Value), nil)
}

// adding appends to a list those of wanted that it lacks.
func adding(wanted []value.Value) func(items []value.Value) []value.Value {
	return func(items []value.Value) []value.Value { return append(items, without(wanted, items)...) }
}

func without(items, unwanted []value.Value) []value.Value {
	return slices.DeleteFunc(slices.Clone(items), func(item value.Value) bool { return value.Contains(unwanted, item) })
}
