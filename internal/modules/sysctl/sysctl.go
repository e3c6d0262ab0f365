// Package sysctl sets the kernel's parameters, with sysctl(8).
package sysctl

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"brine/internal/call"
	"brine/internal/host/linefile"
	"brine/internal/host/process"
	"brine/internal/host/safefile"
	"brine/internal/lang/value"
)

// Register adds the sysctl module.
func Register(r *call.Registry) {
	call.AddState[Present](r, "sysctl.present")
	call.AddFunction[Present](r, "sysctl.persist")
	call.AddFunction[Assign](r, "sysctl.assign")
	call.AddQuery[Get](r, "sysctl.get")
	call.AddQuery[Show](r, "sysctl.show")
	call.AddQuery[DefaultConfig](r, "sysctl.default_config")
}

func parse(line string) (name, setting string) {
	name, setting, found := strings.Cut(strings.TrimSpace(line), "=")
	if !found || strings.IndexAny(name, "#;") == 0 {
		return "", ""
	}
	return strings.TrimSpace(name), strings.TrimSpace(setting)
}

// same ignores spacing, since the kernel prints tabs between numbers.
func same(a, b string) bool { return slices.Equal(strings.Fields(a), strings.Fields(b)) }

// Get returns a parameter's value in the running kernel.
type Get struct {
	// Name is the parameter, such as `vm.swappiness`.
	Name string `salt:"name,required"`
}

// Run implements call.Function.
func (a Get) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	setting, err := env.Tool(ctx, "sysctl", "-n", "--", a.Name)
	return strings.TrimRight(setting, "\n"), err
}

// Assign sets a parameter in the running kernel.
type Assign struct {
	Get
	// Value is its value.
	Value value.Value `salt:"value,required"`
}

// Run implements call.Function.
func (a Assign) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	output, err := env.Succeed(ctx, process.Command{Args: []string{"sysctl", "-w", "--", a.Name + "=" + value.Str(a.Value)}})
	// Some versions of procps exit with 0 after the kernel has refused.
	if err == nil && output.Stderr != "" {
		err = errors.New(strings.TrimSpace(output.Stderr))
	}
	return value.DictOf(a.Name, value.Str(a.Value)), err
}

// Present ensures that a parameter has a value, now and after a reboot. A value that the kernel refuses is not saved.
type Present struct {
	Assign
	// Config is the file. The default is /etc/sysctl.d/99-salt.conf under systemd, or else /etc/sysctl.conf.
	Config string `salt:"config"`
}

// Plan implements call.State.
func (a Present) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	wanted := value.Str(a.Value)
	entry := a.Name + " = " + wanted
	if name, _ := parse(entry); name != a.Name || name == "" || linefile.OneLine(entry) != nil {
		return call.Plan{}, fmt.Errorf("%q is not a line of sysctl.conf", entry)
	} else if a.Config == "" {
		a.Config = defaultConfig()
	}
	file, err := linefile.Read(a.Config)
	if err != nil {
		return call.Plan{}, err
	}
	isOurs := func(line string) bool { name, _ := parse(line); return name == a.Name }
	saved := false
	for _, line := range file.Lines {
		if name, setting := parse(line); name == a.Name {
			saved = same(setting, wanted)
		}
	}
	// An earlier state may yet load the module that has the parameter.
	current, unknown := a.Get.Run(ctx, env)
	live := unknown == nil && same(value.Str(current), wanted)
	if saved && live {
		return call.Unchanged("Sysctl value " + entry + " is already set")
	}
	return call.Action{
		Would:   "Sysctl option " + a.Name + " set to be changed to " + wanted,
		Did:     "Updated sysctl value " + entry,
		Changes: value.DictOf(a.Name, a.Value),
		Do: func(ctx context.Context) error {
			if !live {
				if _, err := a.Assign.Run(ctx, env); err != nil || saved {
					return err
				}
			}
			if !safefile.Stat(a.Config).Exists() {
				file.Lines = []string{"#", "# Kernel sysctl configuration", "#"}
			}
			file.Set(isOurs, entry)
			return errors.Join(safefile.MkdirAll(filepath.Dir(a.Config), safefile.Meta{}), file.Save())
		},
	}.Plan()
}

// Run implements call.Function.
func (a Present) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	if changed, err := call.Ensure(ctx, env, a); changed || err != nil {
		return "Updated", err
	}
	return "Already set", nil
}

func defaultConfig() string {
	if safefile.Stat("/run/systemd/system").IsDir() {
		return "/etc/sysctl.d/99-salt.conf"
	}
	return "/etc/sysctl.conf"
}

// DefaultConfig returns the file that parameters are saved in.
type DefaultConfig struct{}

// Run implements call.Function.
func (DefaultConfig) Run(context.Context, *call.Env) (value.Value, error) {
	return defaultConfig(), nil
}

// Show returns every parameter.
type Show struct {
	// ConfigFile is a file to read in place of the running kernel.
	ConfigFile value.Value `salt:"config_file"`
}

// Run implements call.Function.
func (a Show) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	var text string
	var err error
	if value.Truthy(a.ConfigFile) {
		if text, err = safefile.ReadText(value.Str(a.ConfigFile)); safefile.IsMissing(err) {
			return value.NewList(), nil
		}
	} else {
		var output process.Output
		output, err = env.Command(ctx, process.Command{Args: []string{"sysctl", "-a"}})
		text = output.Stdout
	}
	settings := &value.Dict{}
	for _, line := range linefile.Split(text) {
		if name, setting := parse(line); name != "" {
			settings.Set(name, setting)
		}
	}
	return settings, err
}
