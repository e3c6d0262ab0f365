// Package selinux manages SELinux's mode, booleans, modules, file contexts and ports.
package selinux

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"brine/internal/call"
	"brine/internal/host/safefile"
	"brine/internal/lang/value"
)

// Register adds the selinux module.
func Register(r *call.Registry) {
	call.AddState[Mode](r, "selinux.mode")
	call.AddState[Boolean](r, "selinux.boolean")
	call.AddState[Module](r, "selinux.module")
	call.AddState[ModuleInstall](r, "selinux.module_install")
	call.AddState[ModuleRemove](r, "selinux.module_remove")
	call.AddState[ContextPresent](r, "selinux.fcontext_policy_present")
	call.AddState[ContextAbsent](r, "selinux.fcontext_policy_absent")
	call.AddState[ContextApplied](r, "selinux.fcontext_policy_applied")
	call.AddState[PortPresent](r, "selinux.port_policy_present")
	call.AddState[PortAbsent](r, "selinux.port_policy_absent")
	call.AddQuery[GetEnforce](r, "selinux.getenforce")
	call.AddQuery[GetConfig](r, "selinux.getconfig")
	call.AddQuery[GetBoolean](r, "selinux.getsebool")
	call.AddQuery[ListModules](r, "selinux.list_semod")
	call.AddFunction[SetEnforce](r, "selinux.setenforce")
	call.AddFunction[SetBoolean](r, "selinux.setsebool")
	call.AddFunction[ContextApplied](r, "selinux.fcontext_apply_policy")
}

const configPath = "/etc/selinux/config"

type listingKey string

// listing runs a tool that only looks, once until the machine changes: semanage takes about a second to start.
func listing(ctx context.Context, env *call.Env, args ...string) (string, error) {
	return call.Observed(env, listingKey(strings.Join(args, "\x00")), func() (string, error) { return env.Tool(ctx, args...) })
}

func modeNamed(name string) string {
	return map[string]string{"enforcing": "Enforcing", "1": "Enforcing", "permissive": "Permissive", "0": "Permissive", "disabled": "Disabled"}[strings.ToLower(strings.TrimSpace(name))]
}

func modeLine() *regexp.Regexp { return regexp.MustCompile(`(?m)^[ \t]*SELINUX=["']?(\w*)["']?`) }

func configuredMode() (mode, text string, err error) {
	text, err = safefile.ReadText(configPath)
	if match := modeLine().FindStringSubmatch(text); match != nil {
		mode = modeNamed(match[1])
	}
	return mode, text, err
}

// Mode sets the mode, now and at boot. Going to or from `disabled` takes effect at the next boot.
type Mode struct {
	// Name is `enforcing`, `permissive` or `disabled`.
	Name string `salt:"name,required"`
}

// Plan implements call.State.
func (a Mode) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	wanted := modeNamed(a.Name)
	if wanted == "" {
		return call.Plan{}, fmt.Errorf("%s is not an accepted mode", a.Name)
	}
	running, err := env.Tool(ctx, "getenforce")
	if err != nil {
		return call.CannotLook(err)
	}
	configured, text, err := configuredMode()
	if err != nil {
		return call.Plan{}, err
	}
	// The nearest that a running kernel comes to disabled is permissive.
	running = modeNamed(running)
	switchNow := running != "Disabled" && (running == "Enforcing") != (wanted == "Enforcing")
	plan, old := call.Plan{Comment: "SELinux is already in " + wanted + " mode"}, configured
	if switchNow {
		old = running
	}
	if switchNow || configured != wanted {
		plan, _ = call.Foreseen(
			"SELinux mode is set to be changed to "+wanted,
			"SELinux has been set to "+wanted+" mode",
			value.DictOf("old", old, "new", wanted),
			func(ctx context.Context) error {
				line := "SELINUX=" + strings.ToLower(wanted)
				text = modeLine().ReplaceAllString(text, line)
				if !strings.Contains(text, line) {
					text += "\n" + line + "\n"
				}
				if err := safefile.ReplaceText(configPath, text); err != nil || !switchNow {
					return err
				}
				return env.Tools([]string{"setenforce", map[bool]string{true: "1", false: "0"}[wanted == "Enforcing"]})(ctx)
			},
		)
	}
	if (running == "Disabled") != (wanted == "Disabled") {
		plan.Warnings = []string{"SELinux will be " + wanted + " only after a reboot."}
	}
	return plan, nil
}

// GetEnforce returns the running mode.
type GetEnforce struct{}

// Run implements call.Function.
func (GetEnforce) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	running, err := env.Tool(ctx, "getenforce")
	return modeNamed(running), err
}

// GetConfig returns the mode of the next boot.
type GetConfig struct{}

// Run implements call.Function.
func (GetConfig) Run(context.Context, *call.Env) (value.Value, error) {
	mode, _, err := configuredMode()
	return mode, err
}

// SetEnforce sets the mode, and returns the running one.
type SetEnforce struct {
	// Name is `enforcing`, `permissive` or `disabled`.
	Name string `salt:"mode,required"`
}

// Run implements call.Function.
func (a SetEnforce) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	if _, err := call.Ensure(ctx, env, Mode(a)); err != nil {
		return nil, err
	}
	return GetEnforce{}.Run(ctx, env)
}

// GetBoolean returns a boolean's `State`, `Default` and `Description`, or nothing if there is no such boolean.
type GetBoolean struct {
	// Name is the boolean.
	Name string `salt:"boolean,required"`
}

func (a GetBoolean) find(ctx context.Context, env *call.Env) (*value.Dict, error) {
	text, err := listing(ctx, env, "semanage", "boolean", "--list")
	for line := range strings.Lines(strings.NewReplacer("(", " ", ",", " ", ")", " ").Replace(text)) {
		if fields := strings.Fields(line); len(fields) >= 3 && fields[0] == a.Name {
			return value.DictOf("State", fields[1], "Default", fields[2], "Description", strings.Join(fields[3:], " ")), nil
		}
	}
	return &value.Dict{}, err
}

// Run implements call.Function.
func (a GetBoolean) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return a.find(ctx, env)
}

// Setting is a boolean's value.
type Setting struct {
	// Value is `on` or `off`, or a boolean.
	Value string `salt:"value,required"`
	// Persist keeps it across boots.
	Persist bool `salt:"persist"`
}

// Boolean sets a boolean.
type Boolean struct {
	// Name is the boolean.
	Name string `salt:"name,required"`
	Setting
}

// Plan implements call.State.
func (a Boolean) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	wanted := map[string]string{"true": "on", "on": "on", "yes": "on", "1": "on", "false": "off", "off": "off", "no": "off", "0": "off"}[strings.ToLower(a.Value)]
	if wanted == "" {
		return call.Plan{}, fmt.Errorf("%s is not a valid value for the boolean", a.Value)
	}
	current, err := GetBoolean{a.Name}.find(ctx, env)
	if err != nil {
		return call.CannotLook(err)
	}
	if current.Len() == 0 {
		return call.Blocked(fmt.Errorf("the boolean %s is not available", a.Name))
	}
	changes, args := &value.Dict{}, []string{"setsebool"}
	if current.At("State") != wanted {
		changes.Set("State", value.DictOf("old", current.At("State"), "new", wanted))
	}
	if a.Persist && current.At("Default") != wanted {
		changes.Set("Default", value.DictOf("old", current.At("Default"), "new", wanted))
		args = append(args, "-P")
	}
	if changes.Len() == 0 {
		return call.Unchanged("Boolean is in the correct state")
	}
	return call.Pending(
		"Boolean "+a.Name+" is set to be changed to "+wanted,
		"Boolean "+a.Name+" has been set to "+wanted,
		changes,
		env.Tools(append(args, a.Name, wanted)),
	)
}

// SetBoolean sets a boolean.
type SetBoolean struct {
	GetBoolean
	Setting
}

// Run implements call.Function.
func (a SetBoolean) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return call.Enforce(ctx, env, Boolean{a.Name, a.Setting})
}

// modules returns whether each policy module is enabled.
func modules(ctx context.Context, env *call.Env) (map[string]bool, error) {
	text, err := listing(ctx, env, "semodule", "--list-modules=full")
	enabled := map[string]bool{}
	for line := range strings.Lines(text) {
		if fields := strings.Fields(line); len(fields) >= 3 {
			enabled[fields[1]] = fields[len(fields)-1] != "disabled"
		}
	}
	return enabled, err
}

// ListModules says whether each policy module is `Enabled`.
type ListModules struct{}

// Run implements call.Function.
func (ListModules) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	found, err := modules(ctx, env)
	listed := &value.Dict{}
	for _, name := range slices.Sorted(maps.Keys(found)) {
		listed.Set(name, value.DictOf("Enabled", found[name], "Version", nil))
	}
	return listed, err
}

// Module enables, disables, installs or removes a policy module.
type Module struct {
	// Name is the module.
	Name string `salt:"name,required"`
	// State is `Enabled` or `Disabled`.
	State string `salt:"module_state" default:"Enabled"`
	// Version must be `any`: semodule no longer reports versions.
	Version string `salt:"version" default:"any"`
	// Install installs the module first, on every run.
	Install bool `salt:"install"`
	// Source is the file to install. The default is the name.
	Source string `salt:"source"`
	// Remove removes the module.
	Remove bool `salt:"remove"`
}

// Plan implements call.State.
func (a Module) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	enable, known := map[string]bool{"enabled": true, "true": true, "on": true, "1": true, "disabled": false, "false": false, "off": false, "0": false}[strings.ToLower(a.State)]
	switch {
	case !known:
		return call.Plan{}, fmt.Errorf("%s is not a valid state for the module %s", a.State, a.Name)
	case a.Install && a.Remove:
		return call.Plan{}, errors.New("cannot install and remove at the same time")
	case a.Remove:
		return ModuleRemove{a.Name}.Plan(ctx, env)
	case a.Version != "any":
		return call.Plan{}, errors.New("version must be `any`: semodule reports no versions")
	}
	found, err := modules(ctx, env)
	if err != nil {
		return call.CannotLook(err)
	}
	state, toggle := "Enabled", []string{"semodule", "--enable=" + a.Name}
	if !enable {
		state, toggle[1] = "Disabled", "--disable="+a.Name
	}
	would, did, changes := "Module "+a.Name+" is set to be toggled to "+state, "Module "+a.Name+" has been set to "+state, value.DictOf(a.Name, state)
	switch enabled, installed := found[a.Name]; {
	case a.Install:
		if installed && enabled == enable {
			would, did, changes = "Module "+a.Name+" is set to be installed again", "Module "+a.Name+" is in the desired state", nil
		}
		return call.Pending(would, did, changes, env.Tools([]string{"semodule", "--install=" + cmp.Or(a.Source, a.Name)}, toggle))
	case !installed:
		return call.Blocked(fmt.Errorf("the module %s is not available", a.Name))
	case enabled == enable:
		return call.Unchanged("Module " + a.Name + " is in the desired state")
	}
	return call.Pending(would, did, changes, env.Tools(toggle))
}

// ModuleInstall installs a policy module on every run. It reports no changes.
type ModuleInstall struct {
	// Name is the module's file.
	Name string `salt:"name,required"`
}

// Plan implements call.State.
func (a ModuleInstall) Plan(_ context.Context, env *call.Env) (call.Plan, error) {
	return call.Pending(
		"Module "+a.Name+" is set to be installed",
		"Module "+a.Name+" has been installed",
		nil,
		env.Tools([]string{"semodule", "--install=" + a.Name}),
	)
}

// ModuleRemove ensures that a policy module is not installed.
type ModuleRemove struct {
	// Name is the module.
	Name string `salt:"name,required"`
}

// Plan implements call.State.
func (a ModuleRemove) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	found, err := modules(ctx, env)
	if err != nil {
		return call.CannotLook(err)
	}
	if _, installed := found[a.Name]; !installed {
		return call.Unchanged("Module " + a.Name + " is not installed")
	}
	return call.Pending(
		"Module "+a.Name+" is set to be removed",
		"Module "+a.Name+" has been removed",
		value.DictOf(a.Name, "Removed"),
		env.Tools([]string{"semodule", "--remove=" + a.Name}),
	)
}
