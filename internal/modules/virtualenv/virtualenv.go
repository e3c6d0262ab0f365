// Package virtualenv makes Python's virtual environments.
package virtualenv

import (
	"cmp"
	"context"
	"strings"

	"brine/internal/call"
	"brine/internal/host/process"
	"brine/internal/host/safefile"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
	"brine/internal/modules/cmd"
	"brine/internal/modules/pip"
)

// Register adds the virtualenv module.
func Register(r *call.Registry) {
	call.AddState[Managed](r, "virtualenv.managed", "virtualenv.manage")
	call.AddFunction[Create](r, "virtualenv.create")
}

// Create makes a virtual environment, with virtualenv or, if that is missing, with Python's venv.
type Create struct {
	// Path is its folder.
	Path string `salt:"name,required,alias=path"`
	// Program is the path of virtualenv, or `venv`.
	Program string `salt:"venv_bin"`
	// SystemSitePackages lets it see the system's packages.
	SystemSitePackages bool             `salt:"system_site_packages"`
	_                  bind.Unsupported `salt:"distribute"`
	// Clear empties it first.
	Clear bool `salt:"clear"`
	// Python is the interpreter to use.
	Python string           `salt:"python"`
	_      bind.Unsupported `salt:"extra_search_dir"`
	_      bind.Ignored     `salt:"never_download"`
	// Prompt is what its shell prompt shows.
	Prompt string `salt:"prompt"`
	// User is who makes and owns it.
	User  string           `salt:"user,keyword"`
	_     bind.Unsupported `salt:"symlinks upgrade,keyword"`
	Extra *value.Dict      `salt:",extra"`
}

func (a Create) create(ctx context.Context, env *call.Env) (process.Output, error) {
	defer env.Changed()
	args := []string{cmp.Or(a.Program, "virtualenv")}
	if a.Program == "venv" || a.Program == "" && env.Which("virtualenv") == "" {
		args = []string{cmp.Or(a.Python, "python3"), "-m", "venv"}
	} else if a.Python != "" {
		args = append(args, "--python="+a.Python)
	}
	for option, set := range map[string]bool{"--system-site-packages": a.SystemSitePackages, "--clear": a.Clear, "--prompt=" + a.Prompt: a.Prompt != ""} {
		if set {
			args = append(args, option)
		}
	}
	return env.SucceedAs(ctx, a.User, process.Command{Args: append(args, "--", a.Path)})
}

// Run implements call.Function.
func (a Create) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	output, err := a.create(ctx, env)
	return output.Describe(), err
}

// Managed ensures that a virtual environment exists, with packages in it.
type Managed struct {
	Create
	// Requirements are files of requirements: paths, or salt:// addresses.
	Requirements bind.CommaList `salt:"requirements"`
	// Pkgs lists requirements.
	Pkgs value.Value `salt:"pip_pkgs"`
	// Cwd is the folder to run pip in.
	Cwd string `salt:"cwd"`
	// Env adds to pip's environment.
	Env cmd.Variables `salt:"env_vars"`
	// Upgrade installs newer versions.
	Upgrade bool `salt:"pip_upgrade"`
	// IgnoreInstalled installs over what is there.
	IgnoreInstalled bool `salt:"pip_ignore_installed"`
	// ExistsAction is what pip does when a path exists: s, i, w or b.
	ExistsAction string `salt:"pip_exists_action"`
	// NoCacheDir turns off pip's cache.
	NoCacheDir bool `salt:"pip_no_cache_dir"`
	// CacheDir is the folder of that cache.
	CacheDir string `salt:"pip_cache_dir"`
	pip.Index
	_ bind.Unsupported `salt:"pip_download pip_download_cache"`
}

// Plan implements call.State.
func (a Managed) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	install := pip.Install{
		Pkgs: a.Pkgs, Requirements: a.Requirements, Place: pip.Place{BinEnv: a.Path, User: a.User, Cwd: a.Cwd, Env: a.Env}, Index: a.Index,
		Upgrade: a.Upgrade, IgnoreInstalled: a.IgnoreInstalled, ExistsAction: a.ExistsAction, NoCacheDir: a.NoCacheDir, CacheDir: a.CacheDir,
	}
	create := a.Clear || !safefile.Stat(a.Path+"/bin/python").Exists()
	fill := (value.Truthy(a.Pkgs) || len(a.Requirements) > 0) && (create || install.Needed(ctx, env))
	if !create && !fill {
		return call.Unchanged("virtualenv exists")
	}
	return call.Plan{
		Comment: "Virtualenv " + a.Path + " is set to be brought up to date",
		Apply: func(ctx context.Context) (call.Report, error) {
			report := call.Report{Comment: "Virtualenv " + a.Path + " is up to date", Changes: &value.Dict{}}
			if create {
				version, err := a.createAndAsk(ctx, env)
				if err != nil {
					return report, err
				}
				report.Changes.Set("new", version)
			}
			if !fill {
				return report, nil
			}
			before, after, err := install.Change(ctx, env)
			if added, removed := pip.Without(after, before), pip.Without(before, after); len(added)+len(removed) > 0 {
				report.Changes.Set("packages", value.DictOf("new", listOrBlank(added), "old", listOrBlank(removed)))
			}
			return report, err
		},
	}, nil
}

// createAndAsk makes the environment, and returns its Python's version.
func (a Managed) createAndAsk(ctx context.Context, env *call.Env) (string, error) {
	if _, err := a.create(ctx, env); err != nil {
		return "", err
	}
	// Salt reads only standard error, so that this is empty from Python 3.4 on.
	output, err := env.SucceedAs(ctx, a.User, process.Command{Args: []string{a.Path + "/bin/python", "-V"}})
	return strings.TrimSpace(output.Stderr), err
}

func listOrBlank(items []string) value.Value {
	if len(items) == 0 {
		return ""
	}
	return value.ListOf(items)
}
