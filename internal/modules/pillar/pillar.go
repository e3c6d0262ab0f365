// Package pillar has the functions that read a machine's pillar.
package pillar

import (
	"cmp"
	"context"
	"fmt"

	"brine/internal/call"
	"brine/internal/lang/bind"
	"brine/internal/lang/json"
	"brine/internal/lang/render"
	"brine/internal/lang/source"
	"brine/internal/lang/value"
	"brine/internal/modules/grains"
)

// Register adds this package's functions.
func Register(r *call.Registry) {
	call.AddQuery[Get](r, "pillar.get", "pillar.fetch")
	call.AddQuery[Item](r, "pillar.item")
	call.AddQuery[Items](r, "pillar.items", "pillar.data")
	call.AddQuery[Raw](r, "pillar.raw")
	call.AddQuery[Keys](r, "pillar.keys")
	call.AddQuery[List](r, "pillar.ls")
	call.AddQuery[Obfuscate](r, "pillar.obfuscate")
	call.AddQuery[FilterBy](r, "pillar.filter_by")
	call.AddFunction[Refresh](r, "saltutil.refresh_pillar", "saltutil.pillar_refresh", "saltutil.refresh_beacons")
}

// Choice is the arguments that choose a pillar to compile.
type Choice struct {
	// Pillarenv is the one environment to take pillar from.
	Pillarenv string `salt:"pillarenv,keyword"`
	// Override is a dict to lay over the pillar.
	Override value.Value `salt:"pillar,keyword"`
	// Encryption is "gpg" if `pillar` is, or holds, PGP messages.
	Encryption string `salt:"pillar_enc,keyword"`
}

// Request returns the pillar that was chosen for a run in saltenv, which may be empty.
func (c Choice) Request(ctx context.Context, env *call.Env, saltenv string) (call.PillarRequest, error) {
	request := call.PillarRequest{Saltenv: saltenv, Pillarenv: cmp.Or(c.Pillarenv, env.Pillarenv)}
	if c.Pillarenv == "" && saltenv != "" && value.Truthy(env.Config.Values.At("pillarenv_from_saltenv")) {
		request.Pillarenv = saltenv
	}
	override, err := c.decrypted(ctx, env)
	var isDict bool
	request.Override, isDict = override.(*value.Dict)
	if err == nil && !isDict && override != nil {
		err = fmt.Errorf("`pillar` %w", bind.Mismatch(`a dict, such as '{"key": "value"}'`, override))
	}
	return request, err
}

func (c Choice) decrypted(ctx context.Context, env *call.Env) (value.Value, error) {
	if c.Encryption == "" || c.Override == nil {
		return c.Override, nil
	}
	if c.Encryption != "gpg" {
		return nil, fmt.Errorf("pillar_enc %q %w; use gpg", c.Encryption, bind.ErrUnsupported)
	}
	text, isText := c.Override.(string)
	pipe := "gpg|yaml"
	if !isText {
		dumped, err := json.Dump(c.Override, json.DumpOptions{})
		if err != nil {
			return nil, err
		}
		text = dumped
		pipe = "json|gpg"
	}
	input := render.Input{File: &source.File{Name: "pillar=", Text: text}, Pipe: pipe}
	document, err := env.RenderData(ctx, input)
	return document.Data, err
}

// Environments is the arguments with which a function reads a fresh pillar rather than the one held.
type Environments struct {
	// Pillarenv compiles the pillar of this environment.
	Pillarenv string `salt:"pillarenv"`
	// Saltenv does the same, under pillarenv_from_saltenv.
	Saltenv string `salt:"saltenv"`
}

func (e Environments) pillar(ctx context.Context, env *call.Env) (*value.Dict, error) {
	if e == (Environments{}) {
		return env.Pillar(ctx)
	}
	return Items{Choice: Choice{Pillarenv: e.Pillarenv}, Saltenv: e.Saltenv}.compile(ctx, env)
}

// Get returns one value of the pillar.
type Get struct {
	// Key is a path such as app:ports:0.
	Key string `salt:"key,required"`
	// Default is returned if the key is absent. It is "" unless given.
	Default bind.Optional `salt:"default"`
	// Merge lays the value over the default, if both are dicts or both are lists.
	Merge bool `salt:"merge"`
	// MergeLists, in that merge, adds to nested lists rather than replacing them.
	MergeLists *bool `salt:"merge_nested_lists"`
	// Delimiter separates the keys of the path.
	Delimiter string `salt:"delimiter" default:":"`
	Environments
}

// Run implements call.Function.
func (a Get) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	pillar, err := a.pillar(ctx, env)
	if err != nil {
		return nil, err
	}
	found, ok := value.Traverse(pillar, a.Key, a.Delimiter)
	switch {
	case !ok && !a.Default.Given && value.Truthy(env.Config.Values.At("pillar_raise_on_missing")):
		return nil, fmt.Errorf("the pillar has no key %q", a.Key)
	case !ok && a.Merge:
		return value.Clone(a.Default.Or("")), nil
	case !ok:
		return a.Default.Or(""), nil
	case !a.Merge:
		return found, nil
	}
	// A list at the top gains items whatever the setting says; only nested ones follow it.
	_, mergeLists := found.(*value.List)
	if !mergeLists && a.MergeLists != nil {
		mergeLists = *a.MergeLists
	} else if !mergeLists {
		mergeLists = value.Truthy(env.Config.Values.At("pillar_merge_lists"))
	}
	merged := value.DictOf(a.Key, value.Clone(a.Default.Value))
	value.MergeInto(merged, value.DictOf(a.Key, found), mergeLists)
	return merged.At(a.Key), nil
}

// Item returns some keys of the pillar, as a dict.
type Item struct {
	// Keys are the paths to return.
	Keys []value.Value `salt:",rest"`
	grains.Picking
	Environments
}

// Run implements call.Function.
func (a Item) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	pillar, err := a.pillar(ctx, env)
	return a.Pick(pillar, a.Keys), err
}

// Items compiles the pillar afresh, and returns all of it or the named keys.
type Items struct {
	// Keys, if any are given, are the paths to return.
	Keys []value.Value `salt:",rest"`
	Choice
	// Saltenv chooses the pillar under pillarenv_from_saltenv.
	Saltenv string `salt:"saltenv"`
}

func (a Items) compile(ctx context.Context, env *call.Env) (*value.Dict, error) {
	request, err := a.Request(ctx, env, cmp.Or(a.Saltenv, env.Saltenv))
	if err != nil {
		return nil, err
	}
	pillar, err := env.WithPillar(request).Pillar(ctx)
	if len(a.Keys) > 0 {
		pillar = grains.Picking{Delimiter: value.Delimiter}.Pick(pillar, a.Keys)
	}
	return pillar, err
}

// Run implements call.Function.
func (a Items) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return a.compile(ctx, env)
}

// List lists the top-level keys of the pillar.
type List struct{ Items }

// Run implements call.Function.
func (a List) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	pillar, err := a.compile(ctx, env)
	return value.NewList(pillar.Keys()...), err
}

// Obfuscate returns the pillar with each value replaced by its type.
type Obfuscate struct{ Items }

// Run implements call.Function.
func (a Obfuscate) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	pillar, err := a.compile(ctx, env)
	return value.MapLeaves(pillar, &value.Walk{}, func(leaf value.Value) value.Value { return "<" + value.TypeName(leaf) + ">" }), err
}

// Raw returns the pillar that the machine holds, without compiling it again.
type Raw struct {
	// Key is the one top-level key to return.
	Key string `salt:"key"`
}

// Run implements call.Function.
func (a Raw) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	pillar, err := env.Pillar(ctx)
	if a.Key == "" {
		return pillar.Copy(), err
	}
	if found, ok := pillar.Get(a.Key); ok {
		return found, nil
	}
	return &value.Dict{}, err
}

// Keys lists the keys of a dict in the pillar.
type Keys struct {
	// Key is the dict's path.
	Key string `salt:"key,required"`
	// Delimiter separates the keys of the path.
	Delimiter string `salt:"delimiter" default:":"`
}

// Run implements call.Function.
func (a Keys) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	pillar, err := env.Pillar(ctx)
	found, _ := value.Traverse(pillar, a.Key, a.Delimiter)
	dict, ok := found.(*value.Dict)
	if err == nil && !ok {
		err = fmt.Errorf("the pillar has no dict at %q", a.Key)
	}
	return value.NewList(dict.Keys()...), err
}

// FilterBy picks an entry of a lookup table by a pillar value, as grains.filter_by does by a grain.
type FilterBy struct {
	// Lookup maps values, or globs of them, to results.
	Lookup *value.Dict `salt:"lookup_dict,required"`
	// Key is the pillar path to choose by.
	Key string `salt:"pillar,required"`
	grains.Layers
}

// Run implements call.Function.
func (a FilterBy) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	pillar, err := env.Pillar(ctx)
	if err != nil {
		return nil, err
	}
	return a.Choose(a.Lookup, pillar, a.Key)
}

// Refresh compiles afresh the pillar that the machine holds. It returns when that is done.
type Refresh struct {
	_ bind.Ignored `salt:"wait timeout clean_cache"`
}

// Run implements call.Function.
func (Refresh) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	env.SetPillar(nil)
	return true, env.Pillars.Refresh(ctx, env)
}
