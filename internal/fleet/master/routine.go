package master

import (
	"time"

	"brine/internal/fleet/schedule"
)

// keepSchedule runs the runners of the setting `schedule`, until the master stops.
func (m *Master) keepSchedule() {
	jobs, enabled := schedule.Saved{}.Over(m.machine.Config.Values.At("schedule"))
	if !enabled || jobs.Len() == 0 {
		return
	}
	clock := schedule.Clock{Log: m.log, Run: func(name string, entry *schedule.Entry) {
		if _, _, err := m.localAdmin("Schedule").Runner(m.ctx, entry.Call(), false); err != nil && m.ctx.Err() == nil {
			m.log.Error("a scheduled runner failed", "job", name, "error", err)
		}
	}}
	for clock.Set(jobs, time.Now()); sleep(m.ctx, time.Second); {
		clock.Tick(time.Now())
	}
}
