package master

import (
	"context"
	"errors"
	"fmt"
	"time"

	"brine/internal/job"
	"brine/internal/store/sqlstore"
)

const (
	// refusedBank names each job whose user was told that it had not started, though the store may have it.
	refusedBank   = "refused"
	refusedReason = "The job store failed as the job was being recorded"
	// refusalTime is how long such a write is looked out for.
	refusalTime = 24 * time.Hour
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
	if t.runs[jid] != nil {
		// Its caller was cut off and has asked again, so it is theirs to hear how it goes.
		t.unlock()
		return fmt.Errorf("the job %s has been asked for again: %w", jid, cause)
	}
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
