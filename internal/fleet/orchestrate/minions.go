package orchestrate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"brine/internal/call"
	"brine/internal/job"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// Reach says which minions a step runs on, and which of their failures it bears.
type Reach struct {
	// Target chooses the minions.
	Target value.Value `salt:"tgt,required"`
	// TargetType is the type of the target.
	TargetType string `salt:"tgt_type" default:"glob"`
	// Timeout is how long the minions have to take the job. One that is working is waited for as long as it works.
	Timeout time.Duration `salt:"timeout"`
	// Batch is how many work at once: a count or a percentage.
	Batch string `salt:"batch"`
	// Canary is how many must succeed before the rest start.
	Canary int `salt:"canary"`
	// MaxFailures stops the rollout once more than this count or percentage have failed.
	MaxFailures string `salt:"max_failures"`
	// Subset picks this many of them at random.
	Subset int `salt:"subset"`
	// FailHard stops a batch at the first failure, and the orchestration with it.
	FailHard bool `salt:"failhard"`
	// ExpectMinions fails the step for a minion that does not return.
	ExpectMinions bool `salt:"expect_minions" default:"true"`
	// FailMinions lists the minions that may fail.
	FailMinions bind.CommaList `salt:"fail_minions"`

	_ bind.Ignored     `salt:"orchestration_jid"`
	_ bind.Unsupported `salt:"ssh roster ret ret_config ret_kwargs"`
}

// send runs the step's job to its end.
func (r Reach) send(ctx context.Context, env *call.Env, wanted job.Call) (jid string, targets []job.Target, err error) {
	master, err := masterOf(ctx)
	if err != nil && env.Master == nil && env.Step != nil && env.Step.Function == "state" {
		return "", runHere(ctx, env, wanted), nil
	} else if err != nil {
		return "", nil, err
	}
	request := job.Request{Calls: job.Calls{wanted}, Target: r.Target, TargetType: r.TargetType, Timeout: r.Timeout, Subset: r.Subset,
		Rollout: job.Rollout{Batch: r.Batch, Canary: r.Canary, MaxFailures: r.MaxFailures, FailHard: r.FailHard || env.Config.Values.At("failhard") == true}}
	step := env.Step
	if env.Test {
		step = nil // A prediction is not the step's job.
	}
	jid, _, err = once(ctx, master.Store(), step, "", func(ctx context.Context) (string, error) {
		started, err := master.Start(ctx, request)
		return started.JID, err
	})
	if err == nil {
		targets, err = job.Collect(ctx, master, jid)
	}
	if cancelErr := passOnCancel(ctx, master, jid); cancelErr != nil {
		err = cancelErr
	}
	return jid, targets, err
}

// overlooks reports whether a target is left out of the step's result. One that took the job and went silent never is.
func (r Reach) overlooks(target job.Target) bool {
	return !r.ExpectMinions && target.Outcome() == job.NotStarted
}

func (r Reach) excuses(target job.Target) bool {
	return slices.ContainsFunc(r.FailMinions, func(id string) bool { return strings.TrimSpace(id) == target.Minion })
}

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
	plan := call.Plan{Apply: func(ctx context.Context) (call.Report, error) { return a.apply(ctx, env, wanted, test) }}
	if env.Test {
		report, err := plan.Apply(ctx)
		if plan.Comment, plan.Changes = report.Comment, report.Changes; !report.Predicted {
			plan.Apply = nil
		}
		return plan, err
	}
	return plan, nil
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
			changes, predicts = changes || value.Truthy(result.At("changes")), predicts || result.At("result") == nil
		}
	}
	return changes, predicts
}

// saltError is a comment in Salt's words, which scripts match on.
type saltError string

func (e saltError) Error() string { return string(e) }

// Function runs an execution function on minions. It fails for a minion whose job failed, or that returned False.
type Function struct {
	// Name is the function.
	Name string `salt:"name,required"`
	Reach
	// Args lists its arguments.
	Args value.Value `salt:"arg"`
	// Kwargs holds its keywords.
	Kwargs *value.Dict `salt:"kwarg"`
	// Judge names a function that is given each return. The minion has failed unless it gives True.
	Judge string `salt:"fail_function"`
}

// Plan implements call.State.
func (a Function) Plan(_ context.Context, env *call.Env) (call.Plan, error) {
	plan := call.Plan{Comment: fmt.Sprintf("Function %s would be executed on target %s", a.Name, value.Str(a.Target))}
	args := value.OneOrMany(a.Args)
	if text, ok := a.Args.(string); ok {
		args, plan.Warnings = value.ListOf(strings.Fields(text)).Items, []string{"`arg` should be a list; it was split at its spaces."}
	}
	plan.Apply = func(ctx context.Context) (call.Report, error) {
		return a.apply(ctx, env, call.Written(a.Name, args, a.Kwargs))
	}
	return plan, nil
}

func (a Function) apply(ctx context.Context, env *call.Env, wanted job.Call) (call.Report, error) {
	jid, targets, err := a.send(ctx, env, wanted)
	report := call.Report{JID: jid}
	if err != nil {
		return report, err
	}
	shown := &value.Dict{}
	var failed []string
	for _, target := range slices.DeleteFunc(targets, a.overlooks) {
		result := target.Result()
		shown.Set(target.Minion, result.Value)
		passed := result.Succeeded() && result.Value != false
		if passed && a.Judge != "" {
			verdict, judgeErr := env.Call(ctx, a.Judge, []value.Value{result.Value}, nil)
			passed, err = value.Truthy(verdict.Value), errors.Join(err, judgeErr)
		}
		if !passed && !a.excuses(target) {
			failed = append(failed, target.Minion)
		}
	}
	if shown.Len() == 0 {
		return report, saltError("No minions responded")
	}
	ran := fmt.Sprintf(" Function %s ran on %s.", a.Name, strings.Join(shown.Names(), ", "))
	report.Changes, report.Comment = value.DictOf("ret", shown), "Function ran successfully."+ran
	if err == nil && len(failed) > 0 {
		err = saltError(fmt.Sprintf("Running function %s failed on minions: %s%s", a.Name, strings.Join(failed, ", "), ran))
	}
	return report, err
}

// Cmd runs a function on minions, from the master, and gives each minion's return, retcode and jid.
type Cmd struct {
	// Target chooses the minions.
	Target value.Value `salt:"tgt,required"`
	// Function is what they run.
	Function string `salt:"fun,required"`
	// Args lists its arguments.
	Args []value.Value `salt:"arg"`
	// Timeout is how long the minions have to take the job.
	Timeout time.Duration `salt:"timeout"`
	// TargetType is the type of the target.
	TargetType string           `salt:"tgt_type" default:"glob"`
	_          bind.Unsupported `salt:"ret"`
	// Kwargs holds its keywords.
	Kwargs *value.Dict      `salt:"kwarg"`
	_      bind.Unsupported `salt:"ssh"`
}

// Run implements call.Function.
func (a Cmd) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	outside := *env
	outside.Step = nil // Whatever step this is in, the job is not that step's own.
	jid, targets, err := Reach{
		Target:     a.Target,
		TargetType: a.TargetType,
		Timeout:    a.Timeout,
	}.send(
		ctx,
		&outside,
		call.Written(a.Function, a.Args, a.Kwargs),
	)
	if errors.Is(err, job.ErrNoMatch) {
		err = nil
	}
	returns, tally := &value.Dict{}, job.Tally{}
	for _, target := range targets {
		result := target.Result()
		tally[target.Minion] = target.Outcome()
		returns.Set(target.Minion, value.DictOf("ret", result.Value, "retcode", result.Retcode, "jid", jid))
	}
	return job.Result{Value: returns, Retcode: tally.ExitStatus()}, err
}
