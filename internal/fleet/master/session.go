package master

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"brine/internal/fleet/bus"
	"brine/internal/fleet/keys"
	"brine/internal/fleet/pki"
	"brine/internal/fleet/wire"
)

const (
	// strangerTime is how long a connection may stay without being let in.
	strangerTime = 30 * time.Second
	// rivalTime is how long a daemon has to show that it is alive when another comes with its key.
	rivalTime = 5 * time.Second
)

// session is one connection from a minion. Every request on it is taken to come from id.
type session struct {
	*Master
	peer *bus.Peer
	// asked is set by the connection's one Hello. The fields below do not change once admitted is set.
	asked, admitted   atomic.Bool
	id, version, role string
	// busy lets a connection have one pillar rendered at a time.
	busy sync.Mutex
}

func sessionRoutes() bus.Routes[*session] {
	routes := bus.Routes[*session]{}
	bus.Route(routes, wire.Enrol, (*session).enrol)
	bus.Route(routes, wire.AwaitKey, (*session).awaitKey)
	bus.Route(routes, wire.Join, (*session).join)
	bus.Route(routes, wire.GetPillar, (*session).pillar)
	bus.Route(routes, wire.Refreshed, (*session).refreshed)
	bus.Route(routes, wire.GetCalls, (*session).calls)
	bus.Route(routes, wire.GetTicket, (*session).ticket)
	bus.Route(routes, wire.Claim, (*session).claim)
	bus.Route(routes, wire.Beat, (*session).beat)
	bus.Route(routes, wire.Return, (*session).result)
	bus.Route(routes, wire.GetTree, (*session).tree)
	bus.Route(routes, wire.GetHash, (*session).hash)
	bus.Route(routes, wire.GetPart, (*session).part)
	bus.Route(routes, wire.GetUpload, (*session).upload)
	bus.Route(routes, wire.Started, (*session).started)
	bus.Route(routes, wire.SendEvent, (*session).event)
	bus.Route(routes, wire.Share, (*session).share)
	bus.Route(routes, wire.GetMine, (*session).getMine)
	bus.Route(routes, wire.Publish, (*session).publish)
	bus.Route(routes, wire.RunRunner, (*session).runRunner)
	return routes
}

func (m *Master) newSession(peer *bus.Peer, routes, forSyndics bus.Routes[*session]) bus.Handler {
	opened := &session{Master: m, peer: peer}
	time.AfterFunc(strangerTime, func() {
		if !opened.admitted.Load() {
			peer.Close()
		}
	})
	answer, answerSyndic := routes.For(opened), forSyndics.For(opened)
	return func(ctx context.Context, method string, body []byte) ([]byte, error) {
		if !opened.admitted.Load() && method != string(wire.Enrol) && method != string(wire.AwaitKey) {
			return nil, bus.Refuse("the key has not been let in")
		}
		if len(body) > wire.MaxRequest && method != string(wire.Return) && method != string(wire.Relay) {
			return nil, bus.Refuse("a request of %d bytes is past the limit of %d", len(body), wire.MaxRequest)
		}
		if opened.admitted.Load() && opened.role == wire.RoleSyndic {
			return answerSyndic(ctx, method, body)
		}
		return answer(ctx, method, body)
	}
}

func (s *session) enrol(ctx context.Context, hello wire.Hello) (wire.Welcome, error) {
	if s.asked.Swap(true) {
		return wire.Welcome{}, bus.Refuse("a connection may ask for only one id")
	}
	welcome, err := s.admit(ctx, hello)
	if welcome.Refusal != "" && !welcome.Pending {
		s.log.Warn("refused a minion", "id", fmt.Sprintf("%.255s", hello.ID), "address", s.peer.Address, "reason", welcome.Refusal)
	}
	return welcome, err
}

func (s *session) admit(ctx context.Context, hello wire.Hello) (wire.Welcome, error) {
	refuse := func(format string, args ...any) (wire.Welcome, error) {
		return wire.Welcome{Refusal: fmt.Sprintf(format, args...)}, nil
	}
	if hello.Protocol > wire.Protocol {
		return refuse("the minion speaks protocol %d and the master %d; upgrade masters before their minions", hello.Protocol, wire.Protocol)
	}
	if hello.Role != wire.RoleMinion && (hello.Role != wire.RoleSyndic || !s.settings.OrderMasters) {
		return refuse("the master takes minions, and syndics if order_masters is set, and this asks to be a %.20q", hello.Role)
	}
	status, err := s.keys.Ask(ctx, keys.Key{ID: hello.ID, Public: s.peer.Key, Role: hello.Role}, func() bool { return s.vouched(hello) })
	if err == nil {
		s.announceAuth(hello.ID, status)
	}
	switch {
	case errors.Is(err, keys.ErrRefused):
		return refuse("%v", err)
	case err != nil:
		return wire.Welcome{}, err
	case status == keys.Pending:
		return wire.Welcome{Pending: true, Refusal: "the key waits to be accepted; on the master, run: brine key -a " + hello.ID}, nil
	case status == keys.Rejected:
		return refuse("the master has rejected this key")
	case status == keys.Denied:
		return refuse("the master has another key for the id %s; if this machine replaces that one, delete the old key there", hello.ID)
	}
	var rival *session
	if hello.Daemon {
		if rival = s.roster.look(hello.ID).daemon; rival != nil && rival.answers(ctx, rivalTime) {
			return refuse("another process with this key is connected, from %s; if this machine is a clone, give it its own id", rival.peer.Address)
		}
	}
	s.id, s.role, s.version = hello.ID, hello.Role, fmt.Sprintf("%.40s", hello.Version)
	if err := s.roster.enter(s, hello.Daemon, rival, s.settings.MaxMinions); err != nil {
		return refuse("%v", err)
	}
	if rival != nil {
		rival.peer.Close()
	}
	s.peer.SetMaxBody(wire.MaxBody)
	s.admitted.Store(true)
	return wire.Welcome{Settings: s.machine.Config.Shared()}, nil
}

func (s *session) awaitKey(ctx context.Context, none wire.None) (wire.None, error) {
	return none, s.keys.AwaitOperator(ctx, s.peer.Key)
}

// vouched reports whether the minion holds the key that Salt accepted for its id, or that was seeded in the same place.
func (s *session) vouched(hello wire.Hello) bool {
	// Salt's keys do not say which are syndics', so only an operator makes one.
	if len(hello.Proof) == 0 || hello.Role != wire.RoleMinion {
		return false
	}
	// The table has checked that the id is one plain name.
	accepted, err := pki.ReadPublic(filepath.Join(pki.SaltDir(s.machine.Config), string(keys.Accepted), hello.ID))
	return err == nil && pki.Succession(hello.ID, s.peer.Key, s.key.Public().(ed25519.PublicKey)).SignedBy(accepted, hello.Proof)
}

// answers reports whether the daemon replies in time.
func (s *session) answers(ctx context.Context, patience time.Duration) bool {
	if !s.peer.Alive() {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	_, err := wire.Ping.Call(ctx, s.peer.Link, wire.None{})
	return err == nil
}

func (s *session) tree(ctx context.Context, query wire.TreeQuery) (wire.Tree, error) {
	return s.files.Tree(ctx, query, s.jobs.releasedAt(query.JID, s.id))
}

func (s *session) hash(ctx context.Context, query wire.FileQuery) (wire.TreeEntry, error) {
	return s.files.Hash(ctx, query)
}

func (s *session) part(ctx context.Context, query wire.FileQuery) ([]byte, error) {
	return s.files.Part(ctx, query)
}
