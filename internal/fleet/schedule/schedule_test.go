package schedule

import (
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"brine/internal/config"
	"brine/internal/fleet/overlay"
	"brine/internal/lang/source"
	"brine/internal/lang/value"
	"brine/internal/lang/yaml"
)

func read(t testing.TB, text string) value.Value {
	t.Helper()
	data, err := yaml.Load(text, &source.File{Name: "test", Text: text})
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// from merges the schedules of some settings and a pillar.
func from(t testing.TB, settings, pillar string) Schedule {
	t.Helper()
	return Of(config.New("", config.Minion, value.DictOf("schedule", read(t, settings))), value.DictOf("schedule", read(t, pillar)), overlay.Changes{})
}

// friday is 2027-01-01 12:00.
func friday() time.Time { return time.Date(2027, 1, 1, 12, 0, 0, 0, time.Local) }

func TestNext(t *testing.T) {
	for written, want := range map[string]string{
		"hours: 1, minutes: 30":    "Fri 13:30",
		"cron: '15 3 * * 1'":       "Mon 03:15",
		"cron: '15 3 * * 7'":       "Sun 03:15",
		"cron: '15 3 * * 3-7/2'":   "Sun 03:15",
		"cron: '15 3 * * 4-7/2'":   "Sat 03:15",
		"cron: '15 3 * * sat-sun'": "Sat 03:15",
		"cron: '@daily'":           "Sat 00:00",
		"hours: 0.5":               "Fri 12:30",
		"when: '1/4/2027'":         "Mon 00:00",
		"once: '02.03.2027 01:02', once_fmt: '%d.%m.%Y %H:%M'": "Tue 01:02",
		"when: '5:00pm'":                          "Fri 17:00",
		"when: '9am'":                             "Sat 09:00",
		"when: ['Monday 5:00 pm', 'Sun 08:10']":   "Sun 08:10",
		"when: 'Friday 12:00'":                    "Fri 12:00",
		"once: '2027-03-02T01:02:03'":             "Tue 01:02",
		"once: '2020-03-02T01:02:03', splay: 100": "never",
	} {
		entry, err := Parse(read(t, "{function: f, "+written+"}"))
		if err != nil {
			t.Fatalf("%s: %v", written, err)
		}
		got := "never"
		if next := entry.Next(friday()); next.After(friday()) {
			got = next.Format("Mon 15:04")
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", written, got, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for written, want := range map[string]string{
		"seconds: 1, cron: '* * * * *'": "give one of",
		"enabled: true":                 "give one of",
		"cron: nonsense":                "cron:",
		"cron: TZ=UTC":                  "cron:",
		"cron: '0 0 30 2 *'":            "no day",
		"once: 5pm":                     "needs a date",
		"when: ''":                      "in quotes",
		"days: 213504":                  "century",
		"hours: 1, maxrunning: 0":       "at least 1",
		"hours: 1, until: Friday 5pm":   "use range",
		"hours: 1, range: {start: Friday 5pm, end: 6pm}":            "alike",
		"hours: 1, range: {start: '2027-02-01', end: '2027-01-01'}": "end after",
		"when: 17:00":                           "in quotes",
		"seconds: 1, returner: mysql":           "not supported",
		"seconds: 1, splay: {start: 5, end: 1}": "before it starts",
	} {
		if _, err := Parse(read(t, "{function: f, "+written+"}")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", written, err, want)
		}
	}
}

func TestRunsInADay(t *testing.T) {
	for written, want := range map[string]int{
		"hours: 1":                     24,
		"hours: 1, run_on_start: true": 25,
		"hours: 1, enabled: false":     0,
		"hours: 5, splay: 3000":        4,
		"hours: 1, range: {start: '10:30pm', end: '2:30am'}":               4,
		"hours: 1, range: {start: '10:30pm', end: '2:30am', invert: true}": 20,
		"hours: 1, range: {start: 'Saturday 12:30am', end: 'Sat 4:30am'}":  4,
		"hours: 1, range: {start: 'Sunday 12:30am', end: 'Sun 4:30am'}":    0,
		"hours: 1, range: {start: 'Friday 10:30pm', end: 'Monday 6am'}":    14,
		"hours: 1, until: '2027-01-01 15:30'":                              3,
	} {
		synctest.Test(t, func(t *testing.T) {
			ran := make(chan string, 100)
			clock := Clock{Log: slog.New(slog.DiscardHandler), Run: func(name string, _ *Entry) { ran <- name }}
			for minute := range 24*60 + 1 {
				now := friday().Add(time.Duration(minute) * time.Minute)
				// Reading the same job again must not move its time.
				clock.Set(from(t, "job: {function: f, "+written+"}", ""), now)
				clock.Tick(now)
				synctest.Wait()
			}
			if len(ran) != want {
				t.Errorf("%s: ran %d times, want %d", written, len(ran), want)
			}
		})
	}
}

func TestSlowJobDoesNotPileUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ran, release := make(chan string, 100), make(chan struct{})
		defer close(release)
		clock := Clock{Run: func(name string, _ *Entry) { ran <- name; <-release }}
		clock.Set(from(t, "job: {function: f, seconds: 1, maxrunning: 2}", ""), friday())
		for second := range 10 {
			clock.Tick(friday().Add(time.Duration(second) * time.Second))
		}
		if synctest.Wait(); len(ran) != 2 {
			t.Errorf("%d are running, want 2", len(ran))
		}
	})
}

func TestSharedKeysAndPrecedence(t *testing.T) {
	merged := from(t, "{splay: 10, both: {function: settings, hours: 1, splay: null}}",
		"{both: {function: pillar, hours: 1}, own: {function: f, hours: 1, splay: 3}}")
	both, bothErr := Parse(merged.job("both"))
	own, ownErr := Parse(merged.job("own"))
	if bothErr != nil || ownErr != nil || merged.Jobs.Len() != 2 {
		t.Fatal(merged.Jobs.Names(), bothErr, ownErr)
	}
	if both.Function != "settings" || both.Splay.Most != 10*time.Second || own.Splay.Most != 3*time.Second {
		t.Errorf("got %+v and %+v", both, own)
	}
}

func TestTurningOffAndOnIsNotAStart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ran := make(chan string, 100)
		clock := Clock{Run: func(name string, _ *Entry) { ran <- name }}
		for second, enabled := range []string{"true", "false", "true"} {
			now := friday().Add(time.Duration(second) * time.Second)
			clock.Set(from(t, "{job: {function: f, hours: 1, run_on_start: true}, enabled: "+enabled+"}", ""), now)
			clock.Tick(now)
			synctest.Wait()
		}
		if len(ran) != 1 {
			t.Errorf("ran %d times, want 1", len(ran))
		}
	})
}

func FuzzCron(f *testing.F) {
	f.Add("*/5 1-3 * jan mon-sun/2")
	f.Add("TZ=UTC 0 0 * * 7")
	f.Fuzz(func(t *testing.T, text string) {
		if parsed, err := parseCron(text); err == nil && !parsed.Next(friday()).After(friday()) {
			t.Errorf("%q never comes", text)
		}
	})
}

func FuzzMoment(f *testing.F) {
	f.Add("Monday 5:00pm")
	f.Add("2027-03-02T01:02:03")
	f.Fuzz(func(t *testing.T, text string) {
		var parsed moment
		if parsed.Bind(text) == nil && !parsed.dated && !parsed.Next(friday()).After(friday()) {
			t.Errorf("%q never comes", text)
		}
	})
}
