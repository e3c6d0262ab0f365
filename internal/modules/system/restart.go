package system

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strconv"

	"brine/internal/call"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
	"brine/internal/modules/reboot"
	"brine/internal/modules/reg/winreg"
)

// Countdown says when Windows goes down.
type Countdown struct {
	// Timeout is how many minutes users are given.
	Timeout int `salt:"timeout" default:"5"`
	// InSeconds makes that seconds.
	InSeconds bool `salt:"in_seconds"`
	// OnlyIfPending does nothing, and returns False, unless system.get_pending_reboot is true.
	OnlyIfPending bool `salt:"only_on_pending_reboot,keyword"`
}

func (c Countdown) start(ctx context.Context, env *call.Env, restart bool, options ...string) (value.Value, error) {
	if c.OnlyIfPending {
		if pending, err := (PendingReboot{}).Run(ctx, env); pending != true {
			return false, err
		}
	}
	if !c.InSeconds {
		c.Timeout *= 60
	}
	action := map[bool]string{true: "/r", false: "/s"}[restart]
	_, err := last(ctx, env, append([]string{"shutdown", action, "/f", "/t", strconv.Itoa(max(c.Timeout, 0))}, options...)...)
	return true, err
}

// WindowsRestart restarts Windows or, as system.halt and system.poweroff, turns it off. A minion stores its return first.
type WindowsRestart struct {
	Countdown
	_ bind.Unsupported `salt:"wait_for_reboot"`
}

// Run implements call.Function.
func (a WindowsRestart) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return a.start(ctx, env, env.Function == "system.reboot")
}

// WindowsShutdown turns Windows off, or restarts it. A minion stores its return first.
type WindowsShutdown struct {
	// Message is shown to users.
	Message string `salt:"message"`
	Countdown
	// Reboot starts the machine again.
	Reboot bool `salt:"reboot,keyword"`
	// ForceClose must be True: programs are closed without asking.
	ForceClose bool `salt:"force_close,keyword" default:"true"`
}

// Run implements call.Function.
func (a WindowsShutdown) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	switch {
	case !a.ForceClose:
		return nil, fmt.Errorf("force_close=False %w", bind.ErrUnsupported)
	case a.Message != "":
		return a.start(ctx, env, a.Reboot, "/c", a.Message)
	}
	return a.start(ctx, env, a.Reboot)
}

// PendingReboot reports whether Windows needs a reboot: for an update, a role, a file in use, a new name, a domain or an installer.
type PendingReboot struct{}

// Run implements call.Function.
func (PendingReboot) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	const software, control = `SOFTWARE\Microsoft\Windows\CurrentVersion\`, `SYSTEM\CurrentControlSet\`
	witnessed, err := reboot.Witnessed{}.Run(ctx, env)
	pending := witnessed == true
	for _, path := range []string{
		software + `WindowsUpdate\Auto Update\RebootRequired`, software + `Component Based Servicing\RebootPending`,
		software + `Component Based Servicing\RebootInProgress`, software + `Component Based Servicing\PackagesPending`,
		control + `Services\Netlogon\AvoidSpnSet`, control + `Services\Netlogon\JoinDomain`,
	} {
		exists, keyErr := winreg.Key{Hive: "HKLM", Path: path}.Exists()
		pending, err = pending || exists, cmp.Or(err, keyErr)
	}
	read := func(path, name string) value.Value {
		held, readErr := winreg.Key{Hive: "HKLM", Path: path}.Read(name)
		if !errors.Is(readErr, fs.ErrNotExist) {
			err = cmp.Or(err, readErr)
		}
		if held == nil {
			return nil
		}
		return held.Data()
	}
	pending = pending || value.Truthy(read(control+`Control\Session Manager`, "PendingFileRenameOperations")) ||
		value.Truthy(read(control+`Control\Session Manager`, "PendingFileRenameOperations2")) ||
		value.Truthy(read(`SOFTWARE\Microsoft\ServerManager`, "CurrentRebootAttempts")) ||
		!value.Equal(
			read(control+`Control\ComputerName\ComputerName`, "ComputerName"),
			read(control+`Control\ComputerName\ActiveComputerName`, "ComputerName"),
		)
	return pending, err
}
