// Package engine runs compiled steps: it follows their requisites, and alone knows about test=True.
package engine

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"brine/internal/call"
	"brine/internal/compile/sls"
	"brine/internal/host/safefile"
	"brine/internal/job"
	"brine/internal/lang/glob"
	"brine/internal/lang/value"
)

// Options are the settings of one run.
type Options struct {
	// Failhard stops the run at the first failure, except that of a state with `failhard: false`.
	Failhard bool
	// Mock reports every state as a success and calls none.
	Mock bool
	// Terse leaves the states that succeeded without changes out of the result.
	Terse bool
	// Events sends each state's result to the master as it comes.
	Events bool
}

// run is the progress of one list of steps. Only the goroutine that called Run uses it.
type run struct {
	Options
	env   *call.Env
	steps []*sls.Step
	tasks []task
	// started holds each result in the order that its state began.
	started  []*result
	byKey    map[string]*result
	path     []*sls.Step
	disabled []value.Value
	parallel sync.WaitGroup
	stopped  bool
	// writes is nil if each result is told to someone as soon as it is known.
	writes *safefile.Batch
}

// task is the progress of one step.
type task struct {
	result, prediction  *result
	running, predicting bool
}

// Run runs the wanted steps, after whatever they need from steps, and gives the run's result and retcode.
func Run(ctx context.Context, env *call.Env, steps, wanted []*sls.Step, options Options) job.Result {
	run := &run{Options: options, env: env, steps: steps, tasks: make([]task, len(steps)), byKey: make(map[string]*result, len(steps))}
	run.disabled = value.OneOrMany(env.Grains().At("state_runs_disabled"))
	if !options.Events && env.Journal == nil {
		run.writes = &safefile.Batch{}
	}
	for _, step := range wanted {
		run.ensure(ctx, step)
	}
	run.parallel.Wait()
	run.notifyListeners(ctx)
	run.parallel.Wait()
	run.syncWrites()
	return run.report(ctx)
}

// syncWrites needs no result: a failure fails each state whose file may be lost.
func (r *run) syncWrites() {
	_ = r.writes.Sync()
}

func (r *run) halted(ctx context.Context) bool {
	return r.stopped || ctx.Err() != nil
}

// ensure runs a step once, after its requisites.
func (r *run) ensure(ctx context.Context, step *sls.Step) {
	task := &r.tasks[step.Index]
	if task.result != nil || r.halted(ctx) {
		return
	}
	task.running = true
	decision := r.await(ctx, step, false)
	task.running = false
	if r.halted(ctx) {
		return
	}
	// Two items of `names` can come to one key, and the run has room for one result under it.
	key := step.Key()
	if task.result = r.byKey[key]; task.result == nil {
		task.result = r.start(ctx, step, key, decision)
	}
}

// predict finds out whether a step would change anything, for a state that has a prereq on it.
func (r *run) predict(ctx context.Context, step *sls.Step) {
	task := &r.tasks[step.Index]
	if task.prediction != nil {
		return
	}
	task.predicting = true
	decision := r.await(ctx, step, true)
	task.predicting = false
	task.prediction = &result{step: step}
	if !r.halted(ctx) && !decision.settles(task.prediction) {
		env := *r.env
		env.Test = true
		newExecution(&env, r.writes, task.prediction, decision).perform(ctx)
	}
}

// await runs what a step needs, and decides what then becomes of it.
func (r *run) await(ctx context.Context, step *sls.Step, predicting bool) decision {
	if len(step.Requisites) == 0 {
		return decision{}
	}
	if err := missingRequisites(step); err != nil {
		return decision{failure: err}
	}
	r.path = append(r.path, step)
	defer func() { r.path = r.path[:len(r.path)-1] }()
	var tally tally
	for _, requisite := range step.Requisites {
		if requisite.Kind == sls.Listen || requisite.Kind == sls.Prerequired && predicting {
			continue
		}
		for _, target := range requisite.Targets {
			outcome, err := r.outcomeOf(ctx, target, requisite.Kind)
			if err != nil || r.halted(ctx) {
				return decision{failure: err}
			}
			tally.add(requisite.Kind, outcome)
		}
	}
	return tally.decide()
}

func (r *run) outcomeOf(ctx context.Context, target *sls.Step, kind sls.Kind) (*result, error) {
	task := &r.tasks[target.Index]
	if kind == sls.Prereq && !task.predicting {
		r.predict(ctx, target)
		return task.prediction, nil
	}
	if task.running || task.predicting {
		return nil, sls.Cycle(r.path[slices.Index(r.path, target):])
	}
	r.ensure(ctx, target)
	if task.result != nil && task.result.finished != nil {
		<-task.result.finished
	}
	return task.result, nil
}

func missingRequisites(step *sls.Step) error {
	var missing []error
	for _, requisite := range step.Requisites {
		if len(requisite.Targets) == 0 && requisite.Kind != sls.Listen {
			missing = append(missing, requisite.Missing(step))
		}
	}
	if missing == nil {
		return nil
	}
	return errors.Join(
		slices.Insert(missing, 0, errors.New("The following requisites were not found:"))...) //nolint:revive,staticcheck // Salt's words.
}

// start gives a step its place in the run's results, and performs it if the decision allows.
func (r *run) start(ctx context.Context, step *sls.Step, key string, decision decision) *result {
	outcome := &result{step: step, key: key, began: time.Now()}
	if r.env.Progress != nil {
		r.env.Progress(&step.Step, len(r.started), len(r.steps))
	}
	number := len(r.started)
	r.started, r.byKey[key] = append(r.started, outcome), outcome
	switch {
	case r.isDisabled(step):
		outcome.fail(errors.New("the state function " + step.Module + "." + step.Function + " is disabled; state.enable turns it back on"))
	case decision.settles(outcome):
	case r.Mock:
		outcome.comment = "Not called, mocked"
	case value.Truthy(step.Args.At("parallel")):
		outcome.finished = make(chan struct{})
		r.syncWrites()
		execution := newExecution(r.env.Fork(), nil, outcome, decision)
		r.parallel.Go(func() {
			defer close(outcome.finished)
			execution.perform(ctx)
			r.announce(ctx, execution.job, outcome, number)
		})
		return outcome
	default:
		newExecution(r.env, r.writes, outcome, decision).perform(ctx)
	}
	if step.Args.Has("fire_event") {
		r.syncWrites()
	}
	r.announce(ctx, r.env, outcome, number)
	failhard, chosen := step.Args.Get("failhard")
	if outcome.status == failed && !r.env.Test && (value.Truthy(failhard) || !chosen && r.Failhard) {
		r.stopped = true
	}
	return outcome
}

func (r *run) isDisabled(step *sls.Step) bool {
	return slices.ContainsFunc(r.disabled, func(pattern value.Value) bool {
		return glob.Match(value.Str(pattern), step.Module+"."+step.Function)
	})
}
