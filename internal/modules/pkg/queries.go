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
	"brine/internal/lang/glob"
	"brine/internal/lang/value"
	"brine/internal/modules/pkg/manager"
	"brine/internal/modules/pkg/winrepo"
)

func query(ctx context.Context, env *call.Env, ask func(*system) (value.Value, error)) (value.Value, error) {
	machine, err := open(ctx, env, manager.Options{}, "")
	if err != nil {
		return nil, err
	}
	return ask(machine)
}

// tabulate returns a dict of the answer for each key.
func tabulate(keys []string, answer func(string) (value.Value, error)) (value.Value, error) {
	table := value.NewDict(len(keys))
	for _, key := range keys {
		item, err := answer(key)
		if err != nil {
			return nil, err
		}
		table.Set(key, item)
	}
	return table, nil
}

// oneOrTable is tabulate, except that one key gives its answer alone, and none gives "".
func oneOrTable(keys []string, answer func(string) (value.Value, error)) (value.Value, error) {
	switch len(keys) {
	case 0:
		return "", nil
	case 1:
		return answer(keys[0])
	}
	return tabulate(keys, answer)
}

func texts(items []value.Value) []string {
	converted := make([]string, len(items))
	for i, item := range items {
		converted[i] = value.Str(item)
	}
	return converted
}

func showVersions(versions []string, asList bool) value.Value {
	if asList {
		return value.ListOf(versions)
	}
	return strings.Join(versions, ",")
}

// Version returns a package's installed version, or "". For several names, or a wildcard, it returns a dict.
type Version struct {
	// Names are the packages.
	Names []value.Value `salt:"names,rest"`
	// AsList gives each package a list of versions.
	AsList bool `salt:"versions_as_list"`
	Definitions
	Extra *value.Dict `salt:",extra"`
}

// Run implements call.Function.
func (a Version) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return a.query(ctx, env, func(machine *system) (value.Value, error) {
		var names []string
		show := oneOrTable
		for _, pattern := range texts(a.Names) {
			names = append(names, expand(pattern, machine.inventory.Versions)...)
			if glob.IsPattern(pattern) {
				show = tabulate
			}
		}
		return show(names, func(name string) (value.Value, error) {
			return showVersions(machine.inventory.Versions[machine.inventory.Normalize(name)], a.AsList), nil
		})
	})
}

// VersionCmp returns -1, 0 or 1 as the first version is older than, the same as, or newer than the second.
type VersionCmp struct {
	// First is a version.
	First string `salt:"pkg1,required,alias=ver1"`
	// Second is the version to compare it with.
	Second string `salt:"pkg2,required,alias=ver2"`
	// IgnoreEpoch leaves out what comes before a colon.
	IgnoreEpoch bool        `salt:"ignore_epoch"`
	Extra       *value.Dict `salt:",extra"`
}

// Run implements call.Function.
func (a VersionCmp) Run(_ context.Context, env *call.Env) (value.Value, error) {
	tool, err := manager.For(env)
	if err != nil {
		return nil, err
	}
	return cmp.Compare((&system{manager: tool, ignoreEpoch: &a.IgnoreEpoch}).compare(a.First, a.Second), 0), nil
}

// NormalizeName returns a package's name without the machine's own architecture.
type NormalizeName struct {
	// Name is the package.
	Name string `salt:"name,required"`
}

// Run implements call.Function.
func (a NormalizeName) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return query(ctx, env, func(machine *system) (value.Value, error) { return machine.inventory.Normalize(a.Name), nil })
}

// ListPkgs returns the version of every installed package.
type ListPkgs struct {
	// AsList gives each package a list of versions.
	AsList bool `salt:"versions_as_list"`
	// Removed lists the packages that left files behind instead (apt).
	Removed bool             `salt:"removed"`
	_       bind.Unsupported `salt:"purge_desired attr root"`
	// Components lists system components too (Windows).
	Components bool `salt:"include_components,keyword" default:"true"`
	// Updates lists hotfixes and other updates too (Windows).
	Updates bool `salt:"include_updates,keyword" default:"true"`
	Definitions
	Extra *value.Dict `salt:",extra"`
}

// Run implements call.Function.
func (a ListPkgs) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return a.query(ctx, env, func(machine *system) (_ value.Value, err error) {
		table := machine.inventory.Versions
		if windows, ok := machine.manager.(*manager.Windows); ok {
			if table, err = windows.Repo.Installed(ctx, winrepo.Filter{NoComponents: !a.Components, NoUpdates: !a.Updates}); err != nil {
				return nil, err
			}
		}
		if a.Removed {
			table = machine.inventory.Residue
		}
		return tabulate(slices.Sorted(maps.Keys(table)), func(name string) (value.Value, error) { return showVersions(table[name], a.AsList), nil })
	})
}

// LatestVersion returns the version of a package that could be installed, or "" if there is no newer one.
// For several names it returns a dict.
type LatestVersion struct {
	// Names are the packages.
	Names []value.Value `salt:"names,rest"`
	// Refresh fetches the lists first. By default that is done once in a job.
	Refresh *bool `salt:"refresh"`
	// FromRepo is the repository, or with apt the release, to look in.
	FromRepo string `salt:"fromrepo"`
	// ShowInstalled returns the version even if it is installed.
	ShowInstalled bool `salt:"show_installed"`
	Tuning
}

// Run implements call.Function.
func (a LatestVersion) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	machine, err := open(ctx, env, a.Options, a.FromRepo)
	if err != nil || len(a.Names) == 0 {
		return "", err
	}
	wishes, err := machine.wishes(strings.Join(texts(a.Names), ","), "", List{}, List{})
	if err != nil {
		return nil, err
	}
	offers, err := installer{system: machine, refresh: a.Refresh}.offers(ctx, wishes)
	if err != nil {
		return nil, err
	}
	return oneOrTable(texts(a.Names), func(name string) (value.Value, error) {
		name = machine.inventory.Normalize(name)
		if a.ShowInstalled {
			return offers[name].Candidate, nil
		}
		return machine.newer(name, offers[name]), nil
	})
}

// UpgradeAvailable reports whether a newer version of a package could be installed.
type UpgradeAvailable struct {
	// Name is the package.
	Name string `salt:"name,required"`
	// Refresh fetches the lists first. By default that is done once in a job.
	Refresh *bool `salt:"refresh,keyword"`
	Tuning
}

// Run implements call.Function.
func (a UpgradeAvailable) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	version, err := LatestVersion{Names: []value.Value{a.Name}, Refresh: a.Refresh, Tuning: a.Tuning}.Run(ctx, env)
	return value.Truthy(version), err
}

// ListRepoPkgs lists the versions that the repositories have of some packages, newest first.
type ListRepoPkgs struct {
	// Names are the packages; without any, all.
	Names []value.Value `salt:"names,rest"`
	// FromRepo is the repository to look in.
	FromRepo string           `salt:"fromrepo"`
	_        bind.Unsupported `salt:"byrepo"`
	Tuning
}

// Run implements call.Function.
func (a ListRepoPkgs) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	machine, err := open(ctx, env, a.Options, a.FromRepo)
	if err != nil {
		return nil, err
	}
	wishes, err := machine.wishes(cmp.Or(strings.Join(texts(a.Names), ","), "*"), "", List{}, List{})
	if err != nil {
		return nil, err
	}
	offers, err := machine.manager.Offers(ctx, namesOf(wishes), machine.options)
	if err != nil {
		return nil, err
	}
	return tabulate(slices.Sorted(maps.Keys(offers)), func(name string) (value.Value, error) {
		versions := slices.SortedFunc(slices.Values(offers[name].Versions), machine.manager.Compare)
		slices.Reverse(versions)
		return value.ListOf(versions), nil
	})
}

// installedAmong returns the packages that some names or wildcards mean; without any, all. With strict, each must be installed.
func (s *system) installedAmong(patterns []value.Value, strict bool) ([]string, error) {
	if len(patterns) == 0 {
		patterns = []value.Value{"*"}
	}
	var names []string
	for _, pattern := range texts(patterns) {
		for _, name := range expand(s.inventory.Normalize(pattern), s.inventory.Versions) {
			if s.inventory.Version(name) != "" {
				names = append(names, name)
			} else if strict {
				return nil, fmt.Errorf("the package %s is not installed", name)
			}
		}
	}
	return names, nil
}

// FileDict returns the paths of each of some installed packages, under `packages`.
type FileDict struct {
	// Names are the packages; without any, all.
	Names []value.Value `salt:"packages,rest"`
	Extra *value.Dict   `salt:",extra"`
}

// Run implements call.Function.
func (a FileDict) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	files, err := a.files(ctx, env)
	return value.DictOf("errors", value.NewList(), "packages", files), err
}

func (a FileDict) files(ctx context.Context, env *call.Env) (value.Value, error) {
	return query(ctx, env, func(machine *system) (value.Value, error) {
		names, err := machine.installedAmong(a.Names, true)
		if err != nil {
			return nil, err
		}
		return tabulate(names, func(name string) (value.Value, error) {
			paths, err := machine.manager.Files(ctx, name)
			return value.ListOf(paths), err
		})
	})
}

// FileList returns the paths of some installed packages in one list, under `files`.
type FileList struct{ FileDict }

// Run implements call.Function.
func (a FileList) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	files, err := a.files(ctx, env)
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, own := range files.(*value.Dict).All() {
		paths = append(paths, texts(value.OneOrMany(own))...)
	}
	slices.Sort(paths)
	return value.DictOf("errors", value.NewList(), "files", value.ListOf(slices.Compact(paths))), nil
}

// Owner names the package that a path belongs to, or returns "". For several paths it returns a dict.
type Owner struct {
	// Paths are the files.
	Paths []value.Value `salt:"paths,rest"`
	Extra *value.Dict   `salt:",extra"`
}

// Run implements call.Function.
func (a Owner) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return query(ctx, env, func(machine *system) (value.Value, error) {
		return oneOrTable(texts(a.Paths), func(path string) (value.Value, error) { return machine.manager.Owner(ctx, path) })
	})
}

// InfoInstalled describes installed packages. It needs dpkg or rpm.
type InfoInstalled struct {
	// Names are the packages; without any, all.
	Names []value.Value `salt:"names,rest"`
	// FailHard makes it an error when one is not installed.
	FailHard bool `salt:"failhard" default:"true"`
}

// Run implements call.Function.
func (a InfoInstalled) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return query(ctx, env, func(machine *system) (value.Value, error) {
		describer, err := able[manager.Describer](machine, "describing packages")
		if err != nil {
			return nil, err
		}
		names, err := machine.installedAmong(a.Names, a.FailHard)
		if err != nil {
			return nil, err
		}
		return tabulate(names, func(name string) (value.Value, error) { return describer.Describe(ctx, name) })
	})
}
