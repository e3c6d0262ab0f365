package minion

import (
	"context"
	"fmt"
	"time"

	"brine/internal/call"
	"brine/internal/fleet/bus"
	"brine/internal/fleet/journal"
	"brine/internal/fleet/wire"
	"brine/internal/job"
)

// Call runs one function with the master's files and pillar, and records it as a job. It can run beside
// the daemon. patience is how long to wait for a master that has been reached once.
// The error is one that kept the function from running, or that it raised.
func (m *Minion) Call(ctx context.Context, wanted job.Call, patience time.Duration) (call.Job, job.Result, error) {
	m.uplink.patience = patience
	connecting, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("it did not answer in %s", patience))
	defer cancel()
	link, err := m.connect(connecting)
	if err != nil {
		return call.Job{}, job.Result{}, fmt.Errorf("%w; to run without a master, add --local", err)
	}
	// The return is delivered even after Ctrl-C.
	sending, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	m.uplink.Set(link, nil)
	go m.stayConnected(sending, link, func(context.Context, *bus.Link) error { return nil })
	ticket, err := wire.GetTicket.Ask(ctx, m.inJob, wire.None{})
	if err != nil {
		return call.Job{}, job.Result{}, err
	}
	own := m.newTask(journal.Header{Run: newRun(ticket.JID), Calls: job.Calls{wanted}, Seal: ticket.Seal})
	if !own.readOnly() {
		own.flush(false)
	}
	own.execute(ctx)

	defer time.AfterFunc(min(patience, 10*time.Second), stop).Stop()
	if m.facts.stale.Load() {
		if _, err := wire.Refreshed.Ask(sending, m.inJob, wire.None{}); err != nil {
			m.log.Warn("cannot tell the minion daemon that the grains or the pillar have changed", "error", err)
		}
	}
	if !own.finish(sending) {
		m.log.Warn("the master has not recorded the job yet; the minion daemon or the next call will send it", "jid", ticket.JID)
	} else {
		m.deliverEarlierCalls(sending)
	}
	return call.Job{JID: ticket.JID, ID: m.id}, own.result, own.raised
}

func (m *Minion) deliverEarlierCalls(ctx context.Context) {
	adopted, _ := m.journal.Adopt(func(header journal.Header) bool { return header.Seal != nil }) // A daemon reports a journal that cannot be read.
	for _, entry := range adopted {
		m.deliverAdopted(ctx, entry)
	}
}
