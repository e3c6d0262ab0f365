package report

import (
	"bufio"
	"encoding/xml"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"brine/internal/job"
)

// JUnit collects a job's targets as test suites, one for each machine. Its zero value is ready.
type JUnit struct {
	suites map[string]suite
}

type totals struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
}

type suite struct {
	Name string `xml:"name,attr"`
	totals
	Time  seconds    `xml:"time,attr"`
	Cases []testCase `xml:"testcase"`
}

type testCase struct {
	Name    string   `xml:"name,attr"`
	Class   string   `xml:"classname,attr"`
	Time    seconds  `xml:"time,attr"`
	Failure *finding `xml:"failure"`
	Error   *finding `xml:"error"`
	Skipped *finding `xml:"skipped"`
	Output  string   `xml:"system-out,omitempty"`
}

type finding struct {
	Message string      `xml:"message,attr"`
	Kind    job.Outcome `xml:"type,attr,omitempty"`
	Text    string      `xml:",chardata"`
}

// seconds is written without an exponent, which JUnit's schema does not allow.
type seconds float64

func (s seconds) MarshalText() ([]byte, error) {
	return fmt.Appendf(nil, "%.3f", float64(s)), nil
}

func found(kind job.Outcome, text string) *finding {
	first, _, _ := strings.Cut(text, "\n")
	return &finding{Message: clip(first, 200), Kind: kind, Text: clip(text, maxText)}
}

// Add takes a target, in place of any earlier one with its id. Its suite passes exactly if it succeeded.
func (j *JUnit) Add(target job.Target) {
	made, result, outcome := suite{Name: target.Minion}, target.Result(), target.Outcome()
	for _, one := range statesOf(result.Value) {
		test := testCase{Name: one.label(), Class: target.Minion, Time: seconds(one.duration() / 1000)}
		switch {
		case one.blockers() != nil:
			test.Skipped = found("", one.problem())
		case one.failed() && outcome == job.Failed:
			test.Failure = found(outcome, strings.TrimSpace(one.problem()+"\n"+one.text("__source__")))
			made.Failures++
		case one.failed():
			test.Skipped = found("", "It failed, and an onfail state made up for it\n"+one.problem())
		case one.changed():
			test.Output = clip(one.diff(), maxText)
		}
		made.Cases, made.Time = append(made.Cases, test), made.Time+test.Time
	}
	switch whole := (testCase{Name: "job", Class: target.Minion}); {
	case target.State != job.StateReturned:
		whole.Error = found(outcome, textOf(result.Value))
		made.Cases, made.Errors = append(made.Cases, whole), 1
	case outcome == job.Failed && made.Failures == 0:
		whole.Failure = found(outcome, describeFailure(result))
		made.Cases, made.Failures = append(made.Cases, whole), 1
	case made.Cases == nil:
		whole.Output = clip(textOf(result.Value), maxText)
		made.Cases = append(made.Cases, whole)
	}
	made.Tests = len(made.Cases)
	if j.suites == nil {
		j.suites = map[string]suite{}
	}
	j.suites[target.Minion] = made
}

// Write writes the document.
func (j *JUnit) Write(to io.Writer, jid string) error {
	document := struct {
		XMLName xml.Name `xml:"testsuites"`
		Name    string   `xml:"name,attr"`
		totals
		Suites []suite `xml:"testsuite"`
	}{Name: jid}
	for _, minion := range slices.Sorted(maps.Keys(j.suites)) {
		one := j.suites[minion]
		document.Suites = append(document.Suites, one)
		document.totals = totals{document.Tests + one.Tests, document.Failures + one.Failures, document.Errors + one.Errors}
	}
	// The buffer keeps the first fault in writing until it is flushed.
	buffer := bufio.NewWriter(to)
	_, _ = buffer.WriteString(xml.Header)
	encoder := xml.NewEncoder(buffer)
	encoder.Indent("", "  ")
	if err := encoder.Encode(document); err != nil {
		return err
	}
	_ = buffer.WriteByte('\n')
	return buffer.Flush()
}
