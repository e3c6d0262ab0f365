package minion

import (
	"context"
	"math"
	"time"

	"brine/internal/call"
	"brine/internal/fleet/bus"
	"brine/internal/fleet/journal"
	"brine/internal/fleet/wire"
	"brine/internal/job"
	"brine/internal/lang/value"
)

// upstream implements call.Master.
type upstream struct {
	minion *Minion
}

func (u upstream) SendEvent(ctx context.Context, tag string, data *value.Dict) error {
	return u.send(ctx, tag, data, false)
}

func (u upstream) send(ctx context.Context, tag string, data *value.Dict, bare bool) error {
	packed, err := job.Pack(data)
	if err == nil {
		_, err = wire.SendEvent.Ask(ctx, u.minion.inJob, wire.Event{Tag: tag, Data: packed, Bare: bare})
	}
	return err
}

func (u upstream) Share(ctx context.Context, change call.MineChange) error {
	_, err := wire.Share.Ask(ctx, u.minion.inJob, change)
	return err
}

func (u upstream) Mine(ctx context.Context, query call.MineQuery) (*value.Dict, error) {
	return wire.GetMine.Ask(ctx, u.minion.inJob, query)
}

func (u upstream) Publish(ctx context.Context, request job.Request) ([]job.Target, error) {
	return wire.Publish.Ask(ctx, u.once, request)
}

func (u upstream) Runner(ctx context.Context, request job.Call) (job.Return, error) {
	return wire.RunRunner.Ask(ctx, u.once, request)
}

// once is a bus.Retrier that waits for a link, but does not ask twice.
func (u upstream) once(ctx context.Context, try func(*bus.Link) error) (err error) {
	if linkErr := u.minion.inJob(ctx, func(link *bus.Link) error {
		err = try(link)
		return nil
	}); linkErr != nil {
		return linkErr
	}
	return err
}

// announceStart tells the master that the daemon is up, and from then on keeps its grains and mine fresh.
func (m *Minion) announceStart() {
	start := wire.Start{Grains: m.settings.StartGrains, AlsoOldTag: m.settings.OldStartTag}
	if _, err := wire.Started.Ask(m.working, m.untilAnswered, start); err != nil && m.working.Err() == nil {
		m.log.Warn("cannot tell the master that the minion has started", "error", err)
	}
	if minutes := math.Abs(m.settings.GrainsMinutes); minutes > 0 {
		go m.repeat(minutes, m.rereadGrains)
	}
	if m.settings.MineEnabled && m.settings.MineMinutes > 0 {
		updateMine := func() { m.runUnrecorded(job.Call{Function: "mine.update"}) }
		updateMine()
		m.repeat(m.settings.MineMinutes, updateMine)
	}
}

// repeat acts after each wait of some minutes, until the daemon stops.
func (m *Minion) repeat(minutes float64, act func()) {
	for {
		select {
		case <-m.working.Done():
			return
		case <-time.After(time.Duration(minutes * float64(time.Minute))):
			act()
		}
	}
}

// runUnrecorded runs a function for the daemon's own ends. Only the log hears of a failure.
func (m *Minion) runUnrecorded(wanted job.Call) job.Result {
	own := m.newTask(journal.Header{Run: newRun(job.JIDAt(time.Now())), Calls: job.Calls{wanted}})
	own.run(m.working)
	if !own.result.Succeeded() && m.working.Err() == nil {
		m.log.Error("a function failed", "function", wanted.Function, "retcode", own.result.Retcode, "error", own.raised)
	}
	own.runLast()
	return own.result
}
