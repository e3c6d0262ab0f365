package schedule

import (
	"log/slog"
	"sync/atomic"
	"time"

	"brine/internal/lang/value"
)

// Clock decides which jobs are due. One goroutine uses it.
type Clock struct {
	Log *slog.Logger
	// Run runs one job to its end. It is called in a goroutine of its own.
	Run func(name string, entry *Entry)

	timers  map[string]*timer
	enabled bool
}

type timer struct {
	written value.Value
	// entry is nil for a job that could not be read.
	entry *Entry
	// due is the job's own time, and start is that with its splay.
	due, start time.Time
	running    *atomic.Int32
}

// Set replaces the jobs. One that has not changed keeps its time.
func (c *Clock) Set(schedule Schedule, now time.Time) {
	timers := map[string]*timer{}
	for _, name := range schedule.Jobs.Names() {
		written := schedule.job(name)
		if timers[name] = c.timers[name]; timers[name] == nil || !value.Equal(timers[name].written, written) {
			timers[name] = c.newTimer(name, written, now)
		}
	}
	c.timers, c.enabled = timers, schedule.Enabled
}

func (c *Clock) newTimer(name string, written value.Value, now time.Time) *timer {
	added, before := &timer{written: written, running: new(atomic.Int32)}, c.timers[name]
	if before != nil {
		added.running = before.running
	}
	var err error
	switch added.entry, err = Parse(written); {
	case err != nil:
		c.Log.Error("a scheduled job cannot be read, and will not run", "job", name, "error", err)
	case added.entry.OnStart && before == nil:
		added.set(now)
	default:
		added.set(added.entry.Next(now))
	}
	return added
}

func (t *timer) set(due time.Time) {
	t.due, t.start = due, due.Add(t.entry.Splay.choose())
}

// IsEmpty reports whether there are no jobs, and so nothing for Tick to do.
func (c *Clock) IsEmpty() bool {
	return len(c.timers) == 0
}

// Tick starts what is due. A job whose times passed while the machine slept runs once.
func (c *Clock) Tick(now time.Time) {
	for name, each := range c.timers {
		if each.due.IsZero() || now.Before(each.start) {
			continue
		}
		// Counting from the due time keeps the ticks' lateness and the splay from adding up.
		next := each.entry.Next(each.due)
		if !next.IsZero() && !next.After(now) {
			next = each.entry.Next(now)
		}
		each.set(next)
		if !c.enabled || !each.entry.allows(now) || int(each.running.Load()) >= each.entry.MaxAtOnce {
			continue
		}
		each.running.Add(1)
		go func() {
			defer each.running.Add(-1)
			c.Run(name, each.entry)
		}()
	}
}
