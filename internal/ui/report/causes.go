package report

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"brine/internal/fleet/operator"
	"brine/internal/job"
)

// History is looked up for this many causes, in this many of a machine's earlier jobs.
const (
	maxTracedCauses = 10
	maxEarlierJobs  = 30
)

// Success is an earlier job in which something went well.
type Success struct {
	JID    string    `json:"jid"`
	Minion string    `json:"minion"`
	At     time.Time `json:"at"`
}

func (b *builder) addCauses(minion string, result job.Result, states []state) {
	// roots maps a failed state to the causes that it goes back to.
	roots := map[string][]*Cause{}
	for _, one := range states {
		if !one.failed() {
			continue
		}
		var causes []*Cause
		for _, blocker := range one.blockers() {
			for _, cause := range roots[blocker] {
				causes = appendNew(causes, cause)
			}
		}
		for _, cause := range causes {
			cause.block(one.label())
		}
		if causes == nil {
			causes = append(
				causes,
				b.addCause(minion, &Cause{State: one.label(), Source: one.text("__source__"), Error: one.problem(), tag: one.tag}),
			)
		}
		for _, cause := range causes {
			roots[one.requisiteName()] = appendNew(roots[one.requisiteName()], cause)
		}
	}
	if len(roots) == 0 {
		b.addCause(minion, &Cause{Error: describeFailure(result)})
	}
}

func (c *Cause) block(label string) {
	if c.isBlocked == nil {
		c.isBlocked = map[string]bool{}
	}
	if !c.isBlocked[label] {
		c.Blocked, c.isBlocked[label] = append(c.Blocked, label), true
	}
}

func describeFailure(result job.Result) string {
	return strings.TrimSpace(fmt.Sprintf("%s\n(retcode %d)", textOf(result.Value), result.Retcode))
}

func appendNew[T comparable](items []T, item T) []T {
	if slices.Contains(items, item) {
		return items
	}
	return append(items, item)
}

func (b *builder) addCause(minion string, cause *Cause) *Cause {
	cause.Error = clip(cause.Error, maxText)
	return b.causes.add([2]string{without(minion, cause.tag) + cause.Source, without(minion, cause.Error)}, minion, cause)
}

// without blanks a minion's id where it stands as a word, so that errors which differ only in that are one cause.
func without(id, text string) string {
	if !strings.Contains(text, id) {
		return text
	}
	inWord := func(char rune, _ int) bool { return unicode.IsLetter(char) || unicode.IsDigit(char) }
	var blanked strings.Builder
	pieces := strings.Split(text, id)
	blanked.WriteString(pieces[0])
	for i, piece := range pieces[1:] {
		if inWord(utf8.DecodeLastRuneInString(pieces[i])) || inWord(utf8.DecodeRuneInString(piece)) {
			blanked.WriteString(id)
		} else {
			blanked.WriteByte(0)
		}
		blanked.WriteString(piece)
	}
	return blanked.String()
}

// AddHistory finds when each of the largest causes last succeeded, among the jobs that the archive shows.
func (r *Report) AddHistory(ctx context.Context, archive operator.Archive) error {
	byMinion := map[string][]*Cause{}
	for _, cause := range r.Causes[:min(len(r.Causes), maxTracedCauses)] {
		byMinion[cause.Minions[0]] = append(byMinion[cause.Minions[0]], cause)
	}
	module, _, _ := strings.Cut(r.Record.Request.Calls[0].Function, ".")
	for minion, causes := range byMinion {
		earlier, err := archive.Jobs(ctx, operator.Search{Before: r.JID, Text: module + ".", Minion: minion, Limit: maxEarlierJobs})
		for _, listed := range earlier {
			if err != nil || len(causes) == 0 {
				break
			}
			heading := HeadingOf(listed)
			_, err = archive.Inspect(ctx, operator.Look{JID: heading.JID, Minion: minion, Data: true}, func(seen operator.Sighting) error {
				causes = r.dropSucceeded(causes, heading, seen.Target)
				return nil
			})
		}
		if err != nil && !errors.Is(err, job.ErrNotFound) {
			return err
		}
	}
	return nil
}

// dropSucceeded notes an earlier job on each cause that succeeded in it, and returns the others.
func (r *Report) dropSucceeded(causes []*Cause, earlier Heading, target job.Target) []*Cause {
	states := statesOf(target.Result().Value)
	return slices.DeleteFunc(causes, func(cause *Cause) bool {
		wholeJob := cause.tag == "" && earlier.Command == r.Command && target.Outcome() == job.Succeeded
		if wholeJob || slices.ContainsFunc(states, func(one state) bool {
			return one.tag == cause.tag && one.At("result") == true && one.At("__state_ran__") != false
		}) {
			cause.LastSuccess = &Success{JID: earlier.JID, Minion: target.Minion, At: earlier.Started}
		}
		return cause.LastSuccess != nil
	})
}
