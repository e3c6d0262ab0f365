package call

import (
	"context"
	"fmt"
	"strings"

	"brine/internal/lang/value"
)

// Action is a change that is done whole or not at all, and whose report is known beforehand.
type Action struct {
	// Would and Did are the comments under test=True and after the change.
	Would, Did string
	Changes    *value.Dict
	// Predicted shows Changes under test=True too. It follows Salt, state by state.
	Predicted bool
	Do        func(context.Context) error
}

// Plan returns the plan that carries the action out.
func (a Action) Plan() (Plan, error) {
	plan := Plan{Comment: a.Would, Apply: func(ctx context.Context) (Report, error) {
		if err := a.Do(ctx); err != nil {
			return Report{}, err
		}
		return Report{Comment: a.Did, Changes: a.Changes}, nil
	}}
	if a.Predicted {
		plan.Changes = a.Changes
	}
	return plan, nil
}

// Ensure plans a state and carries it out, for an execution function. It reports whether there was work to do.
func Ensure(ctx context.Context, env *Env, state State) (bool, error) {
	plan, err := state.Plan(ctx, env)
	if err != nil {
		return false, err
	}
	_, err = Execute(ctx, plan)
	return plan.Apply != nil, err
}

// Option returns a text from the settings or the pillar, as config.option finds it, or else fallback.
func (e *Env) Option(ctx context.Context, name, fallback string) (string, error) {
	if setting := e.Config.Text(name); setting != "" {
		return setting, nil
	}
	pillar, err := e.Pillar(ctx)
	if setting := pillar.At(name); value.Truthy(setting) {
		return value.Str(setting), nil
	}
	return fallback, err
}

// Operands refuses a text that a tool would read as an option.
func Operands(texts ...string) error {
	for _, text := range texts {
		if strings.HasPrefix(text, "-") {
			return fmt.Errorf("%q may not start with a dash", text)
		}
	}
	return nil
}
