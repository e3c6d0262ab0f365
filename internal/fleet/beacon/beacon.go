// Package beacon watches a minion's machine, and tells the master of what it sees as events.
package beacon

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"brine/internal/call"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// sighting is one event. Its tag is put after salt/beacon/ID/NAME/.
type sighting struct {
	tag  string
	data *value.Dict
}

// sensor is one kind of beacon. One goroutine uses it.
type sensor interface {
	// look returns what has happened since the last look.
	look(ctx context.Context, env *call.Env) ([]sighting, error)
}

type common struct {
	Kind     string        `salt:"beacon_module"`
	Interval time.Duration `salt:"interval" default:"1"`
	Enabled  bool          `salt:"enabled" default:"true"`
	Pause    bool          `salt:"disable_during_state_run"`
	// Own holds the settings of the kind.
	Own *value.Dict `salt:",extra"`
}

// Beacon is one entry of the setting `beacons`.
type Beacon struct {
	common
	name   string
	sensor sensor
}

// Parse reads the setting. It returns the beacons that it could read, with the faults of the others.
func Parse(setting value.Value) ([]*Beacon, error) {
	all, ok := setting.(*value.Dict)
	if !ok && setting != nil {
		return nil, fmt.Errorf("beacons %w", bind.Mismatch("a dict", setting))
	}
	var beacons []*Beacon
	var faults []error
	for _, name := range all.Names() {
		if name == "enabled" || all.At("enabled") == false {
			continue
		}
		if parsed, err := parseOne(name, all.At(name)); err != nil {
			faults = append(faults, fmt.Errorf("the beacon %q: %w", name, err))
		} else if parsed.Enabled {
			beacons = append(beacons, parsed)
		}
	}
	return beacons, errors.Join(faults...)
}

func parseOne(name string, listed value.Value) (_ *Beacon, err error) {
	parsed := &Beacon{name: name}
	_, keywords := call.Listed(listed)
	if parsed.common, err = bind.Into[common](keywords); err != nil {
		return nil, err
	}
	if parsed.Kind == "" {
		parsed.Kind = name
	}
	switch parsed.Kind {
	case "inotify":
		parsed.sensor, err = newInotify(parsed.Own)
	case "service":
		parsed.sensor, err = newServices(parsed.Own)
	case "diskusage":
		parsed.sensor, err = newDiskUsage(parsed.Own)
	case "load":
		parsed.sensor, err = newLoad(parsed.Own)
	default:
		err = fmt.Errorf("this kind %w, which has inotify, service, diskusage and load", bind.ErrUnsupported)
	}
	return parsed, err
}

// Serve looks at the machine until ctx ends. newEnv gives a fresh Env for each look, and send takes each event.
func (b *Beacon) Serve(ctx context.Context, log *slog.Logger, newEnv func() *call.Env, send func(tag string, data *value.Dict) error) {
	var reported string
	wasPaused := false
	for ticks := time.Tick(max(b.Interval, 100*time.Millisecond)); ctx.Err() == nil; {
		env := newEnv()
		err := env.Protect(func() error {
			sightings, err := b.sensor.look(ctx, env)
			paused := b.Pause && stateIsRunning(ctx, env)
			// What a state run did just before it ended is seen at the look after.
			if !paused && !wasPaused {
				for _, seen := range sightings {
					err = errors.Join(err, send("salt/beacon/"+env.ID+"/"+b.name+"/"+seen.tag, seen.data))
				}
			}
			wasPaused = paused
			return err
		})
		if err != nil && err.Error() != reported && ctx.Err() == nil {
			reported = err.Error()
			log.Error("a beacon failed", "beacon", b.name, "error", err)
		}
		select {
		case <-ticks:
		case <-ctx.Done():
		}
	}
}

func stateIsRunning(ctx context.Context, env *call.Env) bool {
	running, err := env.Call(ctx, "state.running", nil, nil)
	return err == nil && value.Truthy(running.Value)
}
