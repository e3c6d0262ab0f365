package call

import (
	"context"
	"errors"
	"os/exec"

	"brine/internal/lang/value"
)

// Pending plans an Action whose changes show only in a real run.
func Pending(would, did string, changes *value.Dict, do func(context.Context) error) (Plan, error) {
	return Action{Would: would, Did: did, Changes: changes, Do: do}.Plan()
}

// Foreseen plans an Action whose changes show under test=True too.
func Foreseen(would, did string, changes *value.Dict, do func(context.Context) error) (Plan, error) {
	return Action{Would: would, Did: did, Changes: changes, Predicted: true, Do: do}.Plan()
}

// Blocked is the plan of a state that lacks what an earlier state could still provide. It fails only in a real run.
func Blocked(cause error) (Plan, error) {
	return Pending("Cannot tell what would change: "+cause.Error(), "", nil, func(context.Context) error { return cause })
}

// CannotLook is the plan of a state whose look failed: Blocked if its tool is not installed, and otherwise that failure.
func CannotLook(cause error) (Plan, error) {
	if errors.Is(cause, exec.ErrNotFound) {
		return Blocked(cause)
	}
	return Plan{}, cause
}

// Enforce is Ensure for an execution function that returns True when all is well.
func Enforce(ctx context.Context, env *Env, state State) (value.Value, error) {
	_, err := Ensure(ctx, env, state)
	return err == nil, err
}

// Tools returns the work of running some tools in turn, each of which must exit with 0.
func (e *Env) Tools(commands ...[]string) func(context.Context) error {
	return func(ctx context.Context) error {
		for _, args := range commands {
			if _, err := e.Tool(ctx, args...); err != nil {
				return err
			}
		}
		return nil
	}
}
