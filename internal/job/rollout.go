package job

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// A budget of failures stops nothing if all start together, so it brings batches of this size.
const budgetedBatch = "10%"

// Staged reports whether some targets may have to wait for others.
func (r Rollout) Staged() bool {
	return r.Batch != "" || r.Canary > 0 || r.MaxFailures != ""
}

// Pace is a Rollout worked out for one job.
type Pace struct {
	// Batch is how many targets may work at once.
	Batch int
	// Canary is how many must succeed before the rest start, and Budget how many may fail.
	Canary, Budget int
}

// Pace works the rollout out for count targets.
func (r Rollout) Pace(count int) (Pace, error) {
	pace := Pace{Batch: count, Canary: r.Canary, Budget: count}
	if r.Canary < 0 {
		return pace, errors.New("the number of canaries is negative")
	}
	if r.MaxFailures != "" {
		budget, ok := share(r.MaxFailures, count)
		if !ok {
			return pace, fmt.Errorf("the most failures to bear must be a count or a percentage, such as 0, 3 or 5%%, not %q", r.MaxFailures)
		}
		pace.Budget = int(budget)
		r.Batch = cmp.Or(r.Batch, budgetedBatch)
	}
	if r.FailHard {
		pace.Budget = 0
	}
	if r.Batch == "" {
		return pace, nil
	}
	size, ok := share(r.Batch, count)
	if !ok || size == 0 && count > 0 {
		return pace, fmt.Errorf("the batch size must be a count or a percentage above 0, such as 10 or 25%%, not %q", r.Batch)
	}
	if count >= r.Above {
		pace.Batch = max(1, int(size))
	}
	return pace, nil
}

// share reads a count, or a percentage of whole. It is at most whole.
func share(text string, whole int) (float64, bool) {
	digits, percent := strings.CutSuffix(text, "%")
	size, err := strconv.ParseFloat(digits, 64)
	ok := err == nil && size >= 0 && (percent || size == math.Trunc(size))
	if percent {
		size = size * float64(whole) / 100
	}
	return min(size, float64(whole)), ok
}

// Width is how many targets may work at once, given the outcomes so far. A canary that never started gives its place to another.
func (p Pace) Width(counts map[Outcome]int) int {
	if unproven := p.Canary - counts[Succeeded]; unproven > 0 {
		return min(p.Batch, unproven)
	}
	return p.Batch
}

// Stops returns why the rollout stops at a target, or nothing if it goes on. counts includes that target.
func (p Pace) Stops(target Target, counts map[Outcome]int) string {
	failures := counts[Failed] + counts[NoAnswer]
	switch outcome := target.Outcome(); {
	case outcome != Failed && outcome != NoAnswer:
		return ""
	case counts[Succeeded] < p.Canary:
		return "The rollout stopped at the canary " + target.Minion
	case p.Budget == 0:
		return "The rollout stopped at " + target.Minion
	case failures > p.Budget:
		return fmt.Sprintf("The rollout stopped at %s, with more failures than the %d allowed", target.Minion, p.Budget)
	}
	return ""
}
