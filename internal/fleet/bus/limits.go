package bus

import (
	"context"
	"crypto/tls"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"
)

const (
	// One key's requests are slowed to this rate. Each bytesPerRequest sent or received counts as one more.
	requestsPerSecond = 1000
	bytesPerRequest   = 256 << 10
	// A key that sends stray messages, or more at once than it may, faster than this is cut off for banTime.
	faultsPerSecond = 20
	faultBurst      = 200
	banTime         = 10 * time.Second
	// One key has a connection for its daemon, and one for each `brine call` that is running.
	maxConnectionsPerKey = 64
	// A master works on this many handshakes at once, since each holds memory. One that the other end is slow with stops counting.
	maxHandshakes = 512
	handshakeTurn = time.Second
	// The large messages that a master pulls at one time add up to no more than this.
	maxPulledBytes = 2 << 30
)

// limits is what all the connections of one key share at a master. The server's mutex guards its plain fields.
type limits struct {
	requests, faults *rate.Limiter
	pulled           *semaphore.Weighted
	connections      int
	bannedUntil      time.Time
}

func newLimits(pulled *semaphore.Weighted) *limits {
	return &limits{
		requests: rate.NewLimiter(requestsPerSecond, requestsPerSecond),
		faults:   rate.NewLimiter(faultsPerSecond, faultBurst),
		pulled:   pulled,
	}
}

// spend waits until the key may use this much more.
func (l *limits) spend(ctx context.Context, requests, bytes int) error {
	cost := min(requests+bytes/bytesPerRequest, requestsPerSecond)
	if l == nil || cost == 0 {
		return nil
	}
	return l.requests.WaitN(ctx, cost)
}

// admit waits until there is room to pull a large message.
func (l *limits) admit(ctx context.Context, size int) (done func(), err error) {
	if l == nil {
		return func() {}, nil
	}
	return func() { l.pulled.Release(int64(size)) }, l.pulled.Acquire(ctx, int64(size))
}

// inTurns returns a tls.Config's GetConfigForClient, which has a handshake wait for its turn.
func inTurns() func(*tls.ClientHelloInfo) (*tls.Config, error) {
	turns := make(gate, maxHandshakes)
	return func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		// The context ends with the handshake.
		if err := turns.enter(hello.Context()); err != nil {
			return nil, err
		}
		turn, cancel := context.WithTimeout(hello.Context(), handshakeTurn)
		context.AfterFunc(turn, func() {
			cancel()
			turns.leave()
		})
		return nil, nil
	}
}
