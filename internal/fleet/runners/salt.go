package runners

import (
	"context"
	"time"

	"brine/internal/call"
	"brine/internal/job"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// Execute runs a function on minions, and succeeds only if it does on each.
type Execute struct {
	Target     value.Value      `salt:"tgt,required"`
	Function   string           `salt:"fun,required"`
	Args       []value.Value    `salt:"arg"`
	Timeout    time.Duration    `salt:"timeout"`
	TargetType string           `salt:"tgt_type" default:"glob"`
	_          bind.Unsupported `salt:"ret jid"`
	Kwargs     *value.Dict      `salt:"kwarg"`
}

// Run implements call.Function.
func (a Execute) Run(ctx context.Context, _ *call.Env) (value.Value, error) {
	wanted := call.Written(a.Function, a.Args, a.Kwargs)
	master := masterOf(ctx)
	started, err := master.Start(ctx, job.Request{Calls: job.Calls{wanted}, Target: a.Target, TargetType: a.TargetType, Timeout: a.Timeout})
	if err != nil {
		return nil, err
	}
	returns := value.NewDict(len(started.Minions))
	tally, err := job.Await(ctx, master, started, func(target job.Target) error {
		returns.Set(target.Minion, target.StoredResult().Value)
		return nil
	})
	return job.Result{Value: returns, Retcode: tally.ExitStatus()}, err
}

// Cmd runs an execution function on the master's own machine.
type Cmd struct {
	Function string        `salt:"fun,required"`
	Args     []value.Value `salt:"args,rest"`
	// The pillar is rendered whenever it is read.
	_      bind.Ignored `salt:"with_pillar"`
	Kwargs *value.Dict  `salt:"kwargs,extra"`
}

// Run implements call.Function.
func (a Cmd) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	result, err := masterOf(ctx).Local(ctx, env.JID, nil, job.Call{Function: a.Function, Args: a.Args, Kwargs: a.Kwargs})
	result.Outputter = "" // Those that suit a return expect it under a minion's id.
	return result, err
}

// ShowPillar renders a minion's pillar as the master would give it now.
type ShowPillar struct {
	Minion    string `salt:"minion" default:"*"`
	Saltenv   string `salt:"saltenv,keyword"`
	Pillarenv string `salt:"pillarenv,keyword"`
	// Grains are laid over those that the minion has reported.
	Grains *value.Dict `salt:"grains,extra"`
}

// Run implements call.Function.
func (a ShowPillar) Run(ctx context.Context, _ *call.Env) (value.Value, error) {
	return masterOf(ctx).Pillar(ctx, a.Minion, a.Grains, call.PillarRequest{Saltenv: a.Saltenv, Pillarenv: a.Pillarenv})
}
