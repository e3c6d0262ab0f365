// Package schedule runs functions at set times, on a minion or a master.
package schedule

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"brine/internal/call"
	"brine/internal/job"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// Entry is one scheduled job.
type Entry struct {
	Function  string        `salt:"function,required"`
	Args      []value.Value `salt:"args"`
	Kwargs    *value.Dict   `salt:"kwargs"`
	Seconds   int           `salt:"seconds"`
	Minutes   int           `salt:"minutes"`
	Hours     int           `salt:"hours"`
	Days      int           `salt:"days"`
	Cron      string        `salt:"cron"`
	When      []moment      `salt:"when"`
	Once      *moment       `salt:"once"`
	After     *moment       `salt:"after"`
	Until     *moment       `salt:"until"`
	Range     *span         `salt:"range"`
	Skip      *span         `salt:"skip_during_range"`
	Splay     splay         `salt:"splay"`
	OnStart   bool          `salt:"run_on_start"`
	MaxAtOnce int           `salt:"maxrunning" default:"1"`
	Enabled   bool          `salt:"enabled" default:"true"`
	// Record is false for a job that the master is not told of.
	Record bool `salt:"return_job" default:"true"`

	_ bind.Ignored     `salt:"name jid_include metadata saved"`
	_ bind.Unsupported `salt:"returner return_config return_kwargs once_fmt run_explicit skip_explicit skip_function run_after_skip_range"`

	times []cron.Schedule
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
	kinds := 0
	for _, given := range []bool{entry.interval() != 0, entry.Cron != "", len(entry.When) > 0, entry.Once != nil} {
		if given {
			kinds++
		}
	}
	if kinds > 1 || kinds == 0 && !entry.OnStart || entry.interval() < 0 {
		return nil, errors.New("give one of cron, when, once, or an interval in seconds, minutes, hours and days")
	}
	if entry.Cron != "" {
		parsed, err := cron.ParseStandard(entry.Cron)
		if err != nil {
			return nil, fmt.Errorf("cron: %w", err)
		}
		entry.times = append(entry.times, parsed)
	}
	for _, each := range entry.When {
		entry.times = append(entry.times, each)
	}
	if entry.Once != nil {
		entry.times = append(entry.times, *entry.Once)
	}
	return &entry, nil
}

// Call is what the job runs.
func (e *Entry) Call() job.Call {
	written := call.Written(e.Function, nil, e.Kwargs.Clone())
	written.Args = value.ListOf(e.Args).Items
	return written
}

func (e *Entry) interval() time.Duration {
	return time.Duration(((e.Days*24+e.Hours)*60+e.Minutes)*60+e.Seconds) * time.Second
}

// Next returns when the job is next due after a moment, without splay. It is zero if it never is.
func (e *Entry) Next(after time.Time) time.Time {
	if interval := e.interval(); interval > 0 {
		return after.Add(interval)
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
	return e.Enabled && (e.After == nil || now.After(e.After.on(now))) && (e.Until == nil || now.Before(e.Until.on(now))) &&
		(e.Range == nil || e.Range.holds(now) != e.Range.Invert) && (e.Skip == nil || !e.Skip.holds(now))
}

// moment is a date and time, a time of day, or a time on a day of the week, in the machine's zone.
type moment struct {
	at      time.Time
	dated   bool
	weekday *time.Weekday
}

// Bind implements bind.Binder.
func (m *moment) Bind(arg value.Value) error {
	text := strings.ToUpper(strings.TrimSpace(value.Str(arg)))
	word, rest, _ := strings.Cut(text, " ")
	for day := time.Sunday; day <= time.Saturday; day++ {
		if len(word) >= 3 && strings.HasPrefix(strings.ToUpper(day.String()), word) {
			m.weekday, text = &day, rest
		}
	}
	text = strings.NewReplacer(" AM", "AM", " PM", "PM").Replace(text)
	for _, date := range []string{"", "2006-01-02T", "2006-01-02 ", "01/02/2006 "} {
		for _, clock := range []string{"3:04PM", "3:04:05PM", "3PM", "15:04", "15:04:05"} {
			if at, err := time.ParseInLocation(date+clock, text, time.Local); err == nil {
				m.at, m.dated = at, date != ""
				return nil
			}
		}
	}
	return bind.Mismatch("a time such as '5:00pm', 'Monday 17:00' or '2027-03-01T17:00:00', in quotes", arg)
}

// on returns the moment itself or, if it has no date, its time on a day.
func (m moment) on(day time.Time) time.Time {
	if m.dated {
		return m.at
	}
	return time.Date(day.Year(), day.Month(), day.Day(), m.at.Hour(), m.at.Minute(), m.at.Second(), 0, day.Location())
}

// Next implements cron.Schedule.
func (m moment) Next(after time.Time) time.Time {
	for days := range 8 {
		if at := m.on(after.AddDate(0, 0, days)); at.After(after) && (m.dated || m.weekday == nil || at.Weekday() == *m.weekday) {
			return at
		}
	}
	return time.Time{}
}

type span struct {
	Start  moment `salt:"start,required"`
	End    moment `salt:"end,required"`
	Invert bool   `salt:"invert"`
}

// Bind implements bind.Binder.
func (s *span) Bind(arg value.Value) (err error) {
	dict, ok := arg.(*value.Dict)
	if !ok {
		return bind.Mismatch("a dict with start and end", arg)
	}
	*s, err = bind.Into[span](dict)
	return err
}

// holds takes an end before the start to be on the next day.
func (s *span) holds(now time.Time) bool {
	start, end := s.Start.on(now), s.End.on(now)
	if end.Before(start) {
		return !now.Before(start) || now.Before(end)
	}
	return !now.Before(start) && now.Before(end)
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
