package engine

import (
	"context"
	"slices"
	"time"

	"brine/internal/call"
	"brine/internal/compile/sls"
	"brine/internal/job"
	"brine/internal/lang/value"
)

type status int

const (
	succeeded status = iota
	// pending is a change that test=True predicts.
	pending
	failed
)

// result is the outcome of one step.
type result struct {
	step     *sls.Step
	key      string
	status   status
	comment  string
	changes  *value.Dict
	warnings []string
	jid      string
	// name replaces the step's own when a slot computed it.
	name value.Value
	// skipped says that a requisite gave the state no reason to run.
	skipped  bool
	began    time.Time
	duration time.Duration
	// finished is set for a parallel state, and closed when the other fields are final.
	finished chan struct{}
}

func (r *result) fail(err error) {
	r.status, r.comment = failed, err.Error()
}

// kept is the result as a journal keeps it.
func (r *result) kept() call.StepResult {
	return call.StepResult{Failed: r.status == failed, Predicted: r.status == pending, Comment: r.comment, Changes: r.changes, JID: r.jid}
}

func (r *result) restore(kept call.StepResult) {
	r.comment, r.changes, r.jid = kept.Comment, kept.Changes, kept.JID
	if kept.Failed {
		r.status = failed
	} else if kept.Predicted {
		r.status = pending
	}
}

// report builds the run's result, and decides its retcode.
func (r *run) report(ctx context.Context) job.Result {
	report := job.Result{Outputter: "highstate"}
	excused := r.excusedFailures()
	results := value.NewDict(len(r.started))
	mask := r.env.Masker()
	for number, outcome := range r.started {
		if outcome.status == failed && !excused[outcome] {
			report.Retcode = job.RetcodeStateFailed
		}
		if r.Terse && outcome.status == succeeded && outcome.changes.Len() == 0 {
			continue
		}
		key, shown := outcome.key, value.Value(outcome.value(number))
		if mask != nil {
			key, shown = distinct(mask(key), results), call.MaskValue(shown, mask)
		}
		results.Set(key, shown)
	}
	if cause := context.Cause(ctx); cause != nil {
		report.Retcode = job.RetcodeError
		results.Set(
			"job_|-interrupted_|-interrupted_|-run",
			Placeholder("interrupted", "The run was stopped before its end: "+cause.Error(), len(r.started)),
		)
	}
	report.Value = results
	return report
}

// distinct keeps two keys that differ only in a secret from hiding one another.
func distinct(key string, results *value.Dict) string {
	for results.Has(key) {
		key += "*"
	}
	return key
}

// Placeholder is a failed result that stands for a whole run.
func Placeholder(name, comment string, number int) *value.Dict {
	return value.DictOf("result", false, "comment", comment, "name", name, "changes", &value.Dict{}, "__run_num__", number)
}

// excusedFailures returns the failures whose handlers with `onfail_stop: false` all succeeded.
func (r *run) excusedFailures() map[*result]bool {
	excused := map[*result]bool{}
	for _, handler := range r.started {
		if handler.step.Args.At("onfail_stop") != false {
			continue
		}
		for _, requisite := range handler.step.Requisites {
			if !slices.Contains([]sls.Kind{sls.Onfail, sls.OnfailAny, sls.OnfailAll}, requisite.Kind) {
				continue
			}
			for _, target := range requisite.Targets {
				outcome := r.tasks[target.Index].result
				soFar, seen := excused[outcome]
				excused[outcome] = (soFar || !seen) && handler.status == succeeded && !handler.skipped
			}
		}
	}
	return excused
}

func (r *result) value(number int) *value.Dict {
	var verdict, file value.Value
	if r.status != pending {
		verdict = r.status == succeeded
	}
	if r.step.SLS != "" {
		file = r.step.SLS
	}
	if r.changes == nil {
		r.changes = &value.Dict{}
	}
	if r.name == nil {
		r.name = r.step.Args.At("name")
	}
	shown := value.DictOf(
		"name", r.name,
		"changes", r.changes,
		"result", verdict,
		"comment", r.comment,
		"__sls__", file,
		"__run_num__", number,
		"start_time", r.began.Format("15:04:05.000000"),
		"duration", float64(r.duration.Microseconds())/1000,
		"__id__", r.step.ID,
	)
	if len(r.warnings) > 0 {
		shown.Set("warnings", value.ListOf(r.warnings))
	}
	if r.jid != "" {
		shown.Set("__jid__", r.jid)
	}
	if r.skipped {
		shown.Set("__state_ran__", false)
	}
	if r.status == failed && r.step.Position().File != nil {
		shown.Set("__source__", r.step.Position().String())
	}
	return shown
}
