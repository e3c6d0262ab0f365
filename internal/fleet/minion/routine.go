package minion

import (
	"context"
	"errors"
	"os"
	"time"

	"brine/internal/call"
	"brine/internal/fleet/beacon"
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
	clock schedule.Clock
	// pillar and savedAt are those that the routine was last set from.
	pillar  *heldPillar
	savedAt time.Time
	beacons value.Value
	// stopBeacons ends those that are running.
	stopBeacons context.CancelFunc
}

// checkRoutine refuses settings whose schedule or beacons cannot be read. Those of the pillar can only be logged.
func (m *Minion) checkRoutine() error {
	from := m.base.Config
	var faults []error
	if _, err := beacon.Parse(from.Values.At("beacons")); err != nil {
		faults = append(faults, from.Errorf("beacons", "%w", err))
	}
	return errors.Join(append(faults, schedule.Check(from))...)
}

// rouse has the routine look again at the pillar and the saved schedule.
func (m *Minion) rouse() {
	select {
	case m.roused <- struct{}{}:
	default:
	}
}

// keepRoutine sleeps for as long as there is no schedule.
func (m *Minion) keepRoutine() {
	own := &routine{Minion: m, clock: schedule.Clock{Log: m.log, Run: m.runScheduled}, stopBeacons: func() {}}
	bell.Listen(m.working, schedule.Bell(m.base.Config), m.rouse)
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
	var savedAt time.Time
	if info, err := os.Stat(schedule.File(r.base.Config)); err == nil {
		savedAt = info.ModTime()
	}
	pillar := r.facts.pillar.Load()
	// A file that was written a moment ago could be written again and keep its time.
	changed := pillar != r.pillar || !savedAt.Equal(r.savedAt) || time.Since(savedAt).Abs() < 2*time.Second
	r.pillar = pillar
	r.savedAt = savedAt
	return changed
}

func (r *routine) reload(now time.Time) {
	settings := r.base.Config
	pillar := &value.Dict{}
	if r.pillar != nil {
		pillar = r.pillar.Data.Dict()
	}
	// A pillar that did not render says nothing about what should stop.
	if pillar.Has("_errors") {
		return
	}
	if saved, err := schedule.Read(settings); err != nil {
		r.log.Error("cannot read the schedule", "error", err)
	} else {
		r.clock.Set(saved.Over(settings, pillar), now)
	}
	wanted := &value.Dict{}
	for _, source := range []*value.Dict{pillar, settings.Values} {
		more, _ := source.At("beacons").(*value.Dict)
		wanted.Update(more)
	}
	if !value.Equal(r.beacons, wanted) {
		r.startBeacons(wanted)
	}
}

func (r *routine) startBeacons(wanted *value.Dict) {
	r.stopBeacons()
	ctx, stop := context.WithCancel(r.working)
	r.beacons = wanted.Clone()
	r.stopBeacons = stop
	beacons, err := beacon.Parse(wanted)
	if err != nil {
		r.log.Error("some beacons cannot be read, and will not run", "error", err)
	}
	newEnv := func() *call.Env {
		return r.machine.Load().NewEnv(call.Job{ID: r.id, Pillars: pillars{r.facts}, GrainSource: r.facts})
	}
	for _, each := range beacons {
		go each.Serve(ctx, r.log, newEnv, func(tag string, data *value.Dict) error { return upstream{r.Minion}.send(ctx, tag, data, true) })
	}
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
