package syndic

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"brine/internal/fleet/bus"
	"brine/internal/fleet/operator"
	"brine/internal/fleet/wire"
	"brine/internal/host/safefile"
	"brine/internal/job"
	"brine/internal/lang/value"
)

const (
	groupFormat  = 1
	beatInterval = 5 * time.Second
	// A minion that has gone silent is asked after this often, for this long, in case its return comes late.
	lateInterval = 10 * time.Second
	lateLimit    = 7 * 24 * time.Hour
	// maxRelaying is how many returns of one group are on their way up at once.
	maxRelaying = 64
)

// group is the file that lets a syndic go on after a crash. The returns themselves are safe in the job store below.
type group struct {
	Format int        `msg:"format"`
	Group  wire.Group `msg:"group"`
	// Below is the id of the job below, noted before that is stored.
	Below string `msg:"below"`
	// Starting, in a file that 0.1.0 left, says that there may be such a job, though Below is empty.
	Starting bool `msg:"starting"`
}

func (s *syndic) path(kept *group) string {
	return filepath.Join(s.folder, kept.Group.JID+"-"+kept.Group.Claim+".group")
}

func (s *syndic) save(kept *group) error {
	packed, err := job.Pack(kept)
	if err != nil {
		return err
	}
	return safefile.Write(s.path(kept), packed, 0o600)
}

// takeUp goes on with the groups that an earlier syndic left.
func (s *syndic) takeUp() error {
	paths, _ := filepath.Glob(filepath.Join(s.folder, "*.group"))
	for _, path := range paths {
		packed, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		kept, err := job.Unpack[*group](packed)
		if err != nil || kept.Format > groupFormat {
			return errors.Join(fmt.Errorf("%s is damaged, or from a later release of Brine", path), err)
		}
		s.work.Go(func() {
			switch {
			case kept.Below != "":
				s.report(s.follow(kept))
			case kept.Starting:
				s.report(s.end(kept, job.StateSilent, "The syndic stopped as it started the job, so the result is unknown"))
			default:
				s.report(s.end(kept, job.StateNotStarted, "The syndic stopped before it started the job"))
			}
		})
	}
	return nil
}

// pass claims a group above, and runs it below.
func (s *syndic) pass(kept *group) error {
	request, err := wire.GetRequest.Ask(s.ctx, s.above, kept.Group)
	if bus.Refused(err) {
		return nil // The offer was a repeat, or the job has been withdrawn.
	}
	if err == nil {
		err = s.save(kept)
	}
	if err == nil {
		kept.Group.Minions, err = wire.ClaimAll.Ask(s.ctx, s.above, kept.Group)
	}
	if err != nil {
		return err
	}
	if len(kept.Group.Minions) == 0 {
		return os.Remove(s.path(kept))
	}
	for _, hash := range request.Attachments {
		if err := s.bringDown(kept.Group, hash); err != nil {
			return s.end(kept, job.StateNotStarted, "A copied file did not reach the master below: "+err.Error())
		}
	}
	request.Target, request.TargetType = value.ListOf(kept.Group.Minions), "list"
	// Once asked, the answer is needed even if the syndic is stopping.
	noting := job.Foretelling(context.WithoutCancel(s.ctx), func(jid string) error {
		kept.Below = jid
		if err := s.save(kept); err != nil {
			return fmt.Errorf("the syndic cannot write its journal: %w", err)
		}
		return nil
	})
	// If the master below was lost, following the job shows whether it was stored.
	if _, err := s.below.Start(noting, request); err != nil && (kept.Below == "" || !errors.Is(err, operator.ErrLost)) {
		return s.end(kept, job.StateNotStarted, err.Error())
	}
	return s.follow(kept)
}

func (s *syndic) relay(ctx context.Context, kept *group, target job.Target) error {
	_, err := wire.Relay.Ask(ctx, s.above, wire.Relayed{JID: kept.Group.JID, Claim: kept.Group.Claim, Target: target})
	if bus.Refused(err) {
		s.log.Error("the master above refuses an outcome", "jid", kept.Group.JID, "minion", target.Minion, "error", err)
		return nil
	}
	return err
}

// end gives a whole group one outcome.
func (s *syndic) end(kept *group, state job.State, reason string) error {
	for _, id := range kept.Group.Minions {
		if err := s.relay(s.ctx, kept, job.Target{Minion: id, State: state, Reason: reason}); err != nil {
			return err
		}
	}
	return os.Remove(s.path(kept))
}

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
	if delete(p.silent, target.Minion); isSilent {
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
				_, _ = wire.BeatAll.Ask(
					following,
					s.above,
					wire.Group{JID: kept.Group.JID, Claim: kept.Group.Claim, Minions: soFar.stillWorking()},
				) // There will be another.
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
