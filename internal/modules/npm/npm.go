// Package npm manages Node's packages.
package npm

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"brine/internal/call"
	"brine/internal/host/process"
	"brine/internal/lang/bind"
	"brine/internal/lang/json"
	"brine/internal/lang/source"
	"brine/internal/lang/value"
	"brine/internal/modules/cmd"
)

// Register adds the npm module.
func Register(r *call.Registry) {
	call.AddState[Installed](r, "npm.installed")
	call.AddState[Removed](r, "npm.removed")
	call.AddFunction[Install](r, "npm.install")
	call.AddFunction[Removed](r, "npm.uninstall")
	call.AddQuery[List](r, "npm.list")
}

// Place says where npm works, and as whom.
type Place struct {
	// Dir is the project's folder. Without it, packages are global.
	Dir string `salt:"dir"`
	// User is who runs npm.
	User string `salt:"user,alias=runas"`
	// Env adds to npm's environment.
	Env cmd.Variables `salt:"env,keyword"`
}

func (p Place) run(ctx context.Context, env *call.Env, verb string, args ...string) (string, error) {
	words := []string{"npm", verb, "--json", "--no-update-notifier", "--global"}
	if p.Dir != "" {
		words[len(words)-1] = "--prefix=" + p.Dir
	}
	output, err := env.SucceedAs(ctx, p.User, process.Command{Args: append(words, args...), Dir: p.Dir, Env: p.Env})
	return output.Stdout, err
}

func parse(output string) (value.Value, error) {
	return json.Load(output, &source.File{Name: "npm's answer", Text: output})
}

// packages describes the installed packages that match the specifiers, or all.
func (p Place) packages(ctx context.Context, env *call.Env, specifiers ...string) (*value.Dict, error) {
	// npm exits with 1 when nothing matches or the tree has faults, and still answers.
	output, runErr := p.run(ctx, env, "ls", append([]string{"--depth=0", "--"}, specifiers...)...)
	answer, err := parse(output)
	if err != nil {
		return nil, fmt.Errorf("cannot list npm's packages: %w", cmp.Or(runErr, err))
	}
	found, _ := value.Child(answer, "dependencies")
	if packages, ok := found.(*value.Dict); ok {
		return packages, nil
	}
	return &value.Dict{}, nil
}

// Installed ensures that packages are installed.
type Installed struct {
	// Name is a package, or NAME@VERSION, unless `pkgs` is given.
	Name string `salt:"name,required"`
	// Pkgs lists several.
	Pkgs []string `salt:"pkgs"`
	Place
	// ForceReinstall installs them on every run.
	ForceReinstall bool `salt:"force_reinstall"`
	// Registry is the address to install from.
	Registry string `salt:"registry"`
}

// Plan implements call.State.
func (a Installed) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	if len(a.Pkgs) == 0 {
		a.Pkgs = []string{a.Name}
	}
	// An earlier state may yet bring npm, the folder or the user. If not, installing fails.
	installed, _ := a.packages(ctx, env)
	missing := slices.DeleteFunc(slices.Clone(a.Pkgs), func(specifier string) bool {
		return !a.ForceReinstall && a.satisfied(ctx, env, installed, specifier)
	})
	if len(missing) == 0 {
		return call.Unchanged("Package(s) '" + strings.Join(a.Pkgs, ", ") + "' satisfied")
	}
	return call.Plan{
		Comment: "NPM package(s) '" + strings.Join(missing, ", ") + "' are set to be installed",
		Changes: value.DictOf("old", value.NewList(), "new", value.ListOf(missing)),
		Apply: func(ctx context.Context) (call.Report, error) {
			_, err := Install{Pkgs: missing, Place: a.Place, Registry: a.Registry}.install(ctx, env)
			return call.Report{Comment: "Package(s) '" + strings.Join(missing, ", ") + "' successfully installed"}, err
		},
	}, nil
}

func (a Installed) satisfied(ctx context.Context, env *call.Env, installed *value.Dict, specifier string) bool {
	name, wanted := specifier, ""
	if at := strings.LastIndexByte(specifier, '@'); at > 0 {
		name, wanted = specifier[:at], specifier[at+1:]
	}
	version, ok := value.Child(installed.At(name), "version")
	if !ok || wanted == "" || version == wanted {
		return ok
	}
	inRange, _ := a.packages(ctx, env, specifier)
	return inRange.Has(name)
}

// Install installs packages or, without any, a project's dependencies. It returns npm's summary.
type Install struct {
	// Name is a package.
	Name string `salt:"pkg"`
	// Pkgs lists several.
	Pkgs []string `salt:"pkgs"`
	Place
	// Registry is the address to install from.
	Registry string `salt:"registry"`
	// DryRun changes nothing.
	DryRun bool         `salt:"dry_run"`
	_      bind.Ignored `salt:"silent"`
}

func (a Install) install(ctx context.Context, env *call.Env) (string, error) {
	args := []string{"--no-audit", "--no-fund", fmt.Sprint("--dry-run=", a.DryRun)}
	if a.Registry != "" {
		args = append(args, "--registry="+a.Registry)
	}
	return a.run(ctx, env, "install", slices.Concat(args, []string{"--"}, strings.Fields(a.Name), a.Pkgs)...)
}

// Run implements call.Function.
func (a Install) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	output, err := a.install(ctx, env)
	// A package's scripts may print before the summary.
	if summary, notJSON := parse(output); notJSON == nil {
		return summary, err
	}
	return output, err
}

// Removed removes a package.
type Removed struct {
	// Name is the package.
	Name string `salt:"name,required,alias=pkg"`
	Place
}

// Run implements call.Function.
func (a Removed) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	_, err := a.run(ctx, env, "uninstall", "--no-audit", "--", a.Name)
	return true, err
}

// Plan implements call.State.
func (a Removed) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	switch installed, err := a.packages(ctx, env); {
	case err != nil:
		return call.CannotLook(err)
	case !installed.Has(a.Name):
		return call.Unchanged("Package '" + a.Name + "' is not installed")
	}
	return call.Plan{
		Comment: "Package '" + a.Name + "' is set to be removed",
		Apply: func(ctx context.Context) (call.Report, error) {
			if _, err := a.Run(ctx, env); err != nil {
				return call.Report{}, err
			}
			return call.Report{Comment: "Package '" + a.Name + "' was successfully removed", Changes: value.DictOf(a.Name, "Removed")}, nil
		},
	}, nil
}

// List describes the packages that are installed at the top level.
type List struct {
	// Name limits the answer to one.
	Name string `salt:"pkg"`
	Place
	_ bind.Unsupported `salt:"depth"`
}

// Run implements call.Function.
func (a List) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return a.packages(ctx, env, strings.Fields(a.Name)...)
}
