package beacon

import (
	"context"
	"log/slog"

	"brine/internal/call"
	"brine/internal/config"
	"brine/internal/fleet/overlay"
	"brine/internal/lang/value"
)

const settingKey = "beacons"

// File holds what beacons.* has changed. As in Salt, that lasts until the daemon next starts, unless it is saved.
func File(settings *config.Config) overlay.File {
	return overlay.FileNamed(settings, "beacons.unsaved")
}

func savedFile(settings *config.Config) overlay.File {
	return overlay.FileNamed(settings, "beacons")
}

// Restore drops the changes that were not saved.
func Restore(ctx context.Context, settings *config.Config) error {
	return File(settings).CopyFrom(ctx, savedFile(settings))
}

// Check returns the faults of the setting `beacons`.
func Check(settings *config.Config) error {
	if _, err := Parse(settings.Values.At(settingKey)); err != nil {
		return settings.Errorf(settingKey, "%w", err)
	}
	return nil
}

func noteStop(changes overlay.Changes, name string) {
	before, _ := changes.Stops.At(name).(int)
	changes.Stops.Set(name, before+1)
}

func stopsOf(changes overlay.Changes, name string) int {
	own, _ := changes.Stops.At(name).(int)
	ofAll, _ := changes.Stops.At(overlay.Enabled).(int)
	return own + ofAll
}

// Set is a daemon's running beacons. One goroutine uses it.
type Set struct {
	Log *slog.Logger
	// NewEnv gives a fresh Env for each look.
	NewEnv func() *call.Env
	// Send takes each event.
	Send func(ctx context.Context, tag string, data *value.Dict) error

	running map[string]started
	// fault is the last that was logged.
	fault string
}

type started struct {
	written value.Value
	stops   int
	stop    context.CancelFunc
}

// Update runs the beacons that the machine now has, until ctx ends. One that has not changed goes on, and so misses nothing.
func (s *Set) Update(ctx context.Context, settings *config.Config, pillar *value.Dict) error {
	changes, err := File(settings).Read()
	if err != nil {
		return err
	}
	wanted := changes.Over(settings, settingKey, pillar)
	beacons, err := Parse(wanted)
	s.report(err)
	running := map[string]started{}
	for _, each := range beacons {
		written, stops := wanted.At(each.name), stopsOf(changes, each.name)
		if old, ok := s.running[each.name]; ok && old.stops == stops && value.Equal(old.written, written) {
			running[each.name] = old
			delete(s.running, each.name)
			continue
		}
		serving, stop := context.WithCancel(ctx)
		running[each.name] = started{written: value.Clone(written), stops: stops, stop: stop}
		go (&watcher{Beacon: each, set: s, stops: stops}).serve(serving)
	}
	for _, old := range s.running {
		old.stop()
	}
	s.running = running
	return nil
}

func (s *Set) report(err error) {
	if err == nil {
		s.fault = ""
	} else if err.Error() != s.fault {
		s.fault = err.Error()
		s.Log.Error("some beacons cannot be read, and will not run", "error", err)
	}
}
