package check

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"brine/internal/call"
	"brine/internal/lang/source"
	"brine/internal/lang/value"
)

// Severity says how much a finding matters.
type Severity string

// The severities. Only an Error fails the check.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
	// Undecided is something that only a real run could settle.
	Undecided Severity = "undecided"
)

// Finding is one thing to tell the user.
type Finding struct {
	Severity Severity
	Position source.Position
	Message  string
}

// Report is the result of a check.
type Report struct {
	Findings      []Finding
	Files, States int

	seen map[string]bool
}

// Add records faults, each once. One that needed a command to be run is always Undecided.
func (r *Report) Add(severity Severity, faults ...error) {
	for _, fault := range flatten(errors.Join(faults...)) {
		finding := Finding{Severity: severity, Message: fault.Error()}
		if placed, ok := errors.AsType[*source.Error](fault); ok {
			finding.Position, finding.Message = placed.Position, placed.Err.Error()
		}
		if errors.Is(fault, call.ErrInert) {
			finding.Severity = Undecided
			finding.Message += ", so it was not checked further"
		}
		if r.seen == nil {
			r.seen = map[string]bool{}
		}
		if key := finding.Position.String() + finding.Message; !r.seen[key] {
			r.seen[key], r.Findings = true, append(r.Findings, finding)
		}
	}
}

func flatten(err error) []error {
	joined, ok := err.(interface{ Unwrap() []error }) // Only a join at the top is taken apart.
	if !ok {
		return slices.DeleteFunc([]error{err}, func(err error) bool { return err == nil })
	}
	var all []error
	for _, part := range joined.Unwrap() {
		all = append(all, flatten(part)...)
	}
	return all
}

func (f Finding) file() string {
	if f.Position.File == nil {
		return ""
	}
	return f.Position.File.Name
}

func (r *Report) sort() {
	slices.SortStableFunc(r.Findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.file(), b.file()), a.Position.Offset-b.Position.Offset)
	})
}

// Count returns the number of findings of a severity.
func (r *Report) Count(severity Severity) int {
	count := 0
	for _, finding := range r.Findings {
		if finding.Severity == severity {
			count++
		}
	}
	return count
}

// Text returns the report for a person, in the form that editors and CI logs link to the source.
func (r *Report) Text() string {
	var text strings.Builder
	for _, finding := range r.Findings {
		if finding.Position.File == nil {
			fmt.Fprintf(&text, "%s: %s\n", finding.Severity, finding.Message)
		} else {
			fmt.Fprintf(&text, "%s: %s: %s\n%s\n", finding.Position, finding.Severity, finding.Message, finding.Position.Quote())
		}
	}
	fmt.Fprintf(&text, "Checked %s and %s: %s, %s, %d undecided.\n", counted(r.Files, "SLS file"), counted(r.States, "state"),
		counted(r.Count(Error), "error"), counted(r.Count(Warning), "warning"), r.Count(Undecided))
	return text.String()
}

func counted(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return fmt.Sprint(count, " ", noun)
}

// Value returns the report as data.
func (r *Report) Value() *value.Dict {
	findings := value.NewList()
	for _, finding := range r.Findings {
		shown := value.DictOf("severity", string(finding.Severity), "file", nil, "line", nil, "column", nil, "message", finding.Message)
		if place := finding.Position; place.File != nil {
			shown.Update(value.DictOf("file", place.File.Name, "line", place.Line(), "column", place.Column()))
		}
		findings.Append(shown)
	}
	return value.DictOf("success", r.Count(Error) == 0, "files", r.Files, "states", r.States,
		"errors", r.Count(Error), "warnings", r.Count(Warning), "undecided", r.Count(Undecided), "findings", findings)
}
