package service

import (
	"context"
	"fmt"
	"strings"

	"brine/internal/call"
	"brine/internal/job"
	"brine/internal/lang/bind"
	"brine/internal/lang/glob"
	"brine/internal/lang/value"
)

// Control does to a service what the function's name says, and returns true.
// The minion's own service is stopped or restarted only after the job has returned.
type Control struct {
	// Name is the service.
	Name string `salt:"name,required"`
	// NoBlock does not wait for the action to end.
	NoBlock bool `salt:"no_block"`
	Unmasking
	_ bind.Unsupported `salt:"root"`
	Windows
}

// Run implements call.Function.
func (a Control) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	target, err := find(ctx, env, a.Name)
	if err == nil {
		err = a.lift(ctx, env, a.Name)
	}
	action := strings.ReplaceAll(strings.TrimPrefix(env.Function, "service."), "_", "-")
	switch windows, ok := target.init.(scm); {
	case err != nil:
	case !ok && a.Windows != Windows{}:
		err = fmt.Errorf(`each of "timeout", "start_type" and "start_delayed" %w`, call.ErrWindowsOnly)
	case ok && (action == "start" || action == "restart"):
		err = windows.allowStart(a.Name)
	}
	if err != nil {
		return nil, err
	}
	target.noBlock = a.NoBlock
	_, err = target.tuned(a.Windows).control(ctx, action)
	if err != nil && !target.isSupervised() && ctx.Err() == nil {
		// A script's failure is an answer, as in Salt.
		env.Log.Error(err.Error())
		return job.Result{Value: false, Retcode: 1}, nil
	}
	return true, err
}

// Status reports whether a service is running. For a wildcard it returns a dict.
type Status struct {
	// Name is the service, or a wildcard.
	Name string `salt:"name,required"`
	// Sig is a pattern for the command line of its process, to use in place of a script's `status`.
	Sig string `salt:"sig"`
}

// Run implements call.Function.
func (a Status) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	target, err := find(ctx, env, a.Name)
	if err != nil {
		return nil, err
	}
	target.signature = a.Sig
	if !glob.IsPattern(a.Name) {
		return target.running(ctx)
	}
	names, err := target.init.list(ctx)
	statuses := &value.Dict{}
	for _, name := range glob.Filter(a.Name, names) {
		running, err := target.init.running(ctx, name)
		if err != nil {
			return nil, err
		}
		statuses.Set(name, running)
	}
	return statuses, err
}

// Is reports whether a service is as the function's name says.
type Is struct {
	// Name is the service.
	Name string           `salt:"name,required"`
	_    bind.Unsupported `salt:"root"`
}

// Run implements call.Function.
func (a Is) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	target, err := find(ctx, env, a.Name)
	if err != nil {
		return nil, err
	}
	return target.is(ctx, strings.TrimPrefix(env.Function, "service."))
}

func (s service) is(ctx context.Context, condition string) (bool, error) {
	switch condition {
	case "all":
		return true, nil
	case "running":
		return s.running(ctx)
	}
	available, enabled, err := s.init.inspect(ctx, s.name)
	return map[string]bool{"available": available, "missing": !available, "enabled": enabled, "disabled": !enabled}[condition], err
}

// List lists the services that are as the function's name says.
type List struct {
	_ bind.Unsupported `salt:"root"`
}

// Run implements call.Function.
func (List) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	system, err := detect(ctx, env)
	if err != nil {
		return nil, err
	}
	names, err := system.list(ctx)
	chosen := value.NewList()
	for _, name := range names {
		matches, err := service{env: env, init: system, name: name}.is(ctx, strings.TrimPrefix(env.Function, "service.get_"))
		if err != nil {
			return nil, err
		} else if matches {
			chosen.Append(name)
		}
	}
	return chosen, err
}

// Mask masks or unmasks a systemd service, and returns true.
type Mask Masked

// Run implements call.Function.
func (a Mask) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	if env.Function == "service.mask" {
		return call.Enforce(ctx, env, Masked(a))
	}
	return call.Enforce(ctx, env, Unmasked{Masked(a)})
}

// IsMasked reports whether a systemd service is masked.
type IsMasked Masked

// Run implements call.Function.
func (a IsMasked) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	units, err := systemdOnly(ctx, env, "masking a service")
	return units.masked(a.Name, a.Runtime), err
}

// ReloadUnits makes systemd read its unit files again.
type ReloadUnits struct{}

// Run implements call.Function.
func (ReloadUnits) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	units, err := systemdOnly(ctx, env, "reloading units")
	if err != nil {
		return nil, err
	}
	return true, units.reloadUnits(ctx)
}

// Show returns the properties of a systemd unit, as text.
type Show Is

// Run implements call.Function.
func (a Show) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	units, err := systemdOnly(ctx, env, "showing a unit")
	if err != nil {
		return nil, err
	}
	return units.show(ctx, a.Name)
}
