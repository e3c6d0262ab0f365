package files

import (
	"context"
	"time"

	"brine/internal/fleet/bus"
	"brine/internal/fleet/wire"
)

// Routes answers an agent's requests for files. A listing is no older than notBefore says.
func Routes(server *Server, notBefore func() time.Time) bus.Handler {
	routes := bus.Routes[*Server]{}
	bus.Route(routes, wire.GetTree, func(server *Server, ctx context.Context, query wire.TreeQuery) (wire.Tree, error) {
		return server.Tree(ctx, query, notBefore())
	})
	bus.Route(routes, wire.GetHash, (*Server).Hash)
	bus.Route(routes, wire.GetPart, (*Server).Part)
	return routes.For(server)
}
