package orchestrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"brine/internal/call"
	"brine/internal/config"
	"brine/internal/fleet/operator"
	"brine/internal/fleet/runners"
	"brine/internal/fleet/wheel"
	"brine/internal/job"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// Nested is a call of a function on the master.
type Nested struct {
	// Name is the function.
	Name string `salt:"name,required"`
	// Args lists its arguments.
	Args []value.Value `salt:"arg"`
	// Kwargs holds its keywords.
	Kwargs *value.Dict `salt:"kwarg"`
	// Saltenv is passed on too. A nested orchestration takes its step's by default.
	Saltenv value.Value `salt:"saltenv,keyword"`
	// More are its keywords too.
	More *value.Dict `salt:",extra"`
}

func (n Nested) call() job.Call {
	wanted := call.Written(n.Name, n.Args, n.Kwargs)
	wanted.Kwargs.Update(n.More)
	wanted.Kwargs.Update(given("saltenv", n.Saltenv))
	return wanted
}

// maxNesting ends an orchestration that starts itself.
const maxNesting = 16

// nest tells an orchestration which one it is a step of, and gives it that step's saltenv unless it has its own.
func nest(ctx context.Context, jobs job.Store, env *call.Env, inner job.Call) error {
	const parentKey = "orchestration_jid"
	inner.Kwargs.Set(parentKey, env.JID)
	if len(inner.Args) < 2 && !inner.Kwargs.Has("saltenv") {
		inner.Kwargs.Set("saltenv", env.SourceEnv())
	}
	jid := env.JID
	for range maxNesting {
		outer, err := jobs.Job(ctx, jid)
		if errors.Is(err, job.ErrNotFound) {
			return nil
		} else if err != nil {
			return err
		}
		if jid, _ = outer.Request.Calls[0].Kwargs.At(parentKey).(string); jid == "" {
			return nil
		}
	}
	return fmt.Errorf("orchestrations are nested more than %d deep; does one start itself?", maxNesting)
}

// runRunner runs one of a step's runners, or joins it if it was started before an interruption.
func runRunner(ctx context.Context, env *call.Env, part string, wanted job.Call) (string, job.Result, error) {
	master, err := masterOf(ctx)
	if err != nil {
		return "", job.Result{}, err
	}
	if IsResumable(wanted.Function) {
		if err := nest(ctx, master.Store(), env, wanted); err != nil {
			return "", job.Result{}, err
		}
	}
	var returned job.Return
	jid, joined, err := once(ctx, master.Store(), env.Step, part, func(ctx context.Context) (jid string, err error) {
		jid, returned, err = master.Runner(ctx, wanted, false)
		return jid, err
	})
	if joined && err == nil {
		returned, err = master.Resume(ctx, jid)
	}
	if err := errors.Join(err, passOnCancel(ctx, master, jid)); err != nil {
		return jid, job.Verdict(job.Result{}, err), err
	}
	return jid, returned.Result(), nil
}

// runnerFailed also takes the key `Error`, by which runners written for Salt tell a step that they have failed.
func runnerFailed(result job.Result) bool {
	returned, _ := result.Value.(*value.Dict)
	return !result.Succeeded() || returned.Has("Error")
}

// Runner runs a runner, which may be another orchestration. It fails if that does, or returns a dict with the key `Error`.
type Runner struct {
	Nested
}

// Plan implements call.State.
func (a Runner) Plan(_ context.Context, env *call.Env) (call.Plan, error) {
	label := "Runner function '" + a.Name + "' "
	return call.Plan{Comment: label + "would be executed.", Apply: func(ctx context.Context) (call.Report, error) {
		jid, result, err := runRunner(ctx, env, "", a.call())
		if err == nil && runnerFailed(result) {
			err = saltError(label + "failed.")
		}
		return call.Report{JID: jid, Comment: label + "executed.", Changes: value.DictOf("return", result.Value)}, err
	}}, nil
}

// Wheel runs a function on the master's keys, such as key.delete.
type Wheel struct {
	Nested
}

// Plan implements call.State.
func (a Wheel) Plan(context.Context, *call.Env) (call.Plan, error) {
	label := "Wheel function '" + a.Name + "' "
	return call.Plan{Comment: label + "would be executed.", Apply: func(ctx context.Context) (call.Report, error) {
		master, err := masterOf(ctx)
		if err != nil {
			return call.Report{}, err
		}
		returned, err := wheel.Call(ctx, master, a.call())
		if err != nil {
			return call.Report{}, err
		}
		return call.Report{Comment: label + "executed.", Changes: value.DictOf("return", returned)}, nil
	}}, nil
}

// ParallelRunners runs several runners at once, and fails if any does. An orchestration that changed nothing is left out of its changes.
type ParallelRunners struct {
	// Name is only the step's.
	Name string `salt:"name,required"`
	// Runners maps a label to a list of `name`, which by default is the label, and `kwarg`.
	Runners *value.Dict `salt:"runners,required"`
}

// Plan implements call.State.
func (a ParallelRunners) Plan(_ context.Context, env *call.Env) (call.Plan, error) {
	var calls []job.Call
	for label, listed := range a.Runners.All() {
		written, listErr := call.Keywords(listed)
		written.Set("name", cmp.Or(written.At("name"), label))
		nested, err := bind.Into[Nested](written)
		if err := cmp.Or(listErr, err); err != nil {
			return call.Plan{}, fmt.Errorf("the runner %q: %w", value.Str(label), err)
		}
		calls = append(calls, nested.call())
	}
	return call.Plan{Comment: "The runners would be executed.", Apply: func(ctx context.Context) (call.Report, error) {
		return a.apply(ctx, env, calls)
	}}, nil
}

func (a ParallelRunners) apply(ctx context.Context, env *call.Env, calls []job.Call) (call.Report, error) {
	labels := a.Runners.Names()
	results := make([]job.Result, len(labels))
	var running sync.WaitGroup
	for i, label := range labels {
		running.Go(func() {
			_, result, err := runRunner(ctx, env, label, calls[i])
			if results[i] = result; err != nil {
				results[i] = job.Verdict(job.Result{}, err)
			}
		})
	}
	running.Wait()
	shown := &value.Dict{}
	var failed []string
	for i, result := range results {
		if runnerFailed(result) {
			failed = append(failed, labels[i])
		} else if IsResumable(calls[i].Function) && changedNothing(result.Value) {
			continue
		}
		shown.Set(labels[i], result.Value)
	}
	report := call.Report{Comment: "All runner functions executed successfully."}
	if shown.Len() > 0 {
		report.Changes = value.DictOf("ret", shown)
	}
	if len(failed) > 0 {
		return report, errors.New("these runners failed: " + strings.Join(failed, ", "))
	}
	return report, nil
}

// changedNothing reads what showOrchestration has made.
func changedNothing(orchestration value.Value) bool {
	data, _ := value.Child(orchestration, "data")
	byMaster, _ := data.(*value.Dict)
	for _, run := range byMaster.All() {
		if changes, predicts := survey(run); changes || predicts {
			return false
		}
	}
	return true
}

// CallRunner runs a runner or a key function on the master. It works in an orchestration, a reactor or a pillar file,
// and on a minion that is on the master's machine.
type CallRunner struct {
	Nested
	// Full gives the result under `return`, beside `success`.
	Full bool `salt:"full_return"`
}

// Run implements call.Function.
func (a CallRunner) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	service, onMaster := runners.From[operator.Service](ctx)
	if !onMaster {
		settings, err := config.Read(env.Config.Dir, config.Master, nil)
		if err != nil {
			return nil, err
		}
		service = &operator.Client{Sockets: operator.SocketsFor(settings), Log: env.Log}
	}
	var result job.Result
	var err error
	if env.Function == "saltutil.wheel" {
		result.Value, err = wheel.Call(ctx, service, a.call())
		a.Full = true
	} else {
		var returned job.Return
		_, returned, err = service.Runner(ctx, a.call(), false)
		result = returned.Result()
	}
	result.Outputter = ""
	if a.Full {
		result.Value = value.DictOf("return", result.Value, "success", result.Succeeded())
	}
	return result, err
}
