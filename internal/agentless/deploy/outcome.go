package deploy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"brine/internal/agentless/deploy/ops"
	"brine/internal/agentless/record"
	"brine/internal/job"
	"brine/internal/lang/value"
)

// finish disconnects, and records the host's outcome. fault is what kept the whole deploy from its end, if anything.
func (h *host) finish(ctx context.Context, stored *record.Record, fault error) (job.Target, error) {
	h.mutex.Lock()
	h.disconnect()
	h.mutex.Unlock()
	failure := cmp.Or(h.failure, fault)
	if h.release != nil {
		failure = cmp.Or(failure, h.release(failure == nil && h.deploy.executing))
	}
	switch {
	case !h.claimed:
		return stored.NotStarted(h.Name, failure)
	case errors.Is(failure, ops.ErrLost) || ctx.Err() != nil && h.deploy.executing:
		return stored.NoAnswer(h.Name, failure)
	}
	return stored.Finish(h.Name, job.NewReturn(h.result(failure)))
}

// result has the shape of a state run's, so that the same outputters and tools read it.
func (h *host) result(failure error) job.Result {
	results := &value.Dict{}
	add := func(function, label string, shown *value.Dict) {
		module, name, _ := strings.Cut(function, ".")
		shown.Update(value.DictOf("name", label, "__id__", label, "__run_num__", results.Len()))
		results.Set(fmt.Sprintf("%s_|-%s_|-%d_|-%s", module, label, results.Len(), name), shown)
	}
	explained, operations := false, h.finished
	if !h.deploy.executing {
		operations = h.operations
	}
	for _, operation := range operations {
		if shown := operation.value(); shown != nil {
			explained = explained || shown.At("result") == false
			add(operation.Function, operation.Label, shown)
		}
	}
	if failure == nil {
		return job.Result{Value: results, Outputter: "highstate"}
	}
	retcode := job.RetcodeStateFailed
	if !explained {
		retcode = job.RetcodeError
		add("pyinfra.deploy", "deploy", value.DictOf("result", false, "comment", failure.Error(), "changes", &value.Dict{}))
	}
	return job.Result{Value: results, Retcode: retcode, Outputter: "highstate"}
}

func (o *operation) value() *value.Dict {
	run := cmp.Or(o.ran, o.predicted)
	if run == nil {
		return nil
	}
	shown := value.DictOf("result", true, "comment", "", "changes", &value.Dict{}, "__source__", o.Place,
		"start_time", o.began.Format("15:04:05.000000"), "duration", float64(o.took.Microseconds())/1000)
	if run.Changed {
		// The notes may hold a file's text or a command's secrets, which pyinfra users do not expect to be stored.
		shown.Set("changes", value.DictOf("changed", true))
	}
	switch {
	case o.failure != nil && o.globals.IgnoreErrors:
		shown.Set("warnings", value.NewList("This failure is ignored: "+o.failure.Error()))
	case o.failure != nil:
		shown.Update(value.DictOf("result", false, "comment", o.failure.Error()))
	case run.Dry && run.Changed:
		shown.Set("result", nil)
	}
	return shown
}
