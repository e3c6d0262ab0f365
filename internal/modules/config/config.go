// Package config has the functions that look a key up in the settings, the grains and the pillar.
package config

import (
	"context"
	"slices"
	"strings"

	"brine/internal/call"
	"brine/internal/lang/bind"
	"brine/internal/lang/glob"
	"brine/internal/lang/value"
)

// Register adds this package's functions.
func Register(r *call.Registry) {
	call.AddQuery[Get](r, "config.get")
	call.AddQuery[Option](r, "config.option")
	call.AddQuery[Items](r, "config.items")
	call.AddQuery[Stored](r, "sdb.get")
}

// omissions are the places not to look in.
type omissions struct {
	// OmitOpts skips the settings.
	OmitOpts bool `salt:"omit_opts"`
	// OmitGrains skips the grains.
	OmitGrains bool `salt:"omit_grains"`
	// OmitPillar skips the pillar.
	OmitPillar bool `salt:"omit_pillar"`
	// OmitMaster skips the master's settings, which the pillar holds under pillar_opts.
	OmitMaster bool `salt:"omit_master"`
}

// search gives each place in turn to visit, until it returns true. The pillar is compiled only if it is reached.
func (o omissions) search(ctx context.Context, env *call.Env, visit func(place *value.Dict) bool) error {
	if !o.OmitOpts && visit(env.Opts()) || !o.OmitGrains && visit(env.Grains()) || o.OmitPillar && o.OmitMaster {
		return nil
	}
	pillar, err := env.Pillar(ctx)
	if err != nil || !o.OmitPillar && visit(pillar) || o.OmitMaster {
		return err
	}
	master, _ := pillar.At("master").(*value.Dict)
	visit(master)
	return nil
}

// Lookup returns a top-level key from the settings, the grains or the pillar, as modules take their own options.
func Lookup(ctx context.Context, env *call.Env, name string) (value.Value, error) {
	return Get{Key: name, Default: bind.Optional{Given: true}}.Run(ctx, env)
}

// Get returns a key from the first of these that has it: the settings, the grains, the pillar.
type Get struct {
	// Key is a path such as app:port.
	Key string `salt:"key,required"`
	// Default is returned if none has it. It is "" unless given.
	Default bind.Optional `salt:"default"`
	// Delimiter separates the keys of the path.
	Delimiter string `salt:"delimiter" default:":"`
	// Merge is "recurse" or "overwrite", to merge the key from every place.
	Merge string `salt:"merge"`
	omissions
}

// Run implements call.Function.
func (a Get) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	var found []value.Value
	err := a.search(ctx, env, func(place *value.Dict) bool {
		item, ok := value.Traverse(place, a.Key, a.Delimiter)
		if ok {
			found = append(found, item)
		}
		return ok && (a.Merge == "" || a.Merge == "overwrite")
	})
	if len(found) == 0 {
		return a.Default.Or(""), err
	}
	if text, ok := found[0].(string); ok && strings.HasPrefix(text, "sdb://") {
		return Stored{Address: text, Strict: true}.Run(ctx, env)
	}
	if len(found) == 1 {
		return found[0], err
	}
	merged := &value.Dict{}
	for _, item := range slices.Backward(found) {
		value.MergeInto(merged, value.DictOf(a.Key, value.Clone(item)), value.Truthy(env.Config.Values.At("pillar_merge_lists")))
	}
	return merged.At(a.Key), err
}

// Option is config.get for a top-level key, which may hold colons.
type Option struct {
	// Key is the key, or with wildcard a glob of keys.
	Key string `salt:"value,required"`
	// Default is returned if no place has it.
	Default value.Value `salt:"default"`
	omissions
	// OmitAll skips every place.
	OmitAll bool `salt:"omit_all"`
	// Wildcard returns a dict of every key that matches.
	Wildcard bool `salt:"wildcard"`
}

// Run implements call.Function.
func (a Option) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	if a.OmitAll {
		a.omissions = omissions{true, true, true, true}
	}
	if !a.Wildcard {
		return Get{Key: a.Key, Default: bind.Optional{Value: a.Default, Given: a.Default != nil}, omissions: a.omissions}.Run(ctx, env)
	}
	matched := &value.Dict{}
	err := a.search(ctx, env, func(place *value.Dict) bool {
		for _, name := range glob.Filter(a.Key, place.Names()) {
			if !matched.Has(name) {
				matched.Set(name, place.At(name))
			}
		}
		return false
	})
	if matched.Len() == 0 && a.Default != nil {
		return a.Default, err
	}
	return matched, err
}

// Items returns the settings.
type Items struct{}

// Run implements call.Function.
func (Items) Run(_ context.Context, env *call.Env) (value.Value, error) {
	return env.Opts().Copy(), nil
}
