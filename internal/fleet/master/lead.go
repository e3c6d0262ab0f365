package master

import (
	"context"
	"errors"
	"path/filepath"
	"sync"
	"time"

	"brine/internal/call"
	"brine/internal/fleet/acl"
	"brine/internal/fleet/events"
	"brine/internal/fleet/files"
	"brine/internal/fleet/keys"
	"brine/internal/fleet/orchestrate"
	"brine/internal/fleet/pki"
	"brine/internal/job"
	"brine/internal/store"
	"brine/internal/store/sqlstore"
)

const (
	// leadBank holds what one lead leaves for the next.
	leadBank = "lead"
	// pulseRecord is the time, written while a lead runs, so that the next knows how long there was none.
	pulseRecord = "pulse"
)

// lead decides: which keys are accepted, what a target means, and how each job stands. It also runs the runners, the reactor
// and the schedule. All that must outlast it is in its holdings, so to a job, a cluster's new lead is a master that has restarted.
type lead struct {
	*Master
	records *sqlstore.Store
	keys    *keys.Table
	rules   acl.Rules
	roster  *roster
	jobs    *tracker
	hub     *events.Hub
	mine    *mine
	uploads uploads
	// toReact is made with the hub, so that it misses no event.
	toReact *events.Listener
	// branches holds a *branch for each master of a cluster.
	branches sync.Map
	// running holds a *runnerJob for each jid. resuming keeps two callers from both starting one again.
	running  sync.Map
	resuming sync.Mutex
	// recording holds a channel for each runner's jid, from before its caller hears it until it is running or never will be.
	recording sync.Map

	ctx  context.Context
	stop context.CancelFunc
	work sync.WaitGroup
}

// holdings is where a lead keeps things.
type holdings struct {
	records *sqlstore.Store
	jobs    store.Opener
	// uploads, in a cluster, has a copy of each uploaded file for the next lead.
	uploads *sqlstore.Store
}

// newLead reads what earlier leads left. This one lasts until ctx ends, or close.
func (m *Master) newLead(ctx context.Context, held holdings) (_ *lead, err error) {
	made := &lead{Master: m, records: held.records, rules: *m.access, hub: &events.Hub{}}
	made.uploads = uploads{files.Blobs(filepath.Join(m.machine.Config.StateDir(), "uploads")), held.uploads}
	made.rules.Resolve = func(target string) ([]string, error) { return made.match("compound", target, "") }
	made.toReact = made.hub.Listen(m.reactor.Patterns()...)
	if made.keys, err = keys.Load(ctx, held.records, m.policy); err != nil {
		return nil, err
	}
	var rosterErr, mineErr error
	made.roster, rosterErr = loadRoster(ctx, held.records, made.keys)
	made.mine, mineErr = loadMine(ctx, held.records)
	if err := errors.Join(rosterErr, mineErr); err != nil {
		return nil, err
	}
	made.jobs = newTracker(made, newLedger(held.jobs))
	made.ctx, made.stop = context.WithCancel(ctx)
	return made, nil
}

func (l *lead) start() {
	l.jobs.master = pki.Fingerprint(l.key.Public())[:23]
	packed, _ := l.records.Record(l.ctx, leadBank, pulseRecord) // Without it, a rollout stops.
	lastPulse, _ := job.Unpack[time.Time](packed)
	l.work.Go(func() { l.jobs.record(l.ctx, time.Since(lastPulse)) })
	l.work.Go(func() { l.jobs.watch(l.ctx) })
	l.work.Go(l.maintain)
	l.work.Go(l.react)
	l.work.Go(l.keepSchedule)
	l.work.Go(l.announcePresence)
}

func (l *lead) close() error {
	l.stop()
	l.work.Wait()
	return l.jobs.ledger.Close()
}

func (l *lead) react() {
	as := desk{l, admin("Reactor")}
	l.reactor.Serve(l.ctx, l.toReact, as, l.log, func() (*call.Env, error) {
		own, err := as.ownJob("")
		return l.machine.NewEnv(own), err
	})
}

func (l *lead) maintain() {
	interval := time.Minute
	if l.settings.Keep > 0 {
		interval = max(time.Second, min(interval, l.settings.Keep))
	}
	for {
		pulse, _ := job.Pack(time.Now())
		_ = l.records.Save(l.ctx, sqlstore.Record{Bank: leadBank, Name: pulseRecord, Data: pulse}) // At worst, a rollout stops at the next restart.
		if !sleep(l.ctx, interval) {
			return
		}
		ctx, cancel := context.WithTimeout(l.ctx, interval)
		// One that runs out of time goes on at the next turn.
		if err := l.prune(ctx); err != nil && ctx.Err() == nil {
			l.log.Warn("cannot remove old jobs", "error", err)
		}
		cancel()
	}
}

func (l *lead) prune(ctx context.Context) error {
	if !l.jobs.isRecovered() {
		return nil
	}
	if err := errors.Join(l.uploads.sweep(ctx, l.jobs.attached), l.jobs.forgetRefusals(ctx)); err != nil || l.settings.Keep <= 0 {
		return err
	}
	if _, err := l.jobs.ledger.Prune(ctx, time.Now().Add(-l.settings.Keep)); err != nil {
		return err
	}
	return orchestrate.Sweep(ctx, l.records, l.jobs.ledger)
}
