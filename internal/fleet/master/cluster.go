package master

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"brine/internal/config"
	"brine/internal/fleet/bus"
	"brine/internal/fleet/pki"
	"brine/internal/job"
	"brine/internal/store"
	"brine/internal/store/postgres"
	"brine/internal/store/sqlstore"
)

const (
	// PostgreSQL is asked who leads this often while this master is linked to the lead, and while it is not.
	linkedPoll   = time.Second
	unlinkedPoll = 50 * time.Millisecond
	// A change of lead is not worth a warning unless it takes this long.
	quietTime = 3 * time.Second
	// charterRecord is written by a cluster's first lead.
	charterRecord = "cluster"
)

var errStranger = errors.New("this master is not of the cluster that has the database")

type clusterSettings struct {
	ID    string   `salt:"cluster_id"`
	Peers []string `salt:"cluster_peers"`
	Port  int      `salt:"cluster_pool_port" default:"4520"`
}

// charter says whose a database is.
type charter struct {
	ID  string            `msg:"id"`
	Key ed25519.PublicKey `msg:"key"`
}

// cluster is a master's part in a cluster: it stands for the lead, and follows whichever master has it.
type cluster struct {
	*Master
	options  bus.ClusterOptions
	database postgres.Settings
	// leading is set while this master leads.
	leading atomic.Pointer[lead]

	// line leads to the lead, even if that is this master's own. Only run's goroutine uses following, troubledSince and reported.
	line          bus.Line
	following     string
	troubledSince time.Time
	reported      string
	// doors holds each *door by its number. Those of tunnels come from the same count.
	doors      sync.Map
	tunnels    bus.Tunnels
	lastNumber atomic.Uint64

	stop context.CancelFunc
	work sync.WaitGroup
}

// newCluster returns nil for a master that is alone.
func newCluster(master *Master) (*cluster, error) {
	from := master.machine.Config
	chosen, err := config.Section[clusterSettings](from)
	switch {
	case err != nil:
		return nil, err
	case chosen.ID == "" && len(chosen.Peers) > 0:
		return nil, from.Errorf("cluster_peers", "cluster_peers needs a cluster_id, the same on each master")
	case chosen.ID == "":
		return nil, nil
	case !isWord(chosen.ID):
		return nil, from.Errorf("cluster_id", "cluster_id must be one word, of up to %d ASCII characters", maxWord)
	}
	made := &cluster{Master: master, stop: func() {}}
	if made.database, err = store.Postgres(from); err != nil {
		return nil, from.Errorf("cluster_id", "the masters of a cluster share PostgreSQL, so set master_job_cache to pgjsonb: %w", err)
	}
	made.options = bus.ClusterOptions{Cluster: chosen.ID, Name: rand.Text(), Port: chosen.Port, Accept: made.acceptBranch}
	for _, peer := range chosen.Peers {
		if _, _, err := net.SplitHostPort(peer); err != nil {
			peer = net.JoinHostPort(strings.Trim(peer, "[]"), strconv.Itoa(chosen.Port))
		}
		made.options.Peers = append(made.options.Peers, peer)
	}
	return made, nil
}

func (c *cluster) acceptBranch(link *bus.Link) bus.Handler {
	if current := c.leading.Load(); current != nil {
		return current.newBranch(link)
	}
	return nil
}

// prepare keeps a master with the wrong key from starting. If the database is down, run will tell.
func (c *cluster) prepare(ctx context.Context) (*bus.ClusterOptions, error) {
	ctx, cancel := context.WithTimeout(ctx, minionPatience)
	defer cancel()
	if shared, err := postgres.Open(ctx, c.database); err == nil {
		defer shared.Close()
		if _, err := c.checkCharter(ctx, shared); errors.Is(err, errStranger) {
			return nil, err
		}
	}
	return &c.options, nil
}

func (c *cluster) checkCharter(ctx context.Context, shared *sqlstore.Store) (founded bool, err error) {
	packed, err := shared.Record(ctx, leadBank, charterRecord)
	if packed == nil || err != nil {
		return false, err
	}
	switch stored, err := job.Unpack[charter](packed); {
	case err != nil:
		return true, err
	case stored.ID != c.options.Cluster:
		return true, fmt.Errorf("%w: its cluster_id is %q", errStranger, stored.ID)
	case !stored.Key.Equal(c.key.Public()):
		return true, fmt.Errorf("%w: replace %s with a copy from one of its masters, whose key is %s",
			errStranger, pki.MasterKeyFile(c.machine.Config), pki.Fingerprint(stored.Key))
	}
	return true, nil
}

// found starts a cluster with all that this master knew when it was alone.
func (c *cluster) found(ctx context.Context, shared *sqlstore.Store) error {
	known, readErr := c.own.AllRecords(ctx)
	packed, err := job.Pack(charter{c.options.Cluster, c.key.Public().(ed25519.PublicKey)})
	if err := errors.Join(readErr, err); err != nil {
		return err
	}
	return shared.Save(ctx, append(known, sqlstore.Record{Bank: leadBank, Name: charterRecord, Data: packed})...)
}

func (c *cluster) start(ctx context.Context) {
	ctx, c.stop = context.WithCancel(context.WithoutCancel(ctx))
	c.work.Go(func() {
		for again := true; again; again = sleep(ctx, retryInterval) {
			if err := c.stand(ctx); ctx.Err() == nil {
				c.report(err)
			}
		}
	})
}

func (c *cluster) close() {
	c.stop()
	c.work.Wait()
}

// stand follows the lead, or is it, for as long as one connection to PostgreSQL lasts.
func (c *cluster) stand(ctx context.Context) error {
	candidate, err := postgres.Stand(ctx, c.database, c.options.Name)
	if err != nil {
		return err
	}
	var term sync.WaitGroup
	defer term.Wait()
	defer candidate.Close()
	ctx, resign := context.WithCancelCause(candidate.Context())
	defer resign(nil)
	founded := false
	takeLead := sync.OnceFunc(func() { term.Go(func() { resign(c.lead(ctx, candidate)) }) })
	for ctx.Err() == nil {
		// Masters that start together learn only afterwards whose key the cluster has.
		if !founded {
			if founded, err = c.checkCharter(ctx, candidate.Unfenced()); err != nil {
				return err
			}
		}
		name, err := candidate.Poll(ctx)
		if err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
		if name == c.options.Name {
			takeLead()
		}
		if err = errors.New("no master leads"); name != "" {
			err = c.follow(ctx, name)
		}
		c.report(err)
		c.pause(ctx)
	}
	return context.Cause(ctx)
}

func (c *cluster) pause(ctx context.Context) {
	link, _, _ := c.line.Current()
	if link == nil {
		sleep(ctx, unlinkedPoll)
		return
	}
	select {
	case <-ctx.Done():
	case <-link.Context().Done():
	case <-time.After(linkedPoll):
	}
}

// report notes how the last try went, and logs a fault that lasts, once.
func (c *cluster) report(err error) {
	if link, _, _ := c.line.Current(); link == nil {
		c.line.Set(nil, err)
	}
	switch {
	case err == nil:
		if c.reported != "" {
			c.log.Warn("this master is in touch with its cluster again")
		}
		c.troubledSince, c.reported = time.Time{}, ""
	case c.troubledSince.IsZero():
		c.troubledSince = time.Now()
	case time.Since(c.troubledSince) > quietTime && err.Error() != c.reported:
		c.reported = err.Error()
		c.log.Error("this master is out of touch with its cluster", "error", err)
	}
}

// lead leads until ctx ends.
func (c *cluster) lead(ctx context.Context, candidate *postgres.Candidate) error {
	founded, err := c.checkCharter(ctx, candidate.Fenced())
	if err == nil && !founded {
		err = c.found(ctx, candidate.Fenced())
	}
	if err != nil {
		return err
	}
	current, err := c.newLead(ctx, holdingsOf(candidate))
	if err != nil {
		return err
	}
	current.start()
	c.leading.Store(current)
	c.log.Warn("this master now leads the cluster")
	<-ctx.Done()
	c.leading.Store(nil)
	c.log.Warn("this master no longer leads the cluster", "reason", context.Cause(ctx))
	return current.close()
}

// lookOn returns a lead that can only read, since it never asks for the lock.
func (c *cluster) lookOn(ctx context.Context) (*lead, error) {
	candidate, err := postgres.Stand(ctx, c.database, c.options.Name)
	if err != nil {
		return nil, err
	}
	c.stop = func() { _ = candidate.Close() }
	return c.newLead(ctx, holdingsOf(candidate))
}

func holdingsOf(candidate *postgres.Candidate) holdings {
	fenced, unfenced := candidate.Fenced(), candidate.Unfenced()
	return holdings{records: fenced, uploads: unfenced, jobs: func(context.Context) (job.Store, error) { return sharedJobs{fenced, unfenced}, nil }}
}

// sharedJobs is the job store as a cluster's lead has it.
type sharedJobs struct {
	job.Store
	unfenced job.Store
}

// Prune is safe for any master to do, and must not hold up the lead's own connection.
func (s sharedJobs) Prune(ctx context.Context, cutoff time.Time) (int, error) {
	return s.unfenced.Prune(ctx, cutoff)
}

// Close leaves the connections to their candidate.
func (sharedJobs) Close() error {
	return nil
}
