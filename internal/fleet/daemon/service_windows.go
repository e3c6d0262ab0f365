package daemon

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/svc"
	"golang.org/x/sys/windows/svc/mgr"
)

// Serve runs work as a service of the service control manager, which started this process, until it is asked to stop.
// work calls ready once it is sure to run.
func Serve(ctx context.Context, name string, work func(ctx context.Context, ready func()) error) error {
	// A user who logs off raises the signal that would end ctx.
	running := &service{ctx: context.WithoutCancel(ctx), work: work}
	if err := svc.Run(name, running); err != nil {
		return fmt.Errorf("only the service control manager can start a service: %w", err)
	}
	return running.err
}

type service struct {
	ctx  context.Context
	work func(context.Context, func()) error
	err  error
}

// Execute implements svc.Handler. An exit code other than 0 makes the manager restart the service.
func (s *service) Execute(_ []string, requests <-chan svc.ChangeRequest, tell chan<- svc.Status) (ownCode bool, code uint32) {
	const waitHint = 10_000 // milliseconds
	ctx, stop := context.WithCancel(s.ctx)
	defer stop()
	ready, ended := make(chan struct{}, 1), make(chan error)
	go func() { ended <- s.work(ctx, func() { ready <- struct{}{} }) }()
	status := svc.Status{State: svc.StartPending, WaitHint: waitHint}
	for ticks := time.Tick(time.Second); ; {
		tell <- status
		progress := ticks
		if status.State == svc.Running {
			progress = nil
		}
		select {
		case <-progress:
			status.CheckPoint++
		case <-ready:
			status = svc.Status{State: svc.Running, Accepts: svc.AcceptStop | svc.AcceptShutdown}
		case request := <-requests:
			if request.Cmd == svc.Stop || request.Cmd == svc.Shutdown {
				status = svc.Status{State: svc.StopPending, WaitHint: waitHint}
				stop()
			}
		case s.err = <-ended:
			if ctx.Err() == nil {
				return true, 1
			}
			return false, 0
		}
	}
}

// Service is one of Brine's services, by name.
type Service string

func withManager(act func(*mgr.Mgr) error) error {
	manager, err := mgr.Connect()
	if err != nil {
		return fmt.Errorf("cannot reach the service control manager, which needs an administrator: %w", err)
	}
	return errors.Join(act(manager), manager.Disconnect())
}

func (s Service) with(act func(*mgr.Service) error) error {
	return withManager(func(manager *mgr.Mgr) error {
		opened, err := manager.OpenService(string(s))
		if err != nil {
			return fmt.Errorf("the service %s: %w", s, err)
		}
		return errors.Join(act(opened), opened.Close())
	})
}

// Install registers this program to run with args as SYSTEM, at boot and again after a failure. It updates a service that exists.
func (s Service) Install(title string, args []string) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	err = withManager(func(manager *mgr.Mgr) error {
		created, err := manager.CreateService(string(s), program, mgr.Config{DisplayName: title, StartType: mgr.StartAutomatic}, args...)
		if err != nil {
			return err
		}
		return created.Close()
	})
	if err != nil && !errors.Is(err, windows.ERROR_SERVICE_EXISTS) {
		return err
	}
	return s.with(func(installed *mgr.Service) error {
		line, err := windows.UTF16PtrFromString(windows.ComposeCommandLine(append([]string{program}, args...)))
		if err != nil {
			return err
		}
		const keep, forgetFailuresAfter = windows.SERVICE_NO_CHANGE, 24 * 60 * 60
		// The last action is repeated for every later failure.
		restarts := []mgr.RecoveryAction{{Type: mgr.ServiceRestart, Delay: 5 * time.Second}, {Type: mgr.ServiceRestart, Delay: 30 * time.Second}}
		flagErr := installed.SetRecoveryActionsOnNonCrashFailures(true)
		if errors.Is(flagErr, windows.ERROR_INVALID_LEVEL) {
			flagErr = nil // A manager that lacks the setting, as Wine's does, still runs the service.
		}
		return errors.Join(
			windows.ChangeServiceConfig(installed.Handle, keep, windows.SERVICE_AUTO_START, keep, line, nil, nil, nil, nil, nil, nil),
			installed.SetRecoveryActions(restarts, forgetFailuresAfter),
			flagErr,
		)
	})
}

// Uninstall stops the service and removes it.
func (s Service) Uninstall(ctx context.Context) error {
	if err := s.Stop(ctx); err != nil {
		return err
	}
	return s.with((*mgr.Service).Delete)
}

// Start returns once the service runs.
func (s Service) Start(ctx context.Context) error {
	return s.with(func(opened *mgr.Service) error {
		if err := opened.Start(); err != nil && !errors.Is(err, windows.ERROR_SERVICE_ALREADY_RUNNING) {
			return err
		}
		state, err := settle(ctx, opened)
		if err == nil && state != svc.Running {
			return fmt.Errorf("the service %s ended as it started; its log says why", s)
		}
		return err
	})
}

// Stop returns once the service has stopped.
func (s Service) Stop(ctx context.Context) error {
	return s.with(func(opened *mgr.Service) error {
		for {
			if state, err := settle(ctx, opened); err != nil || state == svc.Stopped {
				return err
			}
			_, err := opened.Control(svc.Stop)
			if err != nil && !errors.Is(err, windows.ERROR_SERVICE_NOT_ACTIVE) && !errors.Is(err, windows.ERROR_SERVICE_CANNOT_ACCEPT_CTRL) {
				return err
			}
		}
	})
}

// settle waits until a service is neither starting nor stopping.
func settle(ctx context.Context, opened *mgr.Service) (svc.State, error) {
	for {
		select {
		case <-ctx.Done():
			return 0, context.Cause(ctx)
		case <-time.After(100 * time.Millisecond):
		}
		if status, err := opened.Query(); err != nil || status.State != svc.StartPending && status.State != svc.StopPending {
			return status.State, err
		}
	}
}
