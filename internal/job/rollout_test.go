package job

import (
	"strconv"
	"testing"

	"pgregory.net/rapid"
)

// Machines end in any order, with any outcome.
func TestARolloutKeepsToItsCanariesAndBudget(t *testing.T) {
	ends := []Target{{State: StateReturned}, {State: StateReturned, Return: Return{Retcode: 2}}, {State: StateSilent}, {State: StateNotStarted}}
	rapid.Check(t, func(t *rapid.T) {
		waiting, canary := rapid.IntRange(1, 30).Draw(t, "machines"), rapid.IntRange(0, 4).Draw(t, "canary")
		batch, budget := rapid.IntRange(1, 5).Draw(t, "batch"), rapid.IntRange(0, 5).Draw(t, "budget")
		pace, err := Rollout{Batch: strconv.Itoa(batch), Canary: canary, MaxFailures: strconv.Itoa(budget)}.Pace(waiting)
		if err != nil {
			t.Fatal(err)
		}
		counts, live := map[Outcome]int{}, 0
		for waiting+live > 0 {
			for ; waiting > 0 && live < pace.Width(counts); waiting-- {
				live++
			}
			if live == 0 || live > batch || counts[Succeeded] < canary && counts[Succeeded]+live > canary {
				t.Fatalf("%d are working after %v", live, counts)
			}
			ended := rapid.SampledFrom(ends).Draw(t, "ended")
			live--
			counts[ended.Outcome()]++
			failures, stopped := counts[Failed]+counts[NoAnswer], pace.Stops(ended, counts) != ""
			if stopped != (failures > budget || failures > 0 && counts[Succeeded] < canary) {
				t.Fatalf("stopped is %v after %v", stopped, counts)
			}
			if stopped {
				return
			}
		}
	})
}

func TestARolloutRefusesWhatIsNotAnAmount(t *testing.T) {
	for _, bad := range []Rollout{{Batch: "0"}, {Batch: "1.5"}, {Batch: "NaN%"}, {MaxFailures: "-1"}, {MaxFailures: "some"}, {Canary: -1}} {
		if _, err := bad.Pace(10); err == nil {
			t.Errorf("%+v was taken", bad)
		}
	}
}
