package master

import (
	"context"
	"time"

	"brine/internal/job"
)

const (
	// One commit takes up to this many changes, and stops adding them at this many bytes.
	groupChanges = 2048
	groupBytes   = 8 << 20

	retryInterval = 250 * time.Millisecond
)

// proposal is a change on its way to the store.
type proposal struct {
	change job.Change
	// own exempts it from the rule that a pending target must have been released.
	own bool
	// done, if set, is closed once stored or err is.
	done   chan struct{}
	stored job.Target
	err    error
}

// propose needs the mutex.
func (t *tracker) propose(proposed *proposal) {
	t.queue = append(t.queue, proposed)
	select {
	case t.queued <- struct{}{}:
	default:
	}
}

// commit makes a minion's changes to one target in turn, and returns the target as it then is.
func (t *tracker) commit(ctx context.Context, changes ...job.Change) (stored job.Target, err error) {
	for i := 0; i < len(changes) && err == nil; i++ {
		stored, err = t.await(ctx, &proposal{change: changes[i]})
	}
	return stored, err
}

// finishOwn records the return of a job that its target started itself.
func (t *tracker) finishOwn(ctx context.Context, jid, id string, returned job.Return) error {
	_, err := t.await(ctx, &proposal{change: job.Finish(jid, id, ownClaim, returned), own: true})
	return err
}

func (t *tracker) await(ctx context.Context, proposed *proposal) (job.Target, error) {
	if err := t.awaitRecovered(ctx); err != nil {
		return job.Target{}, err
	}
	proposed.done = make(chan struct{})
	t.mutex.Lock()
	t.propose(proposed)
	t.mutex.Unlock()
	select {
	case <-proposed.done:
		return proposed.stored, proposed.err
	case <-ctx.Done():
		return job.Target{}, context.Cause(ctx)
	}
}

// record is the one goroutine that changes targets. What queues up during one commit shares the next.
func (t *tracker) record(ctx context.Context, downtime time.Duration) {
	for t.recover(ctx, downtime) != nil {
		if !sleep(ctx, retryInterval) {
			return
		}
	}
	close(t.recovered)
	for ctx.Err() == nil {
		group, changes := t.nextGroup()
		if len(group) == 0 {
			select {
			case <-t.queued:
			case <-ctx.Done():
			}
			continue
		}
		if t.commitGroup(ctx, group, changes) != nil {
			sleep(ctx, retryInterval)
		}
	}
}

func (t *tracker) commitGroup(ctx context.Context, group []*proposal, changes []job.Change) error {
	t.committing.Lock()
	defer t.committing.Unlock()
	stored, err := t.ledger.Apply(ctx, changes)
	if ctx.Err() != nil {
		return err
	}
	for _, jid := range t.settle(group, stored, err) {
		// If this fails, the run's next heartbeat comes here again.
		_ = t.adopt(ctx, jid, 0)
	}
	for _, proposed := range group {
		if proposed.done != nil {
			close(proposed.done)
		}
	}
	return err
}

func (t *tracker) nextGroup() (group []*proposal, changes []job.Change) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	now := time.Now()
	size := 0
	changes = make([]job.Change, 0, min(len(t.queue), groupChanges))
	for _, proposed := range t.queue[:cap(changes)] {
		change := proposed.change
		// A large return goes alone, so that a store which has no room for it still takes the others.
		size += change.To.Return.Size
		if size > groupBytes && len(changes) > 0 {
			break
		}
		if proposed.done != nil && !proposed.own {
			_, place := t.slot(change.JID, change.To.Minion)
			change.FromPending = change.FromPending && place != nil && now.Before(place.deadline)
		}
		change.To.Changed, proposed.change.To.Changed = now, now
		changes = append(changes, change)
	}
	group = t.queue[:len(changes)]
	t.queue = append([]*proposal(nil), t.queue[len(changes):]...)
	return group, changes
}

// settle takes in the result of a commit. It returns the finished jobs that a sign of life has reopened.
func (t *tracker) settle(group []*proposal, stored []job.Target, err error) (reopened []string) {
	t.mutex.Lock()
	defer t.unlock()
	t.noteHealth(err)
	for i, proposed := range group {
		open, place := t.slot(proposed.change.JID, proposed.change.To.Minion)
		proposed.err = err
		if err != nil {
			if place != nil {
				place.closing = false
			}
			continue
		}
		t.announceChange(proposed, open, stored[i])
		proposed.stored = stored[i]
		if place != nil {
			open.observe(place, stored[i])
		} else if open == nil && stored[i].State == job.StateRunning {
			reopened = append(reopened, proposed.change.JID)
		}
	}
	return reopened
}
