// Package syndic joins a master to the master above it. It takes jobs from above, runs them as jobs of the master
// beside it, and passes their outcomes up.
package syndic

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"brine/internal/call"
	"brine/internal/config"
	"brine/internal/fleet/bus"
	"brine/internal/fleet/minion"
	"brine/internal/fleet/operator"
	"brine/internal/fleet/wire"
	"brine/internal/host/lock"
	"brine/internal/job"
	"brine/internal/lang/value"
)

// gatherTime is how long offers of one job are collected, so that they become one job below.
const gatherTime = 20 * time.Millisecond

type syndic struct {
	above bus.Retrier
	below *operator.Client
	// folder holds a file for each group whose outcomes have not all gone up.
	folder string
	log    *slog.Logger
	ctx    context.Context
	work   sync.WaitGroup

	mutex sync.Mutex
	// offered holds, for each jid, the minions that are being gathered.
	offered map[string][]string
}

// Serve runs a syndic until ctx ends. Jobs go on below, and the next syndic takes them up.
func Serve(ctx context.Context, machine *call.Machine, started func() error) error {
	from := machine.Config
	uplink, err := minion.New(machine)
	if err != nil {
		return err
	}
	held, err := lock.Take(ctx, filepath.Join(from.StateDir(), "syndic.lock"), time.Second)
	if err != nil {
		return fmt.Errorf("cannot have sole use of %s: %w", from.StateDir(), err)
	}
	defer held.Close()
	beside := config.New(from.Dir, config.Master, value.DictOf("root_dir", from.Text("root_dir")))
	relay := &syndic{ctx: ctx, log: machine.Log, folder: filepath.Join(from.StateDir(), "groups"), offered: map[string][]string{},
		below: &operator.Client{Sockets: operator.SocketsFor(beside), Patience: 2 * time.Second, Log: machine.Log}}
	routes := bus.Routes[*syndic]{}
	bus.Route(routes, wire.ListTargets, (*syndic).listTargets)
	bus.Route(routes, wire.Offer, (*syndic).offer)
	bus.Route(routes, wire.Ping, func(*syndic, context.Context, wire.None) (wire.None, error) { return wire.None{}, nil })
	var stayConnected func(context.Context)
	relay.above, stayConnected = uplink.AsSyndic(routes.For(relay))
	if err := errors.Join(os.MkdirAll(relay.folder, 0o700), relay.takeUp(), started()); err != nil {
		return err
	}
	relay.work.Go(relay.relayEvents)
	stayConnected(ctx)
	relay.work.Wait()
	return nil
}

func (s *syndic) listTargets(ctx context.Context, query job.Request) ([]string, error) {
	query.Preview, query.OnlyKnown = true, true
	found, err := s.below.Start(ctx, query)
	if errors.Is(err, job.ErrNoMatch) {
		return nil, nil
	}
	return found.Minions, err
}

// offer may be repeated. That does no harm, since the master above grants each minion to one claim.
func (s *syndic) offer(_ context.Context, offer wire.JobOffer) (wire.None, error) {
	if _, err := job.TimeOf(offer.JID); err != nil || s.ctx.Err() != nil {
		return wire.None{}, err
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.offered[offer.JID] = append(s.offered[offer.JID], offer.Minion)
	if len(s.offered[offer.JID]) > 1 {
		return wire.None{}, nil
	}
	s.work.Go(func() {
		time.Sleep(gatherTime)
		s.mutex.Lock()
		minions := s.offered[offer.JID]
		delete(s.offered, offer.JID)
		s.mutex.Unlock()
		s.report(s.pass(&group{Format: groupFormat, Group: wire.Group{JID: offer.JID, Claim: rand.Text(), Minions: minions}}))
	})
	return wire.None{}, nil
}

func (s *syndic) report(err error) {
	if err != nil && s.ctx.Err() == nil {
		s.log.Error("cannot pass a job on", "error", err)
	}
}
