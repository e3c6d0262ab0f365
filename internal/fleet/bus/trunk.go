package bus

import (
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	trunkBeat    = 100 * time.Millisecond
	trunkSilence = 5 * time.Second
	// A trunk carries the requests of thousands at once. So all but small bodies wait to be pulled, a few parts at a time.
	trunkInline = 8 << 10
	trunkParts  = 32
	// Each message starts with its number. The last has a number of its own.
	numberSize = 8
	lastNumber = math.MaxUint64
)

// ErrUnreachable means that no route leads to a master.
var ErrUnreachable = errors.New("there is no connection to that master")

// trunk is a link between two masters. NATS drops messages without a word when a route
// breaks, so a trunk numbers them, and ends at a gap or a silence: it loses none while it lasts.
type trunk struct {
	*Link
	conn    *nats.Conn
	subject string

	sending sync.Mutex
	sent    uint64
	// received is written only by the subscription's goroutine.
	received atomic.Uint64
}

// trunks holds a server's, by the other master's name and the token.
type trunks struct {
	open sync.Map
}

func (t *trunks) closeAll() {
	for _, each := range t.open.Range {
		each.(*trunk).hangUp()
	}
}

func newTrunkLink(publish func([]byte) error) *Link {
	link := newLink(publish, math.MaxInt32)
	link.patience = math.MaxInt64
	link.inline = trunkInline
	link.maxServing = math.MaxInt32
	link.calls = nil
	link.pulling = nil
	link.parts = make(gate, trunkParts)
	return link
}

// DialMaster opens a link to a master of the cluster, which may be this one. handler answers what that master asks.
func (s *Server) DialMaster(name string, handler Handler) (*Link, error) {
	if name == s.options.Cluster.Name {
		return s.dialSelf(handler)
	}
	token := rand.Text()
	opened := s.newTrunk(name, token)
	if !s.reaches(opened) {
		return nil, ErrUnreachable
	}
	opened.handler = handler
	s.keep(name+"."+token, opened)
	return opened.Link, nil
}

func (s *Server) dialSelf(handler Handler) (*Link, error) {
	var near, far *Link
	deliverTo := func(receiver **Link) func([]byte) error {
		return func(data []byte) error {
			(*receiver).receive(data)
			return nil
		}
	}
	near, far = newTrunkLink(deliverTo(&far)), newTrunkLink(deliverTo(&near))
	// Nothing is queued between the two, and they end together.
	near.inline, far.inline = math.MaxInt, math.MaxInt
	far.ctx, far.cancel = near.ctx, near.cancel
	near.handler = handler
	far.handler = s.options.Cluster.Accept(far)
	if far.handler == nil {
		near.Close()
		return nil, ErrClosed
	}
	return near, nil
}

func (s *Server) newTrunk(other, token string) *trunk {
	made := &trunk{conn: s.conn, subject: mastersPrefix + other + "." + s.options.Cluster.Name + "." + token}
	made.Link = newTrunkLink(made.publish)
	return made
}

func (s *Server) reaches(other *trunk) bool {
	return s.nats.GlobalAccount().SubscriptionInterest(other.subject)
}

func (t *trunk) publish(data []byte) error {
	numbered := append(make([]byte, numberSize, numberSize+len(data)), data...)
	t.sending.Lock()
	defer t.sending.Unlock()
	binary.BigEndian.PutUint64(numbered, t.sent)
	t.sent++
	return t.conn.Publish(t.subject, numbered)
}

func (t *trunk) hangUp() {
	t.Close()
	_ = t.conn.Publish(t.subject, binary.BigEndian.AppendUint64(nil, lastNumber)) // Otherwise the silence tells.
}

// keep looks after a trunk until it ends.
func (s *Server) keep(key string, kept *trunk) {
	s.trunks.open.Store(key, kept)
	go func() {
		defer s.trunks.open.Delete(key)
		defer kept.hangUp()
		// Silence is counted in beats, so that a pause of this process is not held against the other.
		var heard uint64
		for beats, silence := time.Tick(trunkBeat), time.Duration(0); silence < trunkSilence; silence += trunkBeat {
			if !s.reaches(kept) || kept.publish(nil) != nil {
				return
			}
			select {
			case <-kept.ctx.Done():
				return
			case <-beats:
			}
			if received := kept.received.Load(); received != heard {
				heard, silence = received, 0
			}
		}
		kept.cancel(fmt.Errorf("%w: nothing came for %s", ErrClosed, trunkSilence))
	}()
}

func (s *Server) hearMasters() error {
	if s.options.Cluster == nil {
		return nil
	}
	prefix := mastersPrefix + s.options.Cluster.Name + "."
	subscription, err := s.conn.Subscribe(prefix+"*.*", func(message *nats.Msg) {
		if len(message.Data) >= numberSize {
			s.hearMaster(strings.TrimPrefix(message.Subject, prefix), binary.BigEndian.Uint64(message.Data), message.Data[numberSize:])
		}
	})
	if err != nil {
		return err
	}
	return subscription.SetPendingLimits(-1, 1<<30)
}

func (s *Server) hearMaster(key string, number uint64, data []byte) {
	found, _ := s.trunks.open.Load(key)
	from, known := found.(*trunk)
	if !known {
		from = s.acceptTrunk(key, number)
		if from == nil {
			return
		}
	}
	if number != from.received.Add(1)-1 {
		from.Close()
	} else if len(data) > 0 && from.ctx.Err() == nil {
		from.receive(data)
	}
}

// acceptTrunk returns nil unless this is a trunk's first message, and the trunk is wanted.
func (s *Server) acceptTrunk(key string, number uint64) *trunk {
	if number == lastNumber {
		return nil
	}
	other, token, _ := strings.Cut(key, ".")
	opened := s.newTrunk(other, token)
	if number == 0 {
		opened.handler = s.options.Cluster.Accept(opened.Link)
	}
	if opened.handler == nil {
		opened.hangUp()
		return nil
	}
	s.keep(key, opened)
	return opened
}
