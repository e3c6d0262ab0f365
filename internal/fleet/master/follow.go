package master

import (
	"context"
	"errors"
	"slices"

	"brine/internal/job"
)

// A follower that falls this far behind reads the returns from the store instead.
const maxHeldBytes = 16 << 20

// follower is someone's place in a run. The tracker's mutex guards it.
type follower struct {
	news     []job.Target
	held     int
	finished bool
	wake     chan struct{}
}

func (f *follower) add(target job.Target) {
	f.held += len(target.Return.Data)
	if f.held > maxHeldBytes {
		target.Return.Data = nil
	}
	f.news = append(f.news, target)
	f.signal()
}

func (f *follower) end() {
	f.finished = true
	f.signal()
}

func (f *follower) signal() {
	select {
	case f.wake <- struct{}{}:
	default:
	}
}

// follow implements job.Client's Follow. allow is asked about the record first. A store that is down is waited for.
func (t *tracker) follow(ctx context.Context, jid string, allow func(*job.Job) error, each func(job.Target) error) error {
	each = job.Once(each)
	for {
		finished, err := t.followLive(ctx, jid, allow, each)
		if finished || err != nil && !errors.Is(err, errStoreDown) {
			return err
		}
		if !sleep(ctx, retryInterval) {
			return context.Cause(ctx)
		}
	}
}

func (t *tracker) followLive(ctx context.Context, jid string, allow func(*job.Job) error, each func(job.Target) error) (finished bool, err error) {
	if err := t.awaitRecovered(ctx); err != nil {
		return false, err
	}
	open, place := t.subscribe(jid)
	if open == nil {
		return t.followStored(ctx, jid, allow, each)
	}
	defer func() {
		t.mutex.Lock()
		defer t.mutex.Unlock()
		delete(open.followers, place)
	}()
	var news []job.Target
	for err = allow(open.record); err == nil && !finished; {
		select {
		case <-place.wake:
		case <-ctx.Done():
			return false, context.Cause(ctx)
		}
		t.mutex.Lock()
		clear(news)
		news, place.news = place.news, news[:0]
		place.held = 0
		finished = place.finished
		t.mutex.Unlock()
		err = job.WithData(ctx, t.ledger, jid, news, each)
	}
	return err == nil, err
}

func (t *tracker) subscribe(jid string) (*run, *follower) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	open := t.runs[jid]
	if open == nil {
		return nil, nil
	}
	place := &follower{wake: make(chan struct{}, 1)}
	for _, target := range open.slots {
		if !target.State.Open() {
			place.add(target.Target)
		}
	}
	open.followers[place] = struct{}{}
	return open, place
}

// followStored reports a job that this tracker does not follow: one that has finished, or that its target runs by itself.
func (t *tracker) followStored(ctx context.Context, jid string, allow func(*job.Job) error, each func(job.Target) error) (finished bool, err error) {
	record, err := t.ledger.Job(ctx, jid)
	if err == nil {
		err = allow(record)
	}
	if err != nil {
		return false, err
	}
	targets, err := t.ledger.Targets(ctx, jid)
	if err != nil {
		return false, err
	}
	ended := slices.DeleteFunc(slices.Clone(targets), func(target job.Target) bool { return target.State.Open() })
	err = job.WithData(ctx, t.ledger, jid, ended, each)
	return err == nil && len(ended) == len(targets), err
}
