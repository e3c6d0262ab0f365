package job

import (
	"fmt"
	"strings"
	"time"

	"brine/internal/lang/value"
)

// Call is one function with its arguments.
type Call struct {
	Function string        `msg:"fun"`
	Args     []value.Value `msg:"args"`
	Kwargs   *value.Dict   `msg:"kwargs"`
}

// Arguments lists the arguments as Salt shows them: the keywords come last, in one marked dict.
func (c Call) Arguments() *value.List {
	arguments := value.ListOf(c.Args)
	if c.Kwargs.Len() > 0 {
		keywords := value.DictOf("__kwarg__", true)
		keywords.Update(c.Kwargs)
		arguments.Append(keywords)
	}
	return arguments
}

// Calls is what a job runs: one function, or several in turn.
type Calls []Call

// Function returns the function's name, or a list of the names if there are several.
func (c Calls) Function() value.Value {
	return c.oneOrEach(func(call Call) value.Value { return call.Function })
}

// Arguments returns the function's arguments, or a list of such lists if there are several functions.
func (c Calls) Arguments() value.Value {
	return c.oneOrEach(func(call Call) value.Value { return call.Arguments() })
}

func (c Calls) oneOrEach(part func(Call) value.Value) value.Value {
	if len(c) == 1 {
		return part(c[0])
	}
	parts := value.NewList()
	for _, call := range c {
		parts.Append(part(call))
	}
	return parts
}

// Combine makes one result of the results of the calls. It failed if any of them did.
func (c Calls) Combine(results []Result) Result {
	if len(c) == 1 {
		return results[0]
	}
	values := value.NewDict(len(c))
	combined := Result{Value: values}
	for i, result := range results {
		values.Set(c[i].Function, result.Value)
		if combined.Succeeded() {
			combined.Retcode = result.Retcode
		}
	}
	return combined
}

// Request asks for a job.
type Request struct {
	Calls Calls `msg:"calls"`
	// Target is an expression of the kind that TargetType names, or a list of ids.
	Target     value.Value `msg:"tgt"`
	TargetType string      `msg:"tgt_type"`
	// Delimiter separates the keys in a grain or pillar target. The default is ":".
	Delimiter string      `msg:"delimiter"`
	Metadata  value.Value `msg:"metadata"`
	// Timeout and Gather replace the settings timeout and gather_job_timeout.
	Timeout time.Duration `msg:"timeout"`
	Gather  time.Duration `msg:"gather"`
	// WaitOffline holds the job this long for machines that are away.
	WaitOffline time.Duration `msg:"wait_offline"`
	// Subset, if positive, picks this many of the matching machines at random.
	Subset  int     `msg:"subset"`
	Rollout Rollout `msg:"rollout"`
	// Attachments are the hashes of files that the job's targets may fetch.
	Attachments []string `msg:"attachments"`
	// Again is the id that a master gave this job before it was lost. The job is stored under it, unless it is there already.
	Again string `msg:"again"`
	// Preview asks only which machines the job would go to. No job is made.
	Preview bool `msg:"preview"`
	// OnlyKnown leaves out the listed ids that no minion has, and Nodegroups replaces the setting. A syndic's previews use them.
	OnlyKnown  bool        `msg:"only_known"`
	Nodegroups *value.Dict `msg:"nodegroups"`
}

// Rollout says how many machines work at once.
type Rollout struct {
	// Batch is a count or a percentage. If it is empty, all start together.
	Batch string `msg:"batch"`
	// Above, if positive, makes Batch apply only to jobs with at least this many targets.
	Above int `msg:"above"`
	// Wait is the pause before a finished machine's place is given to the next.
	Wait time.Duration `msg:"wait"`
	// FailHard stops the rollout at the first machine that fails or gives no answer.
	FailHard bool `msg:"failhard"`
	// Canary is how many machines must succeed before the rest start. A failure among them stops the rollout.
	Canary int `msg:"canary"`
	// MaxFailures is a count or a percentage. The rollout stops once more than that have failed or given no answer.
	MaxFailures string `msg:"max_failures"`
}

// Job is the record of a job. It is written once and never changed.
type Job struct {
	JID     string  `msg:"jid"`
	User    string  `msg:"user"`
	Request Request `msg:"request"`
	// Own says that the one target started the job itself, so it is never sent out.
	Own bool `msg:"own"`
	// Schedule is the job's name in its target's schedule, if it came from there.
	Schedule string `msg:"schedule"`
	// Master names the master that sends the job out, since several may share a store.
	Master string `msg:"master"`
}

const (
	jidLayout = "20060102150405.000000"
	jidLength = len(jidLayout) - 1
)

// JIDAt returns the jid of a moment: its UTC time in 20 digits. Jids sort as their times do.
func JIDAt(moment time.Time) string {
	return strings.Replace(moment.UTC().Format(jidLayout), ".", "", 1)
}

// TimeOf returns the moment that a jid stands for.
func TimeOf(jid string) (time.Time, error) {
	if len(jid) == jidLength && strings.Trim(jid, "0123456789") == "" {
		if moment, err := time.Parse(jidLayout, jid[:14]+"."+jid[14:]); err == nil {
			return moment, nil
		}
	}
	return time.Time{}, fmt.Errorf("%q is not a job id, which is a time in %d digits", jid, jidLength)
}

// Started is when the job was recorded.
func (j *Job) Started() time.Time {
	moment, _ := TimeOf(j.JID)
	return moment
}
