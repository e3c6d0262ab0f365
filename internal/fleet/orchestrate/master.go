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
	// Saltenv is passed on too.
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

// runRunner runs one of a step's runners, or joins it if it was started before an interruption.
func runRunner(ctx context.Context, step *call.Step, part string, wanted job.Call) (string, job.Result, error) {
	master, err := masterOf(ctx)
	if err != nil {
		return "", job.Result{}, err
	}
	var returned job.Return
	jid, joined, err := once(ctx, master.Store(), step, part, func(ctx context.Context) (jid string, err error) {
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

// Runner runs a runner, which may be another orchestration.
type Runner struct {
	Nested
}

// Plan implements call.State.
func (a Runner) Plan(_ context.Context, env *call.Env) (call.Plan, error) {
	label := "Runner function '" + a.Name + "' "
	return call.Plan{Comment: label + "would be executed.", Apply: func(ctx context.Context) (call.Report, error) {
		jid, result, err := runRunner(ctx, env.Step, "", a.call())
		if err == nil && !result.Succeeded() {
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

// ParallelRunners runs several runners at once, and fails if any does.
type ParallelRunners struct {
	// Name is only the step's.
	Name string `salt:"name,required"`
	// Runners maps a label to a list of `name`, which by default is the label, and `kwarg`.
	Runners *value.Dict `salt:"runners,required"`
}

// Plan implements call.State.
func (a ParallelRunners) Plan(_ context.Context, env *call.Env) (call.Plan, error) {
	labels := a.Runners.Names()
	calls := make([]job.Call, len(labels))
	for i, label := range labels {
		_, written := call.Listed(a.Runners.At(label))
		written.Set("name", cmp.Or(written.At("name"), value.Value(label)))
		nested, err := bind.Into[Nested](written)
		if err != nil {
			return call.Plan{}, fmt.Errorf("the runner %q: %w", label, err)
		}
		calls[i] = nested.call()
	}
	return call.Plan{Comment: "The runners would be executed.", Apply: func(ctx context.Context) (call.Report, error) {
		results := make([]job.Result, len(labels))
		var running sync.WaitGroup
		for i, label := range labels {
			running.Go(func() { _, results[i], _ = runRunner(ctx, env.Step, label, calls[i]) }) // An error is in the result too.
		}
		running.Wait()
		shown := &value.Dict{}
		var failed []string
		for i, result := range results {
			if shown.Set(labels[i], result.Value); !result.Succeeded() {
				failed = append(failed, labels[i])
			}
		}
		report := call.Report{Comment: "All runner functions executed successfully.", Changes: value.DictOf("ret", shown)}
		if len(failed) > 0 {
			return report, errors.New("these runners failed: " + strings.Join(failed, ", "))
		}
		return report, nil
	}}, nil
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
	if result.Outputter = ""; a.Full {
		result.Value = value.DictOf("return", result.Value, "success", result.Succeeded())
	}
	return result, err
}
