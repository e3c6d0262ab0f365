package engine

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"brine/internal/call"
	"brine/internal/host/safefile"
	"brine/internal/lang/value"
)

// execution is one step being planned and, unless its Env says Test, applied.
type execution struct {
	*result
	decision
	// job is the run's Env, and env the step's copy of it.
	job, env *call.Env
	globals
	declaration *call.Declaration
}

func newExecution(env *call.Env, writes *safefile.Batch, outcome *result, decision decision) *execution {
	stepEnv := *env
	stepEnv.Step, stepEnv.Required, stepEnv.Journal = &outcome.step.Step, outcome.step, nil
	stepEnv.Writes = writes
	return &execution{result: outcome, decision: decision, job: env, env: &stepEnv}
}

// perform fills in the result. A panic fails this state alone.
func (e *execution) perform(ctx context.Context) {
	err := e.env.Protect(func() (err error) {
		if e.declaration, e.globals, err = prepare(ctx, e.env, e.step); err != nil {
			return err
		}
		e.env.RunAs, e.env.Umask = e.RunAs, (*int)(e.Umask)
		if e.Saltenv != "" && !value.Truthy(e.env.Config.Values.At("lock_saltenv")) {
			moved := e.step.Step
			moved.Saltenv, e.env.Step = e.Saltenv, &moved
		}
		if err := e.attemptOnceEver(ctx); err != nil {
			return err
		}
		return e.reload(ctx)
	})
	if err != nil {
		e.fail(err)
	}
	e.duration = time.Since(e.began)
	if e.status == failed && e.key != "" {
		e.env.Log.Info("a state failed", "state", e.env.Mask(e.step.Label()), "comment", e.env.Mask(e.comment))
	}
}

// attemptOnceEver takes the result from the job's journal, if it has one that knows it.
func (e *execution) attemptOnceEver(ctx context.Context) error {
	journal := e.job.Journal
	if journal == nil || e.env.Test {
		e.attemptUntilDone(ctx)
		return nil
	}
	earlier, err := journal.Begin(ctx, e.env.Step, e.key)
	if err != nil {
		return err
	}
	if earlier != nil {
		e.restore(*earlier)
		return nil
	}
	if e.attemptUntilDone(ctx); ctx.Err() != nil {
		return nil //nolint:nilerr // A step that was cut short has no end to note, and the run reports the interruption.
	}
	return journal.End(ctx, e.key, e.kept())
}

func (e *execution) attemptUntilDone(ctx context.Context) {
	e.attempt(ctx)
	retry := e.Retry
	if retry == nil {
		return
	}
	if e.env.Test {
		e.comment += fmt.Sprintf(
			"  The state would be tried up to %d times, %s apart, until its result is %s",
			retry.Attempts,
			retry.Interval,
			value.Str(retry.Until),
		)
		return
	}
	var history strings.Builder
	for tried := 1; tried < retry.Attempts && (e.status == succeeded) != retry.Until; tried++ {
		select {
		case <-time.After(retry.Interval + rand.N(max(retry.Splay, 0)+1)):
		case <-ctx.Done():
			return
		}
		fmt.Fprintf(
			&history,
			"Attempt %d: Returned a result of \"%s\", with the following comment: \"%s\"\n",
			tried,
			value.Str(e.status == succeeded),
			e.comment,
		)
		e.env.Changed() // Retrying waits for something outside the job.
		e.attempt(ctx)
	}
	e.comment = history.String() + e.comment
}

func (e *execution) attempt(ctx context.Context) {
	e.status, e.comment, e.changes, e.warnings = succeeded, "", nil, nil
	reason, err := e.conditions(ctx)
	if err == nil && reason == "" {
		var state call.State
		if state, err = e.bind(ctx); err == nil {
			e.converge(ctx, state)
		}
	} else {
		e.comment = reason
	}
	if err != nil {
		e.fail(err)
		return
	}
	// A check of what a state has done says nothing about a change that is only predicted.
	if len(e.CheckCmd) > 0 && e.status != pending && !e.declaration.Spec().Takes("check_cmd") {
		e.check(ctx)
	}
}

func (e *execution) bind(ctx context.Context) (call.State, error) {
	args, err := resolveSlots(ctx, e.env, e.step.Args)
	if err != nil {
		return nil, e.step.Position().Wrap(err)
	}
	e.name = args.At("name")
	return bindState(e.declaration, e.step, args)
}

// converge runs the state and then, if a watched state changed and this one did nothing, its watch action.
func (e *execution) converge(ctx context.Context, state call.State) {
	watcher, watches := state.(call.Watcher)
	if e.listener && !watches {
		e.fail(e.step.Position().Errorf("%s has no action for `listen` to run", e.declaration.Name))
		return
	}
	stillWatch := e.listener
	if !e.listener {
		plan, err := state.Plan(ctx, e.env)
		stillWatch = e.carryOut(ctx, plan, err)
	}
	if watches && len(e.changed) > 0 && e.status != failed && (stillWatch || e.changes.Len() == 0) {
		own := e.changes
		watched := e.changed
		if e.listener {
			watched = nil
		}
		plan, err := watcher.Watch(ctx, e.env, watched)
		e.carryOut(ctx, plan, err)
		if own.Len() > 0 {
			own.Update(e.changes)
			e.changes = own
		}
	}
}

// carryOut is the one place where a plan becomes a result. It reports whether the state still wants its watch action.
func (e *execution) carryOut(ctx context.Context, plan call.Plan, err error) bool {
	e.comment, e.changes = plan.Comment, plan.Changes
	var report call.Report
	switch {
	case err != nil:
		e.fail(err)
	case plan.Apply == nil:
	case e.env.Test:
		e.status = pending
	default:
		report, err = e.apply(ctx, plan)
		e.comment, e.changes, plan.Warnings, e.jid = report.Comment, report.Changes, report.Warnings, report.JID
		if report.Predicted {
			e.status = pending
		}
		if err != nil {
			e.fail(err)
		} else if e.comment == "" {
			e.comment = plan.Comment
		}
	}
	e.warnings = append(e.warnings, plan.Warnings...)
	return report.StillWatch
}

// apply lets states that write files one after another share a sync of their folder.
func (e *execution) apply(ctx context.Context, plan call.Plan) (call.Report, error) {
	writes := e.env.Writes
	if !plan.OnlyWrites {
		if err := writes.Sync(); err != nil {
			return call.Report{}, err
		}
		e.env.Writes = nil
		defer func() { e.env.Writes = writes }()
	}
	report, err := call.Execute(ctx, plan)
	if err == nil && e.env.Writes != nil {
		writes.IfUndone(e.fail)
	}
	if err == nil && report.OnlyAdded {
		e.env.Added()
	} else {
		e.env.Changed()
	}
	return report, err
}

func (e *execution) reload(ctx context.Context) error {
	var err error
	if e.ReloadGrains {
		err = e.job.RefreshGrains(ctx)
	}
	if e.ReloadPillar {
		e.job.SetPillar(nil)
		_, pillarErr := e.job.Pillar(ctx)
		err = errors.Join(err, pillarErr)
	}
	return err
}
