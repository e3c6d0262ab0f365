package bus

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"io"
	"log/slog"
	"net"
	"testing"
	"time"

	"brine/internal/store/storetest"
)

// newMember starts a bus of a cluster, whose links echo. links gets the end of each that it accepts.
func newMember(t *testing.T, name string, certificate tls.Certificate, links chan *Link, peers ...*Server) *Server {
	options := &ClusterOptions{Cluster: "test", Name: name, Port: storetest.FreePort(t), Accept: func(link *Link) Handler {
		links <- link
		return func(_ context.Context, _ string, body []byte) ([]byte, error) { return body, nil }
	}}
	for _, peer := range peers {
		options.Peers = append(options.Peers, fmt.Sprint("127.0.0.1:", peer.options.Cluster.Port))
	}
	member, err := Listen(ServerOptions{Host: "127.0.0.1", Certificate: certificate, Log: slog.New(slog.DiscardHandler), Cluster: options,
		Accept: func(*Peer) Handler { return nil }})
	storetest.Must(t, err)
	t.Cleanup(member.Close)
	return member
}

func awaitMaster(t *testing.T, from *Server, name string) (link *Link) {
	storetest.Eventually(t, 30*time.Second, func() (err error) {
		link, err = from.DialMaster(name, nil)
		return err
	})
	return link
}

func TestOnlyMastersWithTheKeyJoin(t *testing.T) {
	certificate, links := newCertificate(t), make(chan *Link, 10)
	first := newMember(t, "first", certificate, links)
	stranger := newMember(t, "stranger", newCertificate(t), links, first)
	second := newMember(t, "second", certificate, links, first, stranger)
	awaitMaster(t, second, "first")
	if first.nats.NumRoutes() != 1 || stranger.nats.NumRoutes() != 0 {
		t.Errorf("the first has %d routes, and the stranger %d", first.nats.NumRoutes(), stranger.nats.NumRoutes())
	}
	plain, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", first.options.Cluster.Port))
	storetest.Must(t, err)
	defer plain.Close()
	fmt.Fprint(plain, "CONNECT {\"name\":\"plain\",\"cluster\":\"test\"}\r\nPING\r\n")
	if answer, _ := io.ReadAll(plain); bytes.Contains(answer, []byte("PONG")) || bytes.Contains(answer, []byte("INFO")) {
		t.Errorf("a route without TLS was told %q", answer)
	}
}

func TestMinionsSubjectsStayWithTheirMaster(t *testing.T) {
	certificate, links := newCertificate(t), make(chan *Link, 10)
	first := newMember(t, "first", certificate, links)
	second := newMember(t, "second", certificate, links, first)
	awaitMaster(t, second, "first")
	if count := second.nats.GlobalAccount().Interest(upPrefix + "anyone"); count != 1 {
		t.Errorf("%d masters would hear a minion", count)
	}
	rogue, err := (&testBus{Server: first}).dialRaw(t, secure(newCertificate(t)))
	storetest.Must(t, err)
	storetest.Must(t, rogue.Publish(mastersPrefix+"first.second.token", make([]byte, numberSize)))
	_ = rogue.Flush()
	<-links
	_, err = echo.Call(t.Context(), awaitMaster(t, second, "first"), nil)
	if storetest.Must(t, err); len(links) != 1 {
		t.Errorf("a minion opened a link as a master")
	}
}

func TestALinkBetweenMastersLosesNothingWhileItLasts(t *testing.T) {
	certificate, links := newCertificate(t), make(chan *Link, 10)
	first := newMember(t, "first", certificate, links)
	second := newMember(t, "second", certificate, links, first)
	for _, name := range []string{"second", "first"} {
		link := awaitMaster(t, second, name)
		for _, size := range []int{0, trunkInline, 3 << 20} {
			sent := make([]byte, size)
			rand.Read(sent)
			if got, err := echo.Call(t.Context(), link, sent); err != nil || !bytes.Equal(got, sent) {
				t.Errorf("%d bytes came back from the %s as %d, %v", size, name, len(got), err)
			}
		}
		for _, each := range second.trunks.open.Range {
			dropping := each.(*trunk)
			dropping.sending.Lock()
			dropping.sent++
			dropping.sending.Unlock()
		}
		if name == "second" {
			link.Close()
		}
		<-link.Context().Done()
		<-(<-links).Context().Done()
	}
}
