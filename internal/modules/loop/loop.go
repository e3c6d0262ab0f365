// Package loop has the state that waits for a function's value.
package loop

import (
	"context"
	"fmt"
	"time"

	"brine/internal/call"
	"brine/internal/lang/value"
)

// Register adds this package's state.
func Register(r *call.Registry) {
	call.AddState[Until](r, "loop.until_no_eval")
}

// Until calls a function until its value is as expected. It fails if the time runs out, or the function gives an error.
type Until struct {
	// Function is the one to call.
	Function string `salt:"name,required"`
	// Expected is what its value is compared with.
	Expected value.Value `salt:"expected,required"`
	// Operator is eq, ne, lt, le, gt, ge or contains, or a function that takes the value and `expected`.
	Operator string `salt:"compare_operator" default:"eq"`
	// Timeout is how many seconds to keep trying.
	Timeout time.Duration `salt:"timeout" default:"60"`
	// Period is the seconds between tries.
	Period time.Duration `salt:"period" default:"1"`
	// FirstWait is the seconds before the first try.
	FirstWait time.Duration `salt:"init_wait"`
	// Args lists the function's arguments.
	Args []value.Value `salt:"args"`
	// Kwargs holds its keywords.
	Kwargs *value.Dict `salt:"kwargs"`
}

// Plan implements call.State.
func (a Until) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	if _, err := env.FindFunction(ctx, a.Function); err != nil {
		return call.Plan{}, err
	}
	matches, err := comparisonNamed(ctx, env, a.Operator)
	if err != nil {
		return call.Plan{}, fmt.Errorf("compare_operator is neither an operator nor a function: %w", err)
	}
	return call.Action{
		Would: a.Function + " would be called until its value is as expected",
		Did:   a.Function + " gave the expected value",
		Do:    func(ctx context.Context) error { return a.wait(ctx, env, matches) },
	}.Plan()
}

func (a Until) wait(ctx context.Context, env *call.Env, matches comparison) error {
	deadline := time.Now().Add(a.FirstWait + a.Timeout)
	for tries, pause := 1, a.FirstWait; ; tries, pause = tries+1, a.Period {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pause):
		}
		env.Changed() // What is waited for is done by others.
		got, err := env.Call(ctx, a.Function, a.Args, a.Kwargs)
		if err != nil {
			return err
		}
		if done, err := matches(ctx, got.Value, a.Expected); done || err != nil {
			return err
		}
		if time.Until(deadline) <= a.Period {
			return fmt.Errorf("%s did not give the expected value in %d tries", a.Function, tries)
		}
	}
}
