package minion

import (
	"context"
	"fmt"
	"time"

	"brine/internal/fleet/bus"
	"brine/internal/fleet/journal"
	"brine/internal/fleet/wire"
	"brine/internal/job"
)

// finish journals the return, and sends it until the master has committed it or ctx ends, and reports whether the master answered.
func (t *task) finish(ctx context.Context) bool {
	t.entry.Finish(job.NewReturn(t.result))
	if t.sendOnce() {
		t.entry.Close(true)
		return true
	}
	safe := !t.journaled.Load() || t.flush(true)
	if t.daemon {
		t.result = job.Result{}
	}
	if safe && t.last != nil {
		// The master is usually there to take the return before the action ends this process.
		early, cancel := context.WithTimeout(ctx, time.Second)
		_ = t.send(early, t.entry, false)
		cancel()
		t.runLast()
	}
	err := t.send(ctx, t.entry, false)
	t.unwatch()
	t.close(t.entry, err)
	if ctx.Err() == nil {
		t.runLast()
	}
	return err == nil || bus.Refused(err)
}

// sendOnce sends the small return of a job that changed nothing and was never claimed, and reports whether that was all it needed.
// If the return is lost, the job is still pending, and is offered again.
func (t *task) sendOnce() bool {
	if t.entry.Seal != nil || t.journaled.Load() || t.entry.Return.Size >= bus.PartSize {
		return false
	}
	t.unwatch()
	link, _, _ := t.uplink.Current()
	if link == nil || t.journaled.Load() || t.last != nil || t.facts.stale.Load() {
		return false
	}
	return wire.Return.Tell(link, wire.Result{Run: t.entry.Run, Return: *t.entry.Return}) == nil
}

func (t *task) runLast() {
	last := t.last
	t.last = nil
	if last == nil {
		return
	}
	// Neither cancelled nor waited for: the action may be what is stopping this minion.
	go func() {
		if err := last(context.Background()); err != nil {
			t.log.Error("the action after a job's return failed", "jid", t.entry.Run.JID, "error", err)
		}
	}()
}

// deliverAdopted delivers the return in an entry. If there is none, the job failed as interrupted.
func (m *Minion) deliverAdopted(ctx context.Context, entry *journal.Entry) {
	interrupted := entry.Return == nil
	if interrupted {
		entry.Finish(job.NewReturn(job.Verdict(job.Result{}, errInterrupted)))
	}
	m.close(entry, m.send(ctx, entry, interrupted))
}

func (m *Minion) send(ctx context.Context, entry *journal.Entry, interrupted bool) error {
	result := wire.Result{Run: entry.Run, Return: *entry.Return, Interrupted: interrupted}
	if entry.Seal != nil {
		if !m.settings.Record {
			return nil
		}
		result.Own = &wire.OwnJob{Seal: entry.Seal, Calls: packOwnCalls(entry.Calls), Scheduled: entry.Scheduled}
	}
	return m.untilAnswered(ctx, func(link *bus.Link) error {
		// Whoever sees the return can then target the grains that the job set.
		if m.daemon && m.facts.stale.Load() {
			if err := m.facts.join(ctx, link, false); err != nil {
				m.log.Warn("cannot give the master the new grains", "error", err)
			}
		}
		_, err := wire.Return.Call(ctx, link, result)
		return err
	})
}

func packOwnCalls(calls job.Calls) job.Packed {
	packed, err := job.Pack(calls)
	if err != nil || packed.PlainSize() > wire.MaxOwnCalls {
		return packOwnCalls(job.Calls{{Function: fmt.Sprintf("%.200s", calls[0].Function), Args: []any{"(the arguments were too large to record)"}}})
	}
	return packed
}

// close lets go of an entry after send gave err. One that could not be delivered stays for the next daemon.
func (m *Minion) close(entry *journal.Entry, err error) {
	settled := err == nil || bus.Refused(err)
	if bus.Refused(err) {
		m.log.Error("the master refuses a job's return", "jid", entry.Run.JID, "error", err)
	}
	if !settled {
		_ = entry.Flush(true) // A last try, if the disk was full.
	}
	entry.Close(settled)
}
