//go:build linux

package fleet

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"brine/internal/fleet/operator"
	"brine/internal/job"
	"brine/internal/lang/value"
	"brine/internal/store"
	"brine/internal/store/storetest"
)

// eachJob reads the store itself, and not the master's word for it.
func (r *trial) eachJob(t *testing.T, each func(*job.Job, []job.Target)) error {
	open, err := store.Choose(r.masters[0].settings)
	storetest.Must(t, err)
	opened, err := open(t.Context())
	if err != nil {
		return err
	}
	defer opened.Close()
	var problems []error
	err = job.Walk(t.Context(), opened, "", func(record *job.Job) bool {
		var loaded []job.Target
		targets, err := opened.Targets(t.Context(), record.JID)
		problems = append(problems, err, job.WithData(t.Context(), opened, record.JID, targets, func(target job.Target) error {
			loaded = append(loaded, target)
			return nil
		}))
		if record.Request.Metadata != nil {
			each(record, loaded)
		}
		return true
	})
	return errors.Join(append(problems, err)...)
}

// settled reports whether every minion that took a job has been heard from, as each must be once the faults have ended.
func (r *trial) settled(t *testing.T) error {
	time.Sleep(time.Second)
	var waiting []string
	err := r.eachJob(t, func(record *job.Job, targets []job.Target) {
		for _, target := range targets {
			if target.State.Open() || target.State == job.StateSilent {
				waiting = append(waiting, fmt.Sprint(record.JID, " on ", target.Minion, ": ", target.Outcome()))
			}
		}
	})
	if waiting != nil {
		return fmt.Errorf("%d results are lost or late, such as %s", len(waiting), waiting[0])
	}
	return err
}

func (r *trial) judge(t *testing.T) {
	storetest.Eventually(t, time.Minute, func() error { return r.settled(t) })
	outcomes, stored := map[string]int{}, map[int]bool{}
	var slowest time.Duration
	storetest.Must(t, r.eachJob(t, func(record *job.Job, targets []job.Target) {
		asked := r.asked[record.Request.Metadata.(int)]
		want := job.Job{JID: record.JID, User: "root", Request: asked.request}
		if stored[asked.number] || value.Repr(record.Describe()) != value.Repr(want.Describe()) || len(targets) != len(r.minions) {
			t.Errorf("the job %d is recorded twice, or as %s with %d targets", asked.number, value.Repr(record.Describe()), len(targets))
			return
		}
		stored[asked.number] = true
		for i, target := range targets {
			slowest = max(slowest, target.Changed.Sub(record.Started()))
			outcome, err := r.judgeTarget(asked, r.minions[i], target)
			outcomes[outcome]++
			if err != nil {
				t.Errorf("the job %d (%s) on %s: %v", asked.number, record.JID, target.Minion, err)
			}
		}
	}))
	for _, asked := range r.asked {
		began, _ := filepath.Glob(filepath.Join(r.marks, fmt.Sprint(asked.number, ".*")))
		if !stored[asked.number] && (asked.refusal == nil || began != nil) {
			t.Errorf("the job %d is not in the store, though it gave %v and left %v", asked.number, asked.refusal, began)
		}
		if errors.Is(asked.refusal, operator.ErrLost) {
			outcomes["whole job unaccounted for"]++
		} else if asked.refusal != nil {
			outcomes["whole job refused"]++
		}
	}
	t.Logf("seed %d: %d jobs; outcomes %v; faults %v; the slowest verdict took %s", r.seed, len(r.asked), outcomes, r.faults, slowest)
}

func (r *trial) judgeTarget(asked *askedJob, minion *victim, target job.Target) (string, error) {
	mark := filepath.Join(r.marks, fmt.Sprint(asked.number, ".", minion.id))
	starts, _ := os.ReadFile(mark + ".began")
	ended, notEnded := os.Stat(mark + ".ended")
	result, outcome := target.Result(), string(target.Outcome())
	for _, seen := range asked.seen {
		if seen.Minion == minion.id && seen.State != job.StateSilent && (seen.State != target.State || seen.Result() != result) {
			return outcome, fmt.Errorf("the client was told %v, and the store has %v", seen.Result(), result)
		}
	}
	switch {
	case len(starts) > 1:
		return outcome, fmt.Errorf("it started %d times", len(starts))
	case len(starts) > 0 && asked.refusal != nil && strings.Contains(asked.refusal.Error(), "no job was started"):
		return outcome, fmt.Errorf("it ran, though the client was told: %w", asked.refusal)
	case target.State == job.StateNotStarted && len(starts) > 0:
		return outcome, errors.New("it ran, and is recorded as not started")
	case target.State == job.StateNotStarted:
		return outcome, nil
	case !strings.Contains(value.Str(result.Value), "interrupted"):
		if want := (job.Result{Value: fmt.Sprint(asked.number, " ", minion.id), Retcode: retcodeOf(asked.number, minion.id)}); result != want ||
			notEnded != nil {
			return outcome, fmt.Errorf("the result is %v, and should be %v (%v)", result, want, notEnded) //nolint:errorlint // It may be nil.
		}
		return outcome, nil
	}
	// Only a kill before the result could be journaled excuses this.
	from, until := asked.at, target.Changed
	if notEnded == nil {
		until = ended.ModTime().Add(journalTime)
	}
	if result.Succeeded() || !slices.ContainsFunc(minion.kills, func(at time.Time) bool { return at.After(from) && at.Before(until) }) {
		return outcome, fmt.Errorf("a finished result was lost, and replaced with %v at %v; it ended: %v; no kill between %v and %v: %v",
			result, target.Changed, notEnded == nil, from, until, minion.kills)
	}
	return "interrupted", nil
}
