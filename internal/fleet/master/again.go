package master

import (
	"context"
	"errors"
	"fmt"
	"time"

	"brine/internal/job"
	"brine/internal/lang/value"
)

// A job is asked for again under an id that is no older than this, and no further ahead than another master's clock may be.
const (
	maxAskedAge  = 15 * time.Minute
	maxClockLead = time.Minute
)

// startAgain is Start for a job whose id an earlier master told before it was lost. The store takes an id only once, so the
// job runs once, and by the same deadline, whether or not that master's write landed. A store that is down is waited for.
func (d desk) startAgain(ctx context.Context, jid string, record job.Job) (job.Started, error) {
	record.JID = jid
	if age := time.Since(record.Started()); age > maxAskedAge || age < -maxClockLead {
		return job.Started{}, fmt.Errorf("%.40q is not the id of a job that was asked for lately", jid)
	}
	// The store is asked first: the targets of a job that it has may match no longer, or be behind a syndic that is not back yet.
	started, err := untilStoreWorks(ctx, func() (job.Started, error) { return d.jobs.join(ctx, &record) })
	if !errors.Is(err, job.ErrNotFound) {
		return started, err
	}
	if keep := d.settings.Keep; keep > 0 && time.Since(record.Started()) > keep {
		return job.Started{}, fmt.Errorf("the job %s is older than keep_jobs_seconds, so it may have run and been removed", jid)
	}
	minions, err := d.chooseTargets(ctx, record.Request)
	if err == nil {
		_, err = record.Request.Rollout.Pace(len(minions))
	}
	if err != nil {
		return job.Started{}, err
	}
	started, err = untilStoreWorks(ctx, func() (job.Started, error) { return d.jobs.storeOrJoin(ctx, &record, minions) })
	if err != nil && ctx.Err() != nil {
		// A write that failed may have landed, and a stored job must be followed whatever becomes of its caller.
		go d.adoptOnceStoreWorks(jid, record.Started())
	}
	return started, err
}

func untilStoreWorks(ctx context.Context, try func() (job.Started, error)) (job.Started, error) {
	for {
		started, err := try()
		if !errors.Is(err, errStoreDown) {
			return started, err
		}
		if !sleep(ctx, retryInterval) {
			return job.Started{}, context.Cause(ctx)
		}
	}
}

func (l *lead) adoptOnceStoreWorks(jid string, began time.Time) {
	for errors.Is(l.jobs.adoptLate(l.ctx, jid, began), errStoreDown) {
		if !sleep(l.ctx, retryInterval) {
			return
		}
	}
}

// adoptLate is adopt beside the goroutine that commits.
func (t *tracker) adoptLate(ctx context.Context, jid string, began time.Time) error {
	t.committing.Lock()
	defer t.committing.Unlock()
	return t.adopt(ctx, jid, time.Since(began))
}

func (t *tracker) storeOrJoin(ctx context.Context, record *job.Job, minions []string) (job.Started, error) {
	ctx = context.WithoutCancel(ctx)
	switch err := t.ledger.Create(ctx, record, minions); {
	case errors.Is(err, job.ErrExists):
		return t.join(ctx, record)
	case err != nil:
		return job.Started{}, err
	}
	t.announceJob(record, minions)
	return job.Started{JID: record.JID, Minions: minions}, t.adoptLate(ctx, record.JID, record.Started())
}

// join follows the stored job that has wanted's id, if it is the same job. It gives job.ErrNotFound if there is none.
func (t *tracker) join(ctx context.Context, wanted *job.Job) (job.Started, error) {
	if err := t.awaitRecovered(ctx); err != nil {
		return job.Started{}, err
	}
	ctx = context.WithoutCancel(ctx)
	stored, err := t.ledger.Job(ctx, wanted.JID)
	if err != nil {
		return job.Started{}, err
	}
	if stored.Own || identify(stored) != identify(wanted) {
		return job.Started{}, fmt.Errorf("another job has the id %s", wanted.JID)
	}
	targets, err := t.ledger.Targets(ctx, wanted.JID)
	if err != nil {
		return job.Started{}, err
	}
	started := job.Started{JID: wanted.JID}
	for _, target := range targets {
		started.Minions = append(started.Minions, target.Minion)
	}
	return started, t.adoptLate(ctx, wanted.JID, wanted.Started())
}

func identify(record *job.Job) string {
	calls := record.Request.Calls
	return value.Repr(value.NewList(record.Master, record.User, record.Request.Target, calls.Function(), calls.Arguments()))
}
