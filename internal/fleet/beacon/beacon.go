// Package beacon watches a minion's machine, and tells the master of what it sees as events.
package beacon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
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

// A sensor that is a recorder has its sightings queued for it by the system, whether or not it looks.
type recorder interface {
	sensor
	// merge drops those of one interval's sightings that need not be told.
	merge(seen []sighting) []sighting
}

// maxUntold is how many sightings one interval may have. It is the kernel's default for an inotify queue.
const maxUntold = 16384

type common struct {
	Kind     string        `salt:"beacon_module"`
	Interval time.Duration `salt:"interval" default:"1"`
	Enabled  bool          `salt:"enabled" default:"true"`
	Pause    bool          `salt:"disable_during_state_run"`
	Once     bool          `salt:"run_once"`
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

func parseOne(name string, listed value.Value) (*Beacon, error) {
	parsed := &Beacon{name: name}
	keywords, err := call.Keywords(listed)
	if err != nil {
		return nil, err
	}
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
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	interval := max(b.Interval, 100*time.Millisecond)
	step := interval
	// What a recorder has from the same step as a state run is dropped, so the steps are short.
	if _, records := b.sensor.(recorder); records && b.Pause {
		step = min(interval, time.Second)
	}
	watch := watcher{Beacon: b, send: send}
	var reported string
	for ticks, turn := time.Tick(step), 0; ctx.Err() == nil; turn++ {
		env := newEnv()
		err := env.Protect(func() error { return watch.take(ctx, env, turn%int(interval/step) == 0) })
		if err != nil && err.Error() != reported && ctx.Err() == nil {
			reported = err.Error()
			log.Error("a beacon failed", "beacon", b.name, "error", err)
		}
		if b.Once && watch.told && err == nil {
			return
		}
		select {
		case <-ticks:
		case <-ctx.Done():
		}
	}
}

// watcher is a beacon that is being served.
type watcher struct {
	*Beacon
	send   func(tag string, data *value.Dict) error
	runs   stateRuns
	untold []sighting
	// told says that an interval has ended with a look.
	told bool
}

// take looks once and, at the end of an interval, sends what was seen.
func (w *watcher) take(ctx context.Context, env *call.Env, endsInterval bool) error {
	recording, records := w.sensor.(recorder)
	if w.Pause && !records {
		if w.runs.update(ctx, env); w.runs.active {
			return nil
		}
	}
	seen, err := w.sensor.look(ctx, env)
	// Asked after the look, so that it covers every run that could have caused a sighting.
	if w.Pause && records && w.runs.update(ctx, env) {
		seen = nil
	}
	if w.untold = append(w.untold, seen...); !endsInterval && len(w.untold) < maxUntold {
		return err
	}
	seen, w.untold, w.told = w.untold, nil, true
	if records {
		seen = recording.merge(seen)
	}
	for _, each := range seen {
		sendErr := w.send("salt/beacon/"+env.ID+"/"+w.name+"/"+each.tag, each.data)
		err = cmp.Or(err, sendErr)
	}
	return err
}

// stateRuns follows the machine's state runs, most of which begin and end between two looks.
type stateRuns struct {
	// latest is what the last run to start wrote in the state lock.
	latest string
	active bool
}

// update reports whether a run was active at any time since it was last called.
func (r *stateRuns) update(ctx context.Context, env *call.Env) bool {
	written, _ := os.ReadFile(env.Config.StateLock()) // It is absent until the first run.
	if string(written) == r.latest && !r.active {
		return false
	}
	running, err := env.Call(ctx, "state.running", nil, nil)
	r.latest, r.active = string(written), err == nil && value.Truthy(running.Value)
	return true
}
