package minion

import (
	"context"
	"errors"
	"time"

	"brine/internal/call"
	"brine/internal/fleet/beacon"
	"brine/internal/fleet/overlay"
	"brine/internal/fleet/schedule"
	"brine/internal/fleet/wire"
	"brine/internal/host/bell"
	"brine/internal/job"
	"brine/internal/lang/value"
)

// maxUnrecorded is how many returns of scheduled jobs wait in memory for a master that is away.
const maxUnrecorded = 1000

// routine is what a daemon does unasked: its schedule and its beacons. One goroutine uses it.
type routine struct {
	*Minion
	clock   schedule.Clock
	beacons beacon.Set
	// pillar and changedAt are those that the routine was last set from.
	pillar    *heldPillar
	changedAt [2]time.Time
	// fromPillar is the schedule and the beacons of the last pillar that rendered.
	fromPillar *value.Dict
}

// checkRoutine refuses settings whose schedule or beacons cannot be read. Those of the pillar can only be logged.
func (m *Minion) checkRoutine() error {
	return errors.Join(beacon.Check(m.base.Config), schedule.Check(m.base.Config))
}

// rouse has the routine look again at the pillar, and at what functions have changed.
func (m *Minion) rouse() {
	select {
	case m.roused <- struct{}{}:
	default:
	}
}

// keepRoutine sleeps for as long as there is no schedule.
func (m *Minion) keepRoutine() {
	own := &routine{Minion: m, clock: schedule.Clock{Log: m.log, Run: m.runScheduled}}
	own.beacons = beacon.Set{Log: m.log, NewEnv: m.newBeaconEnv, Send: m.sendSighting}
	bell.Listen(m.working, overlay.Bell(m.base.Config), m.rouse)
	own.reload(time.Now())
	for seconds := time.Tick(time.Second); ; {
		ticks := seconds
		if own.clock.IsEmpty() {
			ticks = nil
		}
		select {
		case <-m.working.Done():
			return
		case <-m.roused:
		case <-ticks:
		}
		now := time.Now()
		if own.hasChanged() {
			own.reload(now)
		}
		own.clock.Tick(now)
	}
}

func (r *routine) hasChanged() bool {
	changedAt := [...]time.Time{schedule.File(r.base.Config).Modified(), beacon.File(r.base.Config).Modified()}
	pillar := r.facts.pillar.Load()
	changed := pillar != r.pillar
	for i, at := range changedAt {
		// A file that was written a moment ago could be written again and keep its time.
		changed = changed || !at.Equal(r.changedAt[i]) || time.Since(at).Abs() < 2*time.Second
	}
	r.pillar = pillar
	r.changedAt = changedAt
	return changed
}

func (r *routine) reload(now time.Time) {
	settings := r.base.Config
	if r.pillar != nil {
		// A pillar that did not render says nothing about what should stop.
		if whole := r.pillar.Data.Dict(); !whole.Has("_errors") {
			r.fromPillar = value.DictOf("schedule", whole.At("schedule"), "beacons", whole.At("beacons"))
		}
	}
	if changes, err := schedule.File(settings).Read(); err != nil {
		r.log.Error("cannot read the schedule", "error", err)
	} else {
		r.clock.Set(schedule.Of(settings, r.fromPillar, changes), now)
	}
	if err := r.beacons.Update(r.working, settings, r.fromPillar); err != nil {
		r.log.Error("cannot read the beacons", "error", err)
	}
}

func (m *Minion) newBeaconEnv() *call.Env {
	return m.machine.Load().NewEnv(call.Job{ID: m.id, Pillars: pillars{m.facts}, GrainSource: m.facts})
}

func (m *Minion) sendSighting(ctx context.Context, tag string, data *value.Dict) error {
	return upstream{m}.send(ctx, tag, data, true)
}

// runScheduled does not wait for a master that is away: the job runs on time, and is recorded when the master is back.
func (m *Minion) runScheduled(name string, entry *schedule.Entry) {
	calls := job.Calls{entry.Call()}
	scheduled := &wire.Scheduled{Name: name}
	if entry.Metadata != nil {
		scheduled.Metadata, _ = job.Pack(entry.Metadata) // It came from the settings or the pillar.
	}
	if link, _, _ := m.uplink.Current(); link != nil && entry.Record {
		asking, cancel := context.WithTimeout(m.working, 10*time.Second)
		ticket, err := wire.GetTicket.Call(asking, link, wire.None{})
		cancel()
		if err == nil {
			m.runOwn(ownHeader(ticket, calls, scheduled))
			return
		}
	}
	result := m.runUnrecorded(calls[0])
	if !entry.Record {
		return
	}
	if m.unrecorded.Add(1) > maxUnrecorded {
		m.unrecorded.Add(-1)
		m.log.Error("the master has been away too long, so a scheduled job will not be recorded", "job", name, "retcode", result.Retcode)
		return
	}
	go func() {
		defer m.unrecorded.Add(-1)
		if ticket, err := wire.GetTicket.Ask(m.sending, m.untilAnswered, wire.None{}); err == nil {
			m.hold(ticket.JID, func() {
				late := m.newTask(ownHeader(ticket, calls, scheduled))
				late.result = result
				late.journaled.Store(true)
				late.finish(m.sending)
			})
		}
	}()
}
