package bus

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"math"
	"net"
	"time"

	"github.com/nats-io/nats.go"
)

// DialOptions say where a minion connects to, and as whom.
type DialOptions struct {
	Address     string
	Certificate tls.Certificate
	// Verify decides whether the master is the right one. The handshake then proves that it holds the certificate's key.
	Verify  func(*x509.Certificate) error
	Handler Handler
	// Watchful is for a minion that has other masters to go to. It notices a silent one before a job's deadline can pass.
	Watchful bool
}

// dialer gives NATS a connection that is already made.
type dialer struct {
	conn net.Conn
}

func (d dialer) Dial(string, string) (net.Conn, error) { return d.conn, nil }

// Dial connects to a master. ctx bounds only the connecting.
func Dial(ctx context.Context, options DialOptions) (*Link, error) {
	socket, err := (&net.Dialer{Timeout: 10 * time.Second, KeepAlive: -1}).DialContext(ctx, "tcp", options.Address)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { socket.Close() })()
	token := rand.Text()
	name := channel(options.Certificate.PrivateKey.(ed25519.PrivateKey).Public().(ed25519.PublicKey), token)
	var conn *nats.Conn
	link := newLink(func(data []byte) error { return conn.Publish(upPrefix+name, data) }, math.MaxInt32)
	link.handler = options.Handler
	// The connection is given up when a third ping is due and two are unanswered.
	pingEvery := pingInterval / 2
	if options.Watchful {
		pingEvery = pingInterval / 5
	}
	var distrust error
	secure := &tls.Config{
		MinVersion: tls.VersionTLS13, Certificates: []tls.Certificate{options.Certificate},
		// A master is known by its key, and not by an authority's word for its name.
		InsecureSkipVerify: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			distrust = options.Verify(state.PeerCertificates[0])
			return distrust
		},
	}
	conn, err = nats.Connect("tls://"+options.Address, nats.SetCustomDialer(dialer{socket}), nats.SkipHostLookup(), nats.IgnoreDiscoveredServers(),
		nats.Secure(secure), nats.Name(token), nats.NoReconnect(), nats.NoEcho(), nats.Timeout(handshakeTime), nats.PingInterval(pingEvery),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { link.cancel(fmt.Errorf("%w: %w", ErrClosed, err)) }),
		nats.ClosedHandler(func(*nats.Conn) { link.Close() }))
	if err == nil {
		context.AfterFunc(link.ctx, conn.Close)
		_, err = conn.Subscribe(downPrefix+name, func(message *nats.Msg) { link.receive(message.Data) })
	}
	if err == nil {
		return link, nil
	}
	link.Close()
	socket.Close()
	switch {
	case distrust != nil:
		return nil, &Refusal{distrust.Error()}
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case errors.Is(err, nats.ErrAuthorization):
		return nil, errors.New("the master is starting, or this key has too many connections or requests")
	}
	return nil, fmt.Errorf("what listens there does not answer as a Brine master: %w", err)
}
