// Package pip manages Python's packages.
package pip

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"brine/internal/call"
	"brine/internal/host/process"
	"brine/internal/host/safefile"
	"brine/internal/job"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
	"brine/internal/modules/cmd"
)

// Register adds the pip module.
func Register(r *call.Registry) {
	call.AddState[Installed](r, "pip.installed")
	call.AddState[Removed](r, "pip.removed")
	call.AddFunction[Install](r, "pip.install")
	call.AddFunction[Uninstall](r, "pip.uninstall")
	call.AddQuery[List](r, "pip.list")
	call.AddQuery[Freeze](r, "pip.freeze")
	call.AddQuery[Version](r, "pip.version")
}

// Place says which pip to run, and as whom.
type Place struct {
	// BinEnv is a virtual environment, or the path of pip or of Python. By default it is `python3`.
	BinEnv string `salt:"bin_env,alias=pip_bin"`
	// User is who runs pip.
	User string `salt:"user"`
	// Cwd is the folder to run it in.
	Cwd string `salt:"cwd"`
	// Env adds to its environment.
	Env cmd.Variables `salt:"env_vars"`
	_   bind.Ignored  `salt:"use_vt disable_version_check"`
}

func (p Place) run(ctx context.Context, env *call.Env, args ...string) (process.Output, error) {
	program := []string{p.BinEnv}
	switch {
	case p.BinEnv == "":
		program = []string{"python3", "-m", "pip"}
	case safefile.Stat(p.BinEnv).IsDir():
		program = []string{p.BinEnv + "/bin/python", "-m", "pip"}
	case strings.HasPrefix(p.BinEnv[strings.LastIndexByte(p.BinEnv, '/')+1:], "python"):
		program = append(program, "-m", "pip")
	}
	quiet := []string{"PIP_DISABLE_PIP_VERSION_CHECK=1", "PIP_NO_INPUT=1", "PYTHONUTF8=1"}
	return env.SucceedAs(ctx, p.User, process.Command{Args: append(program, args...), Dir: p.Cwd, Env: append(quiet, p.Env...)})
}

// report is what pip.install and pip.uninstall return.
func report(output process.Output, err error) (value.Value, error) {
	if err != nil && output.Code == 0 {
		return nil, err
	}
	return job.Result{Value: output.Describe(), Retcode: output.Code}, nil
}

type listKey struct{ place string }

// Packages lists the installed packages as NAME==VERSION, or those in a folder if one is given.
func (p Place) Packages(ctx context.Context, env *call.Env, folder string) ([]string, error) {
	key := listKey{strings.Join(append([]string{p.BinEnv, p.User, env.RunAs, p.Cwd, folder}, p.Env...), "\x00")}
	return call.Observed(env, key, func() ([]string, error) {
		args := []string{"list", "--format=freeze"}
		if folder != "" {
			args = append(args, "--path", folder)
		}
		output, err := p.run(ctx, env, args...)
		return strings.Fields(output.Stdout), err
	})
}

// Without returns the packages of one list that another lacks.
func Without(packages, others []string) []string {
	return slices.DeleteFunc(slices.Clone(packages), func(each string) bool { return slices.Contains(others, each) })
}

// List returns the version of each installed package.
type List struct {
	// Prefix is how their names start.
	Prefix string `salt:"prefix"`
	Place
}

// Run implements call.Function.
func (a List) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	packages, err := a.Packages(ctx, env, "")
	versions := &value.Dict{}
	for _, each := range packages {
		if name, version, _ := strings.Cut(each, "=="); strings.HasPrefix(canonical(name), canonical(a.Prefix)) {
			versions.Set(name, version)
		}
	}
	return versions, err
}

// Freeze lists the installed packages as NAME==VERSION.
type Freeze struct{ Place }

// Run implements call.Function.
func (a Freeze) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	packages, err := a.Packages(ctx, env, "")
	return value.ListOf(packages), err
}

// Version returns pip's own version.
type Version struct{ Place }

// Run implements call.Function.
func (a Version) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	output, err := a.run(ctx, env, "--version")
	version, _, _ := strings.Cut(strings.TrimPrefix(output.Stdout, "pip "), " ")
	return version, err
}

// Uninstall removes packages, and returns what pip said.
type Uninstall struct {
	// Pkgs is a list, or names with commas.
	Pkgs bind.CommaList   `salt:"pkgs,required"`
	_    bind.Unsupported `salt:"requirements"`
	Place
}

// Run implements call.Function.
func (a Uninstall) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return report(a.uninstall(ctx, env, a.Pkgs...))
}

func (p Place) uninstall(ctx context.Context, env *call.Env, names ...string) (process.Output, error) {
	return p.run(ctx, env, append([]string{"uninstall", "--yes", "--"}, names...)...)
}

// Removed ensures that a package is not installed.
type Removed struct {
	// Name is the package.
	Name string           `salt:"name,required"`
	_    bind.Unsupported `salt:"requirements log"`
	_    bind.Ignored     `salt:"proxy timeout"`
	Place
}

// Plan implements call.State.
func (a Removed) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	switch packages, err := a.Packages(ctx, env, ""); {
	case err != nil:
		return call.CannotLook(err)
	case versionOf(a.Name, packages) == "":
		return call.Unchanged("Package is not installed.")
	}
	remove := func(ctx context.Context) error { return a.remove(ctx, env) }
	return call.Pending("Package "+a.Name+" is set to be removed", "Package was successfully removed.", value.DictOf(a.Name, "Removed"), remove)
}

// remove looks again afterwards: pip exits with 0 when it leaves a package that is outside its environment.
func (a Removed) remove(ctx context.Context, env *call.Env) error {
	output, err := a.uninstall(ctx, env, a.Name)
	if err != nil {
		return err
	}
	env.Changed()
	packages, err := a.Packages(ctx, env, "")
	if versionOf(a.Name, packages) != "" {
		return fmt.Errorf("the package %s is still installed: %s", a.Name, strings.TrimSpace(output.Stdout))
	}
	return err
}

// canonical spells a name as pip compares it.
func canonical(name string) string {
	return strings.ToLower(strings.NewReplacer("_", "-", ".", "-").Replace(name))
}

func versionOf(name string, packages []string) string {
	wanted := canonical(name)
	for _, each := range packages {
		if other, version, _ := strings.Cut(each, "=="); len(other) == len(name) && canonical(other) == wanted {
			return version
		}
	}
	return ""
}

// splitRequirement returns the name in "name[extra] >= 1", and the rest without spaces.
func splitRequirement(requirement string) (name, rest string) {
	if end := strings.IndexAny(requirement, "[<>=!~;@ "); end >= 0 {
		return requirement[:end], strings.ReplaceAll(requirement[end:], " ", "")
	}
	return requirement, ""
}
