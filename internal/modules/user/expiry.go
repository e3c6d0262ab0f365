package user

import (
	"errors"
	"strings"
	"time"

	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// Expiry is when an account expires: a date, or a number, which is days from 1970 on Unix and seconds on Windows.
// As to Salt, 0 means that it is not managed; formulas rely on that.
type Expiry struct {
	number int
	date   time.Time
}

const never = -1

// Bind implements bind.Binder.
func (e *Expiry) Bind(arg value.Value) error {
	*e = Expiry{}
	if !value.Truthy(arg) {
		return nil
	}
	text := value.Str(arg)
	if strings.EqualFold(text, "never") {
		arg = never
	}
	for _, layout := range []string{time.DateOnly, time.DateTime, "2006-01-02T15:04:05"} {
		if date, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			e.date = date
			return nil
		}
	}
	number, err := bind.Number(arg)
	e.number = int(number)
	if err != nil || float64(e.number) != number {
		return errors.New("must be a whole number, a date such as 2030-12-31, or never")
	}
	return nil
}

// days is for /etc/shadow. It is nil if the expiry is not managed.
func (e Expiry) days() *int {
	switch {
	case !e.date.IsZero():
		return new(int(time.Date(e.date.Year(), e.date.Month(), e.date.Day(), 0, 0, 0, 0, time.UTC).Unix() / (24 * 60 * 60)))
	case e.number != 0:
		return &e.number
	}
	return nil
}

// moment is for Windows. It is nil if the expiry is not managed, and the zero time for never.
func (e Expiry) moment() *time.Time {
	switch {
	case e.number > 0:
		return new(time.Unix(int64(e.number), 0))
	case e.number < 0 || !e.date.IsZero():
		return &e.date
	}
	return nil
}
