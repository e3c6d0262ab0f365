package deploy

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// hostsReaching makes a host for each list, which reaches an operation at each of those lines in turn.
func hostsReaching(paths ...[]int) []*host {
	var hosts []*host
	for _, path := range paths {
		each := &host{}
		for _, line := range path {
			place := fmt.Sprintf("deploy.py:%d", line)
			each.operations = append(each.operations, &operation{Key: place, Place: place, Lines: []int{line}, host: each})
		}
		hosts = append(hosts, each)
	}
	return hosts
}

func TestOrderBreaksTiesByLine(t *testing.T) {
	for _, test := range []struct {
		paths [][]int
		want  []int
	}{
		{[][]int{{1, 10, 11}, {1, 9, 11}}, []int{1, 9, 10, 11}},
		{[][]int{{5, 2}, {3}}, []int{3, 5, 2}},
		{[][]int{{}, {4}}, []int{4}},
		{nil, nil},
	} {
		steps, err := order(hostsReaching(test.paths...))
		var got []int
		for _, step := range steps {
			got = append(got, step[0].Lines[0])
		}
		if err != nil || !slices.Equal(got, test.want) {
			t.Errorf("%v gave %v, %v; want %v", test.paths, got, err, test.want)
		}
	}
}

func TestOrderRefusesACycle(t *testing.T) {
	_, err := order(hostsReaching([]int{1, 2, 3}, []int{1, 3, 2}))
	if err == nil || !strings.HasPrefix(err.Error(), "deploy.py:2: ") {
		t.Errorf("got %v", err)
	}
}

func TestOrderKeepsEachHostsOwn(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		whole := rapid.SliceOfNDistinct(rapid.IntRange(1, 50), 0, 12, rapid.ID).Draw(t, "lines")
		paths := make([][]int, rapid.IntRange(1, 4).Draw(t, "hosts"))
		for i := range paths {
			paths[i] = slices.DeleteFunc(slices.Clone(whole), func(int) bool { return rapid.Bool().Draw(t, "skipped") })
		}
		hosts := hostsReaching(paths...)
		steps, err := order(hosts)
		if err != nil {
			t.Fatal(err)
		}
		ran, keys := map[*host][]*operation{}, map[string]bool{}
		for _, step := range steps {
			for _, operation := range step {
				ran[operation.host], keys[operation.Key] = append(ran[operation.host], operation), true
			}
		}
		if len(keys) != len(steps) {
			t.Fatalf("%d operations became %d steps", len(keys), len(steps))
		}
		for i, host := range hosts {
			if !slices.Equal(ran[host], host.operations) {
				t.Fatalf("the order of host %d changed", i)
			}
		}
	})
}
