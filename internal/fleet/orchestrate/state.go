package orchestrate

import (
	"context"
	"errors"
	"slices"
	"strings"

	"brine/internal/call"
	"brine/internal/job"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// State applies states on minions.
type State struct {
	// Name is only the step's.
	Name string `salt:"name,required"`
	Reach
	// Highstate applies what the top file gives each minion.
	Highstate bool `salt:"highstate"`
	// Top applies what this top file gives them.
	Top string `salt:"top"`
	// SLS lists the SLS files to apply.
	SLS bind.CommaList `salt:"sls"`
	// AllowFail is how many minions may fail, besides fail_minions.
	AllowFail int `salt:"allow_fail"`
	// Test is passed to the run. Under an orchestration's own test=True it is always true.
	Test *bool `salt:"test"`
	// Saltenv is passed to the run.
	Saltenv value.Value `salt:"saltenv"`
	// Pillar is passed to the run.
	Pillar value.Value `salt:"pillar"`
	// Pillarenv is passed to the run.
	Pillarenv value.Value `salt:"pillarenv"`
	// Exclude is passed to the run.
	Exclude value.Value `salt:"exclude"`
	// Queue is passed to the run.
	Queue value.Value `salt:"queue"`
	// Concurrent is passed to the run.
	Concurrent value.Value `salt:"concurrent"`
}

func (a State) call(test bool) (job.Call, error) {
	wanted := job.Call{
		Kwargs: given(
			"saltenv", a.Saltenv,
			"pillar", a.Pillar,
			"pillarenv", a.Pillarenv,
			"exclude", a.Exclude,
			"queue", a.Queue,
			"concurrent", a.Concurrent,
		),
	}
	if test || a.Test != nil {
		wanted.Kwargs.Set("test", test)
	}
	switch {
	case a.Highstate:
		wanted.Function = "state.highstate"
	case a.Top != "":
		wanted.Function, wanted.Args = "state.top", []value.Value{a.Top}
	case len(a.SLS) > 0:
		wanted.Function, wanted.Args = "state.sls", []value.Value{strings.Join(a.SLS, ",")}
	default:
		return wanted, errors.New("give highstate, top or sls")
	}
	return wanted, nil
}

// Plan implements call.State. Under test=True it asks the minions for their own plans.
func (a State) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	test := env.Test || a.Test != nil && *a.Test
	wanted, err := a.call(test)
	if err != nil {
		return call.Plan{}, err
	}
	apply := func(ctx context.Context) (call.Report, error) { return a.apply(ctx, env, wanted, test) }
	if !env.Test {
		return call.Plan{Apply: apply}, nil
	}
	report, err := apply(ctx)
	plan := call.Plan{Comment: report.Comment, Changes: report.Changes}
	if report.Predicted {
		plan.Apply = apply
	}
	return plan, err
}

func (a State) apply(ctx context.Context, env *call.Env, wanted job.Call, test bool) (call.Report, error) {
	jid, targets, err := a.send(ctx, env, wanted)
	report := call.Report{JID: jid, Changes: &value.Dict{}, Comment: "States ran successfully."}
	if errors.Is(err, job.ErrNoMatch) && !a.ExpectMinions {
		return report, nil
	} else if err != nil {
		return report, err
	}
	shown := &value.Dict{}
	var failed, unchanged []string
	for _, target := range slices.DeleteFunc(targets, a.overlooks) {
		result := target.Result()
		changes, predicts := survey(result.Value)
		if !result.Succeeded() && !a.excuses(target) {
			failed = append(failed, target.Minion)
		}
		if !result.Succeeded() || changes || predicts {
			shown.Set(target.Minion, result.Value)
		} else {
			unchanged = append(unchanged, target.Minion)
		}
	}
	if shown.Len() > 0 {
		report.Changes, report.Predicted = value.DictOf("out", "highstate", "ret", shown), test
		report.Comment += " Updating " + strings.Join(shown.Names(), ", ") + "."
	}
	if len(unchanged) > 0 {
		report.Comment += " No changes made to " + strings.Join(unchanged, ", ") + "."
	}
	if len(failed) > a.AllowFail {
		return report, saltError("Run failed on minions: " + strings.Join(failed, ", "))
	}
	return report, nil
}

// survey reports whether any state of a run has changes, and whether any only predicts its result.
func survey(run value.Value) (changes, predicts bool) {
	states, _ := run.(*value.Dict)
	for _, state := range states.All() {
		if result, ok := state.(*value.Dict); ok {
			changes = changes || value.Truthy(result.At("changes"))
			predicts = predicts || result.At("result") == nil
		}
	}
	return changes, predicts
}
