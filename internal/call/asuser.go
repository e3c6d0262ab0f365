package call

import (
	"cmp"
	"context"

	"brine/internal/host/process"
)

// ForUser returns the command, set to run as the named user or else as the state's `runas`, if either is given.
func (e *Env) ForUser(ctx context.Context, name string, command process.Command) (process.Command, error) {
	if name = cmp.Or(name, e.RunAs); name == "" {
		return command, nil
	}
	user, err := e.Accounts().User(ctx, name)
	command.User = &user
	return command, err
}

// SucceedAs is Succeed for the command that ForUser returns.
func (e *Env) SucceedAs(ctx context.Context, name string, command process.Command) (process.Output, error) {
	command, err := e.ForUser(ctx, name, command)
	if err != nil {
		return process.Output{}, err
	}
	return e.Succeed(ctx, command)
}
