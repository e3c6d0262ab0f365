package master

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"brine/internal/fleet/bus"
	"brine/internal/fleet/keys"
	"brine/internal/fleet/wire"
	"brine/internal/job"
	"brine/internal/lang/glob"
	"brine/internal/lang/value"
	"brine/internal/store/sqlstore"
)

// behindBank holds, for each minion of another master, the syndic that last listed it.
const behindBank = "behind"

func syndicRoutes() bus.Routes[*session] {
	routes := bus.Routes[*session]{}
	bus.Route(routes, wire.JoinSyndic, (*session).joinSyndic)
	bus.Route(routes, wire.GetRequest, (*session).request)
	bus.Route(routes, wire.ClaimAll, (*session).claimAll)
	bus.Route(routes, wire.BeatAll, (*session).beatAll)
	bus.Route(routes, wire.Relay, (*session).relay)
	bus.Route(routes, wire.RelayEvent, (*session).relayEvent)
	bus.Route(routes, wire.GetGroupUpload, (*session).groupUpload)
	return routes
}

// resolve returns a request's targets in order: this master's own, and those that each syndic lists.
// A syndic that does not answer is a target itself, which never starts, so that the job cannot pass for a success.
func (l *lead) resolve(ctx context.Context, request job.Request) ([]string, error) {
	nodegroups := cmp.Or(request.Nodegroups, l.settings.Nodegroups)
	minions, err := l.matchWith(nodegroups, request.TargetType, request.Target, request.Delimiter)
	if err != nil {
		return nil, err
	}
	listed := request.TargetType == "list"
	namesItsTargets := listed || request.TargetType == "glob" && len(minions) == 1 && !glob.IsPattern(value.Str(request.Target))
	known := slices.DeleteFunc(slices.Clone(minions), func(id string) bool { return !l.keys.IsMinion(id) })
	if syndics := l.keys.Syndics(); l.settings.OrderMasters && len(syndics) > 0 && (!namesItsTargets || len(known) < len(minions)) {
		// The arguments go only to the syndics that have a target.
		query := job.Request{Calls: job.Calls{{Function: request.Calls[0].Function}}, Target: request.Target, TargetType: request.TargetType,
			Delimiter: request.Delimiter, Nodegroups: nodegroups}
		behind, silent, err := l.askSyndics(ctx, syndics, query)
		if err != nil {
			return nil, err
		}
		known = append(known, behind...)
		if !listed || len(known) < len(minions) {
			known = append(known, silent...)
		}
	}
	if !request.OnlyKnown {
		known = append(known, minions...)
	}
	slices.Sort(known)
	return slices.Compact(known), nil
}

func (l *lead) askSyndics(ctx context.Context, syndics []string, query job.Request) (behind, silent []string, err error) {
	lists, faults := make([][]string, len(syndics)), make([]error, len(syndics))
	var asking sync.WaitGroup
	for i, id := range syndics {
		asking.Go(func() { lists[i], faults[i] = l.askSyndic(ctx, id, query) })
	}
	asking.Wait()
	owners := map[string]string{}
	for i, id := range syndics {
		if faults[i] != nil {
			l.log.Warn("a syndic did not list its targets", "syndic", id, "error", faults[i])
			silent = append(silent, id)
		}
		for _, minion := range lists[i] {
			// A minion that two syndics have stays with the one that it was behind.
			if keys.CheckID(minion) == nil && !l.keys.IsMinion(minion) && (owners[minion] == "" || l.roster.look(minion).behind == id) {
				owners[minion] = id
			}
		}
	}
	for minion := range owners {
		behind = append(behind, minion)
	}
	return behind, silent, l.roster.placeBehind(ctx, owners)
}

func (l *lead) askSyndic(ctx context.Context, id string, query job.Request) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, l.settings.SyndicWait)
	defer cancel()
	for {
		if syndic := l.roster.ready(id); syndic != nil {
			return wire.ListTargets.Call(ctx, syndic.conn, query)
		}
		if away, why := l.roster.presence(id); away > awayTime || !sleep(ctx, 50*time.Millisecond) {
			return nil, errors.New(why)
		}
	}
}

// placeBehind stores which syndic each minion is reached through, so that a job goes on after a restart.
func (r *roster) placeBehind(ctx context.Context, owners map[string]string) error {
	var moved []sqlstore.Record
	for minion, syndic := range owners {
		if r.look(minion).behind != syndic {
			packed, err := job.Pack(syndic)
			if err != nil {
				return err
			}
			moved = append(moved, sqlstore.Record{Bank: behindBank, Name: minion, Data: packed})
		}
	}
	if len(moved) == 0 {
		return nil
	}
	if err := r.store.Save(ctx, moved...); err != nil {
		return fmt.Errorf("the master cannot store the syndics' minions: %w", err)
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, record := range moved {
		r.member(record.Name).behind = owners[record.Name]
	}
	return nil
}

// syndicOf returns the syndic that a minion is reached through, or "".
func (r *roster) syndicOf(id string) string {
	if syndic := r.look(id).behind; syndic != "" && !r.keys.IsMinion(id) {
		return syndic
	}
	return ""
}

// route returns the session that takes a target's jobs: its own daemon's or its syndic's. It is nil if there is none now.
func (r *roster) route(id string) *session {
	if own := r.ready(id); own != nil && own.role == wire.RoleMinion {
		return own
	}
	if syndic := r.syndicOf(id); syndic != "" {
		if through := r.ready(syndic); through != nil && through.role == wire.RoleSyndic {
			return through
		}
	}
	return nil
}

func (s *session) joinSyndic(ctx context.Context, none wire.None) (wire.None, error) {
	return none, s.roster.join(ctx, s, facts{})
}

// openForGroup returns the record of a job that is open for one of this syndic's minions in the group, or nil.
func (s *session) openForGroup(group wire.Group) *job.Job {
	for _, minion := range group.Minions {
		if record := s.jobs.openFor(group.JID, minion); record != nil && s.roster.syndicOf(minion) == s.id {
			return record
		}
	}
	return nil
}

func (s *session) request(_ context.Context, group wire.Group) (job.Request, error) {
	record := s.openForGroup(group)
	if record == nil {
		return job.Request{}, s.notOpen(group.JID)
	}
	asked := record.Request
	return job.Request{
		Calls:       asked.Calls,
		Timeout:     asked.Timeout,
		Gather:      asked.Gather,
		WaitOffline: asked.WaitOffline,
		Attachments: asked.Attachments,
		Metadata:    value.DictOf("syndic_jid", record.JID, "syndic_user", record.User),
	}, nil
}

func (s *session) groupUpload(ctx context.Context, query wire.GroupUpload) ([]byte, error) {
	if record := s.openForGroup(query.Group); record != nil && slices.Contains(record.Request.Attachments, query.Hash) {
		return s.uploads.part(ctx, query.Hash, query.Offset)
	}
	return nil, s.notOpen(query.Group.JID)
}

// forEachOwn acts at once on those of a group that are not this master's own, so that their changes share commits.
func (s *session) forEachOwn(group wire.Group, act func(index int, minion string) error) error {
	if err := checkRun(wire.Run{JID: group.JID, Claim: group.Claim}); err != nil {
		return err
	}
	faults := make([]error, len(group.Minions))
	var acting sync.WaitGroup
	for i, minion := range group.Minions {
		if s.roster.syndicOf(minion) != "" {
			acting.Go(func() { faults[i] = act(i, minion) })
		}
	}
	acting.Wait()
	return cmp.Or(faults...)
}

func (s *session) claimAll(ctx context.Context, group wire.Group) ([]string, error) {
	granted := make([]string, len(group.Minions))
	err := s.forEachOwn(group, func(index int, minion string) error {
		claim := job.Claim(group.JID, minion, group.Claim)
		claim.FromPending = s.roster.syndicOf(minion) == s.id
		stored, err := s.jobs.commit(ctx, claim)
		if stored.State == job.StateRunning && stored.Claim == group.Claim {
			granted[index] = minion
		}
		return err
	})
	return slices.DeleteFunc(granted, func(minion string) bool { return minion == "" }), err
}

func (s *session) beatAll(ctx context.Context, group wire.Group) (wire.None, error) {
	return wire.None{}, s.forEachOwn(group, func(_ int, minion string) error {
		return s.jobs.beat(ctx, minion, wire.Run{JID: group.JID, Claim: group.Claim})
	})
}

// relay changes only a target that the syndic has claimed, which the claim proves.
func (s *session) relay(ctx context.Context, relayed wire.Relayed) (wire.None, error) {
	target := relayed.Target
	if err := checkRun(wire.Run{JID: relayed.JID, Claim: relayed.Claim}); err != nil {
		return wire.None{}, err
	}
	if s.roster.syndicOf(target.Minion) == "" {
		return wire.None{}, bus.Refuse("%.80q is not behind a syndic", target.Minion)
	}
	reason := fmt.Sprintf("Behind the syndic %s: %.500s", s.id, strings.ReplaceAll(strings.ToValidUTF8(target.Reason, "?"), "\x00", "?"))
	change := job.GiveUp(relayed.JID, target.Minion, relayed.Claim, reason)
	switch target.State {
	case job.StateReturned:
		if err := checkReturn(&target.Return); err != nil {
			return wire.None{}, err
		}
		change = job.Finish(relayed.JID, target.Minion, relayed.Claim, target.Return)
		change.FromPending = false
	case job.StateNotStarted:
		change.To.State = job.StateNotStarted
	}
	_, err := s.jobs.commit(ctx, change)
	return wire.None{}, err
}
