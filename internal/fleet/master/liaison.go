package master

import (
	"context"
	"fmt"
	"net"
	"time"

	"golang.org/x/sync/errgroup"

	"brine/internal/call"
	"brine/internal/config"
	"brine/internal/fleet/acl"
	"brine/internal/fleet/bus"
	"brine/internal/fleet/events"
	"brine/internal/fleet/operator"
	"brine/internal/fleet/wire"
	"brine/internal/host/grains"
	"brine/internal/job"
	"brine/internal/lang/value"
)

// These are the methods by which a master of a cluster reaches the lead, and is reached by it.

const (
	// A minion's request waits this long for a lead, and an operator's longer: it is not made again.
	minionPatience   = 5 * time.Second
	operatorPatience = 20 * time.Second
	// strandedTime is how long a master that cannot reach a lead keeps its minions from trying another master.
	strandedTime = 10 * time.Second
	greetingTime = time.Second
	// maxReseating is how many connections are introduced to a new lead at once.
	maxReseating = 256
)

// follow links this master to the lead, unless it is linked already.
func (c *cluster) follow(ctx context.Context, name string) error {
	if link, _, _ := c.line.Current(); link != nil && name == c.following {
		return nil
	} else if link != nil {
		link.Close()
	}
	link, err := c.bus.DialMaster(name, c.answerLead())
	if err == nil {
		ctx, cancel := context.WithTimeout(ctx, greetingTime)
		defer cancel()
		hello := greeting{Protocol: clusterProtocol, ID: grains.MinionID(c.machine.Config), Version: config.Version, Leads: name == c.options.Name}
		if _, err = greet.Call(ctx, link, hello); err != nil {
			link.Close()
		}
	}
	if err != nil {
		return fmt.Errorf("cannot reach the master that leads; check cluster_peers and the port %d: %w", c.options.Port, err)
	}
	c.following = name
	c.line.Set(link, nil)
	context.AfterFunc(link.Context(), func() { time.AfterFunc(strandedTime, c.closeIfStranded) })
	go c.reseat(link.Context())
	return nil
}

func (c *cluster) answerLead() bus.Handler {
	routes := bus.Routes[*cluster]{}
	bus.Route(routes, passOffers, (*cluster).passOffers)
	bus.Route(routes, passOn, (*cluster).passOn)
	bus.Route(routes, closeDoor, (*cluster).closeDoor)
	bus.Route(routes, fetchGit, (*cluster).fetchGit)
	bus.RouteTunnels(routes, &c.tunnels)
	return routes.For(c)
}

// reseat introduces every connection to a new lead, so that no minion has to connect again.
func (c *cluster) reseat(ctx context.Context) {
	var seating errgroup.Group
	seating.SetLimit(maxReseating)
	for _, each := range c.doors.Range {
		seating.Go(func() error {
			_, err := each.(*door).seated(ctx)
			return err
		})
	}
	_ = seating.Wait() // A door that the lead turns down is closed, and if the link has gone, the next will do.
}

func (c *cluster) closeIfStranded() {
	if link, _, _ := c.line.Current(); link == nil {
		for _, each := range c.doors.Range {
			each.(*door).Close()
		}
	}
}

// toLead returns the link to the lead, and waits a little if there is none.
func (c *cluster) toLead(ctx context.Context) (*bus.Link, error) {
	link, changed, err := c.line.Current()
	if link != nil {
		return link, nil
	}
	select {
	case <-changed:
		return c.toLead(ctx)
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case <-time.After(minionPatience):
		return nil, fmt.Errorf("this master is out of touch with its cluster: %w", err)
	}
}

// remoteSeat implements seat, with a lead at the other end of a link.
type remoteSeat struct {
	link   *bus.Link
	number uint64
}

func (c *cluster) seat(ctx context.Context, of *door) (seat, error) {
	link, err := c.toLead(ctx)
	if err != nil {
		return nil, err
	}
	if of.number == 0 {
		of.number = c.lastNumber.Add(1)
		c.doors.Store(of.number, of)
		context.AfterFunc(of.Context(), func() { c.leave(of) })
	}
	// The answer is awaited even if the connection ends, so that leave comes after it.
	told := standing{Number: of.number, Key: of.Key, Address: of.Address.String(), Pass: of.pass.Load(), Joined: of.joined}
	if err = of.Context().Err(); err == nil {
		_, err = takeSeat.Call(link.Context(), link, told)
	}
	return remoteSeat{link, of.number}, err
}

func (c *cluster) leave(of *door) {
	of.seating.Lock()
	defer of.seating.Unlock()
	c.doors.Delete(of.number)
	if at := of.at.Load(); at != nil {
		link := (*at).(remoteSeat).link
		_, _ = leaveSeat.Call(link.Context(), link, of.number) // The seat also ends with the link.
	}
}

func (s remoteSeat) Request(ctx context.Context, method string, body []byte) ([]byte, error) {
	return passOn.Call(ctx, s.link, passed{s.number, method, body})
}

func (s remoteSeat) holds() bool {
	return s.link.Context().Err() == nil
}

func (s remoteSeat) grains(ctx context.Context) (job.Packed, error) {
	return seatGrains.Call(ctx, s.link, s.number)
}

func (s remoteSeat) store(ctx context.Context, told facts) error {
	_, err := storeFacts.Call(ctx, s.link, seatFacts{s.number, told})
	return err
}

func (c *cluster) serviceFor(user acl.User) operator.Service {
	return &operator.Client{Patience: operatorPatience, Log: c.log, Lead: func(ctx context.Context) (net.Conn, error) {
		link, err := c.toLead(ctx)
		if err != nil {
			return nil, err
		}
		number := c.lastNumber.Add(1)
		conn := c.tunnels.Open(link, number)
		if _, err := openDesk.Call(ctx, link, visitor{number, user}); err != nil {
			conn.Close()
			return nil, err
		}
		return conn, nil
	}}
}

// askLead makes a request for a pillar that is being rendered. It is made again of the next lead, so that no change of lead fails a pillar.
func (c *cluster) askLead(ctx context.Context, try func(*bus.Link) error) error {
	for {
		link, err := c.toLead(ctx)
		if err != nil {
			return err
		}
		if err = try(link); err == nil || link.Context().Err() == nil {
			return err
		}
	}
}

func (c *cluster) readMine(ctx context.Context, query call.MineQuery, reader string) (*value.Dict, error) {
	return askMine.Ask(ctx, c.askLead, mineReading{query, reader})
}

func (c *cluster) announce(ctx context.Context, event events.Event) error {
	_, err := askAnnounce.Ask(ctx, c.askLead, event)
	return err
}

func (c *cluster) door(number uint64) *door {
	found, _ := c.doors.Load(number)
	open, _ := found.(*door)
	return open
}

func (c *cluster) passOffers(_ context.Context, batch []offers) (wire.None, error) {
	for _, made := range batch {
		for _, number := range made.Numbers {
			if to := c.door(number); to != nil {
				to.offer(made.Offer)
			}
		}
	}
	return wire.None{}, nil
}

func (c *cluster) passOn(ctx context.Context, request passed) ([]byte, error) {
	to := c.door(request.Number)
	if to == nil || !to.Alive() {
		return nil, bus.ErrClosed
	}
	return to.Request(ctx, request.Method, request.Body)
}

func (c *cluster) closeDoor(_ context.Context, number uint64) (wire.None, error) {
	if open := c.door(number); open != nil {
		open.Close()
	}
	return wire.None{}, nil
}
