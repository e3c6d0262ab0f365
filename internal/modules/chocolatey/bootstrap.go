package chocolatey

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"brine/internal/call"
	"brine/internal/host/safefile"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
	"brine/internal/modules/fetch"
	"brine/internal/modules/reg/winreg"
)

// Bootstrap installs Chocolatey itself unless it is there, and says what it did.
type Bootstrap struct {
	// Force installs it although it is there.
	Force bool `salt:"force"`
	// Source is the address of its PowerShell installer.
	Source string `salt:"source" default:"https://community.chocolatey.org/install.ps1"`
	// Version is the one to install; by default the newest.
	Version string `salt:"version"`
}

// Run implements call.Function.
func (a Bootstrap) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	plan, err := Bootstrapped{Bootstrap: a}.Plan(ctx, env)
	if err != nil {
		return nil, err
	}
	report, err := call.Execute(ctx, plan)
	return report.Comment, err
}

// Bootstrapped ensures that Chocolatey itself is installed, at any version.
type Bootstrapped struct {
	// Name only names the state.
	Name string `salt:"name,required"`
	Bootstrap
}

// presentVersion returns nil if there is no Chocolatey.
func presentVersion(ctx context.Context, env *call.Env) (value.Value, error) {
	version, err := ownVersion(ctx, env)
	if errors.Is(err, exec.ErrNotFound) {
		return nil, nil
	}
	return version, err
}

// Plan implements call.State.
func (a Bootstrapped) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	old, err := presentVersion(ctx, env)
	if err != nil && !a.Force || old != nil && !a.Force {
		return call.Plan{Comment: "Chocolatey " + value.Str(old) + " is already installed"}, err
	}
	if strings.HasSuffix(fetch.Basename(a.Source), ".nupkg") {
		return call.Plan{}, fmt.Errorf(`a "source" that is a .nupkg %w: give a script that installs it`, bind.ErrUnsupported)
	}
	return call.Plan{Comment: "Chocolatey will be installed", Apply: func(ctx context.Context) (call.Report, error) {
		keywords := value.DictOf("source", a.Source, "shell", "powershell")
		if a.Version != "" {
			keywords.Set("env", value.DictOf("chocolateyVersion", a.Version))
		}
		result, err := env.Call(ctx, "cmd.script", nil, keywords)
		if err != nil {
			return call.Report{}, err
		}
		printed, _ := result.Value.(*value.Dict)
		version, err := presentVersion(ctx, env)
		if err == nil && (version == nil || result.Retcode != 0) {
			err = fmt.Errorf(
				"the script did not install Chocolatey, and exited with %d: %s %s",
				result.Retcode,
				value.Str(printed.At("stdout")),
				value.Str(printed.At("stderr")),
			)
		}
		if err != nil {
			return call.Report{}, err
		}
		return call.Report{Comment: "Installed chocolatey " + value.Str(version), Changes: value.DictOf("old", old, "new", version)}, nil
	}}, needWindows()
}

// Unbootstrapped ensures that Chocolatey itself is gone, with the portable programs in its folder.
type Unbootstrapped struct {
	// Name only names the state.
	Name string `salt:"name,required"`
}

// Plan implements call.State.
func (Unbootstrapped) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	old, err := presentVersion(ctx, env)
	if old == nil || err != nil {
		return call.Plan{Comment: "Chocolatey not found on this system"}, err
	}
	name := "Chocolatey " + value.Str(old)
	return call.Pending(name+" will be removed", "Uninstalled "+name, value.DictOf("old", old, "new", nil), func(ctx context.Context) error {
		if _, err := (Unbootstrap{}).Run(ctx, env); err != nil {
			return err
		}
		if path, _ := locate(env); path != "" {
			return fmt.Errorf("%s is still there", path)
		}
		return nil
	})
}

// Unbootstrap removes Chocolatey's folder, its variables and its entries in the PATH, and lists what it removed.
type Unbootstrap struct{}

// Run implements call.Function.
func (Unbootstrap) Run(_ context.Context, env *call.Env) (value.Value, error) {
	if err := needWindows(); err != nil {
		return nil, err
	}
	removed := value.NewList()
	for _, home := range homes(env) {
		// A variable that points somewhere else must not cost that folder.
		if !safefile.Stat(filepath.Join(home, "bin", "choco.exe")).Exists() && !safefile.Stat(filepath.Join(home, "choco.exe")).Exists() {
			continue
		}
		if err := safefile.RemoveAll(home); err != nil {
			return nil, err
		}
		removed.Append("Removed Directory: " + home)
	}
	for _, variables := range []winreg.Key{
		{Hive: "HKLM", Path: `SYSTEM\CurrentControlSet\Control\Session Manager\Environment`}, {Hive: "HKCU", Path: "Environment"},
	} {
		if err := forget(variables, homes(env), removed); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return removed, nil
}

// forget takes Chocolatey out of one of the registry's sets of variables.
func forget(variables winreg.Key, homes []string, removed *value.List) error {
	listing, err := variables.List()
	for _, variable := range listing.Values {
		switch name := strings.ToLower(variable.Name); {
		case err != nil:
		case strings.HasPrefix(name, "chocolatey"):
			err = variables.DeleteValue(variable.Name)
			removed.Append("Removed Environment Var: " + variable.Name)
		case name == "path":
			folders := strings.Split(value.Str(variable.Data()), ";")
			kept := slices.DeleteFunc(slices.Clone(folders), func(folder string) bool {
				folder = strings.ToLower(strings.TrimRight(folder, `\`))
				return strings.HasSuffix(folder, `\chocolatey\bin`) ||
					slices.ContainsFunc(homes, func(home string) bool { return strings.EqualFold(folder, filepath.Join(home, "bin")) })
			})
			if len(kept) == len(folders) {
				continue
			}
			if variable, err = winreg.NewValue(variable.Name, variable.Type, strings.Join(kept, ";")); err == nil {
				err = variables.Write(variable, false)
			}
			removed.Append("Removed Path Item: Chocolatey's, in " + variables.Hive)
		}
	}
	return err
}
