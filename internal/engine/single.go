package engine

import (
	"context"

	"brine/internal/call"
	"brine/internal/compile/sls"
	"brine/internal/lang/value"
)

// RunOne runs one state, given in its flat form, for a caller that is not itself a state run. It returns that state's result.
func RunOne(ctx context.Context, env *call.Env, low *value.Dict) (*value.Dict, error) {
	step, err := sls.FromLow(low)
	if err != nil {
		return nil, err
	}
	inner := *env
	inner.Progress = nil
	steps := []*sls.Step{step}
	results := Run(ctx, &inner, steps, steps, Options{}).Value.(*value.Dict).Entries()
	// After an interruption, the last result is the one that says so.
	return results[len(results)-1].Value.(*value.Dict), nil
}
