package bus

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"brine/internal/fleet/pki"
	"brine/internal/lang/msgpack"
	"brine/internal/store/storetest"
)

const (
	echo Method[[]byte, []byte] = "echo"
	// hang is answered only when its link ends.
	hang Method[bool, bool] = "hang"
)

// testBus is a server that echoes, and counts what it is asked.
type testBus struct {
	*Server
	asked atomic.Int32
	peers chan *Peer
}

func newCertificate(t *testing.T) tls.Certificate {
	_, key, _ := ed25519.GenerateKey(nil)
	certificate, err := pki.Certificate(key)
	storetest.Must(t, err)
	return certificate
}

func newTestBus(t *testing.T) *testBus {
	made, routes := &testBus{peers: make(chan *Peer, 2*maxConnectionsPerKey)}, Routes[*testBus]{}
	Route(routes, echo, func(bus *testBus, _ context.Context, body []byte) ([]byte, error) {
		bus.asked.Add(1)
		return body, nil
	})
	Route(routes, hang, func(_ *testBus, ctx context.Context, _ bool) (bool, error) {
		<-ctx.Done()
		return false, ctx.Err()
	})
	var err error
	made.Server, err = Listen(
		ServerOptions{Host: "127.0.0.1", Certificate: newCertificate(t), Log: slog.New(slog.DiscardHandler), Accept: func(peer *Peer) Handler {
			made.peers <- peer
			return routes.For(made)
		}},
	)
	storetest.Must(t, err)
	t.Cleanup(made.Close)
	return made
}

func (b *testBus) tryDial(t *testing.T, certificate tls.Certificate) (*Link, error) {
	link, err := Dial(t.Context(),
		DialOptions{Address: b.Addr().String(), Certificate: certificate, Verify: func(*x509.Certificate) error { return nil }})
	if err == nil {
		t.Cleanup(link.Close)
	}
	return link, err
}

func (b *testBus) dial(t *testing.T) (*Link, *Peer) {
	link, err := b.tryDial(t, newCertificate(t))
	storetest.Must(t, err)
	return link, <-b.peers
}

// dialRaw connects as a minion that speaks NATS as it likes.
func (b *testBus) dialRaw(t *testing.T, options ...nats.Option) (*nats.Conn, error) {
	conn, err := nats.Connect(
		b.Addr().String(),
		append(options, nats.NoReconnect(), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))...)
	if err == nil {
		t.Cleanup(conn.Close)
	}
	return conn, err
}

func secure(certificates ...tls.Certificate) nats.Option {
	return nats.Secure(&tls.Config{Certificates: certificates, InsecureSkipVerify: true})
}

func request(method string, id uint64) []byte {
	body, _ := msgpack.Marshal([]byte("text"))
	if method == string(hang) {
		body, _ = msgpack.Marshal(true)
	}
	data, _ := msgpack.Marshal(frame{ID: id, Method: method, Body: body})
	return data
}

func TestBodiesOfEverySizeArriveWhole(t *testing.T) {
	link, peer := newTestBus(t).dial(t)
	if _, err := echo.Call(t.Context(), link, make([]byte, 2*strangerMaxBody)); !Refused(err) {
		t.Errorf("a stranger's large request gave %v", err)
	}
	peer.SetMaxBody(8 << 20)
	var sending sync.WaitGroup
	for _, size := range []int{0, 1, MaxInline - 5, MaxInline - 4, 2*PartSize - 5, 2*PartSize - 4, 7 << 20} {
		sending.Go(func() {
			sent := make([]byte, size)
			rand.Read(sent)
			if got, err := echo.Call(t.Context(), link, sent); err != nil || !bytes.Equal(got, sent) {
				t.Errorf("%d bytes came back as %d, %v", size, len(got), err)
			}
		})
	}
	sending.Wait()
	if _, err := echo.Call(t.Context(), link, make([]byte, 9<<20)); !Refused(err) {
		t.Errorf("a request past the limit gave %v", err)
	}
}

func TestBothEndsLearnOfTheEnd(t *testing.T) {
	bus := newTestBus(t)
	link, peer := bus.dial(t)
	time.AfterFunc(10*time.Millisecond, peer.Close)
	if _, err := hang.Call(t.Context(), link, true); err == nil || Refused(err) {
		t.Errorf("a request that was cut off gave %v", err)
	}
	link, peer = bus.dial(t)
	link.Close()
	<-peer.Context().Done()
}

func TestNobodyGetsInWithoutProvingAKey(t *testing.T) {
	bus := newTestBus(t)
	borrowed := newCertificate(t)
	borrowed.PrivateKey = newCertificate(t).PrivateKey
	for name, options := range map[string][]nats.Option{
		"no certificate":         {secure()},
		"another's certificate":  {secure(borrowed)},
		"the master's own token": {secure(), nats.Token(bus.secret)},
	} {
		if _, err := bus.dialRaw(t, options...); err == nil {
			t.Errorf("a client with %s got in", name)
		}
	}
}

func TestAConnectionHasOnlyItsOwnSubjects(t *testing.T) {
	bus := newTestBus(t)
	victimLink, victim := bus.dial(t)
	rogue, err := bus.dialRaw(t, secure(newCertificate(t)), nats.Name(victim.channel))
	storetest.Must(t, err)
	own := (<-bus.peers).channel
	overheard := make(chan *nats.Msg, 100)
	for _, subject := range []string{">", upPrefix + "*", downPrefix + "*", downPrefix + victim.channel, upPrefix + victim.channel, "$SYS.>"} {
		_, err := rogue.ChanSubscribe(subject, overheard)
		_, queueErr := rogue.ChanQueueSubscribe(subject, "queue", overheard)
		storetest.Must(t, errors.Join(err, queueErr))
	}
	answers, err := rogue.SubscribeSync(downPrefix + own)
	storetest.Must(t, errors.Join(err, rogue.Flush()))

	// The victim's first request waits while the rogue tries to answer it, and to have the master answer it.
	waiting, cancel := context.WithCancel(t.Context())
	defer cancel()
	answered := make(chan error, 1)
	go func() {
		_, err := hang.Call(waiting, victimLink, true)
		answered <- err
	}()
	storetest.Eventually(t, time.Minute, func() error {
		if victim.serving.Load() == 0 {
			return errors.New("the victim's request has not arrived")
		}
		return nil
	})
	storetest.Must(t, errors.Join(
		rogue.Publish(downPrefix+victim.channel, request("", 1)),
		rogue.Publish(upPrefix+victim.channel, request(string(echo), 1)),
		rogue.PublishRequest(upPrefix+own, downPrefix+victim.channel, request(string(echo), 1))))
	if _, err := answers.NextMsg(time.Minute); err != nil {
		t.Errorf("the rogue's own request was not answered to it: %v", err)
	}
	_, err = echo.Call(t.Context(), victimLink, []byte("secret"))
	storetest.Must(t, errors.Join(err, rogue.Flush()))
	if len(overheard) > 0 || len(answered) > 0 || bus.asked.Load() != 2 {
		t.Errorf("the rogue overheard %d messages and answered %d, and the master was asked %d times", len(overheard), len(answered),
			bus.asked.Load())
	}
}

func TestAFloodIsCutOffAndOthersAreServed(t *testing.T) {
	for name, message := range map[string][]byte{"requests": request(string(hang), 1), "notices": request(string(echo), 0), "replies": request("", 1), "noise": {0xc1}} {
		t.Run(name, func(t *testing.T) {
			bus, certificate := newTestBus(t), newCertificate(t)
			honest, _ := bus.dial(t)
			rogue, err := bus.dialRaw(t, secure(certificate))
			storetest.Must(t, err)
			peer := <-bus.peers
			go func() {
				for rogue.Publish(upPrefix+peer.channel, message) == nil {
					continue
				}
			}()
			for more := true; more; more = peer.Alive() {
				_, err := echo.Call(t.Context(), honest, nil)
				storetest.Must(t, err)
			}
			if _, err := bus.tryDial(t, certificate); err == nil || !strings.Contains(err.Error(), "too many") {
				t.Errorf("coming straight back gave %v", err)
			}
		})
	}
}

func TestABusyMinionIsSlowedAndNotCutOff(t *testing.T) {
	link, peer := newTestBus(t).dial(t)
	var sending sync.WaitGroup
	for range requestsPerSecond + 2*faultBurst {
		sending.Go(func() {
			if _, err := echo.Call(t.Context(), link, nil); err != nil {
				t.Error(err)
			}
		})
	}
	sending.Wait()
	if !peer.Alive() {
		t.Error("it was cut off")
	}
}

func TestOneKeyHasFewConnections(t *testing.T) {
	bus, certificate := newTestBus(t), newCertificate(t)
	for i := range maxConnectionsPerKey + 1 {
		if _, err := bus.tryDial(t, certificate); (err == nil) != (i < maxConnectionsPerKey) {
			t.Fatalf("connection %d gave %v", i, err)
		}
	}
}
