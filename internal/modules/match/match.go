// Package match has the functions that test this machine against a target.
package match

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"brine/internal/call"
	"brine/internal/compile/target"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// Register adds this package's functions.
func Register(r *call.Registry) {
	for _, kind := range target.Kinds() {
		call.AddQuery[Match](r, "match."+kind)
	}
	call.AddQuery[FilterBy](r, "match.filter_by")
	call.AddQuery[IfElse](r, "match.ifelse")
	call.AddQuery[SearchBy](r, "match.search_by")
}

func matches(ctx context.Context, env *call.Env, kind string, expression value.Value, id, delimiter string) (bool, error) {
	nodegroups, _ := env.Config.Values.At("nodegroups").(*value.Dict)
	matcher, err := target.Compile(kind, expression, target.Options{Nodegroups: nodegroups, Delimiter: delimiter})
	if err != nil {
		return false, err
	}
	matched := matcher(target.Machine{ID: cmp.Or(id, env.ID), Grains: env.Grains, Pillar: func() *value.Dict {
		var pillar *value.Dict
		pillar, err = env.Pillar(ctx)
		return pillar
	}})
	return matched, err
}

// Match reports whether this machine matches a target of the type that the function is named for.
type Match struct {
	// Target is the expression.
	Target value.Value `salt:"tgt,required"`
	// Second is the id to match in place of this machine's or, for grains and pillar, the delimiter of the keys.
	Second string `salt:"minion_id,alias=delimiter"`
}

// Run implements call.Function.
func (a Match) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	switch kind := env.Function[len("match."):]; kind {
	case "grain", "grain_pcre", "pillar", "pillar_pcre", "pillar_exact":
		return matches(ctx, env, kind, a.Target, "", a.Second)
	default:
		return matches(ctx, env, kind, a.Target, a.Second, "")
	}
}

// SearchBy lists the keys of a table that have a target which this machine matches.
type SearchBy struct {
	// Lookup maps names to lists of targets.
	Lookup *value.Dict `salt:"lookup,required"`
	// Kind is the type of the targets.
	Kind string `salt:"tgt_type" default:"compound"`
	// ID is matched in place of this machine's.
	ID string `salt:"minion_id"`
}

// Run implements call.Function.
func (a SearchBy) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	found := value.NewList()
	for name, targets := range a.Lookup.All() {
		for _, expression := range value.OneOrMany(targets) {
			matched, err := matches(ctx, env, a.Kind, expression, a.ID, "")
			if err != nil {
				return nil, err
			}
			if matched {
				found.Append(name)
			}
		}
	}
	if len(found.Items) == 0 {
		return nil, nil
	}
	return found, nil
}

// Choice is the arguments of a function that chooses a value by target.
type Choice struct {
	// Kind is the type of the targets.
	Kind string `salt:"tgt_type" default:"compound"`
	// ID is matched in place of this machine's.
	ID string `salt:"minion_id"`
	// Merge is a dict to lay over the value.
	Merge *value.Dict `salt:"merge"`
	// MergeLists adds to lists in that merge rather than replacing them.
	MergeLists bool `salt:"merge_lists"`
}

// merged lays Merge over the value that was chosen for a target.
func (a Choice) merged(expression, chosen value.Value) (value.Value, error) {
	switch dict, isDict := chosen.(*value.Dict); {
	case a.Merge.Len() == 0:
	case isDict:
		value.MergeInto(dict, a.Merge.Clone(), a.MergeLists)
	case chosen == nil:
		chosen = a.Merge
	default:
		return nil, fmt.Errorf("to take `merge`, the value for %s %w", value.Repr(expression), bind.Mismatch("a dict", chosen))
	}
	return chosen, nil
}

// FilterBy returns the value of the first target in a table that this machine matches.
type FilterBy struct {
	// Lookup maps targets to values.
	Lookup *value.Dict `salt:"lookup,required"`
	Choice
	// Default is the key to use if none matches.
	Default string `salt:"default" default:"default"`
}

// Run implements call.Function.
func (a FilterBy) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	for expression, chosen := range a.Lookup.All() {
		matched, err := matches(ctx, env, a.Kind, value.Str(expression), a.ID, "")
		if err != nil {
			return nil, err
		}
		if matched {
			return a.merged(expression, chosen)
		}
	}
	return a.Lookup.At(a.Default), nil
}

// IfElse returns the value after the first condition that holds. Templates also have it as `ifelse`.
type IfElse struct {
	// Args are conditions and values in turn, and then the value for when none holds. A condition is a target, or true or false.
	Args []value.Value `salt:"args,rest"`
	Choice
}

// Run implements call.Function.
func (a IfElse) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	if len(a.Args)%2 == 0 {
		return nil, errors.New("each condition needs a value, and one more value must come last")
	}
	last := len(a.Args) - 1
	for pair := range slices.Chunk(a.Args[:last], 2) {
		holds, isBool := pair[0].(bool)
		if !isBool {
			var err error
			if holds, err = matches(ctx, env, a.Kind, value.Str(pair[0]), a.ID, ""); err != nil {
				return nil, err
			}
		}
		if holds {
			return a.merged(pair[0], pair[1])
		}
	}
	return a.Args[last], nil
}
