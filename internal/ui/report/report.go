// Package report explains a job: what failed and why, what changed, and what was slow. The command line and
// the web page both show it. It decides no verdict: those are the targets' outcomes.
package report

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"brine/internal/fleet/operator"
	"brine/internal/job"
	"brine/internal/lang/value"
)

const maxSlow = 10

// Outcomes lists the outcomes in the order to show them.
func Outcomes() []job.Outcome {
	return []job.Outcome{job.Succeeded, job.Failed, job.NoAnswer, job.NotStarted, job.Running, job.Pending}
}

// Heading is a job in one line.
type Heading struct {
	JID     string              `json:"jid"`
	Command string              `json:"command"`
	Target  string              `json:"target"`
	User    string              `json:"user"`
	Started time.Time           `json:"started"`
	Counts  map[job.Outcome]int `json:"counts"`
}

// HeadingOf describes a listed job. Of the keyword arguments it shows only test, since others may hold secrets.
func HeadingOf(listed operator.Listed) Heading {
	record := listed.Job
	var words, targets []string
	for _, called := range record.Request.Calls {
		words = append(words, called.Function)
		for _, arg := range called.Args {
			words = append(words, value.Str(arg))
		}
		if value.Truthy(called.Kwargs.At("test")) {
			words = append(words, "test=True")
		}
	}
	for _, target := range value.OneOrMany(record.Request.Target) {
		targets = append(targets, value.Str(target))
	}
	heading := Heading{JID: record.JID, Command: clip(strings.Join(words, " "), 200), Target: clip(strings.Join(targets, ","), 200),
		User: record.User, Started: record.Started(), Counts: map[job.Outcome]int{}}
	for _, count := range listed.Counts {
		heading.Counts[count.Outcome] = count.Targets
	}
	return heading
}

// Report is a job, with what is alike on several machines folded together. Each list has its largest group first.
type Report struct {
	Heading
	Finished bool      `json:"finished"`
	Machines []Machine `json:"machines"`
	Causes   []*Cause  `json:"causes"`
	Missing  []*Absent `json:"missing"`
	Changes  []*Change `json:"changes"`
	Slow     []*Timing `json:"slow"`

	Record job.Job `json:"-"`
}

// Machine is one target.
type Machine struct {
	ID      string      `json:"id"`
	Outcome job.Outcome `json:"outcome"`
	// Changed says that a state made or predicted a change.
	Changed bool `json:"changed,omitempty"`
	// Step is where a running machine is.
	Step string `json:"step,omitempty"`
}

// Group is the machines that have something in common.
type Group struct {
	Minions []string `json:"minions"`
}

func (g *Group) group() *Group { return g }

// Cause is a failure that no other failure led to. Error is as the first of its machines gave it.
type Cause struct {
	// State is empty if the job failed outside any state.
	State  string `json:"state,omitempty"`
	Source string `json:"source,omitempty"`
	Error  string `json:"error"`
	// Blocked are the states that did not run because of it.
	Blocked []string `json:"blocked,omitempty"`
	// LastSuccess is on the first of its machines.
	LastSuccess *Success `json:"last_success,omitempty"`
	Group

	tag       string
	isBlocked map[string]bool
}

// Absent is the machines that have no return for one reason.
type Absent struct {
	Outcome job.Outcome `json:"outcome"`
	Reason  string      `json:"reason"`
	Group
}

// Change is what one state did, or would do.
type Change struct {
	State string `json:"state"`
	Diff  string `json:"diff"`
	Group
}

// Timing is a state on the machine where it took longest. Times are in milliseconds; After adds up the states before it.
type Timing struct {
	State    string  `json:"state"`
	Minion   string  `json:"minion"`
	After    float64 `json:"after"`
	Duration float64 `json:"duration"`
}

// folder gathers equal things.
type folder[T interface{ group() *Group }] struct {
	byKey map[[2]string]T
	all   []T
}

// add puts a minion in the group of a key. fresh is the group if there is none yet.
func (f *folder[T]) add(key [2]string, minion string, fresh T) T {
	found, ok := f.byKey[key]
	if !ok {
		if f.byKey == nil {
			f.byKey = map[[2]string]T{}
		}
		key = [2]string{strings.Clone(key[0]), strings.Clone(key[1])} // As in clip.
		found, f.byKey[key], f.all = fresh, fresh, append(f.all, fresh)
	}
	if group := found.group(); !ok || group.Minions[len(group.Minions)-1] != minion {
		group.Minions = append(group.Minions, minion)
	}
	return found
}

func (f *folder[T]) largestFirst() []T {
	sorted := append([]T{}, f.all...)
	slices.SortStableFunc(sorted, func(a, b T) int { return cmp.Compare(len(b.group().Minions), len(a.group().Minions)) })
	return sorted
}

// builder takes one target at a time, so that a job's returns are never all in memory.
type builder struct {
	machines []Machine
	causes   folder[*Cause]
	missing  folder[*Absent]
	changes  folder[*Change]
	slowest  map[string]*Timing
}

// Read explains a job as it now stands.
func Read(ctx context.Context, archive operator.Archive, jid string) (*Report, error) {
	built := builder{slowest: map[string]*Timing{}}
	record, err := archive.Inspect(ctx, operator.Look{JID: jid, Data: true}, func(seen operator.Sighting) error {
		built.add(seen)
		return nil
	})
	if err != nil {
		return nil, err
	}
	made := &Report{Heading: HeadingOf(operator.Listed{Job: record}), Record: record, Machines: built.machines, Slow: []*Timing{},
		Causes: built.causes.largestFirst(), Missing: built.missing.largestFirst(), Changes: built.changes.largestFirst()}
	for _, machine := range made.Machines {
		made.Counts[machine.Outcome]++
	}
	made.Finished = made.Counts[job.Pending]+made.Counts[job.Running] == 0
	for _, timing := range built.slowest {
		made.Slow = append(made.Slow, timing)
	}
	slices.SortFunc(made.Slow, func(a, b *Timing) int {
		return cmp.Or(cmp.Compare(b.Duration, a.Duration), cmp.Compare(a.State, b.State))
	})
	made.Slow = made.Slow[:min(len(made.Slow), maxSlow)]
	return made, nil
}

func (b *builder) add(seen operator.Sighting) {
	target := seen.Target
	machine := Machine{ID: target.Minion, Outcome: target.Outcome(), Step: DescribeProgress(seen.Progress)}
	switch {
	case target.State == job.StateReturned:
		result := target.Result()
		states := statesOf(result.Value)
		machine.Changed = b.addStates(machine.ID, states)
		if machine.Outcome == job.Failed {
			b.addCauses(machine.ID, result, states)
		}
	case !target.State.Open():
		b.missing.add([2]string{string(machine.Outcome), target.Reason}, machine.ID, &Absent{Outcome: machine.Outcome, Reason: target.Reason})
	}
	b.machines = append(b.machines, machine)
}

func (b *builder) addStates(minion string, states []state) (changed bool) {
	elapsed := 0.0
	for _, one := range states {
		tag := without(minion, one.tag)
		if one.changed() {
			changed = true
			diff := one.diff()
			b.changes.add([2]string{tag, diff}, minion, &Change{State: one.label(), Diff: clip(diff, maxText)})
		}
		if known := b.slowest[tag]; known == nil || known.Duration < one.duration() {
			b.slowest[tag] = &Timing{State: one.label(), Minion: minion, After: elapsed, Duration: one.duration()}
		}
		elapsed += one.duration()
	}
	return changed
}

// DescribeProgress says where a running machine is, or nothing if it is not in a state.
func DescribeProgress(at job.Progress) string {
	if at.Step == "" {
		return ""
	}
	return fmt.Sprintf("%s (%d of %d)", at.Step, at.Done+1, at.Total)
}

// Tally returns each machine's outcome.
func (r *Report) Tally() job.Tally {
	tally := make(job.Tally, len(r.Machines))
	for _, machine := range r.Machines {
		tally[machine.ID] = machine.Outcome
	}
	return tally
}

// Retryable lists the machines where the job failed or never started. Where its result is unknown, it may still be running.
func (r *Report) Retryable() (minions []string) {
	for _, machine := range r.Machines {
		if machine.Outcome == job.Failed || machine.Outcome == job.NotStarted {
			minions = append(minions, machine.ID)
		}
	}
	return minions
}
