package runners

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"brine/internal/call"
	"brine/internal/job"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// storeOptions are Salt's arguments for choosing among several job caches. A master has one store.
type storeOptions struct {
	Source   bind.Unsupported `salt:"ext_source,keyword"`
	Progress bind.Ignored     `salt:"display_progress,keyword"`
}

// oneJob is the argument of a runner that looks at one job.
type oneJob struct {
	JID string `salt:"jid,required"`
	storeOptions
}

// load reads a job. With data, its targets have their returns.
func (a oneJob) load(ctx context.Context, data bool) (*job.Job, []job.Target, error) {
	store := masterOf(ctx).Store()
	if _, err := job.TimeOf(a.JID); err != nil {
		return nil, nil, err
	}
	record, err := store.Job(ctx, a.JID)
	if errors.Is(err, job.ErrNotFound) {
		return nil, nil, fmt.Errorf("there is no job %s; a finished job is kept for keep_jobs_seconds", a.JID)
	} else if err != nil {
		return nil, nil, err
	}
	targets, err := store.Targets(ctx, a.JID)
	if err != nil || !data {
		return record, targets, err
	}
	loaded := make([]job.Target, 0, len(targets))
	err = job.WithData(ctx, store, a.JID, targets, func(target job.Target) error {
		loaded = append(loaded, target)
		return nil
	})
	return record, loaded, err
}

// ResultOf unpacks what a runner returned, for showing. Where that holds many machines' returns or many jobs, each stays packed until it is read.
func ResultOf(runner string, returned job.Return) job.Result {
	depths := map[string]int{"salt.execute": 1, "jobs.lookup_jid": 1, "jobs.list_jobs": 1, "jobs.list_job": 3, "jobs.print_job": 4}
	return returned.Outline(depths[runner])
}

func (a oneJob) describe(ctx context.Context) (*value.Dict, error) {
	record, targets, err := a.load(ctx, true)
	if err != nil {
		return nil, err
	}
	minions, results, outcomes, reasons := value.NewList(), &value.Dict{}, &value.Dict{}, &value.Dict{}
	for _, target := range targets {
		minions.Append(target.Minion)
		outcomes.Set(target.Minion, string(target.Outcome()))
		if target.Reason != "" {
			reasons.Set(target.Minion, target.Reason)
		}
		if target.State != job.StateReturned {
			continue
		}
		result := target.StoredResult()
		shown := value.DictOf("return", result.Value, "retcode", result.Retcode, "success", result.Succeeded())
		if result.Outputter != "" {
			shown.Set("out", result.Outputter)
		}
		results.Set(target.Minion, shown)
	}
	described := record.Describe()
	described.Update(value.DictOf("Minions", minions, "Result", results, "Outcomes", outcomes))
	if reasons.Len() > 0 {
		described.Set("Reasons", reasons)
	}
	return described, nil
}

// ListJob shows a job's record, each target's outcome and the returns.
type ListJob struct{ oneJob }

// Run implements call.Function.
func (a ListJob) Run(ctx context.Context, _ *call.Env) (value.Value, error) {
	described, err := a.describe(ctx)
	shown := value.DictOf("jid", a.JID)
	shown.Update(described)
	return shown, err
}

// PrintJob is jobs.list_job, under the job's id.
type PrintJob struct{ oneJob }

// Run implements call.Function.
func (a PrintJob) Run(ctx context.Context, _ *call.Env) (value.Value, error) {
	described, err := a.describe(ctx)
	return value.DictOf(a.JID, described), err
}

// ExitSuccess says, for every minion that a job targeted, whether it succeeded.
type ExitSuccess struct{ oneJob }

// Run implements call.Function.
func (a ExitSuccess) Run(ctx context.Context, _ *call.Env) (value.Value, error) {
	_, targets, err := a.load(ctx, false)
	verdicts := value.NewDict(len(targets))
	for _, target := range targets {
		verdicts.Set(target.Minion, target.Outcome() == job.Succeeded)
	}
	return verdicts, err
}

// LookupJID shows what each minion returned.
type LookupJID struct {
	oneJob
	// Returned shows the minions that have returned, and Missing those that have not, with the reason.
	Returned bool `salt:"returned,keyword" default:"true"`
	Missing  bool `salt:"missing,keyword"`
}

// Run implements call.Function.
func (a LookupJID) Run(ctx context.Context, _ *call.Env) (value.Value, error) {
	_, targets, err := a.load(ctx, a.Returned)
	shown := &value.Dict{}
	outputter := ""
	for _, target := range targets {
		if returned := target.State == job.StateReturned; returned && a.Returned || !returned && a.Missing {
			shown.Set(target.Minion, target.StoredResult().Value)
			outputter = cmp.Or(outputter, target.Return.Outputter)
		}
	}
	return job.Result{Value: shown, Outputter: outputter}, err
}

// Cancel withdraws a job from the minions that have not taken it, and lists them. It stops a rollout, a job that is held, or an orchestration.
type Cancel struct{ oneJob }

// Run implements call.Function.
func (a Cancel) Run(ctx context.Context, _ *call.Env) (value.Value, error) {
	withdrawn, err := masterOf(ctx).Cancel(ctx, a.JID)
	return value.ListOf(withdrawn), err
}

// Active shows the jobs that some minion is running or is still waited for.
type Active struct{ storeOptions }

// Run implements call.Function.
func (Active) Run(ctx context.Context, _ *call.Env) (value.Value, error) {
	master := masterOf(ctx)
	jids, err := master.Store().Unfinished(ctx)
	active := &value.Dict{}
	for _, jid := range jids {
		record, targets, err := oneJob{JID: jid}.load(ctx, false)
		if err != nil {
			return nil, err
		}
		running, returned, pending, progress := value.NewList(), value.NewList(), value.NewList(), &value.Dict{}
		for _, target := range targets {
			switch target.State {
			case job.StateRunning:
				beat := master.LastBeat(jid, target.Minion)
				running.Append(value.DictOf(target.Minion, beat.PID))
				if at := beat.Progress; at.Step != "" {
					progress.Set(target.Minion, fmt.Sprintf("%s (%d of %d)", at.Step, at.Done+1, at.Total))
				}
			case job.StateReturned:
				returned.Append(target.Minion)
			case job.StatePending:
				pending.Append(target.Minion)
			}
		}
		described := record.Describe()
		described.Update(value.DictOf("Running", running, "Returned", returned, "Pending", pending, "Progress", progress))
		active.Set(jid, described)
	}
	return active, err
}
