package output

import (
	"fmt"
	"regexp"
	"strconv"
	"sync"

	"brine/internal/lang/value"
)

func outcome(one state) string {
	switch result := one.At("result"); {
	case result == false:
		return "Failed"
	case result == nil:
		return "Differs"
	case value.Truthy(one.At("changes")):
		return "Changed"
	}
	return "Clean"
}

// terse writes a state on one line.
func (r *run) terse(one state, color string) error {
	name, module, function := r.safe(one.name), r.safe(one.module), r.safe(one.function)
	if format, ok := r.StateTabular.(string); ok {
		return r.formatted(format, one, []string{color, name, module, function, outcome(one), r.colors.end})
	}
	tabular := r.StateTabular == true
	if one.Has("warnings") {
		r.write(r.colors.lightRed, "Warnings:\n", r.warnings(one), r.colors.end)
		if tabular {
			r.write("\n")
		}
	}
	started, duration, times := r.show(one.At("start_time")), r.show(one.At("duration")), ""
	if tabular {
		if r.showsTimes(one) {
			times = fmt.Sprintf("%s [%7s ms] ", started, duration)
		}
		r.line(color, times, fmt.Sprintf("%10s.%-10s %-7s   Name: ", module, function, outcome(one)), name)
		return nil
	}
	if r.showsTimes(one) {
		times = " - Started: " + started + " - Duration: " + duration + " ms"
	}
	r.write(" ")
	r.line(color, " Name: ", name, " - Function: ", module, ".", function, " - Result: ", outcome(one), times)
	return nil
}

var (
	braces = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\{\{|\}\}|\{[^{}]*\}`) })
	// The groups are a position, a key of the state's result, an alignment and a width.
	formatField = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^\{(?:([0-5])|6\[(\w+)\])(?:!s)?(?::([<>^]?)(\d{0,4})s?)?\}$`)
	})
)

// formatted writes a terse line in the user's own format, in which {0} to {5} are fields and {6[key]} is a part of the result.
func (r *run) formatted(format string, one state, fields []string) (err error) {
	line := braces().ReplaceAllStringFunc(format, func(field string) string {
		if field == "{{" || field == "}}" {
			return field[:1]
		}
		parts := formatField().FindStringSubmatch(field)
		if parts == nil {
			err = fmt.Errorf("state_tabular: %s is not supported; use {0} to {5} or {6[key]}, with an alignment and a width", field)
			return ""
		}
		text := r.show(one.At(parts[2]))
		if position, err := strconv.Atoi(parts[1]); err == nil {
			text = fields[position]
		}
		size, _ := strconv.Atoi(parts[4])
		switch parts[3] {
		case ">":
			text = alignRight(text, size)
		case "^":
			text = spaces((size-width(text))/2) + text
		}
		return alignLeft(text, size)
	})
	r.write(line, "\n")
	return err
}
