package output

import (
	"fmt"
	"strconv"
	"strings"

	"brine/internal/lang/value"
)

// tally counts one minion's states.
type tally struct {
	succeeded, failed, notRun, total int
	changed, warned                  int
	// In milliseconds. States that ran in parallel count for as long as the slowest took.
	serialTime, parallelTime float64
}

func (t *tally) add(one state, changed bool) {
	t.total += one.count
	switch one.At("result") {
	case true:
		t.succeeded += one.count
	case false:
		t.failed += one.count
	case nil:
		t.notRun += one.count
	}
	if changed {
		changes, _ := one.At("changes").(*value.Dict)
		byName, _ := changes.At(compressedChanges).(*value.Dict)
		t.changed += max(1, min(one.count, byName.Len()))
	}
	if one.Has("__parallel__") {
		t.parallelTime = max(t.parallelTime, one.duration())
	} else {
		t.serialTime += one.duration()
	}
}

func (r *run) summary(host string) {
	colors := r.colors
	size := len("Succeeded: ")
	if r.total > 0 {
		size += len(strconv.Itoa(max(r.succeeded, r.failed, r.notRun, r.warned)))
	}
	figure := func(label string, amount value.Value) string {
		return label + alignRight(value.Str(amount), size-len(label))
	}
	dashes, failColor := strings.Repeat("-", size), colors.cyan
	if r.failed > 0 {
		failColor = colors.red
	}
	r.line(colors.cyan, "\nSummary for ", host, "\n", dashes)
	r.write(colors.green, figure("Succeeded: ", r.succeeded+r.notRun), colors.end, r.changeCounts(), "\n")
	r.line(failColor, figure("Failed: ", r.failed))
	if r.StateOutputPercent && r.total > 0 {
		percent := func(count int) float64 { return round(float64(count)/float64(r.total)*100, 2) }
		r.line(colors.green, figure("Success %: ", percent(r.succeeded+r.notRun)))
		r.line(failColor, figure("Failure %: ", percent(r.failed)))
	}
	if r.warned > 0 {
		r.line(colors.lightRed, figure("Warnings: ", r.warned))
	}
	r.line(colors.cyan, dashes, fmt.Sprintf("\nTotal states run: %*d", size-7, r.total))
	if r.StateOutputProfile {
		elapsed, unit := r.serialTime+r.parallelTime, "ms"
		if elapsed > 999 {
			elapsed, unit = elapsed/1000, "s"
		}
		r.line(colors.cyan, fmt.Sprintf("Total run time: %*.3f %s", size-5, elapsed, unit))
	}
}

func (r *run) changeCounts() string {
	var counts []string
	if r.notRun > 0 {
		counts = append(counts, r.colors.lightYellow+"unchanged="+strconv.Itoa(r.notRun)+r.colors.end)
	}
	if r.changed > 0 {
		counts = append(counts, r.colors.green+"changed="+strconv.Itoa(r.changed)+r.colors.end)
	}
	if counts == nil {
		return ""
	}
	return " (" + strings.Join(counts, ", ") + ")"
}
