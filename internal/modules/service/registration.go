package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"brine/internal/call"
	"brine/internal/lang/value"
)

// registration is how a Windows service is set up.
type registration struct {
	binaryPath, displayName, description, loadOrderGroup, account string
	dependencies                                                  []string
	kind, startType, errorControl, tag                            uint32
	delayed                                                       bool
}

// amendment is what to set of a registration. A nil field is left as it is.
type amendment struct {
	binaryPath, displayName, description, loadOrderGroup, account, password *string
	dependencies                                                            *[]string
	kind, startType, errorControl                                           *uint32
	delayed                                                                 *bool
}

const kindInteractive = 0x100

// These name the numbers from 0, or the bits from 1.
func startTypes() []string    { return []string{"Boot", "System", "Auto", "Manual", "Disabled"} }
func errorControls() []string { return []string{"Ignore", "Normal", "Severe", "Critical"} }
func kindArguments() []string {
	return []string{"kernel", "filesystem", "adapter", "recognizer", "own", "share"}
}

func kindNames() []string {
	return []string{"Kernel Driver", "File System Driver", "Adapter Driver", "Recognizer Driver", "Win32 Own Process", "Win32 Share Process", "", "", "Interactive"}
}

func controlNames() []string {
	return []string{
		"Stop", "Pause/Continue", "Shutdown", "Change Parameters", "Netbind Change", "Hardware Profile Change",
		"Power Event", "Session Change", "Pre-Shutdown", "Time Change", "Trigger Event",
	}
}

func nameOf(names []string, number uint32) string {
	if uint64(number) < uint64(len(names)) {
		return names[number]
	}
	return strconv.FormatUint(uint64(number), 10)
}

// bitsOf names the bits that are set, or returns the number if none has a name.
func bitsOf(names []string, bits uint32) value.Value {
	set := value.NewList()
	for bit, name := range names {
		if bits&(1<<bit) != 0 && name != "" {
			set.Append(name)
		}
	}
	if len(set.Items) == 0 {
		return int(bits)
	}
	return set
}

// numberOf returns nil for an argument that was not given.
func numberOf(argument string, names []string, name string) (*uint32, error) {
	at := slices.IndexFunc(names, func(known string) bool { return strings.EqualFold(known, name) })
	switch {
	case name == "":
		return nil, nil
	case at < 0:
		return nil, fmt.Errorf("%q must be one of: %s", argument, strings.ToLower(strings.Join(names, ", ")))
	}
	return new(uint32(at)), nil
}

// Settings is the arguments that set a Windows service up.
type Settings struct {
	// Program is the path of the service's program.
	Program string `salt:"bin_path"`
	// Arguments follow it on the command line.
	Arguments string `salt:"exe_args"`
	// DisplayName is the name that the service is shown by.
	DisplayName *string `salt:"display_name"`
	// Description says what it does.
	Description *string `salt:"description"`
	// Kind is own, share, kernel or filesystem. A new service's is own.
	Kind string `salt:"service_type"`
	// StartType is auto, manual, disabled, boot or system. A new service's is manual.
	StartType string `salt:"start_type"`
	// StartDelayed makes an automatic start wait for the other services.
	StartDelayed *bool `salt:"start_delayed"`
	// ErrorControl is normal, ignore, severe or critical.
	ErrorControl string `salt:"error_control"`
	// LoadOrderGroup is the group that it starts with.
	LoadOrderGroup *string `salt:"load_order_group"`
	// Dependencies are the services that must start first.
	Dependencies *[]string `salt:"dependencies"`
	// Account is the user that it runs as. A new service's is LocalSystem.
	Account *string `salt:"account_name"`
	// Password is that user's.
	Password *string `salt:"account_password"`
	// Interactive lets it reach the desktop.
	Interactive *bool `salt:"run_interactive"`

	// kind is the service's present type, for Interactive to change.
	kind uint32
}

func (s Settings) resolve() (amendment, error) {
	resolved := amendment{
		displayName: s.DisplayName, description: s.Description, loadOrderGroup: s.LoadOrderGroup,
		account: s.Account, password: s.Password, dependencies: s.Dependencies, delayed: s.StartDelayed,
	}
	var faults [4]error
	var kindBit *uint32
	resolved.startType, faults[0] = numberOf("start_type", startTypes(), s.StartType)
	resolved.errorControl, faults[1] = numberOf("error_control", errorControls(), s.ErrorControl)
	kindBit, faults[2] = numberOf("service_type", kindArguments(), s.Kind)
	if kindBit != nil {
		s.kind = 1 << *kindBit
		resolved.kind = &s.kind
	}
	if s.Interactive != nil {
		resolved.kind = new(s.kind &^ kindInteractive)
		if *s.Interactive {
			*resolved.kind |= kindInteractive
		}
	}
	switch {
	case s.Program != "":
		// Unquoted, a path with a space could mean another program.
		resolved.binaryPath = new(strings.TrimSpace(`"` + strings.Trim(s.Program, `"'`) + `" ` + s.Arguments))
	case s.Arguments != "":
		faults[3] = errors.New(`"exe_args" needs "bin_path"`)
	}
	if s.Account != nil {
		if builtIn := builtInAccount(*s.Account); builtIn != "" {
			resolved.account, resolved.password = &builtIn, new("")
		}
	}
	if s.StartDelayed != nil && *s.StartDelayed && resolved.startType != nil && *resolved.startType != startAuto {
		return resolved, errors.New(`"start_delayed" needs the start type auto`)
	}
	return resolved, errors.Join(faults[:]...)
}

// builtInAccount returns the full name of an account that has no password, or "".
func builtInAccount(name string) string {
	return map[string]string{
		"localsystem": "LocalSystem", "localservice": `NT AUTHORITY\LocalService`, "networkservice": `NT AUTHORITY\NetworkService`,
	}[strings.ToLower(strings.TrimPrefix(name, `.\`))]
}

func (s Settings) apply(act func(string, amendment) error, name string) error {
	resolved, err := s.resolve()
	if err != nil {
		return err
	}
	return act(name, resolved)
}

func onWindows(ctx context.Context, env *call.Env, use func(scm) (value.Value, error)) (value.Value, error) {
	system, _ := detect(ctx, env)
	windows, ok := system.(scm)
	if !ok {
		return nil, fmt.Errorf("%s %w", env.Function, call.ErrWindowsOnly)
	}
	return use(windows)
}

func (s scm) describe(name string) (*value.Dict, error) {
	config, err := s.manager.config(name)
	if err != nil {
		return nil, err
	}
	status, err := s.manager.status(name)
	exitCode := value.Value(int(status.exitCode))
	if known, ok := map[uint32]string{0: "No Error", 1066: "Service Specific Error"}[status.exitCode]; ok {
		exitCode = known
	}
	return value.DictOf(
		"sid", cmp.Or(s.manager.sid(name), "Failed to get SID"), "BinaryPath", config.binaryPath, "LoadOrderGroup", config.loadOrderGroup,
		"TagID", int(config.tag), "Dependencies", value.ListOf(config.dependencies), "ServiceAccount", config.account,
		"DisplayName", config.displayName, "Description", config.description, "ServiceType", bitsOf(kindNames(), config.kind),
		"StartType", nameOf(startTypes(), config.startType), "StartTypeDelayed", config.delayed,
		"ErrorControl", nameOf(errorControls(), config.errorControl), "ControlsAccepted", bitsOf(controlNames(), status.accepts),
		"Status", status.state.String(), "Status_ExitCode", exitCode, "Status_ServiceCode", int(status.ownCode),
		"Status_CheckPoint", int(status.checkPoint), "Status_WaitHint", int(status.waitHint),
	), err
}

// Info describes a Windows service or, as service.getsid, returns its security identifier.
type Info struct {
	// Name is the service.
	Name string `salt:"name,required"`
}

// Run implements call.Function.
func (a Info) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return onWindows(ctx, env, func(windows scm) (value.Value, error) {
		info, err := windows.describe(a.Name)
		if env.Function == "service.getsid" {
			return info.At("sid"), err
		}
		return info, err
	})
}

// Names maps the display names of Windows services to their names.
type Names struct {
	// Names are names of either kind; without any, all.
	Names []value.Value `salt:"args,rest"`
}

// Run implements call.Function.
func (a Names) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return onWindows(ctx, env, func(windows scm) (value.Value, error) {
		names, err := windows.list(ctx)
		found := &value.Dict{}
		for _, name := range names {
			// One that may not be read is shown by its name.
			config, _ := windows.manager.config(name)
			shown := cmp.Or(config.displayName, name)
			if len(a.Names) == 0 || slices.ContainsFunc(a.Names, func(wanted value.Value) bool {
				return strings.EqualFold(value.Str(wanted), name) || strings.EqualFold(value.Str(wanted), shown)
			}) {
				found.Set(shown, name)
			}
		}
		return found, err
	})
}

// Create registers a new Windows service, and describes it.
type Create struct {
	// Name is the service.
	Name string `salt:"name,required"`
	Settings
}

// Run implements call.Function.
func (a Create) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return onWindows(ctx, env, func(windows scm) (value.Value, error) {
		if a.Program == "" {
			return nil, errors.New(`the argument "bin_path" is required`)
		}
		a.Kind, a.StartType, a.ErrorControl = cmp.Or(a.Kind, "own"), cmp.Or(a.StartType, "manual"), cmp.Or(a.ErrorControl, "normal")
		a.DisplayName = cmp.Or(a.DisplayName, &a.Name)
		if err := a.apply(windows.manager.create, a.Name); err != nil {
			return nil, err
		}
		return windows.describe(a.Name)
	})
}

// Modify sets what is given of a Windows service, and returns the new value of all that changed.
type Modify Create

// Run implements call.Function.
func (a Modify) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return onWindows(ctx, env, func(windows scm) (value.Value, error) {
		config, configErr := windows.manager.config(a.Name)
		before, err := windows.describe(a.Name)
		if err = cmp.Or(configErr, err); err != nil {
			return nil, err
		}
		a.kind = config.kind
		if a.StartDelayed != nil && *a.StartDelayed {
			a.StartType = cmp.Or(a.StartType, nameOf(startTypes(), config.startType))
		}
		if err := a.apply(windows.manager.amend, a.Name); err != nil {
			return nil, err
		}
		after, err := windows.describe(a.Name)
		changes := &value.Dict{}
		for _, key := range after.Names() {
			if !value.Equal(before.At(key), after.At(key)) && !strings.HasPrefix(key, "Status") {
				changes.Set(key, after.At(key))
			}
		}
		if a.Password != nil {
			changes.Set("ServiceAccountPassword", "XXX-REDACTED-XXX")
		}
		return changes, err
	})
}

// Delete removes a Windows service, and returns true. One that is running goes only once it has stopped.
type Delete struct {
	// Name is the service.
	Name string `salt:"name,required"`
	// Timeout is how many seconds to wait for it to go.
	Timeout time.Duration `salt:"timeout" default:"90"`
}

// Run implements call.Function.
func (a Delete) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return onWindows(ctx, env, func(windows scm) (value.Value, error) {
		err := windows.manager.remove(a.Name)
		if err == nil {
			_, err = windows.await(ctx, a.Name, a.Timeout, func(runState) bool { return false })
		}
		if errors.Is(err, errNoService) {
			return true, nil
		}
		return nil, cmp.Or(err, fmt.Errorf("%s is marked for deletion, and goes once it has stopped and no program has it open", a.Name))
	})
}
