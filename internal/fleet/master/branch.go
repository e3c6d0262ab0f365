package master

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"brine/internal/config"
	"brine/internal/fleet/bus"
	"brine/internal/fleet/events"
	"brine/internal/fleet/operator"
	"brine/internal/fleet/runners"
	"brine/internal/fleet/wire"
	"brine/internal/host/grains"
	"brine/internal/job"
	"brine/internal/lang/value"
)

// branch is the lead's end of a link with one of the cluster's masters, which may be its own.
type branch struct {
	*lead
	link    *bus.Link
	greeted atomic.Pointer[greeting]
	tunnels bus.Tunnels
	// sessions holds a *session for each of that master's doors, by number.
	sessions sync.Map

	mutex sync.Mutex
	// unsent gathers offers while earlier ones are on their way.
	unsent  []offers
	sending bool
}

func (l *lead) newBranch(link *bus.Link) bus.Handler {
	opened := &branch{lead: l, link: link}
	l.branches.Store(link, opened)
	forget := context.AfterFunc(l.ctx, link.Close)
	context.AfterFunc(link.Context(), func() {
		forget()
		l.branches.Delete(link)
	})
	routes := bus.Routes[*branch]{}
	bus.Route(routes, greet, (*branch).greet)
	bus.Route(routes, takeSeat, (*branch).takeSeat)
	bus.Route(routes, leaveSeat, (*branch).leaveSeat)
	bus.Route(routes, seatGrains, (*branch).grains)
	bus.Route(routes, storeFacts, (*branch).storeFacts)
	bus.Route(routes, passOn, (*branch).passOn)
	bus.Route(routes, openDesk, (*branch).openDesk)
	bus.RouteTunnels(routes, &opened.tunnels)
	bus.Route(routes, askMine, func(b *branch, ctx context.Context, asked mineReading) (*value.Dict, error) {
		return b.readMine(ctx, asked.Query, asked.Reader)
	})
	bus.Route(routes, askAnnounce, func(b *branch, ctx context.Context, event events.Event) (wire.None, error) {
		return wire.None{}, b.announce(ctx, event)
	})
	return routes.For(opened)
}

func (b *branch) greet(_ context.Context, hello greeting) (none wire.None, err error) {
	if hello.Protocol != clusterProtocol {
		return none, fmt.Errorf("the lead speaks the cluster protocol %d, and this master %d", clusterProtocol, hello.Protocol)
	}
	b.greeted.Store(&hello)
	return none, nil
}

// takeSeat makes a session for a door. One that an earlier lead let in is checked again, and goes on where it was.
func (b *branch) takeSeat(ctx context.Context, door standing) (none wire.None, err error) {
	conn := &remote{branch: b, number: door.Number}
	conn.ctx, conn.cancel = context.WithCancel(b.link.Context())
	seated := &session{lead: b.lead, conn: conn, public: door.Key, address: door.Address}
	b.sessions.Store(door.Number, seated)
	if door.Pass == nil {
		return none, nil
	}
	err = seated.enter(ctx, *door.Pass)
	if err == nil && (door.Joined || door.Pass.Role == wire.RoleSyndic) {
		err = seated.store(ctx, b.roster.look(seated.id).facts)
	}
	if err != nil {
		conn.Close()
	}
	return none, err
}

func (b *branch) leaveSeat(_ context.Context, number uint64) (none wire.None, err error) {
	if left, found := b.sessions.LoadAndDelete(number); found {
		left.(*session).conn.(*remote).cancel()
	}
	return none, nil
}

// at has the session of a door do something, for as long as its connection lasts.
func at[T any](of *branch, number uint64, do func(*session, context.Context) (T, error)) (none T, err error) {
	found, _ := of.sessions.Load(number)
	seated, ok := found.(*session)
	if !ok || !seated.conn.Alive() {
		return none, bus.ErrClosed
	}
	return do(seated, seated.conn.Context())
}

func (b *branch) grains(_ context.Context, number uint64) (job.Packed, error) {
	return at(b, number, (*session).grains)
}

func (b *branch) storeFacts(_ context.Context, told seatFacts) (wire.None, error) {
	return at(b, told.Number, func(seated *session, ctx context.Context) (wire.None, error) {
		return wire.None{}, seated.store(ctx, told.Facts)
	})
}

func (b *branch) passOn(_ context.Context, request passed) ([]byte, error) {
	return at(b, request.Number, func(seated *session, ctx context.Context) ([]byte, error) {
		return seated.Request(ctx, request.Method, request.Body)
	})
}

func (b *branch) openDesk(_ context.Context, asker visitor) (wire.None, error) {
	go operator.Answer(b.ctx, b.tunnels.Open(b.link, asker.Number), b.serviceFor(asker.User))
	return wire.None{}, nil
}

// FetchGit implements runners.Master.
func (l *lead) FetchGit(ctx context.Context, ofPillar bool) (err error) {
	if l.cluster == nil || l.bus == nil {
		_, err = l.fetchGit(ctx, ofPillar)
	}
	for _, each := range l.branches.Range {
		_, fetchErr := fetchGit.Call(ctx, each.(*branch).link, ofPillar)
		err = errors.Join(err, fetchErr)
	}
	return err
}

// Masters implements runners.Master.
func (l *lead) Masters() (found []runners.Member) {
	minions := l.roster.joinedThrough()
	if l.cluster == nil {
		return []runners.Member{{ID: grains.MinionID(l.machine.Config), Version: config.Version, Leads: true, Minions: minions[nil]}}
	}
	for _, each := range l.branches.Range {
		if hello := each.(*branch).greeted.Load(); hello != nil {
			found = append(found, runners.Member{ID: hello.ID, Version: hello.Version, Leads: hello.Leads, Minions: minions[each.(*branch)]})
		}
	}
	return found
}

// joinedThrough counts the daemons that take jobs, by the master that holds them. The count under nil is that of a master that is alone.
func (r *roster) joinedThrough() map[*branch]int {
	r.mutex.RLock()
	defer r.mutex.RUnlock()
	counts := map[*branch]int{}
	for _, known := range r.members {
		if !known.joined {
			continue
		}
		if far, isRemote := known.daemon.conn.(*remote); isRemote {
			counts[far.branch]++
		} else {
			counts[nil]++
		}
	}
	return counts
}

// remote implements connection for one that another master holds.
type remote struct {
	*branch
	number uint64
	ctx    context.Context
	cancel context.CancelFunc
}

func (r *remote) Request(ctx context.Context, method string, body []byte) ([]byte, error) {
	return passOn.Call(ctx, r.link, passed{r.number, method, body})
}

func (r *remote) Context() context.Context {
	return r.ctx
}

func (r *remote) Alive() bool {
	return r.ctx.Err() == nil
}

func (r *remote) Close() {
	r.cancel()
	r.sessions.Delete(r.number)
	// If this fails the link is gone, and the door is checked when it takes its next seat.
	go func() { _, _ = closeDoor.Call(r.link.Context(), r.link, r.number) }()
}

// offer sends a job's arguments to a master once, however many of its minions they are for.
func (r *remote) offer(made wire.JobOffer) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	last := len(r.unsent) - 1
	if last < 0 || r.unsent[last].Offer.JID != made.JID || r.unsent[last].Offer.Minion != made.Minion {
		r.unsent = append(r.unsent, offers{Offer: made})
		last++
	}
	r.unsent[last].Numbers = append(r.unsent[last].Numbers, r.number)
	if !r.sending {
		r.sending = true
		go r.sendOffers()
	}
}

func (b *branch) sendOffers() {
	for {
		b.mutex.Lock()
		batch := b.unsent
		b.unsent = nil
		b.sending = len(batch) > 0
		b.mutex.Unlock()
		if len(batch) == 0 {
			return
		}
		_, _ = passOffers.Call(b.link.Context(), b.link, batch) // Each is made again until it is claimed.
	}
}
