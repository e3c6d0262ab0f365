package test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"

	"brine/internal/call"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// pretence is the arguments of a state that only pretends.
type pretence struct {
	// Name is not used.
	Name value.Value `salt:"name"`
	// Comment replaces the usual one.
	Comment string      `salt:"comment"`
	Unknown *value.Dict `salt:",extra"`
}

// Watch reports which watched states changed.
func (p pretence) Watch(_ context.Context, _ *call.Env, changed []string) (call.Plan, error) {
	changes := value.DictOf("Requisites with changes", value.ListOf(changed))
	return call.Plan{Comment: cmp.Or(p.Comment, "Watch statement fired."), Changes: changes}, nil
}

// outcome plans a made-up result.
func outcome(comment string, changes, succeeds bool) (call.Plan, error) {
	var err error
	if !succeeds {
		err = errors.New(comment)
	}
	if !changes {
		return call.Plan{Comment: comment}, err
	}
	pretended := value.DictOf("testing", value.DictOf("old", "Unchanged", "new", "Something pretended to change"))
	return call.Plan{Comment: comment, Changes: pretended, Apply: func(context.Context) (call.Report, error) {
		return call.Report{Comment: comment, Changes: pretended}, err
	}}, nil
}

// SucceedWithoutChanges succeeds and changes nothing.
type SucceedWithoutChanges struct{ pretence }

// Plan implements call.State.
func (a SucceedWithoutChanges) Plan(context.Context, *call.Env) (call.Plan, error) {
	return outcome(cmp.Or(a.Comment, "Success!"), false, true)
}

// SucceedWithChanges succeeds and reports a change.
type SucceedWithChanges struct{ pretence }

// Plan implements call.State.
func (a SucceedWithChanges) Plan(context.Context, *call.Env) (call.Plan, error) {
	return outcome(cmp.Or(a.Comment, "Success!"), true, true)
}

// FailWithoutChanges fails, under test=True too.
type FailWithoutChanges struct{ pretence }

// Plan implements call.State.
func (a FailWithoutChanges) Plan(context.Context, *call.Env) (call.Plan, error) {
	return outcome(cmp.Or(a.Comment, "Failure!"), false, false)
}

// FailWithChanges fails and reports a change.
type FailWithChanges struct{ pretence }

// Plan implements call.State.
func (a FailWithChanges) Plan(context.Context, *call.Env) (call.Plan, error) {
	return outcome(cmp.Or(a.Comment, "Failure!"), true, false)
}

// chance is True, False or "Random".
type chance struct{ always, random bool }

// Bind implements bind.Binder.
func (c *chance) Bind(arg value.Value) error {
	flag, isFlag := arg.(bool)
	*c = (chance{flag, strings.EqualFold(value.Str(arg), "random")})
	if !isFlag && !c.random {
		return bind.Mismatch("True, False or Random", arg)
	}
	return nil
}

func (c chance) draw() bool {
	return c.always || c.random && rand.IntN(2) == 0
}

// Configurable gives the result that its arguments ask for.
type Configurable struct {
	pretence
	// Changes is whether to report a change: True, False or Random.
	Changes chance `salt:"changes" default:"true"`
	// Result is whether to succeed: True, False or Random.
	Result chance `salt:"result" default:"true"`
	// Warnings are shown with the result.
	Warnings []string `salt:"warnings"`
	// FailInTest lets the failure show under test=True.
	FailInTest bool `salt:"allow_test_mode_failure"`
}

// Plan implements call.State.
func (a Configurable) Plan(_ context.Context, env *call.Env) (call.Plan, error) {
	succeeds := a.Result.draw()
	plan, err := outcome(a.Comment, a.Changes.draw(), succeeds || env.Test)
	if !succeeds && env.Test && a.FailInTest {
		err = errors.New(a.Comment)
	}
	plan.Warnings = a.Warnings
	return plan, err
}

// Notification shows a text as its comment.
type Notification struct {
	pretence
	// Text is what to show.
	Text value.Value `salt:"text,required"`
}

// Plan implements call.State.
func (a Notification) Plan(context.Context, *call.Env) (call.Plan, error) {
	return call.Unchanged(value.Str(a.Text))
}

// CheckPillar fails unless some pillar keys exist and have the right types.
type CheckPillar struct {
	pretence
	// Present are keys that must exist.
	Present []string `salt:"present"`
	// Boolean are keys that must be True or False.
	Boolean []string `salt:"boolean"`
	// Integer are keys that must be whole numbers.
	Integer []string `salt:"integer"`
	// String are keys that must be text.
	String []string `salt:"string"`
	// Listing are keys that must be lists.
	Listing []string `salt:"listing"`
	// Dictionary are keys that must be dicts.
	Dictionary []string `salt:"dictionary"`
	// Verbose also names the keys that passed.
	Verbose bool `salt:"verbose"`
}

// Plan implements call.State.
func (a CheckPillar) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	pillar, err := env.Pillar(ctx)
	faults := []error{err}
	var passed []string
	for _, group := range []struct {
		keys     []string
		typeName string
	}{{a.Present, ""}, {a.Boolean, "bool"}, {a.Integer, "int"}, {a.String, "str"}, {a.Listing, "list"}, {a.Dictionary, "dict"}} {
		for _, key := range group.keys {
			switch found, ok := value.Traverse(pillar, key, value.Delimiter); {
			case !ok:
				faults = append(faults, fmt.Errorf("the pillar key %s is missing", key))
			case group.typeName != "" && value.TypeName(found) != group.typeName:
				faults = append(faults, fmt.Errorf("the pillar key %s %w", key, bind.Mismatch("of type "+group.typeName, found)))
			case a.Verbose:
				passed = append(passed, "Pillar key "+key+" is as wanted")
			}
		}
	}
	return call.Plan{Comment: strings.Join(passed, "\n")}, errors.Join(faults...)
}
