package bus

import (
	"context"
	"net"
	"sync"
)

// Tunnels carries byte streams over a link. Each end of the link has one, and gives it to RouteTunnels.
type Tunnels struct {
	ends sync.Map
}

// piece is the next bytes of a stream. An empty one is its end.
type piece struct {
	Stream uint64 `msg:"stream"`
	Data   []byte `msg:"data"`
}

// carry is answered once the piece has been read, so a slow reader holds up only its own stream.
const carry Method[piece, struct{}] = "carry"

// Open returns this end of a stream, which ends with the link. Nothing may be written to either end until both are open.
func (t *Tunnels) Open(link *Link, stream uint64) net.Conn {
	own, carried := net.Pipe()
	t.ends.Store(stream, carried)
	go func() {
		defer t.ends.Delete(stream)
		defer carried.Close()
		defer context.AfterFunc(link.ctx, func() { carried.Close() })()
		for buffer := make([]byte, 64<<10); ; {
			count, readErr := carried.Read(buffer)
			if count == 0 && readErr == nil {
				continue
			}
			if _, err := carry.Call(link.ctx, link, piece{stream, buffer[:count]}); err != nil || readErr != nil {
				return
			}
		}
	}()
	return own
}

// RouteTunnels has routes pass each piece that arrives to its stream.
func RouteTunnels[Owner any](routes Routes[Owner], tunnels *Tunnels) {
	Route(routes, carry, func(_ Owner, _ context.Context, next piece) (struct{}, error) { return tunnels.receive(next) })
}

func (t *Tunnels) receive(next piece) (none struct{}, err error) {
	end, open := t.ends.Load(next.Stream)
	switch {
	case !open:
		return none, ErrClosed
	case len(next.Data) == 0:
		return none, end.(net.Conn).Close()
	}
	// What is sent to an end that has stopped reading is dropped, so that the sender goes on to read its last words.
	_, _ = end.(net.Conn).Write(next.Data)
	return none, nil
}
