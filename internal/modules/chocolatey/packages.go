package chocolatey

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"brine/internal/call"
	"brine/internal/lang/value"
)

// Upgrade upgrades a package, or installs it if it is missing, and returns what Chocolatey printed.
type Upgrade struct {
	// Name is the package.
	Name string `salt:"name,required"`
	// Version is exact. By default it is the newest.
	Version string `salt:"version"`
	// Source is the feed to use, in place of those configured.
	Source string `salt:"source"`
	// Force installs the package although it is there.
	Force bool `salt:"force"`
	// Prereleases count too.
	Prereleases bool `salt:"pre_versions"`
	// InstallArgs go to the package's own installer.
	InstallArgs string `salt:"install_args"`
	// OverrideArgs makes them the only ones that it gets.
	OverrideArgs bool `salt:"override_args"`
	// ForceX86 installs the 32-bit build.
	ForceX86 bool `salt:"force_x86"`
	// PackageArgs go to the package's script.
	PackageArgs string `salt:"package_args"`
}

func (a Upgrade) run(ctx context.Context, env *call.Env, verb string, more options) (said, error) {
	if err := call.Operands(a.Name); err != nil {
		return said{}, err
	}
	args := options{verb, a.Name, "--yes", "--no-progress"}.with("--version", a.Version).with("--source", a.Source).
		when(a.Force, "--force").when(a.Prereleases, "--prerelease").when(a.ForceX86, "--forcex86").
		with("--install-arguments", a.InstallArgs).when(a.OverrideArgs, "--override-arguments").with("--package-parameters", a.PackageArgs)
	return choco(ctx, env, append(args, more...), codeNothingToDo)
}

// Run implements call.Function.
func (a Upgrade) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	result, err := a.run(ctx, env, "upgrade", nil)
	return result.text, err
}

// Update is chocolatey.upgrade, with the arguments that its older name had.
type Update struct {
	// Name is the package, or `all`.
	Name string `salt:"name,required"`
	// Source is the feed to use, in place of those configured.
	Source string `salt:"source"`
	// Prereleases count too.
	Prereleases bool `salt:"pre_versions"`
}

// Run implements call.Function.
func (a Update) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return Upgrade{Name: a.Name, Source: a.Source, Prereleases: a.Prereleases}.Run(ctx, env)
}

// Install installs a package, and returns what Chocolatey printed.
type Install struct {
	Upgrade
	// AllowMultiple keeps other versions beside it. Chocolatey 2 cannot.
	AllowMultiple bool `salt:"allow_multiple"`
	// Timeout is how many seconds Chocolatey gives the installer; by default 2700.
	Timeout string `salt:"execution_timeout"`
}

func (a Install) check(ctx context.Context, env *call.Env) error {
	if !a.AllowMultiple {
		return nil
	} else if a.Force {
		return errors.New(`"force" cannot be used with "allow_multiple"`)
	}
	old, err := isBeforeTwo(ctx, env)
	if err == nil && !old {
		err = errors.New(`"allow_multiple" needs Chocolatey 1: later ones hold one version of a package`)
	}
	return err
}

func (a Install) install(ctx context.Context, env *call.Env, downgrade bool) (said, error) {
	if err := a.check(ctx, env); err != nil {
		return said{}, err
	}
	return a.run(
		ctx,
		env,
		"install",
		options{}.when(a.AllowMultiple, "--allow-multiple").when(downgrade, "--allow-downgrade").with("--execution-timeout", a.Timeout),
	)
}

// Run implements call.Function.
func (a Install) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	result, err := a.install(ctx, env, false)
	return result.text, err
}

// InstallFeature turns a feature of Windows on, and returns what Chocolatey printed.
type InstallFeature struct {
	// Name is the feature.
	Name string `salt:"name,required"`
}

// Run implements call.Function.
func (a InstallFeature) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return Install{Upgrade: Upgrade{Name: a.Name, Source: "windowsfeatures"}}.Run(ctx, env)
}

// isListed reports whether Chocolatey keeps track of what it installs. It does not for a list in a file, or for another manager's packages.
func (a Upgrade) isListed() bool {
	switch strings.ToLower(a.Source) {
	case "windowsfeatures", "windowsfeature", "ruby", "python", "cygwin", "webpi":
		return false
	}
	return !strings.HasSuffix(a.Name, ".config") && !strings.HasSuffix(a.Name, ".nupkg") && a.Name != "all"
}

// change is a run of choco by a state.
type change struct {
	would, did string
	act        func(context.Context) (said, error)
	// worked checks the result, so that an exit code alone is never trusted.
	worked func(after packages) bool
}

func (c change) plan(env *call.Env, before packages) (call.Plan, error) {
	return call.Plan{Comment: c.would, Apply: func(ctx context.Context) (call.Report, error) {
		result, err := c.act(ctx)
		env.Changed()
		after, readErr := installed(ctx, env)
		if readErr != nil {
			return call.Report{}, errors.Join(err, readErr)
		}
		if err == nil && !c.worked(after) {
			err = fmt.Errorf("choco reported no failure, but its list of packages is not as wanted: %s", result.text)
		}
		if result.reboot != "" {
			c.did += " (" + result.reboot + ")"
		}
		return call.Report{Comment: c.did, Changes: difference(before.dict(), after.dict())}, err
	}}, nil
}

// Installed ensures that a Chocolatey package is installed. Without a version, any will do.
type Installed Install

// Plan implements call.State.
func (a Installed) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	before, err := installed(ctx, env)
	if err = cmp.Or(err, Install(a).check(ctx, env)); err != nil {
		return call.CannotLook(err)
	}
	have := before.newest(a.Name)
	a.Version = cmp.Or(a.Version, have)
	would := strings.TrimSpace(a.Name+" "+a.Version) + " will be installed"
	switch {
	case before.has(a.Name, a.Version) && !a.Force:
		return call.Unchanged(a.Name + " " + a.Version + " is already installed")
	case have != "" && !a.AllowMultiple:
		a.Force, would = true, would+" over "+have
	}
	return change{
		would: would, did: a.Name + " installed successfully",
		act: func(ctx context.Context) (said, error) {
			return Install(a).install(ctx, env, a.Force && have != "" && compare(a.Version, have) < 0)
		},
		worked: func(after packages) bool { return after.has(a.Name, a.Version) || !a.isListed() },
	}.plan(env, before)
}

// Upgraded ensures that a Chocolatey package is installed at a version, by default the newest, or at a later one.
type Upgraded Upgrade

// Plan implements call.State.
func (a Upgraded) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	before, err := installed(ctx, env)
	if err != nil {
		return call.CannotLook(err)
	}
	have, would := before.newest(a.Name), strings.TrimSpace(a.Name+" "+a.Version)+" will be installed"
	if have != "" && a.Version == "" {
		offered, err := List{Narrow: a.Name, Exact: true, Source: a.Source, Prereleases: a.Prereleases}.find(ctx, env)
		a.Version = offered.newest(a.Name)
		if err != nil || a.Version == "" {
			return call.Plan{Comment: "No version found to install", Warnings: []string{"No source offers " + a.Name}}, err
		}
	}
	if order := compare(have, a.Version); have != "" && (order > 0 || order == 0 && !a.Force) {
		return call.Unchanged(a.Name + " " + have + " is already installed")
	} else if have != "" {
		would = a.Name + " " + have + " will be upgraded to version " + a.Version
	}
	return change{
		would: would, did: a.Name + " upgraded successfully",
		act:    func(ctx context.Context) (said, error) { return Upgrade(a).run(ctx, env, "upgrade", nil) },
		worked: func(after packages) bool { return after.has(a.Name, a.Version) || !Upgrade(a).isListed() },
	}.plan(env, before)
}

// Uninstalled ensures that a Chocolatey package is not installed.
type Uninstalled struct {
	// Name is the package.
	Name string `salt:"name,required"`
	// Version removes the package only at that version.
	Version string `salt:"version"`
	// UninstallArgs go to the package's own uninstaller.
	UninstallArgs string `salt:"uninstall_args"`
	// OverrideArgs makes them the only ones that it gets.
	OverrideArgs bool `salt:"override_args"`
}

func (a Uninstalled) remove(ctx context.Context, env *call.Env, before packages, force bool) (said, error) {
	args := options{"uninstall", a.Name, "--yes"}.with("--version", a.Version).when(force, "--force").
		when(a.Version == "" && len(before.versionsOf(a.Name)) > 1, "--all-versions").
		with("--uninstall-arguments", a.UninstallArgs).when(a.OverrideArgs, "--override-arguments")
	return choco(ctx, env, args, codeNotInstalled, codeUninstalled)
}

// Plan implements call.State.
func (a Uninstalled) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	before, err := installed(ctx, env)
	if err != nil {
		return call.CannotLook(err)
	} else if !before.has(a.Name, a.Version) {
		return call.Unchanged("The package " + a.Name + " is not installed")
	}
	return change{
		would: a.Name + " " + cmp.Or(a.Version, before.newest(a.Name)) + " will be removed", did: a.Name + " uninstalled successfully",
		act:    func(ctx context.Context) (said, error) { return a.remove(ctx, env, before, false) },
		worked: func(after packages) bool { return !after.has(a.Name, a.Version) },
	}.plan(env, before)
}

// Uninstall removes a package, and returns what Chocolatey printed. It is no failure if the package was not there.
type Uninstall struct {
	Uninstalled
	// Force removes it although others depend on it.
	Force bool `salt:"force"`
}

// Run implements call.Function.
func (a Uninstall) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	before, err := installed(ctx, env)
	if err != nil || !before.has(a.Name, a.Version) && a.Name != "all" {
		return "The package " + a.Name + " is not installed", err
	}
	result, err := a.remove(ctx, env, before, a.Force)
	return result.text, err
}
