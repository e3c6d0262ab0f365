package master

import (
	"context"
	"errors"
	"time"

	"brine/internal/job"
)

// A rollout goes on after a master's restart, but not after it has been down for longer than this.
const maxPause = 10 * time.Minute

// recover takes up the jobs that earlier masters left unfinished.
func (t *tracker) recover(ctx context.Context, downtime time.Duration) error {
	jids, err := t.ledger.Unfinished(ctx)
	for i := 0; i < len(jids) && err == nil; i++ {
		err = t.adopt(ctx, jids[i], downtime)
	}
	var warnings []string
	if err == nil {
		warnings, err = t.ledger.Warnings(ctx)
	}
	for _, warning := range warnings {
		t.log.Warn(warning)
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if ctx.Err() == nil {
		t.noteHealth(err)
	}
	return err
}

// adopt starts to follow a job that is in the store. No commit may come between the reading and the following.
func (t *tracker) adopt(ctx context.Context, jid string, downtime time.Duration) error {
	record, err := t.ledger.Job(ctx, jid)
	if errors.Is(err, job.ErrNotFound) || err == nil && record.Master != "" && record.Master != t.master {
		return nil
	} else if err != nil {
		return err
	}
	targets, err := t.ledger.Targets(ctx, jid)
	if err == nil && record.Own && len(targets) == 1 && targets[0].State == job.StatePending {
		// It has run, or is running, so it must never be offered. Its return may still come.
		claim := job.Claim(jid, targets[0].Minion, ownClaim)
		claim.To.Changed = time.Now()
		targets, err = t.ledger.Apply(ctx, []job.Change{claim})
	}
	if err != nil {
		return err
	}
	refusal, err := t.records.Record(ctx, refusedBank, jid)
	if err != nil {
		return err
	}
	adopted, err := t.newRun(*record, len(targets), func(i int) job.Target { return targets[i] })
	if err != nil {
		return err
	}
	if refusal != nil {
		adopted.stopped = refusedReason
	}
	t.mutex.Lock()
	defer t.unlock()
	if t.runs[jid] == nil {
		adopted.resume(downtime)
	}
	return nil
}

func (r *run) resume(downtime time.Duration) {
	now := time.Now()
	allReleased := r.pace.Batch >= len(r.slots) && r.pace.Canary == 0 && r.stopped == ""
	for _, place := range r.slots {
		switch {
		case place.State == job.StateRunning:
			r.live[place.Minion] = place
			place.heard = r.uptime
			place.heardAt = now
		case place.State == job.StatePending && allReleased:
			// Its deadline stands: a restart does not start a job late.
			r.live[place.Minion] = place
			place.released = now
			place.deadline = r.record.Started().Add(r.window)
		}
		r.stopIfFailed(place.Target)
	}
	if allReleased {
		r.waiting = nil
	}
	if downtime > maxPause && now.After(r.record.Started().Add(r.record.Request.WaitOffline)) {
		r.stopped = "The rollout stopped because the master was down for more than " + maxPause.String()
	}
	if len(r.live)+len(r.waiting) > 0 {
		r.runs[r.record.JID] = r
		r.tick(now)
	}
}
