package engine

import (
	"context"
	"errors"
	"slices"
	"strings"

	"brine/internal/compile/sls"
)

// decision is what a step's requisites make of it. The zero decision lets it run.
type decision struct {
	failure error
	// skip is why the state has no need to run.
	skip string
	// changed names the watched states that changed.
	changed []string
	// listener asks for the watch action alone.
	listener bool
}

// settles gives outcome its result if the state is not to run, and reports whether it did.
func (d decision) settles(outcome *result) bool {
	switch {
	case d.failure != nil:
		outcome.fail(d.failure)
	case d.skip != "":
		outcome.comment, outcome.skipped = d.skip, true
	default:
		return false
	}
	return true
}

// tally counts the outcomes of a step's targets, by kind of requisite.
type tally struct {
	kinds   [sls.Listen]count
	changed []string
}

type count struct {
	total int
	// succeeded, pending and changed leave out the failures; ran leaves out the skipped too.
	succeeded, pending, changed, ran int
	failures                         []*sls.Step
}

func (t *tally) add(kind sls.Kind, outcome *result) {
	count := &t.kinds[kind]
	count.total++
	switch outcome.status {
	case failed:
		count.failures = append(count.failures, outcome.step)
		return
	case pending:
		count.pending++
	case succeeded:
		count.succeeded++
	}
	if !outcome.skipped {
		count.ran++
	}
	if outcome.changes.Len() > 0 {
		count.changed++
		if kind == sls.Watch || kind == sls.WatchAny {
			t.changed = append(t.changed, outcome.step.Label())
		}
	}
}

func (t *tally) decide() decision {
	if failures := t.failures(); len(failures) > 0 {
		names := make([]string, len(failures))
		for i, step := range failures {
			names[i] = step.SLS + "." + step.ID
		}
		return decision{failure: errors.New("One or more requisite failed: " + strings.Join(unique(names), ", "))} // Salt's words.
	}
	prereq, all := t.kinds[sls.Prereq], t.kinds[sls.OnfailAll]
	onchanges, onchangesAny := t.kinds[sls.Onchanges], t.kinds[sls.OnchangesAny]
	switch {
	case prereq.total > 0 && prereq.pending == 0:
		return decision{skip: "No changes detected"}
	case t.kinds[sls.Onfail].allSucceeded() || t.kinds[sls.OnfailAny].allSucceeded() || all.succeeded > 0:
		return decision{skip: "State was not run because onfail req did not change"}
	case onchanges.total+onchangesAny.total > 0 && onchanges.changed+onchangesAny.changed == 0:
		return decision{skip: "State was not run because none of the onchanges reqs changed"}
	}
	return decision{changed: unique(t.changed)}
}

func (c count) allSucceeded() bool {
	return c.total > 0 && c.succeeded == c.total
}

// failures returns the failed targets that hold the step back.
func (t *tally) failures() []*sls.Step {
	var failures []*sls.Step
	for kind, count := range t.kinds {
		var excused bool
		switch sls.Kind(kind) {
		case sls.Onfail, sls.OnfailAny, sls.OnfailAll:
			excused = true
		case sls.RequireAny, sls.WatchAny:
			excused = count.ran > 0
		case sls.OnchangesAny:
			excused = count.changed > 0
		}
		if !excused {
			failures = append(failures, count.failures...)
		}
	}
	return failures
}

func unique(names []string) []string {
	if len(names) < 2 {
		return names
	}
	seen := make(map[string]bool, len(names))
	return slices.DeleteFunc(names, func(name string) bool {
		repeated := seen[name]
		seen[name] = true
		return repeated
	})
}

// notifyListeners runs, once each, the watch action of every state that listens to one which changed.
// As in Salt they run after failhard too, so that a service is not left on a file that is gone.
func (r *run) notifyListeners(ctx context.Context) {
	r.stopped = false
	var listeners []*sls.Step
	heard := map[*sls.Step][]string{}
	for _, step := range r.steps {
		for _, requisite := range step.Requisites {
			if requisite.Kind != sls.Listen {
				continue
			}
			ears, voices := []*sls.Step{step}, requisite.Targets
			if requisite.Inward {
				ears, voices = voices, ears
			}
			changed := r.changedAmong(voices)
			if len(requisite.Targets) == 0 && r.tasks[step.Index].result != nil && (len(changed) > 0 || !requisite.Inward) {
				r.reportDeaf(ctx, step, requisite)
			}
			for _, ear := range ears {
				if len(changed) > 0 && heard[ear] == nil {
					listeners = append(listeners, ear)
				}
				heard[ear] = append(heard[ear], changed...)
			}
		}
	}
	for _, step := range listeners {
		r.startListener(ctx, step, decision{changed: unique(heard[step]), listener: true})
	}
}

func (r *run) changedAmong(steps []*sls.Step) []string {
	var changed []string
	for _, step := range steps {
		if outcome := r.tasks[step.Index].result; outcome != nil && outcome.changes.Len() > 0 {
			changed = append(changed, step.Label())
		}
	}
	return changed
}

func (r *run) startListener(ctx context.Context, step *sls.Step, decision decision) {
	listener := step.Listener()
	shown := *listener
	shown.Function = "mod_watch"
	if key := shown.Key(); !r.halted(ctx) && r.byKey[key] == nil {
		r.start(ctx, listener, key, decision)
	}
}

func (r *run) reportDeaf(ctx context.Context, step *sls.Step, requisite sls.Requisite) {
	module, name := requisite.Reference()
	key := "Listen_Error_|-listen_" + name + "_|-listen_" + module + "_|-Listen_Error"
	if r.byKey[key] == nil {
		r.start(ctx, step.Listener(), key, decision{failure: requisite.Missing(step)})
	}
}
