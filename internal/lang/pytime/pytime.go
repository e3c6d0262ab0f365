// Package pytime formats times as Python's datetime does on Linux.
package pytime

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/ncruces/go-strftime"
)

// FromSeconds is datetime.fromtimestamp: a local time, to the microsecond.
func FromSeconds(seconds float64) (time.Time, error) {
	const firstYear, lastYear = -62135596800, 253402300799
	if inRange := seconds >= firstYear && seconds <= lastYear; !inRange {
		return time.Time{}, fmt.Errorf("%v is not a time between the years 1 and 9999", seconds)
	}
	whole, fraction := math.Modf(seconds)
	return time.Unix(int64(whole), int64(math.RoundToEven(fraction*1e6))*1000), nil
}

// Format is strftime for a datetime with no zone, in which %z and %Z are empty.
func Format(moment time.Time, layout string) string {
	var text strings.Builder
	for {
		before, after, found := strings.Cut(layout, "%")
		text.WriteString(before)
		verb := strings.TrimLeft(after, "-_0^")
		if !found || verb == "" {
			return text.String() + layout[len(before):]
		}
		text.WriteString(field(moment, after[:len(after)-len(verb)], verb[:1]))
		layout = verb[1:]
	}
}

// field formats one directive, with the GNU flags for padding and case.
func field(moment time.Time, flags, verb string) string {
	if verb == "z" || verb == "Z" {
		return ""
	}
	if !strings.ContainsAny(verb, "aAbBcCdDeFfgGhHIjklmMnpPrRsStTuUVwWxXyY%") {
		return "%" + flags + verb
	}
	text := strftime.Format("%"+verb, moment)
	if strings.ContainsAny(verb, "CdegHIjklmMSUVWy") {
		digits := strings.TrimLeft(text[:len(text)-1], "0 ") + text[len(text)-1:]
		for flag, fill := range map[string]string{"-": "", "_": " ", "0": "0"} {
			if strings.HasSuffix(flags, flag) {
				return strings.Repeat(fill, len(text)-len(digits)) + digits
			}
		}
	}
	if strings.Contains(flags, "^") {
		return strings.ToUpper(text)
	}
	return text
}
