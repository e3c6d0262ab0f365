package master

import (
	"context"
	"errors"
	"strings"

	"brine/internal/call"
	"brine/internal/compile/target"
	"brine/internal/fleet/acl"
	"brine/internal/fleet/bus"
	"brine/internal/fleet/events"
	"brine/internal/fleet/operator"
	"brine/internal/job"
	"brine/internal/lang/value"
)

// peerDesk is the master as the settings peer and peer_run let a minion use it.
func (s *session) peerDesk() desk {
	return desk{s.lead, s.rules.Peer(s.id)}
}

// refuse keeps a minion from asking again, since the job may have started.
func refuse(err error) error {
	if err == nil {
		return nil
	}
	return bus.Refuse("%v", err)
}

func (s *session) publish(ctx context.Context, asked job.Request) ([]job.Target, error) {
	for _, each := range asked.Calls {
		if strings.HasPrefix(each.Function, "publish.") {
			return nil, bus.Refuse("a published job cannot publish another")
		}
	}
	if target.ProbesPillar(asked.TargetType, asked.Target) {
		return nil, errInexactPillar
	}
	if err := s.roster.spendOnOwnJob(ctx, s.id, 0); err != nil {
		return nil, err
	}
	request := job.Request{Calls: asked.Calls, Target: asked.Target, TargetType: asked.TargetType, Timeout: asked.Timeout}
	targets, err := local{s.lead, s.peerDesk(), s.id}.Publish(ctx, request)
	return targets, refuse(err)
}

func (s *session) runRunner(ctx context.Context, request job.Call) (job.Return, error) {
	if err := s.roster.spendOnOwnJob(ctx, s.id, 0); err != nil {
		return job.Return{}, err
	}
	_, returned, err := s.peerDesk().Runner(ctx, request, false)
	return returned, refuse(err)
}

// local implements call.Master for what runs on the master itself: orchestration, the reactor, and pillar templates.
type local struct {
	leader  leader
	service operator.Service
	// reader is the minion whose pillar is being rendered, if any.
	reader string
}

// admin is the master itself, under the name that it has in the records of its jobs.
func admin(name string) acl.User {
	return acl.User{Name: name, Admin: true}
}

func (l local) SendEvent(ctx context.Context, tag string, data *value.Dict) error {
	return l.leader.announce(ctx, events.Event{Tag: tag, Data: data.Clone()})
}

func (local) Share(context.Context, call.MineChange) error {
	return errors.New("only a minion has entries in the mine")
}

func (l local) Mine(ctx context.Context, query call.MineQuery) (*value.Dict, error) {
	return l.leader.readMine(ctx, query, l.reader)
}

func (l local) Publish(ctx context.Context, request job.Request) ([]job.Target, error) {
	started, err := l.service.Start(ctx, request)
	if err != nil {
		return nil, err
	}
	return job.Collect(ctx, l.service, started.JID)
}

func (l local) Runner(ctx context.Context, request job.Call) (job.Return, error) {
	_, returned, err := l.service.Runner(ctx, request, false)
	return returned, err
}
