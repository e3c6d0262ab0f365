package grains

import (
	"context"
	"fmt"
	"slices"

	"brine/internal/call"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// SetValue keeps a top-level grain in the grains file.
type SetValue struct {
	// Key is the grain's name.
	Key string `salt:"key,required"`
	// Value is its new value.
	Value value.Value `salt:"val,required"`
	storing
}

type storing struct {
	// Destructive removes a key whose value is null.
	Destructive bool `salt:"destructive"`
	// RefreshPillar then compiles the pillar again.
	RefreshPillar bool `salt:"refresh_pillar" default:"true"`
}

// Run implements call.Function.
func (a SetValue) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return SetValues{Grains: value.DictOf(a.Key, a.Value), storing: a.storing}.Run(ctx, env)
}

// SetValues keeps several top-level grains in the grains file.
type SetValues struct {
	// Grains are the names and values.
	Grains *value.Dict `salt:"grains,required"`
	storing
}

// Run implements call.Function.
func (a SetValues) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	_, err := store(ctx, env, func() (edit, error) { return edit{a.Grains, a.Destructive}, nil })
	if err == nil && a.RefreshPillar {
		err = env.Pillars.Refresh(ctx, env)
	}
	return a.Grains, err
}

// Set keeps a grain, which may be nested, in the grains file.
type Set struct {
	// Key is the grain's path.
	Key string `salt:"key,required"`
	// Value is its new value.
	Value bind.Optional `salt:"val"`
	// Force allows a list or a dict to be replaced.
	Force bool `salt:"force"`
	// Destructive removes the key if the value is null.
	Destructive bool `salt:"destructive"`
	// Delimiter separates the keys of the path.
	Delimiter string `salt:"delimiter" default:":"`
}

// Run implements call.Function.
func (a Set) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	grain := path{a.Key, a.Delimiter}
	item := a.Value.Or("")
	remove := a.Destructive && item == nil
	if old, exists := grain.read(env); exists && !remove && value.Equal(old, item) {
		return value.DictOf("comment", "Grain is already set", "changes", &value.Dict{}, "result", true), nil
	}
	replace := grain.replacer(env, item, remove, a.Force)
	if _, err := replace(); err != nil {
		return value.DictOf("comment", err.Error(), "changes", &value.Dict{}, "result", false), nil
	}
	changes, err := store(ctx, env, replace)
	return value.DictOf("comment", "", "changes", changes, "result", true), err
}

// DeleteValue sets a grain to null.
type DeleteValue struct {
	// Key is the grain's path.
	Key string `salt:"key,required"`
	// Destructive removes the key too.
	Destructive bool `salt:"destructive"`
	// Force allows a list or a dict to be deleted.
	Force bool `salt:"force"`
}

// Run implements call.Function.
func (a DeleteValue) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return Set{a.Key, bind.Optional{Given: true}, a.Force, a.Destructive, value.Delimiter}.Run(ctx, env)
}

// DeleteKey removes a grain from the grains file.
type DeleteKey struct {
	// Key is the grain's path.
	Key string `salt:"key,required"`
	// Force allows a list or a dict to be deleted.
	Force bool `salt:"force"`
}

// Run implements call.Function.
func (a DeleteKey) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return DeleteValue{a.Key, true, a.Force}.Run(ctx, env)
}

// Append adds to a grain that is a list, and makes the list if it is absent.
type Append struct {
	// Key is the grain's path.
	Key string `salt:"key,required"`
	// Value is an item, or a list of them.
	Value value.Value `salt:"val,required"`
	// Convert turns a grain that is not a list into one.
	Convert bool `salt:"convert"`
	// Delimiter separates the keys of the path.
	Delimiter string `salt:"delimiter" default:":"`
}

// Run implements call.Function.
func (a Append) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	grain := path{a.Key, a.Delimiter}
	items, err := grain.items(env, a.Convert)
	if err != nil {
		return nil, err
	}
	if value.Contains(items, a.Value) {
		return fmt.Sprintf("The val %s was already in the list %s", value.Str(a.Value), a.Key), nil
	}
	return store(ctx, env, grain.listEditor(env, a.Convert, func(items []value.Value) []value.Value {
		if value.Contains(items, a.Value) {
			return items // Another job has just added it.
		}
		return append(items, value.OneOrMany(a.Value)...)
	}))
}

// Remove takes the first of an item out of a grain that is a list.
type Remove struct {
	// Key is the grain's path.
	Key string `salt:"key,required"`
	// Value is the item.
	Value value.Value `salt:"val,required"`
	// Delimiter separates the keys of the path.
	Delimiter string `salt:"delimiter" default:":"`
}

// Run implements call.Function.
func (a Remove) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	grain := path{a.Key, a.Delimiter}
	items, err := grain.items(env, false)
	if err != nil {
		return nil, err
	}
	if !value.Contains(items, a.Value) {
		return fmt.Sprintf("The val %s was not in the list %s", value.Str(a.Value), a.Key), nil
	}
	return store(ctx, env, grain.listEditor(env, false, func(items []value.Value) []value.Value {
		if first := slices.IndexFunc(items, func(item value.Value) bool { return value.Equal(item, a.Value) }); first >= 0 {
			return slices.Delete(items, first, first+1)
		}
		return items
	}))
}

// Refresh gathers the grains again.
type Refresh struct {
	// RefreshPillar then compiles the pillar again.
	RefreshPillar bool         `salt:"refresh_pillar" default:"true"`
	_             bind.Ignored `salt:"clean_pillar_cache"`
}

// Run implements call.Function.
func (a Refresh) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	err := env.RefreshGrains(ctx)
	if err == nil && a.RefreshPillar {
		err = env.Pillars.Refresh(ctx, env)
	}
	return true, err
}
