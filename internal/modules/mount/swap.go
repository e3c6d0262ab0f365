package mount

import (
	"context"
	"slices"
	"strings"

	"brine/internal/call"
	"brine/internal/host/linefile"
	"brine/internal/lang/value"
)

func swaps(ctx context.Context, env *call.Env) (*value.Dict, error) {
	listing, err := env.Tool(ctx, "swapon", "-s")
	areas := &value.Dict{}
	for i, line := range linefile.Split(listing) {
		if words := strings.Fields(line); i > 0 && len(words) == 5 {
			areas.Set(realPath(unescape(words[0])), value.DictOf("type", words[1], "size", words[2], "used", words[3], "priority", words[4]))
		}
	}
	return areas, err
}

// Area is a swap device or file.
type Area struct {
	// Name is its path, or a tag such as `UUID=…`.
	Name string `salt:"name,required"`
}

// stats describes the area, or is nil if it is not in use.
func (a Area) stats(ctx context.Context, env *call.Env) (*value.Dict, error) {
	areas, err := swaps(ctx, env)
	stats, _ := areas.At(devicePath(ctx, env, a.Name)).(*value.Dict)
	return stats, err
}

func (a Area) activate(ctx context.Context, env *call.Env, options ...string) (*value.Dict, error) {
	if _, err := env.Tool(ctx, slices.Concat([]string{"swapon"}, options, []string{"--", a.Name})...); err != nil {
		return nil, err
	}
	return a.stats(ctx, env)
}

// Swap ensures that a swap area is in use.
type Swap struct {
	Area
	// Persist keeps it in the table.
	Persist bool `salt:"persist" default:"true"`
	Table
}

// Plan implements call.State.
func (a Swap) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	stats, err := a.stats(ctx, env)
	if err != nil {
		return call.Plan{}, err
	}
	var steps []step
	if stats == nil {
		details := &value.Dict{}
		steps = append(steps, step{change: details, do: func(ctx context.Context) error {
			stats, err := a.activate(ctx, env)
			details.Update(stats)
			return err
		}})
	}
	if a.Persist {
		// An existing entry keeps its options, such as a priority.
		file, change, err := a.put(entry{a.Name, "none", "swap", "defaults", "0", "0"}, Matching{})
		if err != nil {
			return call.Plan{}, err
		} else if change == added {
			steps = append(steps, saving(file, change))
		}
	}
	return planSteps("Swap "+a.Name, "activated", steps)
}

// SwapOn starts using a swap area.
type SwapOn struct {
	Area
	// Priority ranks it among the others.
	Priority string `salt:"priority"`
}

// Run implements call.Function.
func (a SwapOn) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	stats, err := a.stats(ctx, env)
	if stats != nil || err != nil {
		return value.DictOf("stats", stats, "new", false), err
	}
	var options []string
	if a.Priority != "" {
		options = []string{"-p", a.Priority}
	}
	stats, err = a.activate(ctx, env, options...)
	return value.DictOf("stats", stats, "new", true), err
}

// SwapOff stops using a swap area. It returns null if the area was not in use.
type SwapOff struct{ Area }

// Run implements call.Function.
func (a SwapOff) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	if stats, err := a.stats(ctx, env); stats == nil {
		return nil, err
	}
	_, err := env.Tool(ctx, "swapoff", "--", a.Name)
	return true, err
}

// Swaps returns the swap areas that are in use.
type Swaps struct{}

// Run implements call.Function.
func (Swaps) Run(ctx context.Context, env *call.Env) (value.Value, error) { return swaps(ctx, env) }
