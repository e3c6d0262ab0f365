package syndic

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"brine/internal/fleet/wire"
	"brine/internal/job"
)

const (
	beatInterval = 5 * time.Second
	// A minion that has gone silent is asked after this often, for this long, in case its return comes late.
	lateInterval = 10 * time.Second
	lateLimit    = 7 * 24 * time.Hour
	// storingTime is how long after it named a job the master below may still be storing it.
	storingTime = 5 * time.Minute
	// maxRelaying is how many returns of one group are on their way up at once.
	maxRelaying = 64
)

// progress is what has gone up of one group.
type progress struct {
	mutex sync.Mutex
	// working are those that the master below still waits for.
	working map[string]bool
	silent  map[string]bool
}

// note takes in an outcome, and reports whether it is news.
func (p *progress) note(target job.Target) bool {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	isSilent := target.State == job.StateSilent
	news := p.working[target.Minion] || p.silent[target.Minion] && !isSilent
	delete(p.working, target.Minion)
	delete(p.silent, target.Minion)
	if isSilent {
		p.silent[target.Minion] = true
	}
	return news
}

func (p *progress) stillWorking() []string {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return slices.Collect(maps.Keys(p.working))
}

// follow passes up each outcome of the job below, and any return that comes late.
func (s *syndic) follow(kept *group) error {
	soFar := &progress{working: map[string]bool{}, silent: map[string]bool{}}
	for _, id := range kept.Group.Minions {
		soFar.working[id] = true
	}
	began, _ := job.TimeOf(kept.Below)
	for {
		err := s.followOnce(kept, soFar)
		if s.ctx.Err() != nil {
			return context.Cause(s.ctx)
		}
		if errors.Is(err, job.ErrNotFound) && time.Since(began) > storingTime {
			// It was never stored, or has been pruned, and nothing tells which.
			kept.Group.Minions = soFar.stillWorking()
			return s.end(kept, job.StateSilent, "The master below has no record of the job, so the result is unknown")
		}
		if err == nil && len(soFar.silent) == 0 || time.Since(began) > lateLimit {
			return errors.Join(err, os.Remove(s.path(kept)))
		}
		s.report(err)
		select {
		case <-s.ctx.Done():
		case <-time.After(lateInterval):
		}
	}
}

func (s *syndic) followOnce(kept *group, soFar *progress) error {
	following, ended := context.WithCancel(s.ctx)
	var beating sync.WaitGroup
	defer beating.Wait()
	defer ended()
	// An outcome is noted under beats, so that no beat which names a minion can follow its silence up.
	var beats sync.Mutex
	beating.Go(func() {
		for ticks := time.Tick(beatInterval); following.Err() == nil; {
			select {
			case <-ticks:
				beats.Lock()
				alive := wire.Group{JID: kept.Group.JID, Claim: kept.Group.Claim, Minions: soFar.stillWorking()}
				_, _ = wire.BeatAll.Ask(following, s.above, alive) // There will be another.
				beats.Unlock()
			case <-following.Done():
			}
		}
	})
	var relaying errgroup.Group
	relaying.SetLimit(maxRelaying)
	err := s.below.Follow(following, kept.Below, func(target job.Target) error {
		beats.Lock()
		news := soFar.note(target)
		beats.Unlock()
		if news {
			relaying.Go(func() error { return s.relay(s.ctx, kept, target) })
		}
		return nil
	})
	return errors.Join(err, relaying.Wait())
}
