package reactor

import (
	"context"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"brine/internal/lang/source"
	"brine/internal/lang/value"
	"brine/internal/lang/yaml"
)

func TestOrderAndFaults(t *testing.T) {
	file := &source.File{Name: "react.sls", Text: `
a: {local.test.last: [order: last]}
b: {local: [test.plain, tgt: m1]}
c: {local.cmd.run: [tgt: m1, echo hi]}
d: {runner.test.second: [order: 2], wheel.test.first: [order: 1]}
e: {local: [tgt: m1]}
`}
	data, err := yaml.Load(file.Text, file)
	if err != nil {
		t.Fatal(err)
	}
	reactions, faults := parse(data.(*value.Dict), file)
	var got []string
	for _, each := range reactions {
		got = append(got, each.function)
	}
	if want := []string{"test.first", "test.second", "test.plain", "test.last"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if len(faults) != 2 || !strings.Contains(faults[0].Error(), "react.sls:4:5: each item") || !strings.Contains(faults[1].Error(), "names no function") {
		t.Errorf("got the faults %v", faults)
	}
}

func TestANoBreakSpaceInArgsIsAFault(t *testing.T) {
	file := &source.File{Name: "react.sls", Text: "a:\n  runner.event.send:\n    - args:\n      - tag:\u00a0done\n"}
	data, err := yaml.Load(file.Text, file)
	if err != nil {
		t.Fatal(err)
	}
	if _, faults := parse(data.(*value.Dict), file); len(faults) != 1 || !strings.Contains(faults[0].Error(), `react.sls:2:3: "tag" has a no-break space`) {
		t.Errorf("got the faults %v", faults)
	}
}

func TestPoolKeepsToItsLimits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		runners, began := newPool(limits{Running: 2, Waiting: 5}), time.Now()
		starts := make([]time.Duration, 5)
		for i := range 6 {
			err := runners.add(func(context.Context) {
				starts[i] = time.Since(began) / time.Second
				time.Sleep(time.Second)
			})
			if refused := err != nil; refused != (i == 5) {
				t.Errorf("number %d: got %v", i, err)
			}
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		runners.serve(ctx)
		if want := []time.Duration{0, 0, 1, 1, 2}; !slices.Equal(starts, want) {
			t.Errorf("they began at the seconds %d, want %d", starts, want)
		}
	})
}
