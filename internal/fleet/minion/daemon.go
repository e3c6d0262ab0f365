package minion

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"brine/internal/fleet/beacon"
	"brine/internal/fleet/bus"
	"brine/internal/fleet/journal"
	"brine/internal/fleet/wire"
	"brine/internal/host/grains"
	"brine/internal/host/lock"
	"brine/internal/host/safefile"
	"brine/internal/job"
	"brine/internal/lang/value"
)

const (
	// jobPatience is how long a daemon's job waits for a master that has gone, before it fails.
	jobPatience = 10 * time.Minute
	// partingTime is how long a minion that is stopping tries to deliver what it holds.
	partingTime = 3 * time.Second
	// idleTime is how long after its last job a daemon gives memory back.
	idleTime = 2 * time.Millisecond
)

// Serve takes jobs until ctx ends, and then interrupts those that are running. started is called once nothing can keep it from starting.
func (m *Minion) Serve(ctx context.Context, started func() error) error {
	startup, err := m.startupCall()
	if err := errors.Join(err, m.checkRoutine()); err != nil {
		return err
	}
	from := m.base.Config
	held, err := lock.Take(ctx, filepath.Join(from.StateDir(), "minion.lock"), partingTime+time.Second)
	if errors.Is(err, lock.ErrHeld) {
		return fmt.Errorf("a minion with these settings is running already: it has %s", from.StateDir())
	} else if err != nil {
		return err
	}
	defer held.Close()
	if err := errors.Join(m.keepID(), started()); err != nil {
		return err
	}
	if err := beacon.Restore(ctx, from); err != nil {
		m.log.Error("cannot restore the saved beacons", "error", err)
	}
	m.daemon = true
	m.uplink.patience = jobPatience
	if m.settings.MaxJobs > 0 {
		m.places = make(chan struct{}, m.settings.MaxJobs)
	}
	m.idle = time.AfterFunc(time.Second, m.WhenIdle)
	defer m.idle.Stop()
	var stopWorking context.CancelCauseFunc
	var stopSending context.CancelFunc
	m.working, stopWorking = context.WithCancelCause(context.WithoutCancel(ctx))
	m.sending, stopSending = context.WithCancel(context.WithoutCancel(ctx))
	defer stopSending()

	m.adoptAll()
	go m.keepRoutine()
	runStartup := sync.OnceFunc(func() {
		m.startOwn(startup)
		go m.announceStart()
	})
	go m.stayConnected(m.sending, nil, func(ctx context.Context, link *bus.Link) error {
		err := m.facts.join(ctx, link, true)
		if err == nil {
			runStartup()
			m.idle.Reset(idleTime)
		}
		return err
	})
	// A `brine call` may leave an entry at any time, or die before it has rung for a change to the schedule or the beacons.
	for sweep := time.Tick(time.Minute); ctx.Err() == nil; {
		select {
		case <-sweep:
			m.adoptAll()
			m.rouse()
		case <-ctx.Done():
		}
	}
	m.mutex.Lock()
	m.closed = true
	m.mutex.Unlock()
	stopWorking(errors.New("the minion was stopped"))
	defer time.AfterFunc(partingTime, stopSending).Stop()
	m.work.Wait()
	return nil
}

// keepID fixes a name that was worked out from the host's, so that a new hostname does not make a new minion.
func (m *Minion) keepID() error {
	from := m.base.Config
	if _, err := os.Stat(grains.IDFile(from)); err == nil || from.Text("id") != "" || from.Values.At("minion_id_caching") == false {
		return nil
	}
	return safefile.Write(grains.IDFile(from), []byte(m.id+"\n"), 0o644)
}

func (m *Minion) startupCall() (job.Calls, error) {
	switch chosen := m.settings.StartupStates; chosen {
	case "":
		return nil, nil
	case "highstate":
		return job.Calls{{Function: "state.highstate"}}, nil
	case "sls":
		return job.Calls{{Function: "state.sls", Args: []value.Value{value.ListOf(m.settings.SLSList)}}}, nil
	case "top":
		return job.Calls{{Function: "state.top", Args: []value.Value{m.settings.TopFile}}}, nil
	default:
		return nil, m.base.Config.Errorf("startup_states", "startup_states must be highstate, sls or top, not %q", chosen)
	}
}

// hold runs work for a job, unless the daemon has that job already or is stopping.
func (m *Minion) hold(jid string, work func()) bool {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.held[jid] || m.closed {
		return false
	}
	m.held[jid] = true
	m.idle.Stop()
	m.work.Go(func() {
		work()
		m.mutex.Lock()
		defer m.mutex.Unlock()
		delete(m.held, jid)
		if len(m.held) == 0 {
			m.idle.Reset(idleTime)
		}
	})
	return true
}

func (m *Minion) adoptAll() {
	adopted, err := m.journal.Adopt(func(journal.Header) bool { return true })
	if err != nil {
		m.log.Error("cannot read the journal", "error", err)
	}
	for _, entry := range adopted {
		if !m.hold(entry.Run.JID, func() { m.deliverAdopted(m.sending, entry) }) {
			entry.Close(false)
		}
	}
}

func (m *Minion) offered(_ context.Context, offer wire.JobOffer) (wire.None, error) {
	if _, err := job.TimeOf(offer.JID); err != nil {
		return wire.None{}, err
	}
	m.hold(offer.JID, func() {
		// The first offer can overtake the first pillar.
		if m.facts.pillar.Load() == nil && m.facts.settle(m.working, m.inJob) != nil {
			return
		}
		var err error
		if offer.Calls == nil {
			if offer.Calls, err = wire.GetCalls.Ask(m.working, m.inJob, offer.JID); err != nil {
				return
			}
		}
		m.runOffered(journal.Header{Run: newRun(offer.JID), Calls: offer.Calls, User: offer.User})
	})
	return wire.None{}, nil
}

func newRun(jid string) wire.Run {
	return wire.Run{JID: jid, Claim: rand.Text(), PID: os.Getpid()}
}

// startOwn runs a job that the daemon starts itself.
func (m *Minion) startOwn(calls job.Calls) {
	if calls == nil {
		return
	}
	go func() {
		ticket, err := wire.GetTicket.Ask(m.working, m.untilAnswered, wire.None{})
		if err != nil {
			m.log.Error("cannot start a job", "function", calls.Function(), "error", err)
			return
		}
		m.runOwn(ownHeader(ticket, calls, nil))
	}()
}

func ownHeader(ticket wire.Ticket, calls job.Calls, scheduled *wire.Scheduled) journal.Header {
	return journal.Header{Run: newRun(ticket.JID), Calls: calls, Seal: ticket.Seal, Scheduled: scheduled}
}

// runOwn returns when the job has run. Its return is delivered afterwards.
func (m *Minion) runOwn(header journal.Header) {
	ran := make(chan struct{})
	if m.hold(header.Run.JID, func() {
		own := m.newTask(header)
		own.flush(true)
		own.execute(m.working)
		close(ran)
		own.finish(m.sending)
	}) {
		<-ran
	}
}
