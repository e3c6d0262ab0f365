package orchestrate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"brine/internal/call"
	"brine/internal/fleet/runners"
	"brine/internal/job"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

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
		args = value.ListOf(strings.Fields(text)).Items
		plan.Warnings = []string{"`arg` should be a list; it was split at its spaces."}
	}
	plan.Apply = func(ctx context.Context) (call.Report, error) {
		// A misspelt judge must not be found only after the minions have done the work.
		if a.Judge != "" {
			if _, err := env.FindFunction(ctx, a.Judge); err != nil {
				return call.Report{}, fmt.Errorf("fail_function: %w", err)
			}
		}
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
	reach := Reach{Target: a.Target, TargetType: a.TargetType, Timeout: a.Timeout}
	jid, targets, err := reach.send(ctx, &outside, call.Written(a.Function, a.Args, a.Kwargs))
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

// UpdateMine has minions run their mine_functions now.
type UpdateMine struct {
	// Target chooses the minions.
	Target value.Value `salt:"tgt,required"`
	// TargetType is the type of the target.
	TargetType string `salt:"tgt_type" default:"glob"`
	// Clear first removes all that they have shared.
	Clear bool `salt:"clear"`
	// Functions stands in for their mine_functions.
	Functions value.Value `salt:"mine_functions"`
}

// Run implements call.Function.
func (a UpdateMine) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	keywords := given("clear", a.Clear, "mine_functions", a.Functions)
	return runners.Execute{Target: a.Target, TargetType: a.TargetType, Function: "mine.update", Kwargs: keywords}.Run(ctx, env)
}
