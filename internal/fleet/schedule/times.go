package schedule

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/ncruces/go-strftime"
	"github.com/robfig/cron/v3"

	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

const daysInWeek = 7

// parseCron reads five fields, or a name such as @daily.
func parseCron(text string) (cron.Schedule, error) {
	fields := strings.Fields(text)
	// The library takes a leading TZ=ZONE, and panics if nothing follows it.
	if len(fields) == 1 && !strings.HasPrefix(fields[0], "@") {
		return nil, errors.New("expected five fields, found one")
	}
	if len(fields) >= 5 {
		fields[len(fields)-1] = sundayAsZero(fields[len(fields)-1])
	}
	parsed, err := cron.ParseStandard(strings.Join(fields, " "))
	if err != nil {
		return nil, err
	}
	// The library looks five years ahead, and these hold a leap year.
	if parsed.Next(time.Date(2000, 1, 1, 0, 0, 0, 0, time.Local)).IsZero() {
		return nil, errors.New("no day has this date")
	}
	return parsed, nil
}

// sundayAsZero rewrites the days of the week for the library, whose week cannot end in Sunday.
func sundayAsZero(days string) string {
	items := strings.Split(strings.ToLower(days), ",")
	for i, item := range items {
		bounds, step, _ := strings.Cut(item, "/")
		first, last, isRange := strings.Cut(bounds, "-")
		switch {
		case item == "7" || item == "7-7":
			items[i] = "0"
		case isRange && (last == "7" || last == "sun" && first != "sun"):
			items[i] = strings.Replace(item, "-"+last, "-6", 1)
			from, _ := strconv.Atoi(first)
			if day, named := weekdayNamed(strings.ToUpper(first)); named {
				from = int(day)
			}
			if every, _ := strconv.Atoi(step); (daysInWeek-from)%max(every, 1) == 0 {
				items[i] += ",0"
			}
		}
	}
	return strings.Join(items, ",")
}

// weekdayNamed takes three or more capital letters of a day's name.
func weekdayNamed(word string) (time.Weekday, bool) {
	for day := time.Sunday; day <= time.Saturday; day++ {
		if len(word) >= 3 && strings.HasPrefix(strings.ToUpper(day.String()), word) {
			return day, true
		}
	}
	return 0, false
}

// moment is a date and time, a time of day, or a time on a day of the week, in the machine's zone.
type moment struct {
	at      time.Time
	dated   bool
	weekday *time.Weekday
}

// Bind implements bind.Binder.
func (m *moment) Bind(arg value.Value) error {
	text := strings.ToUpper(strings.Join(strings.Fields(value.Str(arg)), " "))
	word, rest, _ := strings.Cut(text, " ")
	if day, named := weekdayNamed(strings.TrimSuffix(word, ",")); named {
		m.weekday, text = &day, rest
	}
	text = strings.NewReplacer(" AM", "AM", " PM", "PM").Replace(text)
	for _, date := range []string{"", "2006-1-2T", "2006-1-2 ", "1/2/2006 "} {
		for _, clock := range []string{"3:04PM", "3:04:05PM", "3PM", "15:04", "15:04:05", ""} {
			layout := strings.TrimSpace(date + clock)
			at, err := time.ParseInLocation(layout, text, time.Local)
			if err == nil && (layout != "" || m.weekday != nil) {
				m.at, m.dated = at, date != ""
				return nil
			}
		}
	}
	return bind.Mismatch("a time such as '5:00pm', 'Monday 17:00' or '2027-03-01T17:00:00', in quotes", arg)
}

// parseDate reads a moment that comes only once. form, if not empty, is its strptime format.
func parseDate(text, form string) (parsed moment, err error) {
	if form == "" {
		if err = parsed.Bind(text); err == nil && !parsed.dated {
			err = errors.New("needs a date, as in '2027-03-01T17:00:00'")
		}
		return parsed, err
	}
	at, err := strftime.Parse(form, text)
	if err != nil {
		return parsed, errors.New("does not fit once_fmt: " + err.Error())
	}
	if !strings.Contains(form, "%z") {
		at = time.Date(at.Year(), at.Month(), at.Day(), at.Hour(), at.Minute(), at.Second(), 0, time.Local)
	}
	return moment{at: at, dated: true}, nil
}

func (m *moment) isWeekly() bool {
	return m != nil && m.weekday != nil && !m.dated
}

// on returns the moment itself or, if it has no date, its time on a day or in that day's week.
func (m moment) on(day time.Time) time.Time {
	if m.dated {
		return m.at
	}
	if m.isWeekly() {
		day = day.AddDate(0, 0, int(*m.weekday-day.Weekday()))
	}
	return time.Date(day.Year(), day.Month(), day.Day(), m.at.Hour(), m.at.Minute(), m.at.Second(), 0, day.Location())
}

// Next implements cron.Schedule.
func (m moment) Next(after time.Time) time.Time {
	for days := range daysInWeek + 1 {
		if at := m.on(after.AddDate(0, 0, days)); at.After(after) {
			return at
		}
	}
	return time.Time{}
}

// span is between two dates, or comes each day or each week.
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
	switch {
	case err != nil:
		return err
	case s.Start.dated != s.End.dated || s.Start.isWeekly() != s.End.isWeekly():
		return errors.New("must give start and end alike: each with a date, a day of the week, or neither")
	case s.Start.dated && !s.End.at.After(s.Start.at):
		return errors.New("must end after it starts")
	}
	return nil
}

// holds takes an end before the start to be on the next day, or in the next week.
func (s *span) holds(now time.Time) bool {
	start, end := s.Start.on(now), s.End.on(now)
	if end.Before(start) {
		return !now.Before(start) || now.Before(end)
	}
	return !now.Before(start) && now.Before(end)
}
