package master

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"path/filepath"
	"sync/atomic"
	"time"

	"brine/internal/fleet/bus"
	"brine/internal/fleet/keys"
	"brine/internal/fleet/pki"
	"brine/internal/fleet/wire"
	"brine/internal/job"
)

// rivalTime is how long a daemon has to show that it is alive when another comes with its key.
const rivalTime = 5 * time.Second

var errNotDaemon = bus.Refuse("only a minion's daemon may join")

// connection is a minion's, as the lead reaches it: through its own door, or through another master.
type connection interface {
	bus.Callee
	// offer may be lost, and is made again until it is claimed.
	offer(wire.JobOffer)
	Context() context.Context
	Alive() bool
	Close()
}

// session is what the lead knows of one connection. Every request on it is taken to come from id.
type session struct {
	*lead
	conn    connection
	public  ed25519.PublicKey
	address string
	// The fields below do not change once admitted is set.
	admitted          atomic.Bool
	id, version, role string
}

// routes lists who answers each request of a minion or a syndic.
type routes struct {
	door                     bus.Routes[*door]
	stranger, minion, syndic bus.Routes[*session]
}

func newRoutes() routes {
	stranger := bus.Routes[*session]{}
	bus.Route(stranger, wire.Enrol, (*session).enrol)
	bus.Route(stranger, wire.AwaitKey, (*session).awaitKey)
	return routes{door: doorRoutes(), stranger: stranger, minion: minionRoutes(), syndic: syndicRoutes()}
}

func minionRoutes() bus.Routes[*session] {
	routes := bus.Routes[*session]{}
	bus.Route(routes, wire.Refreshed, (*session).refreshed)
	bus.Route(routes, wire.GetCalls, (*session).calls)
	bus.Route(routes, wire.GetTicket, (*session).ticket)
	bus.Route(routes, wire.Claim, (*session).claim)
	bus.Route(routes, wire.Beat, (*session).beat)
	bus.Route(routes, wire.Return, (*session).result)
	bus.Route(routes, wire.GetUpload, (*session).upload)
	bus.Route(routes, wire.Started, (*session).started)
	bus.Route(routes, wire.SendEvent, (*session).event)
	bus.Route(routes, wire.Share, (*session).share)
	bus.Route(routes, wire.GetMine, (*session).getMine)
	bus.Route(routes, wire.Publish, (*session).publish)
	bus.Route(routes, wire.RunRunner, (*session).runRunner)
	return routes
}

func (l *lead) seat(_ context.Context, of *door) (seat, error) {
	return &session{lead: l, conn: of, public: of.Key, address: of.Address.String()}, nil
}

// Request implements bus.Callee.
func (s *session) Request(ctx context.Context, method string, body []byte) ([]byte, error) {
	switch {
	case !s.admitted.Load():
		return s.routes.stranger.Answer(ctx, s, method, body)
	case s.role == wire.RoleSyndic:
		return s.routes.syndic.Answer(ctx, s, method, body)
	}
	return s.routes.minion.Answer(ctx, s, method, body)
}

func (s *session) holds() bool {
	return true
}

func (s *session) grains(context.Context) (job.Packed, error) {
	return s.roster.look(s.id).facts.Grains, nil
}

func (s *session) store(ctx context.Context, told facts) error {
	known := s.roster.look(s.id)
	if known.daemon != s {
		return errNotDaemon
	}
	if told.Pillar == nil {
		told.Pillar = known.facts.Pillar
	}
	if err := s.roster.join(ctx, s, told); err != nil {
		return err
	}
	s.jobs.offerAll(s.id)
	return nil
}

func (s *session) enrol(ctx context.Context, hello wire.Hello) (wire.Welcome, error) {
	welcome, err := s.admit(ctx, hello)
	if welcome.Refusal != "" && !welcome.Pending {
		s.log.Warn("refused a minion", "id", fmt.Sprintf("%.255s", hello.ID), "address", s.address, "reason", welcome.Refusal)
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
	status, err := s.keys.Ask(ctx, keys.Key{ID: hello.ID, Public: s.public, Role: hello.Role}, func() bool { return s.vouched(hello) })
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
	if err := s.enter(ctx, hello); err != nil {
		return refuse("%v", err)
	}
	return wire.Welcome{Settings: s.machine.Config.Shared(), Clustered: s.cluster != nil}, nil
}

// enter admits the session, if its key is the accepted one and no other daemon has it.
func (s *session) enter(ctx context.Context, hello wire.Hello) error {
	var rival *session
	if hello.Daemon {
		rival = s.roster.look(hello.ID).daemon
		if rival != nil && rival.answers(ctx, rivalTime) {
			return fmt.Errorf("another process with this key is connected, from %s; if this machine is a clone, give it its own id", rival.address)
		}
	}
	s.id = hello.ID
	s.role = hello.Role
	s.version = fmt.Sprintf("%.40s", hello.Version)
	if err := s.roster.enter(s, hello.Daemon, rival, s.settings.MaxMinions); err != nil {
		return err
	}
	if rival != nil {
		rival.conn.Close()
	}
	s.admitted.Store(true)
	return nil
}

func (s *session) awaitKey(ctx context.Context, none wire.None) (wire.None, error) {
	return none, s.keys.AwaitOperator(ctx, s.public)
}

// vouched reports whether the minion holds the key that Salt accepted for its id, or that was seeded in the same place.
func (s *session) vouched(hello wire.Hello) bool {
	// Salt's keys do not say which are syndics', so only an operator makes one.
	if len(hello.Proof) == 0 || hello.Role != wire.RoleMinion {
		return false
	}
	// The table has checked that the id is one plain name.
	accepted, err := pki.ReadPublic(filepath.Join(pki.SaltDir(s.machine.Config), string(keys.Accepted), hello.ID))
	return err == nil && pki.Succession(hello.ID, s.public, s.key.Public().(ed25519.PublicKey)).SignedBy(accepted, hello.Proof)
}

// answers reports whether the daemon replies in time.
func (s *session) answers(ctx context.Context, patience time.Duration) bool {
	if !s.conn.Alive() {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	_, err := wire.Ping.Call(ctx, s.conn, wire.None{})
	return err == nil
}

// refreshed passes word from `brine call` to the daemon with the same key.
func (s *session) refreshed(ctx context.Context, none wire.None) (wire.None, error) {
	if daemon := s.roster.ready(s.id); daemon != nil && daemon != s {
		return wire.Refresh.Call(ctx, daemon.conn, none)
	}
	return none, nil
}
