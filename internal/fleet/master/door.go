package master

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"brine/internal/fleet/bus"
	"brine/internal/fleet/files"
	"brine/internal/fleet/wire"
	"brine/internal/job"
)

// strangerTime is how long a connection may stay without being let in.
const strangerTime = 30 * time.Second

// seat is a connection's place with the lead.
type seat interface {
	// Callee takes the minion's own requests.
	bus.Callee
	// holds is false once that lead is gone, or out of reach.
	holds() bool
	// grains returns those that the minion last reported.
	grains(context.Context) (job.Packed, error)
	// store stores a daemon's facts, and then lets it take jobs. Without a pillar, the stored one stands.
	store(context.Context, facts) error
}

// door is one connection, at the master that holds it. It serves files and pillars itself, and passes all else to the lead.
type door struct {
	*Master
	*bus.Peer
	// asked is set by the connection's one Hello, and pass is that Hello once it has been let in.
	asked atomic.Bool
	pass  atomic.Pointer[wire.Hello]
	// expiry closes the connection unless it is let in.
	expiry *time.Timer
	// rendering lets a connection have one pillar rendered at a time.
	rendering sync.Mutex
	offered   atomic.Pointer[offered]

	// seating is held to replace at, and to change what a new seat is told: pass and joined.
	seating sync.Mutex
	at      atomic.Pointer[seat]
	joined  bool
	// number names the door to a cluster's lead.
	number uint64
}

// offered is the last job that was offered on a connection.
type offered struct {
	jid string
	at  time.Time
}

func doorRoutes() bus.Routes[*door] {
	routes := bus.Routes[*door]{}
	bus.Route(routes, wire.Enrol, (*door).enrol)
	bus.Route(routes, wire.Join, (*door).join)
	bus.Route(routes, wire.GetPillar, (*door).pillar)
	bus.Route(routes, wire.GetTree, (*door).tree)
	bus.Route(routes, wire.GetHash, (*door).hash)
	bus.Route(routes, wire.GetPart, (*door).part)
	bus.Route(routes, wire.GetBundle, (*door).bundle)
	return routes
}

func (m *Master) newDoor(peer *bus.Peer) bus.Handler {
	opened := &door{Master: m, Peer: peer}
	opened.expiry = time.AfterFunc(strangerTime, peer.Close)
	return opened.handle
}

// Close ends the connection, and not the master.
func (d *door) Close() {
	d.Peer.Close()
}

func (d *door) handle(ctx context.Context, method string, body []byte) ([]byte, error) {
	pass := d.pass.Load()
	switch {
	case pass == nil && method != string(wire.Enrol) && method != string(wire.AwaitKey):
		return nil, bus.Refuse("the key has not been let in")
	case len(body) > wire.MaxRequest && method != string(wire.Return) && method != string(wire.Relay):
		return nil, bus.Refuse("a request of %d bytes is past the limit of %d", len(body), wire.MaxRequest)
	case d.routes.door[method] != nil && (pass == nil || pass.Role == wire.RoleMinion):
		return d.routes.door.Answer(ctx, d, method, body)
	}
	at, err := d.seated(ctx)
	if err != nil {
		return nil, err
	}
	return at.Request(ctx, method, body)
}

// seated returns the connection's seat with the present lead.
func (d *door) seated(ctx context.Context) (found seat, err error) {
	if at := d.at.Load(); at != nil && (*at).holds() {
		return *at, nil
	}
	err = d.advance(ctx, func(at seat) error {
		found = at
		return nil
	})
	return found, err
}

// advance runs a step that changes the connection's standing. No new seat is taken meanwhile, so none misses the change.
func (d *door) advance(ctx context.Context, step func(seat) error) error {
	d.seating.Lock()
	defer d.seating.Unlock()
	if at := d.at.Load(); at == nil || !(*at).holds() {
		taken, err := d.leader.seat(ctx, d)
		if err != nil {
			return err
		}
		d.at.Store(&taken)
	}
	return step(*d.at.Load())
}

func (d *door) enrol(ctx context.Context, hello wire.Hello) (welcome wire.Welcome, err error) {
	if d.asked.Swap(true) {
		return welcome, bus.Refuse("a connection may ask for only one id")
	}
	// The time that a busy master takes to answer is not held against the minion.
	d.expiry.Stop()
	err = d.advance(ctx, func(at seat) (err error) {
		if welcome, err = wire.Enrol.Call(ctx, at, hello); err == nil && welcome.Refusal == "" {
			hello.Proof = nil
			d.SetMaxBody(wire.MaxBody)
			d.pass.Store(&hello)
		}
		return err
	})
	if d.pass.Load() == nil {
		d.expiry.Reset(strangerTime)
	}
	return welcome, err
}

func (d *door) offer(made wire.JobOffer) {
	d.offered.Store(&offered{made.JID, time.Now()})
	_ = wire.Offer.Tell(d.Link, made) // It is made again until it is claimed.
}

// tree lets a job that has just been offered use any listing made since, so that its minions share one.
func (d *door) tree(ctx context.Context, query wire.TreeQuery) (wire.Tree, error) {
	notBefore := time.Now()
	if last := d.offered.Load(); last != nil && last.jid == query.JID && time.Since(last.at) < time.Minute {
		notBefore = last.at
	}
	return d.files.Tree(ctx, query, notBefore)
}

func (d *door) hash(ctx context.Context, query wire.FileQuery) (wire.TreeEntry, error) {
	return d.files.Hash(ctx, query)
}

func (d *door) part(ctx context.Context, query wire.FileQuery) ([]byte, error) {
	return d.files.Part(ctx, query)
}

func (d *door) bundle(ctx context.Context, query wire.BundleQuery) ([][]byte, error) {
	const filesPerRequest = 16
	if err := d.Spend(ctx, min(len(query.Paths), files.MaxBundle)/filesPerRequest); err != nil {
		return nil, err
	}
	return d.files.Bundle(ctx, query)
}
