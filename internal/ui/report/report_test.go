package report

import (
	"context"
	"encoding/xml"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"brine/internal/fleet/operator"
	"brine/internal/job"
	"brine/internal/lang/value"
)

// stored is an archive of one job.
type stored []job.Target

func (stored) Jobs(context.Context, operator.Search) ([]operator.Listed, error) { return nil, nil }

func (s stored) Inspect(_ context.Context, _ operator.Look, each func(operator.Sighting) error) (job.Job, error) {
	for _, target := range s {
		if err := each(operator.Sighting{Target: target}); err != nil {
			return job.Job{}, err
		}
	}
	return job.Job{}, nil
}

func returned(minion string, retcode int, data value.Value) job.Target {
	return job.Target{Minion: minion, State: job.StateReturned, Return: job.NewReturn(job.Result{Value: data, Retcode: retcode})}
}

func oneState(result, comment value.Value) *value.Dict {
	return value.DictOf("pkg_|-app_|-app_|-installed", value.DictOf("result", result, "comment", comment))
}

func TestErrorsThatDifferOnlyInTheIDAreOneCause(t *testing.T) {
	found, err := Read(t.Context(), stored{
		returned("a", 2, oneState(false, "the disk is full")),
		returned("b", 2, oneState(false, "cannot reach b.example")),
		returned("c", 2, oneState(false, "cannot reach c.example")),
		returned("d", 0, oneState(false, "an onfail state made up for this")),
	}, "")
	if err != nil || len(found.Causes) != 2 || fmt.Sprint(found.Causes[0].Minions, found.Causes[1].Minions) != "[b c] [a]" {
		t.Errorf("got %v and\n%s", err, found.Why())
	}
}

func TestOnlyTheOutcomeDecidesWhatIsShownAsFailed(t *testing.T) {
	field := rapid.OneOf(rapid.SampledFrom([]value.Value{nil, true, false, 1.5, blockedWords + "a.b", value.NewList(1)}), rapid.String().AsAny())
	rapid.Check(t, func(t *rapid.T) {
		data := field.Draw(t, "return")
		if rapid.Bool().Draw(t, "is a state run") {
			data = oneState(field.Draw(t, "result"), data)
		}
		target := returned("web", rapid.IntRange(0, 2).Draw(t, "retcode"), data)
		found, _ := Read(t.Context(), stored{target}, "")
		var suites JUnit
		var text strings.Builder
		var read totals
		suites.Add(target)
		if err := suites.Write(&text, ""); err != nil || xml.Unmarshal([]byte(text.String()), &read) != nil {
			t.Fatalf("%v: %s", err, &text)
		}
		if failed := target.Outcome() == job.Failed; (read.Failures > 0) != failed || (len(found.Causes) > 0) != failed {
			t.Fatalf("a target that %s gives %d causes and\n%s", target.Outcome(), len(found.Causes), &text)
		}
	})
}

func BenchmarkRead15000Machines(b *testing.B) {
	run := &value.Dict{}
	for i := range 50 {
		run.Set(
			fmt.Sprintf("file_|-%d_|-/etc/%[1]d_|-managed", i),
			value.DictOf("result", true, "comment", "It is as wanted", "__run_num__", i, "duration", 1.5),
		)
	}
	fleet := make(stored, 15_000)
	for i := range fleet {
		fleet[i] = returned(fmt.Sprint("web", i), 0, run)
	}
	for b.Loop() {
		if _, err := Read(b.Context(), fleet, ""); err != nil {
			b.Fatal(err)
		}
	}
}
