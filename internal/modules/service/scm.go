package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"brine/internal/call"
	"brine/internal/host/process"
	"brine/internal/lang/bind"
)

// controlManager is the calls of Windows' service control manager. None of them waits.
type controlManager interface {
	services() ([]string, error)
	// sid returns "" if there is none.
	sid(name string) string
	status(name string) (runStatus, error)
	config(name string) (registration, error)
	// activeDependents lists all that would have to stop first, in the order in which to stop them.
	activeDependents(name string) ([]string, error)
	// send does nothing to a service that is already doing so.
	send(name string, order order) error
	create(name string, settings amendment) error
	amend(name string, settings amendment) error
	remove(name string) error
}

var errNoService = errors.New("there is no such service")

type order int

const (
	orderStart order = iota
	orderStop
	orderContinue
)

// runState and the start types have the numbers that Windows gives them.
type runState uint32

const (
	stateStopped runState = iota + 1
	stateStartPending
	stateStopPending
	stateRunning
	stateContinuePending
	statePausePending
	statePaused
)

const (
	startAuto     = 2
	startManual   = 3
	startDisabled = 4
)

func (s runState) String() string {
	return nameOf([]string{"0", "Stopped", "Start Pending", "Stop Pending", "Running", "Continue Pending", "Pause Pending", "Paused"}, uint32(s))
}

func (s runState) isPending() bool {
	return s != stateStopped && s != stateRunning && s != statePaused
}

type runStatus struct {
	state                                                 runState
	pid, accepts, exitCode, ownCode, checkPoint, waitHint uint32
}

const (
	defaultTimeout = 90 * time.Second
	// glanceTimeout is how long a look waits for a service that is between two states.
	glanceTimeout = 10 * time.Second
	pollPause     = 100 * time.Millisecond
)

// scm is the init system of Windows.
type scm struct {
	env     *call.Env
	manager controlManager
	Windows
}

// Windows is the arguments that only Windows' services take.
type Windows struct {
	// Timeout is how many seconds to wait for each service to start or stop; by default 90 (Windows).
	Timeout time.Duration `salt:"timeout,keyword"`
	// StartType is what to enable means: `auto` by default, or `manual` (Windows).
	StartType string `salt:"start_type,keyword"`
	// StartDelayed makes an automatic start wait for the other services (Windows).
	StartDelayed bool `salt:"start_delayed,keyword"`
}

func (s scm) inspect(_ context.Context, name string) (available, enabled bool, err error) {
	config, err := s.manager.config(name)
	if errors.Is(err, errNoService) {
		return false, false, nil
	}
	return err == nil, config.startType <= startAuto, err
}

// bootDiffers knows that a service which is started by hand is neither enabled nor disabled.
func (s scm) bootDiffers(name string, enable bool) (bool, error) {
	config, err := s.manager.config(name)
	if err != nil || !enable {
		return config.startType != startDisabled, err
	}
	if s.StartType == "" && config.startType < startAuto {
		return false, nil
	}
	wanted, err := s.enabling().resolve()
	return err == nil && (config.startType != *wanted.startType || s.StartDelayed && !config.delayed), err
}

func (s scm) enabling() Settings {
	return Settings{StartType: cmp.Or(s.StartType, "auto"), StartDelayed: &s.StartDelayed}
}

// await returns a service's status once done is content with it, or when the time is up.
func (s scm) await(ctx context.Context, name string, patience time.Duration, done func(runState) bool) (runStatus, error) {
	for deadline := time.Now().Add(patience); ; {
		status, err := s.manager.status(name)
		if err != nil || done(status.state) || time.Now().After(deadline) {
			return status, err
		}
		select {
		case <-ctx.Done():
			return status, context.Cause(ctx)
		case <-time.After(pollPause):
		}
	}
}

func (s scm) patience() time.Duration {
	return cmp.Or(s.Timeout, defaultTimeout)
}

func isSettled(state runState) bool { return !state.isPending() }

func (s scm) running(ctx context.Context, name string) (bool, error) {
	status, err := s.await(ctx, name, min(s.patience(), glanceTimeout), isSettled)
	if errors.Is(err, errNoService) {
		return false, nil
	}
	return status.state == stateRunning || status.state == stateStopPending, err
}

func (s scm) list(context.Context) ([]string, error) {
	names, err := s.manager.services()
	slices.Sort(names)
	return names, err
}

func (s scm) control(ctx context.Context, name, action string, noBlock bool) error {
	switch action {
	case "start":
		return s.start(ctx, name, noBlock)
	case "stop", "restart":
		return s.stop(ctx, name, action == "restart", noBlock)
	case "enable":
		return s.enabling().apply(s.manager.amend, name)
	case "disable":
		return s.manager.amend(name, amendment{startType: new(uint32(startDisabled))})
	}
	return fmt.Errorf("to %s a service on Windows %w", action, bind.ErrUnsupported)
}

// allowStart lets a disabled service be started by hand.
func (s scm) allowStart(name string) error {
	if config, err := s.manager.config(name); err != nil || config.startType != startDisabled {
		return err
	}
	return s.manager.amend(name, amendment{startType: new(uint32(startManual))})
}

func (s scm) start(ctx context.Context, name string, noBlock bool) error {
	status, err := s.await(ctx, name, s.patience(), func(state runState) bool { return state != stateStopPending && state != statePausePending })
	switch {
	case err != nil:
	case status.state == statePaused:
		err = s.manager.send(name, orderContinue)
	case status.state == stateStopped:
		err = s.manager.send(name, orderStart)
	}
	if err != nil || noBlock {
		return err
	}
	if status, err = s.await(ctx, name, s.patience(), isSettled); err == nil && status.state != stateRunning {
		err = s.notReached(name, status)
	}
	return err
}

func (s scm) notReached(name string, status runStatus) error {
	const serviceSpecific = 1066
	switch {
	case status.state != stateStopped:
		return fmt.Errorf("%s is still in the state %s, and the timeout is %s", name, status.state, s.patience())
	case status.exitCode == serviceSpecific:
		return fmt.Errorf("%s has stopped with its own code %d", name, status.ownCode)
	}
	return fmt.Errorf("%s has stopped with the code %d", name, status.exitCode)
}

// stop stops a service after those that depend on it and, for a restart, starts them all again.
func (s scm) stop(ctx context.Context, name string, restart, noBlock bool) error {
	chain, err := s.chain(name)
	if err != nil {
		return err
	}
	if s.holdsThisProcess(chain) {
		return s.handOver(ctx, chain, restart)
	}
	var stopped []string
	for _, each := range chain {
		if err = s.stopOne(ctx, each, noBlock && !restart && each == name); err != nil {
			break
		}
		stopped = append(stopped, each)
	}
	// What was stopped comes back, even after a failure further on.
	for _, each := range slices.Backward(stopped) {
		if restart {
			err = errors.Join(err, s.start(ctx, each, noBlock && each == chain[0]))
		}
	}
	return err
}

// chain lists all that stops with a service, itself last.
func (s scm) chain(name string) ([]string, error) {
	dependents, err := s.manager.activeDependents(name)
	return append(dependents, name), err
}

func (s scm) stopOne(ctx context.Context, name string, noBlock bool) error {
	// Between two states, a service takes no orders.
	status, err := s.await(ctx, name, s.patience(), isSettled)
	if err == nil && status.state.isPending() {
		err = s.notReached(name, status)
	}
	if err != nil || status.state == stateStopped {
		return err
	}
	if err = s.manager.send(name, orderStop); err != nil || noBlock {
		return err
	}
	if status, err = s.await(ctx, name, s.patience(), func(state runState) bool { return state == stateStopped }); err == nil && status.state != stateStopped {
		err = s.notReached(name, status)
	}
	return err
}

func (s scm) holdsThisProcess(names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		status, err := s.manager.status(name)
		return err == nil && int(status.pid) == os.Getpid()
	})
}

// handOver leaves the work to a program that outlives this one, since Windows has no restart of its own.
// The names travel in variables, which cmd.exe does not read as commands.
func (s scm) handOver(ctx context.Context, chain []string, restart bool) error {
	command := process.Command{Args: []string{"cmd.exe"}, Background: true}
	var steps, starts []string
	for i, name := range chain {
		if strings.Contains(name, `"`) {
			return fmt.Errorf("%q is not the name of a service", name)
		}
		variable := "BRINE_SERVICE_" + strconv.Itoa(i)
		command.Env = append(command.Env, variable+"="+name)
		steps = append(steps, `net.exe stop "%`+variable+`%"`)
		starts = slices.Insert(starts, 0, `net.exe start "%`+variable+`%"`)
	}
	// net.exe may give up before a slow service has stopped. To start one that runs does no harm.
	for try := 0; restart && try < startTries; try++ {
		steps = slices.Concat(steps, []string{`ping.exe -n ` + strconv.Itoa(2<<try) + ` 127.0.0.1`}, starts)
		steps[len(steps)-1] = "(" + steps[len(steps)-1] + " && exit)"
	}
	command.Line = `cmd.exe /d /s /c "` + strings.Join(steps, " & ") + `"`
	_, err := s.env.Command(ctx, command)
	return err
}

// startTries, with pauses that double from a second, spans two minutes. ping.exe is the only pause that needs no console.
const startTries = 6
