// Package grains has the functions and states that read and keep a machine's grains.
package grains

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"brine/internal/call"
	"brine/internal/lang/bind"
	"brine/internal/lang/glob"
	"brine/internal/lang/value"
)

// Register adds this package's functions and states.
func Register(r *call.Registry) {
	call.AddQuery[Get](r, "grains.get", "grains.fetch")
	call.AddQuery[Item](r, "grains.item")
	call.AddQuery[Items](r, "grains.items")
	call.AddQuery[List](r, "grains.ls")
	call.AddQuery[HasValue](r, "grains.has_value")
	call.AddQuery[Equals](r, "grains.equals")
	call.AddQuery[FilterBy](r, "grains.filter_by")
	call.AddFunction[SetValue](r, "grains.setval")
	call.AddFunction[SetValues](r, "grains.setvals")
	call.AddFunction[Set](r, "grains.set")
	call.AddFunction[Append](r, "grains.append")
	call.AddFunction[Remove](r, "grains.remove")
	call.AddFunction[DeleteValue](r, "grains.delval")
	call.AddFunction[DeleteKey](r, "grains.delkey")
	call.AddFunction[Refresh](r, "saltutil.refresh_grains")
	call.AddState[Exists](r, "grains.exists")
	call.AddState[Present](r, "grains.present")
	call.AddState[Absent](r, "grains.absent")
	call.AddState[ListPresent](r, "grains.list_present")
	call.AddState[ListAbsent](r, "grains.list_absent")
	call.AddState[Appended](r, "grains.append")
}

// Picking is the arguments of a function that reads paths from grains or pillar.
type Picking struct {
	// Default stands for a key that is absent. It is "" unless given.
	Default bind.Optional `salt:"default"`
	// Delimiter separates the keys of a path.
	Delimiter string `salt:"delimiter" default:":"`
}

func (p Picking) one(data *value.Dict, path string) value.Value {
	if found, ok := value.Traverse(data, path, p.Delimiter); ok {
		return found
	}
	return p.Default.Or("")
}

// Pick returns a dict of the values at the paths.
func (p Picking) Pick(data *value.Dict, paths []value.Value) *value.Dict {
	picked := value.NewDict(len(paths))
	for _, path := range paths {
		picked.Set(value.Str(path), p.one(data, value.Str(path)))
	}
	return picked
}

// Get returns one grain.
type Get struct {
	// Key is a path such as ip4_interfaces:eth0:0.
	Key string `salt:"key,required"`
	Picking
	_ bind.Ignored `salt:"ordered"`
}

// Run implements call.Function.
func (a Get) Run(_ context.Context, env *call.Env) (value.Value, error) {
	return a.one(env.Grains(), a.Key), nil
}

// Item returns some grains, as a dict.
type Item struct {
	// Keys are the paths to return.
	Keys []value.Value `salt:",rest"`
	Picking
	_ bind.Unsupported `salt:"sanitize"`
}

// Run implements call.Function.
func (a Item) Run(_ context.Context, env *call.Env) (value.Value, error) {
	return a.Pick(env.Grains(), a.Keys), nil
}

// Items returns every grain.
type Items struct {
	_ bind.Unsupported `salt:"sanitize"`
}

// Run implements call.Function.
func (Items) Run(_ context.Context, env *call.Env) (value.Value, error) {
	return env.Grains().Copy(), nil
}

// List lists the names of the grains.
type List struct{}

// Run implements call.Function.
func (List) Run(_ context.Context, env *call.Env) (value.Value, error) {
	return value.ListOf(slices.Sorted(slices.Values(env.Grains().Names()))), nil
}

// HasValue reports whether a grain exists.
type HasValue struct {
	// Key is the grain's path.
	Key string `salt:"key,required"`
}

// Run implements call.Function.
func (a HasValue) Run(_ context.Context, env *call.Env) (value.Value, error) {
	_, ok := value.Traverse(env.Grains(), a.Key, value.Delimiter)
	return ok, nil
}

// Equals reports whether a grain, as text, is a given value.
type Equals struct {
	// Key is the grain's path.
	Key string `salt:"key,required"`
	// Value is what to compare it with.
	Value value.Value `salt:"value,required"`
}

// Run implements call.Function.
func (a Equals) Run(_ context.Context, env *call.Env) (value.Value, error) {
	return value.Str(Picking{Delimiter: value.Delimiter}.one(env.Grains(), a.Key)) == value.Str(a.Value), nil
}

// FilterBy picks an entry of a lookup table by a grain, as map.jinja files do.
type FilterBy struct {
	// Lookup maps values of the grain, or globs of them, to results.
	Lookup *value.Dict `salt:"lookup_dict,required"`
	// Grain is the path of the grain to choose by. If it is a list, the first item that matches wins.
	Grain string `salt:"grain" default:"os_family"`
	Layers
}

// Run implements call.Function.
func (a FilterBy) Run(_ context.Context, env *call.Env) (value.Value, error) {
	return a.Choose(a.Lookup, env.Grains(), a.Grain)
}

// Layers is the arguments that say what lies over and under the entry picked from a lookup table.
type Layers struct {
	// Merge is a dict to lay over the entry.
	Merge value.Value `salt:"merge"`
	// Default is the key of the entry to use if none matches.
	Default value.Value `salt:"default" default:"default"`
	// Base is the key of an entry to lay under it.
	Base value.Value `salt:"base"`
}

// Choose picks from lookup by the value at a path of data. As in Salt, Merge changes the entry in place if there is no Base.
func (l Layers) Choose(lookup, data *value.Dict, path string) (value.Value, error) {
	if !value.Hashable(l.Default) || !value.Hashable(l.Base) {
		return nil, errors.New("`default` and `base` each name a key of the lookup table, so neither can be a dict or a list")
	}
	chosen := firstMatch(lookup, data, path)
	if chosen == nil {
		chosen, _ = lookup.Lookup(l.Default)
	}
	var err error
	if base, ok := lookup.Lookup(l.Base); ok && value.Truthy(l.Base) {
		if baseDict, isDict := base.(*value.Dict); chosen == nil {
			chosen = base
		} else if isDict {
			chosen, err = overlay(baseDict.Clone(), chosen)
		}
	}
	switch {
	case err != nil || !value.Truthy(l.Merge):
		return chosen, err
	case chosen == nil:
		return overlay(&value.Dict{}, l.Merge)
	}
	return overlay(chosen, value.Clone(l.Merge))
}

func firstMatch(lookup, data *value.Dict, path string) value.Value {
	found, ok := value.Traverse(data, path, value.Delimiter)
	candidates := []value.Value{found}
	if list, isList := found.(*value.List); isList {
		candidates = list.Items
	} else if !ok {
		return nil
	}
	for _, candidate := range candidates {
		entries := lookup.Entries()
		i := slices.IndexFunc(entries, func(entry value.Entry) bool { return glob.Match(value.Str(entry.Key), value.Str(candidate)) })
		if i >= 0 && entries[i].Value != nil {
			return entries[i].Value
		}
	}
	return nil
}

func overlay(under, over value.Value) (value.Value, error) {
	base, baseOK := under.(*value.Dict)
	update, updateOK := over.(*value.Dict)
	if !baseOK || !updateOK {
		return nil, fmt.Errorf("filter_by can merge only dicts, and was given %s to lay over %s", bind.Describe(over), bind.Describe(under))
	}
	value.MergeInto(base, update, false)
	return base, nil
}
