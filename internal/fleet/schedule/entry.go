// Package schedule runs functions at set times, on a minion or a master.
package schedule

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/robfig/cron/v3"

	"brine/internal/job"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// Entry is one scheduled job.
type Entry struct {
	Function  string        `salt:"function,required,alias=func,alias=fun"`
	Args      []value.Value `salt:"args"`
	Kwargs    *value.Dict   `salt:"kwargs"`
	Seconds   float64       `salt:"seconds"`
	Minutes   float64       `salt:"minutes"`
	Hours     float64       `salt:"hours"`
	Days      float64       `salt:"days"`
	Cron      string        `salt:"cron"`
	When      []moment      `salt:"when"`
	Once      string        `salt:"once"`
	OnceForm  string        `salt:"once_fmt"`
	After     *moment       `salt:"after"`
	Until     *moment       `salt:"until"`
	Range     *span         `salt:"range"`
	Skip      *span         `salt:"skip_during_range"`
	Splay     splay         `salt:"splay"`
	OnStart   bool          `salt:"run_on_start"`
	MaxAtOnce int           `salt:"maxrunning" default:"1"`
	Enabled   bool          `salt:"enabled" default:"true"`
	// Metadata is kept in the record of each run.
	Metadata *value.Dict `salt:"metadata"`
	// Record is false for a job that the master is not told of.
	Record bool `salt:"return_job" default:"true"`

	// Salt writes `run` and `saved` into the files that it saves.
	_ bind.Ignored     `salt:"name jid_include run saved"`
	_ bind.Unsupported `salt:"returner return_config return_kwargs run_explicit skip_explicit skip_function run_after_skip_range dry_run"`

	interval time.Duration
	times    []cron.Schedule
}

// Parse reads a job as the settings or the pillar have it.
func Parse(written value.Value) (*Entry, error) {
	dict, ok := written.(*value.Dict)
	if !ok {
		return nil, bind.Mismatch("a dict", written)
	}
	entry, err := bind.Into[Entry](dict)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(entry.readInterval(), entry.check(), entry.readTimes()); err != nil {
		return nil, err
	}
	return &entry, nil
}

func (e *Entry) readInterval() error {
	const century = 100 * 365 * 24 * 3600
	seconds := ((e.Days*24+e.Hours)*60+e.Minutes)*60 + e.Seconds
	if inRange := seconds >= 0 && seconds <= century; !inRange {
		return errors.New("the interval must be between a second and a century")
	}
	e.interval = time.Duration(seconds * float64(time.Second))
	return nil
}

func (e *Entry) check() error {
	kinds := 0
	for _, given := range []bool{e.interval > 0, e.Cron != "", len(e.When) > 0, e.Once != ""} {
		if given {
			kinds++
		}
	}
	switch {
	case kinds > 1 || kinds == 0 && !e.OnStart:
		return errors.New("give one of cron, when, once, or an interval in seconds, minutes, hours and days")
	case e.MaxAtOnce < 1:
		return errors.New("maxrunning must be at least 1")
	case e.After.isWeekly() || e.Until.isWeekly():
		return errors.New("after and until take a date or a time of day; for days of the week, use range")
	}
	return nil
}

func (e *Entry) readTimes() error {
	for _, each := range e.When {
		e.times = append(e.times, each)
	}
	if e.Cron != "" {
		parsed, err := parseCron(e.Cron)
		if err != nil {
			return fmt.Errorf("cron: %w", err)
		}
		e.times = append(e.times, parsed)
	}
	if e.Once != "" {
		parsed, err := parseDate(e.Once, e.OnceForm)
		if err != nil {
			return fmt.Errorf("once %w", err)
		}
		e.times = append(e.times, parsed)
	}
	return nil
}

// Call is what the job runs. It is the caller's to change.
func (e *Entry) Call() job.Call {
	args, _ := value.Items(value.Clone(value.NewList(e.Args...)))
	return job.Call{Function: e.Function, Args: args, Kwargs: e.Kwargs.Clone()}
}

// Next returns when the job is next due after a moment, without splay. It is zero if it never is.
func (e *Entry) Next(after time.Time) time.Time {
	if e.interval > 0 {
		return after.Add(e.interval)
	}
	var first time.Time
	for _, each := range e.times {
		if next := each.Next(after); !next.IsZero() && (first.IsZero() || next.Before(first)) {
			first = next
		}
	}
	return first
}

// allows reports whether a job that is due may run now.
func (e *Entry) allows(now time.Time) bool {
	early := e.After != nil && !now.After(e.After.on(now))
	late := e.Until != nil && !now.Before(e.Until.on(now))
	outOfRange := e.Range != nil && e.Range.holds(now) == e.Range.Invert
	skipped := e.Skip != nil && e.Skip.holds(now)
	return e.Enabled && !early && !late && !outOfRange && !skipped
}

// splay is a delay, chosen at random, that spreads a fleet out.
type splay struct {
	Least time.Duration `salt:"start"`
	Most  time.Duration `salt:"end"`
}

// Bind implements bind.Binder.
func (s *splay) Bind(arg value.Value) (err error) {
	dict, ok := arg.(*value.Dict)
	if !ok {
		dict = value.DictOf("end", arg)
	}
	if *s, err = bind.Into[splay](dict); err == nil && (s.Least < 0 || s.Most < s.Least) {
		err = errors.New("must not end before it starts")
	}
	return err
}

func (s splay) choose() time.Duration {
	return s.Least + rand.N(s.Most-s.Least+1)
}
