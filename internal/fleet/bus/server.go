package bus

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"crypto/tls"
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"golang.org/x/sync/semaphore"
)

// The number is the version of the framing. A master serves every version that has been released.
const (
	upPrefix   = "brine.1.up."
	downPrefix = "brine.1.down."
)

const (
	// After a master starts, a whole fleet shakes hands at once.
	handshakeTime = 60 * time.Second
	pingInterval  = 20 * time.Second
	// A stranger is a connection that has not yet said who it is.
	strangerMaxBody = 16 << 10
)

// channel names the subjects of one connection. The client picks the token, but cannot pick another key's channel.
func channel(key ed25519.PublicKey, token string) string {
	sum := sha256.Sum256([]byte(string(key) + token))
	return hex.EncodeToString(sum[:16])
}

// Peer is a connection to the master, and the key that it proved in the TLS handshake.
type Peer struct {
	*Link
	Key     ed25519.PublicKey
	Address net.Addr

	server  *Server
	client  uint64
	channel string
}

// Alive reports whether the connection is open. If it is not, the link ends now rather than within a second.
func (p *Peer) Alive() bool {
	if p.server.nats.GetClient(p.client) == nil {
		p.Close()
	}
	return p.ctx.Err() == nil
}

// Spend counts a costly request as this many more, and waits until the key may make them.
func (p *Peer) Spend(ctx context.Context, requests int) error {
	return p.limits.spend(ctx, requests, 0)
}

// ServerOptions say where to listen and what to do with a connection.
type ServerOptions struct {
	Host string
	// Port is 0 for any free one.
	Port        int
	Certificate tls.Certificate
	Log         *slog.Logger
	// Accept is called for each connection, whatever its key, and must not wait.
	Accept func(*Peer) Handler
	// Cluster is nil for a master that is alone.
	Cluster *ClusterOptions
}

// Server is the master's end of the bus.
type Server struct {
	options ServerOptions
	nats    *server.Server
	conn    *nats.Conn
	// secret lets the master's own connection in.
	secret string
	pulled *semaphore.Weighted
	stop   context.CancelFunc
	trunks trunks

	mutex    sync.RWMutex
	peers    map[string]*Peer
	byClient map[uint64]*Peer
	keys     map[string]*limits
	// ready is set once there is a subscriber for what minions send.
	ready bool
}

// Listen starts the bus.
func Listen(options ServerOptions) (*Server, error) {
	bus := &Server{
		options: options, secret: rand.Text(), pulled: semaphore.NewWeighted(maxPulledBytes),
		peers: map[string]*Peer{}, byClient: map[uint64]*Peer{}, keys: map[string]*limits{},
	}
	port := options.Port
	if port == 0 {
		port = server.RANDOM_PORT
	}
	chosen := &server.Options{
		Host: options.Host, Port: port, NoSigs: true, NoSystemAccount: true, NoHeaderSupport: true, NoSublistCache: true,
		MaxConn: 1 << 20, MaxSubs: 2, MaxClosedClients: 1, PingInterval: pingInterval, DisableShortFirstPing: true,
		AuthTimeout: handshakeTime.Seconds(), TLSTimeout: handshakeTime.Seconds(),
		CustomClientAuthentication: doorman{bus},
		TLSConfig: &tls.Config{
			MinVersion: tls.VersionTLS13, Certificates: []tls.Certificate{options.Certificate},
			// The handshake proves that the client holds its key. Whether that key is accepted is for the master to say.
			ClientAuth: tls.RequireAnyClientCert, SessionTicketsDisabled: true, GetConfigForClient: inTurns(),
		},
	}
	places := net.JoinHostPort(options.Host, strconv.Itoa(options.Port))
	if options.Cluster != nil {
		options.Cluster.configure(chosen, options.Certificate)
		places += " and the port " + strconv.Itoa(options.Cluster.Port)
	}
	var err error
	if bus.nats, err = server.NewServer(chosen); err != nil {
		return nil, err
	}
	logger := &serverLog{log: options.Log, fatal: make(chan error, 1)}
	bus.nats.SetLogger(logger, false, false)
	bus.nats.Start()
	if err := bus.connect(logger.fatal); err != nil {
		bus.nats.Shutdown()
		return nil, fmt.Errorf("cannot listen on %s: %w", places, err)
	}
	var ctx context.Context
	ctx, bus.stop = context.WithCancel(context.Background())
	go bus.sweep(ctx)
	return bus, nil
}

func (s *Server) connect(fatal <-chan error) error {
	for s.nats.Addr() == nil || s.options.Cluster != nil && s.nats.ClusterAddr() == nil {
		select {
		case err := <-fatal:
			return err
		case <-time.After(time.Millisecond):
		}
	}
	var err error
	s.conn, err = nats.Connect("", nats.InProcessServer(s.nats), nats.Token(s.secret), nats.NoEcho(), nats.Timeout(handshakeTime),
		nats.MaxReconnects(-1), nats.ReconnectWait(10*time.Millisecond), nats.NoCallbacksAfterClientClose(),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			s.options.Log.Error("the bus is overloaded", "error", err)
		}),
		// Messages were lost, and a minion resends only when it has lost its connection.
		nats.DisconnectErrHandler(func(*nats.Conn, error) { s.closePeers() }))
	if err != nil {
		return err
	}
	subscription, err := s.conn.Subscribe(upPrefix+"*", s.dispatch)
	if err != nil {
		return err
	}
	if err := errors.Join(subscription.SetPendingLimits(-1, 1<<30), s.hearMasters(), s.conn.Flush()); err != nil {
		return err
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.ready = true
	return nil
}

// Addr is the address that minions connect to.
func (s *Server) Addr() net.Addr {
	return s.nats.Addr()
}

// Close ends every connection.
func (s *Server) Close() {
	s.stop()
	s.closePeers()
	s.trunks.closeAll()
	s.conn.Close()
	s.nats.Shutdown()
}

func (s *Server) closePeers() {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	for _, peer := range s.peers {
		peer.Close()
	}
}

func (s *Server) dispatch(message *nats.Msg) {
	s.mutex.RLock()
	peer := s.peers[strings.TrimPrefix(message.Subject, upPrefix)]
	s.mutex.RUnlock()
	if peer == nil || peer.ctx.Err() != nil || peer.receive(message.Data) || peer.limits.faults.Allow() {
		return
	}
	s.options.Log.Warn("cut off a connection that floods the master", "address", peer.Address, "for", banTime)
	s.mutex.Lock()
	peer.limits.bannedUntil = time.Now().Add(banTime)
	s.mutex.Unlock()
	peer.cancel(errors.New("it flooded the master"))
}

// sweep notices closed connections, of which an embedded server tells nobody.
func (s *Server) sweep(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Second):
		}
		s.mutex.Lock()
		for key, shared := range s.keys {
			if shared.connections == 0 && time.Now().After(shared.bannedUntil) {
				delete(s.keys, key)
			}
		}
		peers := make([]*Peer, 0, len(s.peers))
		for _, peer := range s.peers {
			peers = append(peers, peer)
		}
		s.mutex.Unlock()
		for _, peer := range peers {
			peer.Alive()
		}
	}
}

// doorman implements server.Authentication.
type doorman struct {
	*Server
}

func (d doorman) Check(client server.ClientAuthentication) bool {
	state := client.GetTLSConnectionState()
	if state == nil {
		return subtle.ConstantTimeCompare([]byte(client.GetOpts().Token), []byte(d.secret)) == 1
	}
	if client.Kind() != server.CLIENT || len(state.PeerCertificates) == 0 {
		return false
	}
	key, ok := state.PeerCertificates[0].PublicKey.(ed25519.PublicKey)
	if !ok {
		return false
	}
	peer := &Peer{Key: key, Address: client.RemoteAddress(), server: d.Server, client: client.GetID(), channel: channel(key, client.GetOpts().Name)}
	client.RegisterUser(&server.User{Permissions: &server.Permissions{
		Publish:   &server.SubjectPermission{Allow: []string{upPrefix + peer.channel}},
		Subscribe: &server.SubjectPermission{Allow: []string{downPrefix + peer.channel}},
	}})
	return d.add(peer)
}

func (s *Server) add(peer *Peer) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	shared := s.keys[string(peer.Key)]
	if shared == nil {
		shared = newLimits(s.pulled)
		s.keys[string(peer.Key)] = shared
	}
	repeated := s.peers[peer.channel] != nil || s.byClient[peer.client] != nil
	if !s.ready || repeated || shared.connections >= maxConnectionsPerKey || time.Now().Before(shared.bannedUntil) {
		return false
	}
	subject := downPrefix + peer.channel
	peer.Link = newLink(func(data []byte) error { return s.conn.Publish(subject, data) }, strangerMaxBody)
	peer.limits = shared
	peer.handler = s.options.Accept(peer)
	s.peers[peer.channel] = peer
	s.byClient[peer.client] = peer
	shared.connections++
	context.AfterFunc(peer.ctx, func() {
		_ = s.nats.DisconnectClientByID(peer.client) // It may have gone by itself.
		s.mutex.Lock()
		defer s.mutex.Unlock()
		delete(s.peers, peer.channel)
		delete(s.byClient, peer.client)
		shared.connections--
	})
	return true
}

// serverLog implements server.Logger. What NATS calls an error is mostly a stranger's failed handshake.
type serverLog struct {
	log   *slog.Logger
	fatal chan error
}

func (l *serverLog) Fatalf(format string, args ...any) {
	err := fmt.Errorf(format, args...)
	for _, arg := range args {
		if fault, ok := arg.(*net.OpError); ok {
			err = fault.Err
		}
	}
	select {
	case l.fatal <- err:
	default:
	}
}

func (l *serverLog) Errorf(format string, args ...any) { l.log.Info(fmt.Sprintf(format, args...)) }
func (l *serverLog) Warnf(format string, args ...any)  { l.log.Info(fmt.Sprintf(format, args...)) }
func (l *serverLog) Noticef(string, ...any)            {}
func (l *serverLog) Debugf(string, ...any)             {}
func (l *serverLog) Tracef(string, ...any)             {}
