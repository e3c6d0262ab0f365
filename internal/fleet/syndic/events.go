package syndic

import (
	"strings"
	"time"

	"brine/internal/fleet/bus"
	"brine/internal/fleet/events"
	"brine/internal/fleet/wire"
	"brine/internal/job"
)

// relayEvents passes up the events below, in order. Those of jobs and runners stay: the master above has its own.
func (s *syndic) relayEvents() {
	for {
		err := s.below.Events(s.ctx, events.Not+"salt/job/*", func(event events.Event) error {
			if strings.HasPrefix(event.Tag, "salt/run/") {
				return nil
			}
			packed, err := job.Pack(event.Data)
			if err == nil {
				_, err = wire.RelayEvent.Ask(s.ctx, s.above, wire.Event{Tag: event.Tag, Data: packed})
			}
			if bus.Refused(err) {
				s.log.Info("the master above refuses an event", "tag", event.Tag, "error", err)
				return nil
			}
			return err
		})
		if s.ctx.Err() != nil {
			return
		}
		s.log.Warn("events are not being passed up", "error", err)
		select {
		case <-s.ctx.Done():
		case <-time.After(time.Second):
		}
	}
}
