package service

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"brine/internal/call"
	"brine/internal/lang/value"
)

// Switch is a truth value that may be written as text, such as "False".
type Switch bool

// Bind implements bind.Binder.
func (s *Switch) Bind(arg value.Value) error {
	*s = Switch(value.Truthy(arg))
	if text, ok := arg.(string); ok {
		*s = Switch(strings.EqualFold(text, "true") || text == "1")
	}
	return nil
}

// Dead ensures that a service is not running. One that does not exist counts as dead.
type Dead struct {
	// Name is the service.
	Name string `salt:"name,required"`
	// Enable says whether it starts at boot. By default that is left as it is.
	Enable *Switch `salt:"enable"`
	// Sig is a pattern for the command line of its process, to use in place of a script's `status`.
	Sig string `salt:"sig"`
	// InitDelay is how many seconds to wait after acting on it.
	InitDelay time.Duration `salt:"init_delay"`
	// NoBlock does not wait for the action to end.
	NoBlock bool `salt:"no_block"`
	Windows
	Extra *value.Dict `salt:",extra"`
}

// Plan implements call.State.
func (a Dead) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	return a.plan(ctx, env, false)
}

// Watch implements call.Watcher.
func (a Dead) Watch(ctx context.Context, env *call.Env, _ []string) (call.Plan, error) {
	target, err := a.find(ctx, env)
	if err != nil {
		return call.Plan{}, err
	}
	if running, err := target.running(ctx); !running {
		return call.Plan{Comment: "Service is already stopped"}, err
	}
	return a.planAction(target, "stop"), nil
}

func (a Dead) find(ctx context.Context, env *call.Env) (service, error) {
	if a.Extra.Has("enabled") {
		return service{}, errors.New(`unknown argument "enabled": did you mean "enable"?`)
	}
	target, err := find(ctx, env, a.Name)
	target.signature, target.noBlock = a.Sig, a.NoBlock
	return target.tuned(a.Windows), err
}

// planMissing is for a service that does not exist, which under test=True an earlier state may yet bring.
func planMissing(env *call.Env, name string, needed bool) (call.Plan, error) {
	missing := fmt.Errorf("the named service %s is not available", name)
	switch {
	case env.Test:
		return call.Plan{
			Comment: "Service " + name + " not present; if created in this state run, it would have been managed",
			Apply:   func(context.Context) (call.Report, error) { return call.Report{}, missing },
		}, nil
	case needed:
		return call.Plan{}, missing
	}
	return call.Unchanged("The named service " + name + " is not available")
}

func (a Dead) plan(ctx context.Context, env *call.Env, run bool) (call.Plan, error) {
	target, err := a.find(ctx, env)
	if err != nil {
		return call.Plan{}, err
	}
	available, _, err := target.init.inspect(ctx, a.Name)
	if err != nil {
		return call.Plan{}, err
	} else if !available {
		return planMissing(env, a.Name, run)
	}
	running, err := target.running(ctx)
	if err != nil {
		return call.Plan{}, err
	}
	action, condition := "stop", "dead"
	if run {
		action, condition = "start", "running"
	}
	enable, toggle := a.Enable != nil && bool(*a.Enable), false
	if a.Enable != nil {
		if toggle, err = target.bootDiffers(ctx, enable); err != nil {
			return call.Plan{}, err
		}
	}
	if running == run && toggle {
		return target.planBoot(enable), nil
	} else if running == run {
		return call.Unchanged("The service " + a.Name + " is already " + condition)
	}
	return call.Plan{
		Comment: "Service " + a.Name + " is set to " + action,
		Apply: func(ctx context.Context) (call.Report, error) {
			changes := &value.Dict{}
			steps := []func() error{func() error {
				err := a.switchTo(ctx, target, action)
				if err == nil {
					changes.Set(a.Name, run)
				}
				return err
			}, func() error {
				if !toggle {
					return nil
				}
				boot, err := target.planBoot(enable).Apply(ctx)
				changes.Update(boot.Changes)
				return err
			}}
			// Windows does not start a service that is disabled.
			if run && enable && target.onWindows() {
				slices.Reverse(steps)
			}
			err := errors.Join(steps[0](), steps[1]())
			return call.Report{Comment: "Service " + a.Name + " is now " + condition, Changes: changes}, err
		},
	}, nil
}

// switchTo starts or stops the service, and checks that it worked.
func (a Dead) switchTo(ctx context.Context, target service, action string) error {
	if postponed, err := a.act(ctx, target, action); err != nil || postponed || a.NoBlock {
		return err
	}
	running, err := target.running(ctx)
	if err == nil && running != (action == "start") {
		err = fmt.Errorf("service %s failed to %s", a.Name, action)
	}
	return err
}

func (a Dead) act(ctx context.Context, target service, action string) (postponed bool, err error) {
	if postponed, err = target.control(ctx, action); err != nil {
		return false, fmt.Errorf("service %s failed to %s: %w", a.Name, action, err)
	}
	select {
	case <-ctx.Done():
		return postponed, context.Cause(ctx)
	case <-time.After(a.InitDelay):
		return postponed, nil
	}
}

func (a Dead) planAction(target service, action string) call.Plan {
	done := strings.Replace(action, "stop", "stopp", 1) + "ed"
	return call.Plan{
		Comment: "Service is set to be " + done,
		Apply: func(ctx context.Context) (call.Report, error) {
			postponed, err := a.act(ctx, target, action)
			report := call.Report{Comment: "Service " + done, Changes: value.DictOf(a.Name, err == nil)}
			if postponed {
				report.Comment = "Service will be " + done + " once this job has returned"
			}
			return report, err
		},
	}
}

// planBoot plans a change to whether the service starts at boot.
func (s service) planBoot(enable bool) call.Plan {
	action := "disable"
	if enable {
		action = "enable"
	}
	return call.Plan{
		Comment: "Service " + s.name + " set to be " + action + "d",
		Apply: func(ctx context.Context) (call.Report, error) {
			if _, err := s.control(ctx, action); err != nil {
				return call.Report{}, err
			}
			if differs, err := s.bootDiffers(ctx, enable); err != nil {
				return call.Report{}, err
			} else if differs {
				return call.Report{Comment: "Service " + s.name + " cannot be " + action + "d: it has no setting for that"}, nil
			}
			return call.Report{Comment: "Service " + s.name + " has been " + action + "d", Changes: value.DictOf(s.name, true), StillWatch: true}, nil
		},
	}
}

// Running ensures that a service is running. When something that it watches has changed, it restarts the service.
// The minion's own service is restarted only after the job has returned.
type Running struct {
	Dead
	// Reload reloads the service on a watch, in place of a restart. Windows always restarts it.
	Reload bool `salt:"reload"`
	// Force makes that reload a force-reload.
	Force bool `salt:"force"`
	// FullRestart is the same as a restart under every init system that Brine knows.
	FullRestart bool `salt:"full_restart"`
	Unmasking
}

// Unmasking is the arguments that lift a systemd mask before a service is acted on.
type Unmasking struct {
	// Unmask lifts a lasting mask.
	Unmask bool `salt:"unmask"`
	// UnmaskRuntime lifts a mask that lasts until the next boot.
	UnmaskRuntime bool `salt:"unmask_runtime"`
}

// masks returns the masks to lift, each as whether it is a runtime one.
func (u Unmasking) masks(name string) []bool {
	var masks []bool
	for runtime, lift := range map[bool]bool{false: u.Unmask, true: u.UnmaskRuntime} {
		if lift && (systemd{}).masked(name, runtime) {
			masks = append(masks, runtime)
		}
	}
	return masks
}

func (u Unmasking) lift(ctx context.Context, env *call.Env, name string) error {
	for _, runtime := range u.masks(name) {
		if err := (systemd{env}).setMask(ctx, name, false, runtime); err != nil {
			return err
		}
	}
	return nil
}

// Plan implements call.State.
func (a Running) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	plan, err := a.plan(ctx, env, true)
	if err != nil || len(a.masks(a.Name)) == 0 {
		return plan, err
	}
	return call.Plan{
		Comment: "Service " + a.Name + " is set to be unmasked",
		Apply: func(ctx context.Context) (call.Report, error) {
			if err := a.lift(ctx, env, a.Name); err != nil {
				return call.Report{}, err
			}
			if plan.Apply == nil {
				return call.Report{Comment: "Service " + a.Name + " was unmasked", Changes: value.DictOf(a.Name, true), StillWatch: true}, nil
			}
			return call.Execute(ctx, plan)
		},
	}, nil
}

// Watch implements call.Watcher.
func (a Running) Watch(ctx context.Context, env *call.Env, _ []string) (call.Plan, error) {
	target, err := a.find(ctx, env)
	if err != nil {
		return call.Plan{}, err
	}
	running, err := target.running(ctx)
	switch {
	case err != nil:
		return call.Plan{}, err
	case !running:
		return a.planAction(target, "start"), nil
	case target.onWindows():
		// It has no reload.
	case a.Reload && a.Force:
		return a.planAction(target, "force-reload"), nil
	case a.Reload:
		return a.planAction(target, "reload"), nil
	}
	return a.planAction(target, "restart"), nil
}

// Enabled ensures that a service starts at boot.
type Enabled struct {
	// Name is the service.
	Name string `salt:"name,required"`
	Windows
	Extra *value.Dict `salt:",extra"`
}

// Plan implements call.State.
func (a Enabled) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	return a.plan(ctx, env, true)
}

// Disabled ensures that a service does not start at boot.
type Disabled struct{ Enabled }

// Plan implements call.State.
func (a Disabled) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	return a.plan(ctx, env, false)
}

func (a Enabled) plan(ctx context.Context, env *call.Env, enable bool) (call.Plan, error) {
	target, err := find(ctx, env, a.Name)
	if err != nil {
		return call.Plan{}, err
	}
	target = target.tuned(a.Windows)
	available, _, err := target.init.inspect(ctx, a.Name)
	differs := false
	if available && err == nil {
		differs, err = target.bootDiffers(ctx, enable)
	}
	switch {
	case err != nil:
		return call.Plan{}, err
	case !available && enable:
		return planMissing(env, a.Name, true)
	case !differs:
		return call.Unchanged("Service " + a.Name + " is in the desired state")
	}
	return target.planBoot(enable), nil
}

// Masked ensures that systemd cannot start a service.
type Masked struct {
	// Name is the service.
	Name string `salt:"name,required"`
	// Runtime means the mask that lasts until the next boot.
	Runtime bool `salt:"runtime"`
}

// Plan implements call.State.
func (a Masked) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	return a.plan(ctx, env, true)
}

// Unmasked ensures that a systemd service is not masked.
type Unmasked struct{ Masked }

// Plan implements call.State.
func (a Unmasked) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	return a.plan(ctx, env, false)
}

func (a Masked) plan(ctx context.Context, env *call.Env, mask bool) (call.Plan, error) {
	units, err := systemdOnly(ctx, env, "masking a service")
	kind, done := "masked", "unmasked"
	if mask {
		done = kind
	}
	if a.Runtime {
		kind = "runtime masked"
	}
	if err != nil || units.masked(a.Name, a.Runtime) == mask {
		return call.Plan{Comment: "Service " + a.Name + " is already " + done}, err
	}
	return call.Plan{
		Comment: "Service " + a.Name + " would be " + done,
		Changes: value.DictOf(kind, value.DictOf("old", !mask, "new", mask)),
		Apply: func(ctx context.Context) (call.Report, error) {
			return call.Report{Comment: "Service " + a.Name + " was " + done}, units.setMask(ctx, a.Name, mask, a.Runtime)
		},
	}, nil
}
