package minion

import (
	"context"
	"crypto/ed25519"
	"crypto/x509"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"brine/internal/config"
	"brine/internal/fleet/bus"
	"brine/internal/fleet/pki"
	"brine/internal/fleet/wire"
)

// Pauses between tries double from the first to the last, and each is cut by a random part, so that a fleet spreads out.
const (
	firstPause = 50 * time.Millisecond
	lastPause  = 3 * time.Second
	// refusedPause follows an answer that only an operator can change.
	refusedPause = 10 * time.Second
)

// errAskAgain follows a wait for an operator, after which there is no need for a pause.
var errAskAgain = errors.New("the key was waiting to be accepted")

// uplink holds the connection to the master, while there is one.
type uplink struct {
	bus.Line
	// patience is how long a job waits for the master to give it a file or a pillar.
	patience time.Duration
}

// retry runs try until it succeeds or is refused, or until it has failed for longer than patience, if that is positive.
func (u *uplink) retry(ctx context.Context, patience time.Duration, try func(*bus.Link) error) error {
	var failingSince time.Time
	for pause := firstPause; ; pause = min(2*pause, lastPause) {
		link, changed, err := u.Current()
		if link != nil {
			if err = try(link); err == nil || bus.Refused(err) {
				return err
			}
		}
		if failingSince.IsZero() {
			failingSince = time.Now()
		}
		if patience > 0 && time.Since(failingSince) > patience {
			// Not wrapped: the refusal of a connection is no answer to this request.
			return fmt.Errorf("gave up on the master after %s: %s", patience, err.Error())
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-changed:
		case <-time.After(jitter(pause)):
		}
	}
}

func jitter(pause time.Duration) time.Duration {
	return pause/2 + rand.N(pause/2+1)
}

// inJob is the bus.Retrier for what a running job needs.
func (m *Minion) inJob(ctx context.Context, try func(*bus.Link) error) error {
	return m.uplink.retry(ctx, m.uplink.patience, try)
}

// untilAnswered is the bus.Retrier for claims and returns.
func (m *Minion) untilAnswered(ctx context.Context, try func(*bus.Link) error) error {
	return m.uplink.retry(ctx, 0, try)
}

// connect makes one connection, on which a master has let this minion in. It tries each master at most once.
func (m *Minion) connect(ctx context.Context) (*bus.Link, error) {
	var faults []error
	for range m.masters.addresses {
		link, err := m.connectNext(ctx)
		// Every master of a cluster would have a pending key wait.
		if err == nil || errors.Is(err, errAskAgain) {
			m.masters.failures = 0
			return link, err
		}
		faults = append(faults, err)
		if ctx.Err() != nil {
			break
		}
	}
	// In one order, so that the same faults are reported once.
	slices.SortFunc(faults, func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })
	return nil, errors.Join(faults...)
}

// handler answers the master's requests.
func (m *Minion) handler() bus.Handler {
	if m.relay != nil {
		return m.relay
	}
	routes := bus.Routes[*Minion]{}
	if m.daemon {
		bus.Route(routes, wire.Offer, (*Minion).offered)
		bus.Route(routes, wire.Ping, func(*Minion, context.Context, wire.None) (wire.None, error) { return wire.None{}, nil })
		bus.Route(routes, wire.Refresh, (*Minion).refresh)
	}
	return routes.For(m)
}

func (m *Minion) connectNext(ctx context.Context) (*bus.Link, error) {
	dialling, cancel := context.WithTimeoutCause(ctx, m.masters.next(), errors.New("it did not answer in time"))
	defer cancel()
	options := bus.DialOptions{Address: m.masters.address(), Certificate: m.certificate, Handler: m.handler(), Watchful: m.masters.several()}
	var master ed25519.PublicKey
	options.Verify = func(certificate *x509.Certificate) error {
		shown, ok := certificate.PublicKey.(ed25519.PublicKey)
		if !ok {
			return errors.New("what listens there is not a Brine master")
		}
		master = shown
		return pki.VerifyMaster(m.base.Config, certificate)
	}
	link, err := bus.Dial(dialling, options)
	if err == nil {
		if err = m.enrol(ctx, link, master); err != nil {
			link.Close()
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use the master at %s: %w", m.masters.address(), err)
	}
	return link, nil
}

func (m *Minion) enrol(ctx context.Context, link *bus.Link, master ed25519.PublicKey) error {
	if err := pki.Pin(m.base.Config, master); err != nil {
		return err
	}
	hello := wire.Hello{Protocol: wire.Protocol, ID: m.id, Role: string(m.base.Config.Role), Version: config.Version, Daemon: m.daemon}
	saltKey, err := pki.SaltKey(m.base.Config)
	if saltKey != nil && err == nil {
		hello.Proof, err = pki.Succession(m.id, m.PublicKey(), master).Sign(saltKey)
	}
	if err != nil {
		m.log.Info("cannot use Salt's key to prove who this minion is", "error", err)
	}
	switch welcome, err := wire.Enrol.Call(ctx, link, hello); {
	case err != nil:
		return err
	case welcome.Pending:
		pending := errors.New(welcome.Refusal)
		if !m.daemon {
			return pending
		}
		m.report(fmt.Errorf("cannot use the master at %s: %w", m.masters.address(), pending))
		waiting, cancel := context.WithTimeout(ctx, jitter(max(m.settings.AcceptanceWait, firstPause)))
		defer cancel()
		if _, err := wire.AwaitKey.Call(waiting, link, wire.None{}); err != nil && waiting.Err() == nil {
			return err
		}
		return errAskAgain
	case welcome.Refusal != "":
		return &bus.Refusal{Reason: welcome.Refusal}
	case m.masters.several() && !welcome.Clustered:
		return bus.Refuse("it is not of a cluster, so no other master could take its jobs' returns; " +
			"set cluster_id there, or name only one master here")
	default:
		return m.adoptSettings(welcome.Settings)
	}
}

// stayConnected keeps the uplink up until ctx ends. link, which may be nil, is the first.
func (m *Minion) stayConnected(ctx context.Context, link *bus.Link, connected func(context.Context, *bus.Link) error) {
	for backoff := firstPause; ctx.Err() == nil; link, backoff = nil, min(2*backoff, lastPause) {
		var err error
		if link == nil {
			link, err = m.connect(ctx)
		}
		if err == nil {
			since := time.Now()
			err = m.use(ctx, link, connected)
			if time.Since(since) > time.Second {
				backoff = firstPause
				m.reported = ""
			}
		}
		m.uplink.Set(nil, err)
		pause := backoff
		switch {
		case errors.Is(err, errAskAgain) || ctx.Err() != nil:
			continue
		case bus.Refused(err) && !m.masters.several():
			pause = refusedPause
		}
		m.report(err)
		select {
		case <-ctx.Done():
		case <-time.After(jitter(pause)):
		}
	}
}

// report logs why there is no connection, once for each reason. Only stayConnected's goroutine calls it.
func (m *Minion) report(err error) {
	if err.Error() != m.reported {
		m.reported = err.Error()
		m.log.Warn(m.reported + "; trying again")
	}
}

// use makes link the uplink until it or ctx ends, and says why it did.
func (m *Minion) use(ctx context.Context, link *bus.Link, connected func(context.Context, *bus.Link) error) error {
	defer link.Close()
	defer context.AfterFunc(ctx, link.Close)()
	m.uplink.Set(link, nil)
	// Returns flow even while this fails, as it does when the master's disk is full.
	err := m.uplink.retry(link.Context(), 0, func(*bus.Link) error {
		err := connected(ctx, link)
		if err != nil && link.Context().Err() == nil {
			m.report(fmt.Errorf("cannot take jobs: %w", err))
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("cannot use the master at %s: %w", m.masters.address(), err)
	}
	m.log.Info("connected", "master", m.masters.address())
	<-link.Context().Done()
	return fmt.Errorf("the master at %s: %w", m.masters.address(), context.Cause(link.Context()))
}
