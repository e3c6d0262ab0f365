// Package publish has the functions by which one minion runs jobs on others, as far as the master's peer and peer_run allow.
package publish

import (
	"context"
	"errors"
	"strings"
	"time"

	"brine/internal/call"
	"brine/internal/job"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
	"brine/internal/lang/yaml"
)

var errNoMaster = errors.New("there is no master to publish through")

// Register adds this package's functions.
func Register(r *call.Registry) {
	call.AddFunction[Publish](r, "publish.publish", "publish.full_data")
	call.AddFunction[Runner](r, "publish.runner")
}

// arguments reads a list, or text with commas between the arguments.
func arguments(given value.Value) []value.Value {
	text, ok := given.(string)
	if !ok {
		return value.OneOrMany(given)
	}
	var args []value.Value
	for word := range strings.SplitSeq(text, ",") {
		args = append(args, yaml.ParseArgument(word))
	}
	return args
}

// Publish runs a function on other minions, and returns the results of those that returned. publish.full_data gives
// each with its retcode. The retcode is 0 only if every target succeeded.
type Publish struct {
	// Target chooses the minions.
	Target value.Value `salt:"tgt,required"`
	// Function is what they run.
	Function string `salt:"fun,required"`
	// Args is a list, or text with commas.
	Args value.Value `salt:"arg"`
	// TargetType is the type of the target.
	TargetType string           `salt:"tgt_type" default:"glob"`
	_          bind.Unsupported `salt:"returner"`
	// Timeout is how long the minions have to take the job.
	Timeout time.Duration    `salt:"timeout" default:"5"`
	_       bind.Unsupported `salt:"via_master"`
}

// Run implements call.Function.
func (a Publish) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	if env.Master == nil {
		return nil, errNoMaster
	}
	wanted := call.Written(a.Function, arguments(a.Args), nil)
	targets, err := env.Master.Publish(ctx, job.Request{Calls: job.Calls{wanted}, Target: a.Target, TargetType: a.TargetType, Timeout: a.Timeout})
	returns, tally := &value.Dict{}, job.Tally{}
	for _, target := range targets {
		tally[target.Minion] = target.Outcome()
		if target.State != job.StateReturned {
			continue
		}
		result := target.Result()
		returns.Set(target.Minion, result.Value)
		if env.Function == "publish.full_data" {
			returns.Set(target.Minion, value.DictOf("ret", result.Value, "retcode", result.Retcode))
		}
	}
	return job.Result{Value: returns, Retcode: tally.ExitStatus()}, err
}

// Runner runs a function on the master.
type Runner struct {
	// Function is the runner.
	Function string `salt:"fun,required"`
	// Args is a list, or text with commas.
	Args value.Value  `salt:"arg"`
	_    bind.Ignored `salt:"timeout"`
}

// Run implements call.Function.
func (a Runner) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	if env.Master == nil {
		return nil, errNoMaster
	}
	returned, err := env.Master.Runner(ctx, call.Written(a.Function, arguments(a.Args), nil))
	if err != nil {
		return nil, err
	}
	result := returned.Result()
	result.Outputter = ""
	return result, nil
}
