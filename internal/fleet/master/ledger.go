package master

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"brine/internal/job"
	"brine/internal/store"
)

// storePatience is how long one use of the store may take, besides the time for large data.
const storePatience = 10 * time.Second

var errStoreDown = errors.New("the job store is not working")

// ledger implements job.Store over one that may not be there yet, and bounds the time of each use.
type ledger struct {
	open store.Opener
	// opening is held while the store is being opened.
	opening chan struct{}
	store   atomic.Pointer[job.Store]
}

func newLedger(open store.Opener) *ledger {
	return &ledger{open: open, opening: make(chan struct{}, 1)}
}

func (l *ledger) opened(ctx context.Context) (job.Store, error) {
	if held := l.store.Load(); held != nil {
		return *held, nil
	}
	select {
	case l.opening <- struct{}{}:
		defer func() { <-l.opening }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if l.store.Load() == nil {
		opened, err := l.open(ctx)
		if err != nil {
			return nil, err
		}
		l.store.Store(&opened)
	}
	return *l.store.Load(), nil
}

func use[T any](ctx context.Context, from *ledger, extra time.Duration, work func(context.Context, job.Store) (T, error)) (result T, err error) {
	ctx, cancel := context.WithTimeout(ctx, storePatience+extra)
	defer cancel()
	opened, err := from.opened(ctx)
	if err == nil {
		result, err = work(ctx, opened)
	}
	if err != nil && !errors.Is(err, job.ErrExists) && !errors.Is(err, job.ErrNotFound) {
		err = fmt.Errorf("%w: %w", errStoreDown, err)
	}
	return result, err
}

func (l *ledger) Create(ctx context.Context, record *job.Job, minions []string) error {
	_, err := use(ctx, l, time.Duration(len(minions))*time.Millisecond, func(ctx context.Context, store job.Store) (any, error) {
		return nil, store.Create(ctx, record, minions)
	})
	return err
}

func (l *ledger) Apply(ctx context.Context, changes []job.Change) ([]job.Target, error) {
	size := 0
	for _, change := range changes {
		size += change.To.Return.Size
	}
	return use(ctx, l, job.TimeToMove(size), func(ctx context.Context, store job.Store) ([]job.Target, error) { return store.Apply(ctx, changes) })
}

func (l *ledger) Job(ctx context.Context, jid string) (*job.Job, error) {
	return use(ctx, l, 0, func(ctx context.Context, store job.Store) (*job.Job, error) { return store.Job(ctx, jid) })
}

func (l *ledger) Targets(ctx context.Context, jid string) ([]job.Target, error) {
	return use(ctx, l, 0, func(ctx context.Context, store job.Store) ([]job.Target, error) { return store.Targets(ctx, jid) })
}

func (l *ledger) Data(ctx context.Context, jid string, minions []string) ([]job.Packed, error) {
	return use(ctx, l, job.TimeToMove(job.MaxReturn), func(ctx context.Context, store job.Store) ([]job.Packed, error) {
		return store.Data(ctx, jid, minions)
	})
}

func (l *ledger) List(ctx context.Context, before string, limit int) ([]*job.Job, error) {
	return use(ctx, l, 0, func(ctx context.Context, store job.Store) ([]*job.Job, error) { return store.List(ctx, before, limit) })
}

func (l *ledger) Unfinished(ctx context.Context) ([]string, error) {
	return use(ctx, l, 0, func(ctx context.Context, store job.Store) ([]string, error) { return store.Unfinished(ctx) })
}

func (l *ledger) Prune(ctx context.Context, cutoff time.Time) (int, error) {
	return use(ctx, l, time.Minute, func(ctx context.Context, store job.Store) (int, error) { return store.Prune(ctx, cutoff) })
}

func (l *ledger) Warnings(ctx context.Context) ([]string, error) {
	return use(ctx, l, 0, func(ctx context.Context, store job.Store) ([]string, error) { return store.Warnings(ctx) })
}

func (l *ledger) Close() error {
	if held := l.store.Load(); held != nil {
		return (*held).Close()
	}
	return nil
}
