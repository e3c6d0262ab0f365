package job

import (
	"slices"
	"strings"
	"time"

	"brine/internal/lang/value"
)

// State is how far a job has come on one machine. Its numbers are stored and sent, so they never change.
type State int

// The states. Unknown is that of a machine which the job did not target.
const (
	StateUnknown    State = 0
	StatePending    State = 1
	StateRunning    State = 2
	StateSilent     State = 3
	StateNotStarted State = 4
	StateReturned   State = 5
)

// Open reports whether the job is still waited for.
func (s State) Open() bool {
	return s == StatePending || s == StateRunning
}

// Outcome is what a job came to on one machine.
type Outcome string

// The outcomes. Only Succeeded is success.
const (
	Pending   Outcome = "pending"
	Running   Outcome = "running"
	Succeeded Outcome = "succeeded"
	Failed    Outcome = "failed"
	// NotStarted means that the machine never took the job, and never will: it is safe to run again.
	NotStarted Outcome = "not started"
	// NoAnswer means that the machine took the job and went silent. A late return replaces it.
	NoAnswer Outcome = "no answer"
)

// Target is one machine's part in a job.
type Target struct {
	Minion string `msg:"id"`
	State  State  `msg:"state"`
	// Claim names the one run of the job on this machine. Only that run can return.
	Claim string `msg:"claim"`
	// Reason says why there is no return.
	Reason  string    `msg:"reason"`
	Changed time.Time `msg:"changed"`
	// Return is set in StateReturned.
	Return Return `msg:"return"`
}

// Outcome returns what the job has come to so far.
func (t Target) Outcome() Outcome {
	switch t.State {
	case StatePending:
		return Pending
	case StateRunning:
		return Running
	case StateSilent:
		return NoAnswer
	case StateReturned:
		if (Result{Retcode: t.Return.Retcode}).Succeeded() {
			return Succeeded
		}
		return Failed
	}
	return NotStarted
}

// A target's Reason has one of these if its machine was not there to take the job.
const (
	NotConnected = "Not connected since "
	NotReady     = "Connected, but "
	NoKey        = "No key is accepted for this id"
)

// WasAway reports whether the job was not started only because the machine was not there to take it.
func (t Target) WasAway() bool {
	return t.State == StateNotStarted && slices.ContainsFunc([]string{NotConnected, NotReady, NoKey}, func(why string) bool {
		return strings.Contains(t.Reason, why)
	})
}

// NoReturnOutputter suits the result of a machine that has not returned.
const NoReturnOutputter = "no_return"

// Result returns what to show for the machine: its result, or why there is none.
func (t Target) Result() Result {
	if t.State == StateReturned {
		return t.Return.Result()
	}
	reason := t.Reason
	if reason == "" {
		reason = "The job is still " + string(t.Outcome())
	}
	return Result{Value: "Minion did not return. [" + reason + "]", Retcode: RetcodeError, Outputter: NoReturnOutputter}
}

// The exit statuses of a command that runs a job on several machines.
const (
	ExitSucceeded = 0
	ExitFailed    = 1
	ExitNoMatch   = 2
)

// Tally holds the outcome of each machine that a job targeted.
type Tally map[string]Outcome

// Count returns how many machines have one of the outcomes.
func (t Tally) Count(outcomes ...Outcome) int {
	count := 0
	for _, have := range t {
		for _, outcome := range outcomes {
			if have == outcome {
				count++
			}
		}
	}
	return count
}

// ExitStatus is 0 only if every target succeeded.
func (t Tally) ExitStatus() int {
	switch {
	case len(t) == 0:
		return ExitNoMatch
	case t.Count(Succeeded) == len(t):
		return ExitSucceeded
	}
	return ExitFailed
}

// Progress is where a running job is.
type Progress struct {
	// Step names the state that is running, if any.
	Step  string `msg:"step"`
	Done  int    `msg:"done"`
	Total int    `msg:"total"`
}

// Describe lists the record's fields under the names that Salt's jobs runner gives them.
func (j *Job) Describe() *value.Dict {
	described := value.DictOf(
		"Function", j.Request.Calls.Function(),
		"Arguments", j.Request.Calls.Arguments(),
		"Target", j.Request.Target,
		"Target-type", j.Request.TargetType,
		"User", j.User,
	)
	if j.Request.Metadata != nil {
		described.Set("Metadata", j.Request.Metadata)
	}
	described.Set("StartTime", j.Started().Format("2006, Jan 02 15:04:05.000000"))
	return described
}
