// Package service starts, stops and enables services, under systemd, OpenRC, SysV init or Windows.
package service

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"brine/internal/call"
	"brine/internal/host/process"
	"brine/internal/host/safefile"
	"brine/internal/lang/bind"
)

// Register adds the service module.
func Register(r *call.Registry) {
	call.AddState[Running](r, "service.running")
	call.AddState[Dead](r, "service.dead")
	call.AddState[Enabled](r, "service.enabled")
	call.AddState[Disabled](r, "service.disabled")
	call.AddState[Masked](r, "service.masked")
	call.AddState[Unmasked](r, "service.unmasked")
	call.AddFunction[Control](r, "service.start", "service.stop", "service.restart", "service.reload",
		"service.force_reload", "service.enable", "service.disable")
	call.AddFunction[Mask](r, "service.mask", "service.unmask")
	call.AddFunction[ReloadUnits](r, "service.systemctl_reload")
	call.AddQuery[Status](r, "service.status")
	call.AddQuery[Is](r, "service.available", "service.missing", "service.enabled", "service.disabled")
	call.AddQuery[IsMasked](r, "service.masked")
	call.AddQuery[List](r, "service.get_all", "service.get_enabled", "service.get_disabled", "service.get_running")
	call.AddQuery[Show](r, "service.show")
	call.AddFunction[Create](r, "service.create")
	call.AddFunction[Modify](r, "service.modify")
	call.AddFunction[Delete](r, "service.delete")
	call.AddQuery[Info](r, "service.info", "service.getsid")
	call.AddQuery[Names](r, "service.get_service_name")
}

// initSystem is what manages the machine's services.
type initSystem interface {
	// inspect says whether a service exists, and whether it starts at boot.
	inspect(ctx context.Context, name string) (available, enabled bool, err error)
	running(ctx context.Context, name string) (bool, error)
	// control does one of: start, stop, restart, reload, force-reload, enable, disable.
	control(ctx context.Context, name, action string, noBlock bool) error
	list(ctx context.Context) ([]string, error)
}

var errNoInit = errors.New("no init system is running, so services cannot be managed: Brine looked for systemd, OpenRC and a SysV runlevel")

type initKey struct{}

// detect returns the init system that is running.
func detect(ctx context.Context, env *call.Env) (initSystem, error) {
	return call.Observed(env, initKey{}, func() (initSystem, error) {
		if manager := nativeManager(); manager != nil {
			return scm{env: env, manager: manager}, nil
		}
		if safefile.Stat("/run/systemd/system").IsDir() {
			return systemd{env}, nil
		}
		if safefile.Stat("/run/openrc/softlevel").Exists() {
			return openRC{scripts{env}}, nil
		}
		if env.Which("runlevel") != "" {
			output, err := env.Command(ctx, process.Command{Args: []string{"runlevel"}})
			if err != nil {
				return nil, err
			}
			if levels := strings.Fields(output.Stdout); output.Code == 0 && len(levels) == 2 {
				return sysV{scripts{env}, levels[1]}, nil
			}
		}
		return nil, errNoInit
	})
}

// service is one service of the running init system.
type service struct {
	env  *call.Env
	init initSystem
	name string
	// signature, if set, is a pattern for the command line of a process that shows the service to be running.
	signature string
	noBlock   bool
}

func find(ctx context.Context, env *call.Env, name string) (service, error) {
	if name == "" || strings.HasPrefix(name, "-") || strings.Contains(name, "/") {
		return service{}, fmt.Errorf("%q is not the name of a service", name)
	}
	system, err := detect(ctx, env)
	return service{env: env, init: system, name: name}, err
}

// tuned gives a Windows service its arguments.
func (s service) tuned(arguments Windows) service {
	if windows, ok := s.init.(scm); ok {
		windows.Windows = arguments
		s.init = windows
	}
	return s
}

func (s service) onWindows() bool {
	_, ok := s.init.(scm)
	return ok
}

// isSupervised reports whether the init system follows its services itself, with no scripts between.
func (s service) isSupervised() bool {
	_, ok := s.init.(systemd)
	return ok || s.onWindows()
}

// bootDiffers reports whether a service that exists is other than enabled, or other than disabled.
func (s service) bootDiffers(ctx context.Context, enable bool) (bool, error) {
	if windows, ok := s.init.(scm); ok {
		return windows.bootDiffers(s.name, enable)
	}
	_, enabled, err := s.init.inspect(ctx, s.name)
	return enabled != enable, err
}

func (s service) running(ctx context.Context) (bool, error) {
	if s.isSupervised() || s.signature == "" {
		return s.init.running(ctx, s.name)
	}
	pattern, err := regexp.Compile(s.signature)
	if err != nil {
		return false, fmt.Errorf(`"sig" is not a regular expression: %w`, err)
	}
	paths, err := filepath.Glob("/proc/[0-9]*/cmdline")
	return slices.ContainsFunc(paths, func(path string) bool {
		// A process may end at any time.
		words, _ := os.ReadFile(path)
		line := strings.TrimSpace(strings.ReplaceAll(string(words), "\x00", " "))
		return path != "/proc/"+strconv.Itoa(os.Getpid())+"/cmdline" && pattern.MatchString(line)
	}), err
}

// isOwn reports whether the service may be the minion that runs this job.
func (s service) isOwn() bool {
	if windows, ok := s.init.(scm); ok {
		chain, _ := windows.chain(s.name)
		return windows.holdsThisProcess(chain)
	}
	name := strings.TrimSuffix(s.name, ".service")
	groups, _ := os.ReadFile("/proc/self/cgroup")
	return name == "brine-minion" || name == "salt-minion" || strings.Contains(string(groups), "/system.slice/"+name+".service\n")
}

// control acts on the service. What would end this minion waits until the job's result is safe.
func (s service) control(ctx context.Context, action string) (postponed bool, err error) {
	defer s.env.Changed()
	if slices.Contains([]string{"stop", "restart", "force-reload"}, action) && s.isOwn() {
		return s.env.AfterReturn(ctx, func(ctx context.Context) error { return s.init.control(ctx, s.name, action, true) })
	}
	return false, s.init.control(ctx, s.name, action, s.noBlock)
}

// systemdOnly returns systemd, for what no other init system can do.
func systemdOnly(ctx context.Context, env *call.Env, what string) (systemd, error) {
	system, err := detect(ctx, env)
	units, ok := system.(systemd)
	if err == nil && !ok {
		err = fmt.Errorf("%s without systemd %w", what, bind.ErrUnsupported)
	}
	return units, err
}
