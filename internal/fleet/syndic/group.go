package syndic

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"brine/internal/fleet/bus"
	"brine/internal/fleet/operator"
	"brine/internal/fleet/wire"
	"brine/internal/host/safefile"
	"brine/internal/job"
	"brine/internal/lang/value"
)

const (
	groupFormat = 1
	partingTime = 3 * time.Second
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
	// If the master below was lost, following the job shows whether it was stored.
	if err := s.startBelow(kept, request); err != nil && (kept.Below == "" || !errors.Is(err, operator.ErrLost)) {
		return s.end(kept, job.StateNotStarted, err.Error())
	}
	return s.follow(kept)
}

// startBelow starts a group's job, whose id is in the group's file before the job is stored.
func (s *syndic) startBelow(kept *group, request job.Request) error {
	// A syndic that is stopping waits a little for the answer. Without one, the next goes on from the file.
	starting, giveUp := context.WithCancelCause(context.WithoutCancel(s.ctx))
	defer giveUp(nil)
	defer context.AfterFunc(s.ctx, func() {
		time.AfterFunc(partingTime, func() { giveUp(operator.ErrLost) })
	})()
	noting := job.Foretelling(starting, func(jid string) error {
		kept.Below = jid
		if err := s.save(kept); err != nil {
			return fmt.Errorf("the syndic cannot write its journal: %w", err)
		}
		return nil
	})
	_, err := s.below.Start(noting, request)
	return err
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
