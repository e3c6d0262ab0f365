package beacon

import (
	"cmp"
	"context"
	"os"
	"time"

	"brine/internal/call"
	"brine/internal/lang/value"
)

// maxUntold is how many sightings one interval may have. It is the kernel's default for an inotify queue.
const maxUntold = 16384

// watcher is a beacon that is running.
type watcher struct {
	*Beacon
	set *Set
	// stops is how often the beacon had been stopped before this start.
	stops  int
	runs   stateRuns
	untold []sighting
	// told says that an interval has ended with a look.
	told bool
}

// serve looks at the machine until ctx ends.
func (w *watcher) serve(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	interval := max(w.Interval, 100*time.Millisecond)
	step := interval
	// What a recorder has from the same step as a state run is dropped, so the steps are short.
	if _, records := w.sensor.(recorder); records && w.Pause {
		step = min(interval, time.Second)
	}
	var reported string
	for ticks, turn := time.Tick(step), 0; ctx.Err() == nil; turn++ {
		env := w.set.NewEnv()
		err := env.Protect(func() error { return w.take(ctx, env, turn%int(interval/step) == 0) })
		if err != nil && err.Error() != reported && ctx.Err() == nil {
			reported = err.Error()
			w.set.Log.Error("a beacon failed", "beacon", w.name, "error", err)
		}
		if w.Once && w.told && err == nil {
			return
		}
		select {
		case <-ticks:
		case <-ctx.Done():
		}
	}
}

// wasStopped reports whether the beacon has been turned off since it started, which the daemon may not have heard yet.
func (w *watcher) wasStopped(env *call.Env) bool {
	changes, err := File(env.Config).Read()
	return err == nil && stopsOf(changes, w.name) != w.stops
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
	if len(seen) == 0 || w.wasStopped(env) {
		return err
	}
	if records {
		seen = recording.merge(seen)
	}
	for _, each := range seen {
		sendErr := w.set.Send(ctx, "salt/beacon/"+env.ID+"/"+w.name+"/"+each.tag, each.data)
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
