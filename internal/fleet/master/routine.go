package master

import (
	"time"

	"brine/internal/fleet/overlay"
	"brine/internal/fleet/schedule"
)

// keepSchedule runs the runners of the setting `schedule`, until the master stops.
func (l *lead) keepSchedule() {
	wanted := schedule.Of(l.machine.Config, nil, overlay.Changes{})
	if !wanted.Enabled || wanted.Jobs.Len() == 0 {
		return
	}
	clock := schedule.Clock{Log: l.log, Run: func(name string, entry *schedule.Entry) {
		if _, _, err := l.serviceFor(admin("Schedule")).Runner(l.ctx, entry.Call(), false); err != nil && l.ctx.Err() == nil {
			l.log.Error("a scheduled runner failed", "job", name, "error", err)
		}
	}}
	for clock.Set(wanted, time.Now()); sleep(l.ctx, time.Second); {
		clock.Tick(time.Now())
	}
}
