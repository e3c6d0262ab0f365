// Package orchestrate runs states on the master, whose steps are jobs on minions.
package orchestrate

import (
	"context"
	"errors"
	"slices"

	"brine/internal/call"
	"brine/internal/fleet/runners"
	"brine/internal/job"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

var errNotOnMaster = errors.New("this works only on the master, as in `brine run state.orch`")

// Register adds the states of an orchestration, and the functions that its templates call.
func Register(r *call.Registry) {
	call.AddState[State](r, "salt.state")
	call.AddState[Function](r, "salt.function")
	call.AddState[Runner](r, "salt.runner")
	call.AddState[Wheel](r, "salt.wheel")
	call.AddState[ParallelRunners](r, "salt.parallel_runners")
	call.AddState[WaitForEvent](r, "salt.wait_for_event")
	call.AddFunction[CallRunner](r, "saltutil.runner", "saltutil.wheel")
	call.AddFunction[Masterless](r, "state.orchestrate")
	call.AddFunction[Cmd](r, "saltutil.cmd")
}

var orchestrateNames = []string{"state.orchestrate", "state.orch", "state.sls"}

// RegisterRunners adds the runners.
func RegisterRunners(r *call.Registry) {
	call.AddFunction[Orchestrate](r, orchestrateNames...)
	call.AddFunction[Resume](r, "state.resume")
	call.AddQuery[ShowSLS](r, "state.orchestrate_show_sls", "state.orch_show_sls")
	call.AddFunction[Single](r, "state.orchestrate_single")
	call.AddFunction[High](r, "state.orchestrate_high")
	call.AddFunction[UpdateMine](r, "mine.update")
}

// IsResumable reports whether a runner keeps a journal, and so is safe to run again under its jid.
func IsResumable(runner string) bool {
	return slices.Contains(orchestrateNames, runner)
}

func masterOf(ctx context.Context) (runners.Master, error) {
	master, ok := runners.From[runners.Master](ctx)
	if !ok {
		return nil, errNotOnMaster
	}
	return master, nil
}

// passOnCancel cancels a job that was started for an orchestration, if that has been cancelled.
func passOnCancel(ctx context.Context, master runners.Master, jid string) error {
	if jid == "" || !errors.Is(context.Cause(ctx), job.ErrCancelled) {
		return nil
	}
	_, err := master.Cancel(context.WithoutCancel(ctx), jid)
	return err
}

// Orchestrate runs SLS files on the master.
type Orchestrate struct {
	Mods       value.Value  `salt:"mods,required"`
	Saltenv    value.Value  `salt:"saltenv"`
	Test       value.Value  `salt:"test"`
	Exclude    value.Value  `salt:"exclude"`
	Pillar     value.Value  `salt:"pillar"`
	Pillarenv  value.Value  `salt:"pillarenv"`
	PillarCode value.Value  `salt:"pillar_enc"`
	_          bind.Ignored `salt:"orchestration_jid"`
}

func (a Orchestrate) call(function string) job.Call {
	keywords := given(
		"saltenv", a.Saltenv,
		"test", a.Test,
		"exclude", a.Exclude,
		"pillar", a.Pillar,
		"pillarenv", a.Pillarenv,
		"pillar_enc", a.PillarCode,
	)
	// The state lock is about one machine's files, and orchestrations change other machines'.
	keywords.Set("concurrent", true)
	return job.Call{Function: function, Args: []value.Value{a.Mods}, Kwargs: keywords}
}

// given is value.DictOf without the keys whose value is nil.
func given(pairs ...value.Value) *value.Dict {
	keywords := &value.Dict{}
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != nil {
			keywords.Set(pair[0], pair[1])
		}
	}
	return keywords
}

// Run implements call.Function.
func (a Orchestrate) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	master, err := masterOf(ctx)
	if err != nil {
		return nil, err
	}
	kept, err := openJournal(ctx, master.Records(), env.JID)
	if err != nil {
		return nil, err
	}
	result, err := master.Local(context.WithValue(ctx, journalKey{}, kept), env.JID, kept, a.call("state.sls"))
	return showOrchestration(env.ID, result), err
}

func showOrchestration(id string, run job.Result) job.Result {
	retcode := job.RetcodeOK
	if !run.Succeeded() {
		retcode = job.RetcodeError
	}
	shown := value.DictOf("data", value.DictOf(id, run.Value), "outputter", "highstate", "retcode", retcode)
	return job.Result{Value: shown, Retcode: retcode, Outputter: "highstate"}
}

// ShowSLS shows an orchestration's states, and runs none.
type ShowSLS Orchestrate

// Run implements call.Function.
func (a ShowSLS) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	master, err := masterOf(ctx)
	if err != nil {
		return nil, err
	}
	result, err := master.Local(ctx, env.JID, nil, Orchestrate(a).call("state.show_sls"))
	if err == nil && !result.Succeeded() {
		err = errors.New(value.Str(result.Value))
	}
	return value.DictOf(env.ID, result.Value), err
}

// Single runs one state on the master.
type Single struct {
	Function string      `salt:"fun,required"`
	Name     value.Value `salt:"name,required"`
	Args     *value.Dict `salt:"kwargs,extra"`
}

// Run implements call.Function.
func (a Single) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return runStates(ctx, env, "state.single", a.Args, a.Function, a.Name)
}

// High runs states on the master that are given as data.
type High struct {
	Data *value.Dict `salt:"data,required"`
	Args *value.Dict `salt:"kwargs,extra"`
}

// Run implements call.Function.
func (a High) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return runStates(ctx, env, "state.high", a.Args, a.Data)
}

func runStates(ctx context.Context, env *call.Env, function string, more *value.Dict, args ...value.Value) (value.Value, error) {
	master, err := masterOf(ctx)
	if err != nil {
		return nil, err
	}
	keywords := value.DictOf("concurrent", true)
	keywords.Update(more)
	result, err := master.Local(ctx, env.JID, nil, job.Call{Function: function, Args: args, Kwargs: keywords})
	result.Value = value.DictOf(env.ID, result.Value)
	return result, err
}

// Resume goes on with an orchestration whose command or master died. It joins the jobs in flight, and repeats no finished step.
type Resume struct {
	JID string `salt:"jid,required"`
}

// Run implements call.Function.
func (a Resume) Run(ctx context.Context, _ *call.Env) (value.Value, error) {
	master, err := masterOf(ctx)
	if err != nil {
		return nil, err
	}
	returned, err := master.Resume(ctx, a.JID)
	if err := errors.Join(err, passOnCancel(ctx, master, a.JID)); err != nil {
		return nil, err
	}
	return returned.Result(), nil
}
