package master

import (
	"context"
	"errors"
	"fmt"
	"time"

	"brine/internal/job"
	"brine/internal/lang/value"
	"brine/internal/store/sqlstore"
)

const (
	// refusedBank names each job whose user was told that it had not started, though the store may have it.
	refusedBank   = "refused"
	refusedReason = "The job store failed as the job was being recorded"
	// refusalTime is how long such a write is looked out for.
	refusalTime = 24 * time.Hour
	// A job is asked for again under an id that is no older than this, and no further ahead than another master's clock may be.
	maxAskedAge  = 15 * time.Minute
	maxClockLead = time.Minute
)

// nextJID returns a jid that this process has not given before, even if the clock steps back.
func (t *tracker) nextJID() string {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.lastJID = t.lastJID.Add(time.Microsecond)
	if now := time.Now().Truncate(time.Microsecond); now.After(t.lastJID) {
		t.lastJID = now
	}
	return job.JIDAt(t.lastJID)
}

// start stores a job under a new jid, and then offers it. minions is in the order of the rollout.
func (t *tracker) start(ctx context.Context, record job.Job, minions []string) (job.Started, error) {
	if err := t.awaitRecovered(ctx); err != nil {
		return job.Started{}, fmt.Errorf("no job was started: %w", err)
	}
	pending := func(i int) job.Target { return job.Target{Minion: minions[i], State: job.StatePending} }
	for {
		record.JID = t.nextJID()
		made, err := t.newRun(record, len(minions), pending)
		if err == nil {
			err = job.Foretell(ctx, record.JID)
		}
		if err != nil {
			return job.Started{}, err
		}
		// The caller's leaving must not leave it unknown whether the job exists.
		switch err := t.ledger.Create(context.WithoutCancel(ctx), made.record, minions); {
		case err == nil:
			t.send(made, minions)
			return job.Started{JID: record.JID, Minions: minions}, nil
		case !errors.Is(err, job.ErrExists):
			return job.Started{}, t.refuse(context.WithoutCancel(ctx), made, err)
		}
	}
}

// send offers a job that has just been stored.
func (t *tracker) send(made *run, minions []string) {
	t.mutex.Lock()
	defer t.unlock()
	t.noteHealth(nil)
	t.announceJob(made.record, minions)
	// A caller that was cut off may have asked again already.
	if t.runs[made.record.JID] == nil {
		t.runs[made.record.JID] = made
		made.release(time.Now())
	}
}

// refuse sees to it that no master runs a job which the store failed to take, since the write may have landed all the same.
func (t *tracker) refuse(ctx context.Context, made *run, cause error) error {
	jid := made.record.JID
	t.mutex.Lock()
	t.noteHealth(cause)
	t.runs[jid] = made
	made.stop(refusedReason)
	t.unlock()
	mark, _ := job.Pack(true)
	if t.records.Save(ctx, sqlstore.Record{Bank: refusedBank, Name: jid, Data: mark}) != nil {
		return fmt.Errorf("%w; this master will not start the job %s, but if the store did take it, one that starts soon may", cause, jid)
	}
	return fmt.Errorf("no job was started: %w", cause)
}

// forgetRefusals drops the old ones. A job that the store had has been withdrawn by then, unless it is still followed.
func (t *tracker) forgetRefusals(ctx context.Context) error {
	refused, err := t.records.Records(ctx, refusedBank)
	var old []sqlstore.Record
	t.mutex.Lock()
	for jid := range refused {
		if jid < job.JIDAt(time.Now().Add(-refusalTime)) && t.runs[jid] == nil {
			old = append(old, sqlstore.Record{Bank: refusedBank, Name: jid})
		}
	}
	t.mutex.Unlock()
	if len(old) > 0 {
		err = t.records.Save(ctx, old...)
	}
	return err
}

// startAgain is start for a job whose id an earlier master told before it was lost. The store takes an id only once, so the
// job runs once, and by the same deadline, whether or not that master's write landed. A store that is down is waited for.
func (t *tracker) startAgain(ctx context.Context, record job.Job, minions []string) (job.Started, error) {
	if age := time.Since(record.Started()); age > maxAskedAge || age < -maxClockLead {
		return job.Started{}, fmt.Errorf("%q is not the id of a job that was asked for lately", record.JID)
	}
	if _, err := record.Request.Rollout.Pace(len(minions)); err != nil {
		return job.Started{}, err
	}
	for {
		started, err := t.storeOrJoin(ctx, &record, minions)
		if !errors.Is(err, errStoreDown) {
			return started, err
		}
		if !sleep(ctx, retryInterval) {
			return job.Started{}, context.Cause(ctx)
		}
	}
}

func (t *tracker) storeOrJoin(ctx context.Context, record *job.Job, minions []string) (job.Started, error) {
	if err := t.awaitRecovered(ctx); err != nil {
		return job.Started{}, err
	}
	// Once it is stored, it must be followed whatever becomes of the caller.
	ctx = context.WithoutCancel(ctx)
	err := t.ledger.Create(ctx, record, minions)
	if err == nil {
		t.announceJob(record, minions)
	} else if errors.Is(err, job.ErrExists) {
		minions, err = t.storedTargets(ctx, record)
	}
	if err == nil {
		t.committing.Lock()
		defer t.committing.Unlock()
		err = t.adopt(ctx, record.JID, time.Since(record.Started()))
	}
	return job.Started{JID: record.JID, Minions: minions}, err
}

// storedTargets lists the targets of the stored job that has wanted's id, if it is the same job.
func (t *tracker) storedTargets(ctx context.Context, wanted *job.Job) (minions []string, err error) {
	stored, err := t.ledger.Job(ctx, wanted.JID)
	if err != nil {
		return nil, err
	}
	if stored.Own || identify(stored) != identify(wanted) {
		return nil, fmt.Errorf("another job has the id %s", wanted.JID)
	}
	targets, err := t.ledger.Targets(ctx, wanted.JID)
	for _, target := range targets {
		minions = append(minions, target.Minion)
	}
	return minions, err
}

func identify(record *job.Job) string {
	calls := record.Request.Calls
	return value.Repr(value.NewList(record.Master, record.User, record.Request.Target, calls.Function(), calls.Arguments()))
}
