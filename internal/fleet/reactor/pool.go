package reactor

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"
)

// limits keep a storm of events from filling the master with runners.
type limits struct {
	Running int `salt:"reactor_worker_threads" default:"256"`
	Waiting int `salt:"reactor_worker_hwm" default:"50000"`
}

// pool starts work in the order that it was added, a limited number at a time.
type pool struct {
	limits
	queue chan func(context.Context)
}

func newPool(chosen limits) *pool {
	return &pool{limits: chosen, queue: make(chan func(context.Context), chosen.Waiting)}
}

// add never waits, since the work that is running may itself be waiting for a later event's reaction.
func (p *pool) add(work func(context.Context)) error {
	select {
	case p.queue <- work:
		return nil
	default:
		return fmt.Errorf("the runner was not started: %d are waiting, which is all that reactor_worker_hwm allows", p.Waiting)
	}
}

// serve returns when ctx has ended, and the work with it.
func (p *pool) serve(ctx context.Context) {
	var running errgroup.Group
	running.SetLimit(p.Running)
	for ctx.Err() == nil {
		select {
		case work := <-p.queue:
			running.Go(func() error {
				work(ctx)
				return nil
			})
		case <-ctx.Done():
		}
	}
	_ = running.Wait() // None gives an error.
}
