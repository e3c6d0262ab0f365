package bus

import (
	"context"
	"net"
	"sync"
)

// Tunnels carries byte streams over a link. Each end of the link has one, and routes Carry to its Receive.
type Tunnels struct {
	ends sync.Map
}

// Piece is the next bytes of a stream. An empty one is its end.
type Piece struct {
	Stream uint64 `msg:"stream"`
	Data   []byte `msg:"data"`
}

// Carry is answered once the piece has been read, so a slow reader holds up only its own stream.
const Carry Method[Piece, struct{}] = "carry"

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
			if _, err := Carry.Call(link.ctx, link, Piece{stream, buffer[:count]}); err != nil || readErr != nil {
				return
			}
		}
	}()
	return own
}

// Receive answers Carry.
func (t *Tunnels) Receive(_ context.Context, piece Piece) (none struct{}, err error) {
	end, open := t.ends.Load(piece.Stream)
	switch {
	case !open:
		return none, ErrClosed
	case len(piece.Data) == 0:
		return none, end.(net.Conn).Close()
	}
	// What is sent to an end that has stopped reading is dropped, so that the sender goes on to read its last words.
	_, _ = end.(net.Conn).Write(piece.Data)
	return none, nil
}
