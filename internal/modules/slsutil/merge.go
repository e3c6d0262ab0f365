// Package slsutil has the functions with which templates merge, render and serialize data: slsutil.* and defaults.*.
package slsutil

import (
	"context"
	"errors"
	"io/fs"
	"strings"

	"brine/internal/call"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// Register adds this package's functions.
func Register(r *call.Registry) {
	call.AddQuery[Merge](r, "slsutil.merge")
	call.AddQuery[MergeAll](r, "slsutil.merge_all")
	call.AddQuery[Update](r, "slsutil.update")
	call.AddQuery[Serialize](r, "slsutil.serialize")
	call.AddQuery[Deserialize](r, "slsutil.deserialize")
	call.AddQuery[BoolText](r, "slsutil.boolstr")
	call.AddQuery[Banner](r, "slsutil.banner")
	call.AddQuery[Exists](r, "slsutil.file_exists", "slsutil.dir_exists", "slsutil.path_exists")
	call.AddQuery[FindUp](r, "slsutil.findup")
	call.AddTemplating[Render](r, "slsutil.renderer")
	call.AddQuery[DefaultsGet](r, "defaults.get")
	call.AddQuery[DefaultsMerge](r, "defaults.merge")
	call.AddQuery[DefaultsUpdate](r, "defaults.update")
	call.AddQuery[DeepCopy](r, "defaults.deepcopy")
}

type strategy struct {
	// Strategy is smart, recurse, overwrite, aggregate, list or none.
	Strategy string       `salt:"strategy" default:"smart"`
	_        bind.Ignored `salt:"renderer"`
	// MergeLists adds to lists rather than replacing them.
	MergeLists bool `salt:"merge_lists"`
}

// Merge returns a copy of one dict with another laid over it.
type Merge struct {
	// Under is the first dict.
	Under *value.Dict `salt:"obj_a,required"`
	// Over is the dict whose values win.
	Over *value.Dict `salt:"obj_b,required"`
	strategy
}

// Run implements call.Function.
func (a Merge) Run(context.Context, *call.Env) (value.Value, error) {
	return value.Merge(a.Under.Clone(), a.Over, a.Strategy, a.MergeLists)
}

// MergeAll merges a list of dicts, each over those before it.
type MergeAll struct {
	// Layers are the dicts.
	Layers []*value.Dict `salt:"lst,required"`
	strategy
}

// Run implements call.Function.
func (a MergeAll) Run(context.Context, *call.Env) (value.Value, error) {
	merged := &value.Dict{}
	for _, layer := range a.Layers {
		var err error
		merged, err = value.Merge(merged, layer.Clone(), a.Strategy, a.MergeLists)
		if err != nil {
			return nil, err
		}
	}
	return merged, nil
}

var errNullTarget = errors.New("cannot merge in place into null")

// Update lays one dict over another, in place, and returns it.
type Update struct {
	// Target is the dict to change.
	Target *value.Dict `salt:"dest,required"`
	// Over is the dict whose values win.
	Over *value.Dict `salt:"upd,required"`
	// Deep merges nested dicts rather than replacing them.
	Deep bool `salt:"recursive_update" default:"true"`
	// MergeLists adds to lists rather than replacing them.
	MergeLists bool `salt:"merge_lists"`
}

// Run implements call.Function.
func (a Update) Run(context.Context, *call.Env) (value.Value, error) {
	switch {
	case a.Target == nil:
		return nil, errNullTarget
	case a.Deep:
		value.MergeInto(a.Target, a.Over, a.MergeLists)
	default:
		a.Target.Update(a.Over)
	}
	return a.Target, nil
}

type placing struct {
	// InPlace changes the first argument itself, rather than a copy.
	InPlace bool         `salt:"in_place" default:"true"`
	_       bind.Ignored `salt:"convert_none"`
}

func (p placing) target(given *value.Dict) *value.Dict {
	if p.InPlace {
		return given
	}
	return given.Clone()
}

// DefaultsMerge lays one dict deeply over another, and returns it.
type DefaultsMerge struct {
	// Target is the dict beneath.
	Target *value.Dict `salt:"dest,required"`
	// Over is the dict whose values win.
	Over *value.Dict `salt:"src,required"`
	// MergeLists adds to lists rather than replacing them.
	MergeLists bool `salt:"merge_lists"`
	placing
}

// Run implements call.Function.
func (a DefaultsMerge) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return Update{a.target(a.Target), a.Over, true, a.MergeLists}.Run(ctx, env)
}

// DefaultsUpdate lays defaults under each value of a dict, and returns it.
type DefaultsUpdate struct {
	// Target is a dict of dicts.
	Target *value.Dict `salt:"dest,required"`
	// Defaults go under each of them.
	Defaults *value.Dict `salt:"defaults,required"`
	// MergeLists adds to lists rather than replacing them.
	MergeLists bool `salt:"merge_lists" default:"true"`
	placing
}

// Run implements call.Function.
func (a DefaultsUpdate) Run(context.Context, *call.Env) (value.Value, error) {
	target := a.target(a.Target)
	if target == nil {
		return nil, errNullTarget
	}
	for name, item := range target.All() {
		own, ok := item.(*value.Dict)
		if !ok && item != nil {
			return nil, errors.New("each value of `dest` " + bind.Mismatch("a dict", item).Error())
		}
		merged := a.Defaults.Clone()
		value.MergeInto(merged, own, a.MergeLists)
		target.Set(name, merged)
	}
	return target, nil
}

// DeepCopy returns a copy of a value and everything in it.
type DeepCopy struct {
	// Source is the value.
	Source value.Value `salt:"source,required"`
}

// Run implements call.Function.
func (a DeepCopy) Run(context.Context, *call.Env) (value.Value, error) {
	return value.Clone(a.Source), nil
}

// DefaultsGet reads a key from a formula's defaults.yaml or defaults.json.
type DefaultsGet struct {
	// Key is FORMULA:PATH, or FORMULA for the whole file.
	Key string `salt:"key,required"`
	// Default is returned if the key is absent. It is "" unless given.
	Default bind.Optional `salt:"default"`
}

// Run implements call.Function.
func (a DefaultsGet) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	formula, path, _ := strings.Cut(a.Key, ":")
	var data value.Value
	for _, format := range []string{"yaml", "json"} {
		file, err := env.Tree.Read(ctx, env.SourceEnv(), formula+"/defaults."+format)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err == nil {
			data, err = load(format, file)
		}
		if err != nil || path == "" {
			return data, err
		}
		break
	}
	if found, ok := value.Traverse(data, path, value.Delimiter); ok {
		return found, nil
	}
	return a.Default.Or(""), nil
}
