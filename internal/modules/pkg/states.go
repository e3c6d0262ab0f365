package pkg

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"brine/internal/call"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
	"brine/internal/modules/pkg/manager"
)

// Installed ensures that packages are installed, at the right versions. Those of one state go in one transaction, except on Windows.
// A virtual package counts as installed when something provides it.
type Installed struct {
	// Name is the package, unless `pkgs` or `sources` is given.
	Name string `salt:"name,required"`
	// Version is exact, a wildcard such as `1.5*`, comparisons such as `>=1.5,<2`, or `latest`.
	Version string `salt:"version"`
	// Refresh fetches the lists before installing. By default that is done once in a run.
	Refresh *bool `salt:"refresh"`
	// FromRepo is the repository, or with apt the release, to install from.
	FromRepo string `salt:"fromrepo"`
	// SkipVerify accepts unsigned packages.
	SkipVerify bool         `salt:"skip_verify"`
	_          bind.Ignored `salt:"skip_suggestions"`
	// Pkgs lists names, or NAME: VERSION.
	Pkgs List `salt:"pkgs"`
	// Sources lists NAME: ADDRESS for package files.
	Sources List `salt:"sources"`
	// AllowUpdates accepts a version later than the one given.
	AllowUpdates bool             `salt:"allow_updates"`
	_            bind.Unsupported `salt:"pkg_verify"`
	_            bind.Ignored     `salt:"normalize"`
	// IgnoreEpoch compares versions without epochs. By default it does if the version given has none.
	IgnoreEpoch *bool `salt:"ignore_epoch"`
	// Reinstall installs the packages again on every run.
	Reinstall bool `salt:"reinstall"`
	// UpdateHolds changes held packages too, as is always done with apt.
	UpdateHolds bool `salt:"update_holds"`
	// Hold holds the packages, or if false releases them.
	Hold *bool `salt:"hold"`
	// Debconf is the address of debconf answers to load first.
	Debconf string           `salt:"debconf"`
	_       bind.Unsupported `salt:"downloadonly"`
	InstallTuning
}

// Plan implements call.State.
func (a Installed) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	machine, err := open(ctx, env, a.Options, a.FromRepo)
	if err != nil {
		return call.Plan{}, err
	}
	machine.ignoreEpoch, machine.options.SkipVerify = a.IgnoreEpoch, a.SkipVerify
	work := installer{
		system: machine, InstallTuning: a.InstallTuning, refresh: a.Refresh, debconf: a.Debconf,
		reinstall: a.Reinstall, allowUpdates: a.AllowUpdates, updateHolds: a.UpdateHolds,
	}
	wishes, err := work.begin(a.Name, a.Version, a.Pkgs, a.Sources)
	if err != nil {
		return call.Plan{}, err
	}
	unmet, _, err := work.unmet(ctx, wishes)
	if err != nil {
		return call.Plan{}, err
	}
	if len(unmet) == 0 {
		return a.planHolds(ctx, machine, wishes)
	}
	plan := call.Plan{Comment: "The following packages would be installed/updated: " + listed(unmet)}
	if env.Test {
		plan.Changes = work.predict(ctx, unmet)
	}
	plan.Apply = func(ctx context.Context) (call.Report, error) {
		changes, err := work.fulfil(ctx, unmet)
		if err == nil && a.Hold != nil {
			err = machine.holdAfterInstall(ctx, namesOf(wishes), *a.Hold, changes)
		}
		return machine.report("The following packages were installed/updated: "+listed(unmet), changes), err
	}
	return plan, nil
}

// Watch implements call.Watcher.
func (a Installed) Watch(ctx context.Context, env *call.Env, _ []string) (call.Plan, error) {
	return a.Plan(ctx, env)
}

const allInstalled = "All specified packages are already installed"

func (a Installed) planHolds(ctx context.Context, machine *system, wishes []wish) (call.Plan, error) {
	if a.Hold == nil {
		return call.Unchanged(allInstalled)
	}
	wrong, err := machine.wronglyHeld(ctx, namesOf(wishes), *a.Hold)
	if err != nil || len(wrong) == 0 {
		return call.Plan{Comment: allInstalled}, err
	}
	return call.Plan{
		Comment: "The hold would be changed on: " + strings.Join(wrong, ", "),
		Apply: func(ctx context.Context) (call.Report, error) {
			changes, err := machine.setHolds(ctx, wrong, *a.Hold)
			return call.Report{Comment: "Changed the hold on: " + strings.Join(wrong, ", "), Changes: changes}, err
		},
	}, nil
}

// predict returns the changes that test=True shows. An earlier state may yet add the repository, so nothing fails here.
func (i installer) predict(ctx context.Context, wishes []wish) *value.Dict {
	var offers map[string]manager.Offer
	if wishes[0].source == "" {
		if !slices.ContainsFunc(wishes, func(wanted wish) bool { return wanted.constraint == nil }) {
			i.refresh = new(false)
		}
		offers, _ = i.offers(ctx, wishes)
	}
	changes := &value.Dict{}
	for _, wanted := range wishes {
		version := ""
		if (wanted.constraint == nil || wanted.constraint.Pinned() != "") && (!i.reinstall || i.inventory.Version(wanted.name) == "") {
			version = i.choose(wanted, offers[wanted.name])
		}
		changes.Set(wanted.name, transition("", cmp.Or(version, "installed")))
	}
	return changes
}

// Latest ensures that packages are installed at the newest versions that the repositories offer.
// It fetches the repositories' lists under test=True too.
type Latest struct {
	// Name is the package, unless `pkgs` is given.
	Name string `salt:"name,required"`
	// Refresh fetches the lists first. By default that is done once in a run.
	Refresh *bool `salt:"refresh"`
	// FromRepo is the repository, or with apt the release, to install from.
	FromRepo string `salt:"fromrepo"`
	// SkipVerify accepts unsigned packages.
	SkipVerify bool `salt:"skip_verify"`
	// Pkgs lists the packages.
	Pkgs List `salt:"pkgs"`
	// UpdateHolds changes held packages too, as is always done with apt.
	UpdateHolds bool `salt:"update_holds"`
	// Debconf is the address of debconf answers to load first.
	Debconf string           `salt:"debconf"`
	_       bind.Unsupported `salt:"sources downloadonly"`
	InstallTuning
}

// Plan implements call.State.
func (a Latest) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	machine, err := open(ctx, env, a.Options, a.FromRepo)
	if err != nil {
		return call.Plan{}, err
	}
	machine.options.SkipVerify = a.SkipVerify
	work := installer{system: machine, InstallTuning: a.InstallTuning, refresh: a.Refresh, updateHolds: a.UpdateHolds, debconf: a.Debconf}
	wishes, err := work.begin(a.Name, "", a.Pkgs, List{})
	if err != nil {
		return call.Plan{}, err
	}
	for i, wanted := range wishes {
		wishes[i] = wish{name: wanted.name, newest: true}
	}
	unmet, offers, err := work.unmet(ctx, wishes)
	if a.OnlyUpgrade {
		unmet = slices.DeleteFunc(unmet, func(wanted wish) bool { return machine.inventory.Version(wanted.name) == "" })
	}
	if err != nil || len(unmet) == 0 {
		return call.Plan{Comment: "All packages are up-to-date (" + listed(wishes) + ")."}, err
	}
	predicted := &value.Dict{}
	for _, wanted := range unmet {
		if offers[wanted.name].Candidate == "" {
			return call.Plan{}, fmt.Errorf("no information found for '%s'", wanted.name)
		}
		predicted.Set(wanted.name, transition(machine.inventory.Version(wanted.name), offers[wanted.name].Candidate))
	}
	return call.Plan{
		Comment: "The following packages would be installed/upgraded: " + listed(unmet),
		Changes: predicted,
		Apply: func(ctx context.Context) (call.Report, error) {
			changes, err := work.fulfil(ctx, unmet)
			return machine.report("The following packages were successfully installed/upgraded: "+listed(unmet), changes), err
		},
	}, nil
}

// Watch implements call.Watcher.
func (a Latest) Watch(ctx context.Context, env *call.Env, _ []string) (call.Plan, error) {
	return a.Plan(ctx, env)
}

// Uptodate ensures that every installed package is at its newest version.
type Uptodate struct {
	// Name only names the state.
	Name string `salt:"name,required"`
	// Refresh fetches the lists first.
	Refresh bool `salt:"refresh"`
	// Pkgs limits the upgrade to these packages.
	Pkgs List `salt:"pkgs"`
	// DistUpgrade lets the upgrade add and remove packages.
	DistUpgrade bool `salt:"dist_upgrade"`
	UpgradeTuning
}

// UpgradeTuning is the keyword arguments of an upgrade.
type UpgradeTuning struct {
	// FromRepo is the repository, or with apt the release, to upgrade from.
	FromRepo string `salt:"fromrepo,keyword"`
	// SkipVerify accepts unsigned packages.
	SkipVerify bool `salt:"skip_verify,keyword"`
	Tuning
}

// upgrades opens the system and returns the upgrades that it has, of the packages listed or else of all.
func (t UpgradeTuning) upgrades(ctx context.Context, env *call.Env, refresh, distUpgrade bool, only List) (*system, map[string]string, error) {
	machine, err := open(ctx, env, t.Options, t.FromRepo)
	if err != nil {
		return nil, nil, err
	}
	machine.options.SkipVerify, machine.options.DistUpgrade = t.SkipVerify, distUpgrade
	if err := machine.refresh(ctx, &refresh); err != nil {
		return nil, nil, err
	}
	upgrades, err := machine.manager.Upgrades(ctx, machine.options)
	maps.DeleteFunc(upgrades, func(name, _ string) bool {
		return only.given && !slices.ContainsFunc(only.items, func(item listItem) bool { return item.name == name })
	})
	return machine, upgrades, err
}

// upgrade upgrades everything or, if partial, only what is in upgrades.
func (s *system) upgrade(ctx context.Context, upgrades map[string]string, partial bool) (*value.Dict, error) {
	var targets []manager.Target
	for _, name := range slices.Sorted(maps.Keys(upgrades)) {
		targets = append(targets, manager.Target{Name: name, Version: upgrades[name], Newest: true})
	}
	return s.change(ctx, func() error {
		switch {
		case !partial:
			return s.manager.Upgrade(ctx, s.options)
		case len(targets) > 0:
			return s.manager.Install(ctx, targets, s.options)
		}
		return nil
	})
}

// Plan implements call.State.
func (a Uptodate) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	machine, upgrades, err := a.upgrades(ctx, env, a.Refresh, a.DistUpgrade, a.Pkgs)
	if err != nil || len(upgrades) == 0 {
		return call.Plan{Comment: "System is already up-to-date"}, err
	}
	predicted := &value.Dict{}
	for _, name := range slices.Sorted(maps.Keys(upgrades)) {
		predicted.Set(name, transition(machine.inventory.Version(name), upgrades[name]))
	}
	return call.Plan{
		Comment: "System update will be performed",
		Changes: predicted,
		Apply: func(ctx context.Context) (call.Report, error) {
			changes, err := machine.upgrade(ctx, upgrades, a.Pkgs.given)
			return machine.report("Upgrade ran successfully", changes), err
		},
	}, nil
}
