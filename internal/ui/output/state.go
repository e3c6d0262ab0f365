package output

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"brine/internal/lang/value"
)

const (
	tagSeparator      = "_|-"
	compressedChanges = "compressed changes"
)

// state is the result of one state.
type state struct {
	*value.Dict
	module, id, name, function string
	order                      float64
	// count is how many results were compressed into this one.
	count int
}

func isStateRun(data value.Value) bool {
	dict, _ := data.(*value.Dict)
	entries := dict.Peek().Entries()
	return len(entries) > 0 && strings.Contains(value.Str(entries[0].Key), tagSeparator)
}

// statesOf returns the results in a minion's return. One whose key is not a state's tag has no function.
func statesOf(returned *value.Dict) []state {
	states := make([]state, 0, returned.Len())
	for tag, item := range returned.All() {
		fields, _ := item.(*value.Dict)
		if !fields.Has("result") {
			continue
		}
		one := state{Dict: fields, order: number(fields.At("__run_num__")), count: 1}
		if parts := strings.Split(value.Str(tag), tagSeparator); len(parts) >= 4 {
			last := len(parts) - 1
			one.module, one.id, one.function = parts[0], parts[1], parts[last]
			one.name = strings.Join(parts[2:last], tagSeparator)
		}
		states = append(states, one)
	}
	return states
}

func number(v value.Value) float64 {
	switch v := v.(type) {
	case int:
		return float64(v)
	case float64:
		return v
	case string:
		parsed, _ := strconv.ParseFloat(strings.TrimSuffix(v, " ms"), 64)
		return parsed
	}
	return 0
}

func (s state) duration() float64 {
	return number(s.At("duration"))
}

func round(amount float64, places int) float64 {
	return number(strconv.FormatFloat(amount, 'f', places, 64))
}

// compress rolls the names of one ID that have the same result into one state.
func compress(states []state) []state {
	if slices.ContainsFunc(states, func(one state) bool { return !one.Has("__id__") || !one.Has("__sls__") }) {
		return states
	}
	var groups [][]state
	positions := map[[4]string]int{}
	for _, one := range states {
		key := [4]string{one.module, value.Str(one.At("__sls__")), value.Str(one.At("__id__")), value.Str(one.At("result"))}
		if _, seen := positions[key]; !seen {
			positions[key] = len(groups)
			groups = append(groups, nil)
		}
		groups[positions[key]] = append(groups[positions[key]], one)
	}
	compressed := make([]state, len(groups))
	for i, group := range groups {
		compressed[i] = rollUp(group)
	}
	return compressed
}

func rollUp(group []state) state {
	all := group[0]
	if len(group) == 1 {
		return all
	}
	all.Dict, all.count = all.Copy(), len(group)
	id := value.Str(all.At("__id__"))
	all.id = fmt.Sprintf("%s (%d)", id, all.count)
	all.name = strings.Join([]string{"state_compressed", value.Str(all.At("__sls__")), id, value.Str(all.At("result"))}, "_")
	changes, duration := value.NewDict(0), 0.0
	for i, one := range group {
		all.order = min(all.order, one.order)
		duration += one.duration()
		if started, ok := one.Get("start_time"); ok && value.Str(started) < value.Str(all.At("start_time")) {
			all.Set("start_time", started)
		}
		if value.Truthy(one.At("changes")) {
			changes.Set(value.Str(one.At("name")), one.At("changes"))
			if i > 0 {
				all.Set("changes", value.DictOf(compressedChanges, changes))
			}
		}
	}
	all.Set("duration", round(duration, 3))
	return all
}

func inRunOrder(a, b state) int {
	return cmp.Compare(a.order, b.order)
}
