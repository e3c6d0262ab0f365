package master

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"brine/internal/fleet/events"
	"brine/internal/fleet/wire"
	"brine/internal/job"
	"brine/internal/store/sqlstore"
)

const tickInterval = 200 * time.Millisecond

// tracker follows the unfinished jobs. The store is the truth: the tracker proposes changes, and learns from what is committed.
type tracker struct {
	ledger   *ledger
	records  *sqlstore.Store
	roster   *roster
	hub      *events.Hub
	settings settings
	log      *slog.Logger
	// master names this master in the records of its jobs.
	master string
	// recovered is closed once the unfinished jobs of earlier masters have been read.
	recovered chan struct{}
	// queued is signalled when there is something in queue.
	queued chan struct{}
	// committing is held from a commit until its result has been taken in, and while a job is adopted.
	committing sync.Mutex

	mutex   sync.Mutex
	runs    map[string]*run
	queue   []*proposal
	lastJID time.Time
	// uptime runs only while this process does and its store works. Silence is measured on it.
	uptime   time.Duration
	failure  error
	failedAt time.Time
	// outbox holds the offers to send once the mutex is free.
	outbox []offer
}

type offer struct {
	to *session
	wire.JobOffer
}

func newTracker(of *lead, ledger *ledger) *tracker {
	return &tracker{
		ledger: ledger, records: of.records, roster: of.roster, hub: of.hub, settings: of.settings, log: of.log,
		recovered: make(chan struct{}), queued: make(chan struct{}, 1), runs: map[string]*run{},
	}
}

// unlock frees the mutex, and sends the offers that were made under it.
func (t *tracker) unlock() {
	outbox := t.outbox
	t.outbox = nil
	t.mutex.Unlock()
	for _, made := range outbox {
		made.to.conn.offer(made.JobOffer)
	}
}

func (t *tracker) isRecovered() bool {
	select {
	case <-t.recovered:
		return true
	default:
		return false
	}
}

// awaitRecovered waits out the first moments of a master, but not a store that is down.
func (t *tracker) awaitRecovered(ctx context.Context) error {
	for !t.isRecovered() {
		t.mutex.Lock()
		failure := t.failure
		t.mutex.Unlock()
		if failure != nil {
			return failure
		}
		if !sleep(ctx, 2*time.Millisecond) {
			return ctx.Err()
		}
	}
	return nil
}

// cancel withdraws a job from its pending targets, and returns those that had not claimed it first, once that is committed.
func (t *tracker) cancel(ctx context.Context, jid, reason string) (withdrawn []string, err error) {
	if err := t.awaitRecovered(ctx); err != nil {
		return nil, err
	}
	var pending []*slot
	t.mutex.Lock()
	if open := t.runs[jid]; open != nil {
		for _, place := range open.slots {
			if place.State == job.StatePending {
				place.released = time.Time{}
				place.deadline = time.Time{}
				pending = append(pending, place)
			}
		}
		open.stop(reason)
		open.tick(time.Now())
	}
	t.unlock()
	for len(pending) > 0 && err == nil {
		if !sleep(ctx, 10*time.Millisecond) {
			return nil, context.Cause(ctx)
		}
		t.mutex.Lock()
		pending = slices.DeleteFunc(pending, func(place *slot) bool {
			if place.State == job.StateNotStarted {
				withdrawn = append(withdrawn, place.Minion)
			}
			return place.State != job.StatePending
		})
		err = t.failure
		t.mutex.Unlock()
	}
	slices.Sort(withdrawn)
	return withdrawn, err
}

// noteHealth needs the mutex.
func (t *tracker) noteHealth(err error) {
	switch {
	case err != nil && t.failure == nil:
		t.log.Error("no job can start, and results wait on the minions", "error", err)
	case err == nil && t.failure != nil:
		t.log.Warn("the job store works again")
	}
	t.failure = err
	if err != nil {
		t.failedAt = time.Now()
	}
}

// watch acts on the passing of time.
func (t *tracker) watch(ctx context.Context) {
	for last := time.Now(); sleep(ctx, tickInterval); {
		now := time.Now()
		t.mutex.Lock()
		if t.failure == nil || now.Sub(t.failedAt) > storePatience {
			// A long gap means that this process was not running.
			t.uptime += min(now.Sub(last), 2*tickInterval)
		}
		for _, open := range t.runs {
			open.tick(now)
		}
		t.unlock()
		last = now
	}
}

// slot needs the mutex. It returns nil unless the job is unfinished and targets the minion.
func (t *tracker) slot(jid, minion string) (*run, *slot) {
	if open := t.runs[jid]; open != nil {
		return open, open.slots[minion]
	}
	return nil, nil
}

// offerAll offers a minion that has just joined the jobs that wait for it, oldest first.
func (t *tracker) offerAll(minion string) {
	t.mutex.Lock()
	defer t.unlock()
	var waiting []string
	for jid, open := range t.runs {
		if place := open.live[minion]; place != nil && place.State == job.StatePending {
			waiting = append(waiting, jid)
		}
	}
	slices.Sort(waiting)
	for _, jid := range waiting {
		open, place := t.slot(jid, minion)
		place.nextOffer = time.Time{}
		open.attend(place, time.Now())
	}
}

// heard notes a sign of life, and reports whether that run is being waited for.
func (t *tracker) heard(minion string, alive wire.Run) bool {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	_, place := t.slot(alive.JID, minion)
	if place == nil || place.State != job.StateRunning || place.Claim != alive.Claim {
		return false
	}
	alive.Progress.Step = fmt.Sprintf("%.*s", maxStep, alive.Progress.Step)
	place.heard = t.uptime
	place.heardAt = time.Now()
	place.pid = alive.PID
	place.progress = alive.Progress
	return true
}

// openFor returns the record of a job that has been released to a minion and that it has not ended, or nil.
func (t *tracker) openFor(jid, minion string) *job.Job {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if open, place := t.slot(jid, minion); place != nil && open.live[minion] != nil {
		return open.record
	}
	return nil
}

// attached reports whether an unfinished job has a file attached.
func (t *tracker) attached(hash string) bool {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	for _, open := range t.runs {
		if slices.Contains(open.record.Request.Attachments, hash) {
			return true
		}
	}
	return false
}

// running returns what the last heartbeat of a running target said.
func (t *tracker) running(jid, minion string) wire.Run {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if _, place := t.slot(jid, minion); place != nil {
		return wire.Run{JID: jid, PID: place.pid, Progress: place.progress}
	}
	return wire.Run{JID: jid}
}
