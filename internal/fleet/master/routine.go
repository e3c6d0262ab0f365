package master

import (
	"slices"
	"time"

	"brine/internal/fleet/overlay"
	"brine/internal/fleet/schedule"
	"brine/internal/lang/value"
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

// announcePresence tells at intervals which minions are connected, and which have come or gone, until the master stops.
func (l *lead) announcePresence() {
	const bytesPerID = 64
	var before []string
	for l.settings.TellPresence && sleep(l.ctx, max(l.settings.PresenceInterval, time.Second)) {
		present := slices.DeleteFunc(slices.Clone(l.keys.Accepted()), func(id string) bool { return l.connectedDaemon(id) == nil })
		if !slices.Equal(present, before) {
			change := value.DictOf("new", without(present, before), "lost", without(before, present))
			l.hub.Publish("salt/presence/change", bytesPerID*max(len(present), len(before)), change.Clone)
		}
		l.hub.Publish("salt/presence/present", bytesPerID*len(present), value.DictOf("present", value.ListOf(present)).Clone)
		before = present
	}
}

func without(ids, sortedOthers []string) *value.List {
	left := value.NewList()
	for _, id := range ids {
		if _, found := slices.BinarySearch(sortedOthers, id); !found {
			left.Append(id)
		}
	}
	return left
}
