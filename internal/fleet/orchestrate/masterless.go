package orchestrate

import (
	"context"

	"brine/internal/call"
	"brine/internal/job"
	"brine/internal/lang/value"
)

// Masterless runs an orchestration on this machine alone. Each salt.state applies here, whatever its target.
type Masterless Orchestrate

// Run implements call.Function.
func (a Masterless) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	wanted := Orchestrate(a).call("state.sls")
	wanted.Kwargs.Delete("concurrent") // Here it is this machine's files that change.
	result, err := env.Call(ctx, wanted.Function, wanted.Args, wanted.Kwargs)
	shown := showOrchestration(env.ID, result)
	shown.Outputter = "" // Under a minion's id, it is not the shape of a state run.
	return shown, err
}

// runHere stands in for a step's job on a machine that has no master.
func runHere(ctx context.Context, env *call.Env, wanted job.Call) []job.Target {
	result := job.Verdict(env.Call(ctx, wanted.Function, wanted.Args, wanted.Kwargs))
	return []job.Target{job.Finish(env.JID, env.ID, "", job.NewReturn(result)).To}
}
