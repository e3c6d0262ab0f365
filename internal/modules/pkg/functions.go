package pkg

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"brine/internal/call"
	"brine/internal/lang/value"
	"brine/internal/modules/fetch"
	"brine/internal/modules/pkg/manager"
)

// Install installs or upgrades packages, and returns the versions that changed.
type Install struct {
	// Name is a package, or several with commas.
	Name string `salt:"name"`
	// Refresh fetches the lists first.
	Refresh bool `salt:"refresh"`
	// FromRepo is the repository, or with apt the release, to install from.
	FromRepo string `salt:"fromrepo"`
	// SkipVerify accepts unsigned packages.
	SkipVerify bool `salt:"skip_verify"`
	// Debconf is the address of debconf answers to load first.
	Debconf string `salt:"debconf"`
	// Pkgs lists names, or NAME: VERSION.
	Pkgs List `salt:"pkgs"`
	// Sources lists NAME: ADDRESS for package files.
	Sources List `salt:"sources"`
	// Reinstall installs a package again that is there already.
	Reinstall bool `salt:"reinstall"`
	// DownloadOnly fetches the packages into the manager's cache, and installs nothing.
	DownloadOnly bool `salt:"downloadonly"`
	// IgnoreEpoch compares versions without epochs. By default it does if the version given has none.
	IgnoreEpoch *bool `salt:"ignore_epoch"`
	// Version is exact, a wildcard, or comparisons such as `>=1.5,<2`.
	Version string `salt:"version,keyword"`
	// UpdateHolds changes held packages too, as is always done with apt.
	UpdateHolds bool `salt:"update_holds,keyword"`
	InstallTuning
}

// Run implements call.Function.
func (a Install) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	machine, err := open(ctx, env, a.Options, a.FromRepo)
	if err != nil {
		return nil, err
	}
	machine.ignoreEpoch, machine.options.SkipVerify, machine.options.DownloadOnly = a.IgnoreEpoch, a.SkipVerify, a.DownloadOnly
	work := installer{
		system: machine, InstallTuning: a.InstallTuning, refresh: &a.Refresh, debconf: a.Debconf,
		reinstall: a.Reinstall, updateHolds: a.UpdateHolds,
	}
	wishes, err := work.begin(a.Name, a.Version, a.Pkgs, a.Sources)
	if err != nil || len(wishes) == 0 {
		return &value.Dict{}, err
	}
	// An installer's word is not enough, so the function is held to the state's check.
	if _, onWindows := machine.manager.(*manager.Windows); onWindows && !a.DownloadOnly {
		return work.fulfil(ctx, wishes)
	}
	return work.install(ctx, wishes)
}

// Upgrade upgrades every package, and returns the versions that changed.
type Upgrade struct {
	// Refresh fetches the lists first.
	Refresh bool `salt:"refresh" default:"true"`
	// DistUpgrade lets the upgrade add and remove packages.
	DistUpgrade bool `salt:"dist_upgrade"`
	// Pkgs limits the upgrade to these packages.
	Pkgs List `salt:"pkgs,keyword"`
	// Name limits it to one.
	Name string `salt:"name,keyword"`
	// DownloadOnly fetches the packages into the manager's cache, and installs nothing.
	DownloadOnly bool `salt:"downloadonly,keyword,alias=download_only"`
	UpgradeTuning
}

// Run implements call.Function.
func (a Upgrade) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	if a.Name != "" && !a.Pkgs.given {
		a.Pkgs = List{given: true, items: []listItem{{name: a.Name}}}
	}
	machine, upgrades, err := a.upgrades(ctx, env, a.Refresh, a.DistUpgrade, a.Pkgs)
	if err != nil {
		return nil, err
	}
	machine.options.DownloadOnly = a.DownloadOnly
	return machine.upgrade(ctx, upgrades, a.Pkgs.given)
}

// ListUpgrades returns the version that an upgrade would bring of each package.
type ListUpgrades struct {
	// Refresh fetches the lists first.
	Refresh bool `salt:"refresh" default:"true"`
	// DistUpgrade counts upgrades that add or remove packages.
	DistUpgrade bool `salt:"dist_upgrade" default:"true"`
	UpgradeTuning
}

// Run implements call.Function.
func (a ListUpgrades) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	_, upgrades, err := a.upgrades(ctx, env, a.Refresh, a.DistUpgrade, List{})
	if err != nil {
		return nil, err
	}
	return tabulate(slices.Sorted(maps.Keys(upgrades)), func(name string) (value.Value, error) { return upgrades[name], nil })
}

// RefreshDB fetches the repositories' lists. With apt it returns, for each list, true if it was
// fetched, false if it could not be, and null if it was current. On Windows it renders the winrepo
// definitions, and counts their files under `total`, `success` and `failed`. Otherwise it returns true.
type RefreshDB struct {
	// FailHard makes it an error when apt could not fetch one of the lists or, by default, when a definition has a fault.
	FailHard *bool `salt:"failhard,keyword"`
	// Verbose lists the files of definitions too (Windows).
	Verbose bool `salt:"verbose,keyword"`
	Tuning
}

// Run implements call.Function.
func (a RefreshDB) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	tool, err := manager.For(fetch.InSaltenv(env, a.Saltenv))
	if err != nil {
		return nil, err
	}
	a.FromRepo, a.Asked, a.Options.Verbose = a.Repo, true, a.Verbose
	_, a.Strict = tool.(*manager.Windows)
	if a.FailHard != nil {
		a.Strict = *a.FailHard
	}
	fetched, err := manager.Refresh(ctx, env, tool, a.Options)
	if err != nil {
		return nil, fmt.Errorf("cannot fetch the package lists: %w", err)
	}
	return fetched, nil
}
