package minion

import (
	"context"

	"brine/internal/fleet/bus"
	"brine/internal/fleet/wire"
)

// AsSyndic makes this a syndic's connection, whose requests from above go to handler. It returns what to ask the master through,
// and what keeps the connection up until its context ends.
func (m *Minion) AsSyndic(handler bus.Handler) (bus.Retrier, func(context.Context)) {
	m.daemon = true
	m.relay = handler
	return m.untilAnswered, func(ctx context.Context) {
		m.stayConnected(ctx, nil, func(ctx context.Context, link *bus.Link) error {
			_, err := wire.JoinSyndic.Call(ctx, link, wire.None{})
			return err
		})
	}
}
