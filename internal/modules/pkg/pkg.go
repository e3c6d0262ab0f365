// Package pkg manages the system's packages, through package manager.
package pkg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"brine/internal/call"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
	"brine/internal/modules/fetch"
	"brine/internal/modules/pkg/manager"
	"brine/internal/modules/pkg/repo"
)

// Register adds the pkg and pkgrepo states, and the pkg functions.
func Register(r *call.Registry) {
	call.AddState[Installed](r, "pkg.installed")
	call.AddState[Latest](r, "pkg.latest")
	call.AddState[Removed](r, "pkg.removed")
	call.AddState[Purged](r, "pkg.purged")
	call.AddState[Uptodate](r, "pkg.uptodate")
	call.AddState[Held](r, "pkg.held")
	call.AddState[Unheld](r, "pkg.unheld")

	call.AddFunction[Install](r, "pkg.install")
	call.AddFunction[Remove](r, "pkg.remove")
	call.AddFunction[Purge](r, "pkg.purge")
	call.AddFunction[Upgrade](r, "pkg.upgrade")
	call.AddFunction[Autoremove](r, "pkg.autoremove")
	call.AddFunction[Hold](r, "pkg.hold")
	call.AddFunction[Unhold](r, "pkg.unhold")
	call.AddFunction[RefreshDB](r, "pkg.refresh_db")

	call.AddQuery[Version](r, "pkg.version")
	call.AddQuery[VersionCmp](r, "pkg.version_cmp")
	call.AddQuery[NormalizeName](r, "pkg.normalize_name")
	call.AddQuery[ListPkgs](r, "pkg.list_pkgs")
	call.AddQuery[LatestVersion](r, "pkg.latest_version", "pkg.available_version")
	call.AddQuery[UpgradeAvailable](r, "pkg.upgrade_available")
	call.AddQuery[ListUpgrades](r, "pkg.list_upgrades")
	call.AddQuery[ListRepoPkgs](r, "pkg.list_repo_pkgs")
	call.AddQuery[ListHolds](r, "pkg.list_holds")
	call.AddQuery[GetSelections](r, "pkg.get_selections")
	call.AddQuery[FileList](r, "pkg.file_list")
	call.AddQuery[FileDict](r, "pkg.file_dict")
	call.AddQuery[Owner](r, "pkg.owner")
	call.AddQuery[InfoInstalled](r, "pkg.info_installed")
	call.AddQuery[CompareVersions](r, "pkg.compare_versions")
	call.AddQuery[ListAvailable](r, "pkg.list_available")
	call.AddQuery[GetRepoData](r, "pkg.get_repo_data")
	call.AddQuery[GetPackageInfo](r, "pkg.get_package_info")
	repo.Register(r)
}

// Tuning is the keyword arguments that most states and functions of pkg take.
type Tuning struct {
	manager.Options
	Extra *value.Dict `salt:",extra"`
}

// system is the package manager, and what is installed, as one state or function sees them.
type system struct {
	env       *call.Env
	manager   manager.Manager
	inventory *manager.Inventory
	options   manager.Options
	// ignoreEpoch, if nil, ignores epochs when the wanted version has none.
	ignoreEpoch *bool
	// notes are what the manager had to tell of the changes.
	notes []string
}

func open(ctx context.Context, env *call.Env, options manager.Options, fromRepo string) (*system, error) {
	env = fetch.InSaltenv(env, options.Saltenv)
	tool, err := manager.For(env)
	if err != nil {
		return nil, err
	}
	options.FromRepo = cmp.Or(fromRepo, options.Repo)
	opened := &system{env: env, manager: tool, options: options}
	opened.inventory, err = tool.Installed(ctx)
	return opened, err
}

// able returns the manager as one that has a further ability.
func able[T any](s *system, ability string) (T, error) {
	tool, ok := s.manager.(T)
	if !ok {
		return tool, fmt.Errorf("%s with %s %w", ability, manager.Kind(s.env), bind.ErrUnsupported)
	}
	return tool, nil
}

// refresh fetches the lists if asked to or, by default, if the job has not yet. It does so once for a state.
func (s *system) refresh(ctx context.Context, asked *bool) error {
	if s.options.Refreshed || asked == nil && manager.IsFresh(s.env) || asked != nil && !*asked {
		return nil
	}
	s.options.Refreshed = true
	_, err := manager.Refresh(ctx, s.env, s.manager, s.options)
	return err
}

// change does something to the packages and returns how their versions changed, after an error too.
func (s *system) change(ctx context.Context, act func() error) (*value.Dict, error) {
	before := s.inventory.Versions
	err := act()
	s.env.Changed()
	after, readErr := s.manager.Installed(ctx)
	if readErr != nil {
		return &value.Dict{}, errors.Join(err, readErr)
	}
	s.inventory = after
	narrator, narrates := s.manager.(manager.Narrator)
	if !narrates {
		return difference(before, after.Versions), err
	}
	earlier, readErr := narrator.Earlier()
	if earlier != nil {
		before = earlier
	}
	changes := difference(before, after.Versions)
	s.notes = narrator.Narrate(changes, after)
	return changes, errors.Join(err, readErr)
}

// report adds the manager's notes to a state's comment.
func (s *system) report(comment string, changes *value.Dict) call.Report {
	return call.Report{Comment: strings.Join(append([]string{comment}, s.notes...), "\n"), Changes: changes}
}

func difference(before, after map[string][]string) *value.Dict {
	both := map[string][]string{}
	maps.Copy(both, before)
	maps.Copy(both, after)
	changes := &value.Dict{}
	for _, name := range slices.Sorted(maps.Keys(both)) {
		if !slices.Equal(before[name], after[name]) {
			changes.Set(name, transition(strings.Join(before[name], ","), strings.Join(after[name], ",")))
		}
	}
	return changes
}

func transition(from, to value.Value) *value.Dict {
	return value.DictOf("old", from, "new", to)
}

// compare orders a version against one that a user wrote.
func (s *system) compare(version, written string) int {
	if s.ignoreEpoch == nil && !strings.Contains(written, ":") || s.ignoreEpoch != nil && *s.ignoreEpoch {
		version, written = manager.WithoutEpoch(version), manager.WithoutEpoch(written)
	}
	return s.manager.Compare(version, written)
}

// matching returns those of some versions that meet a constraint.
func (s *system) matching(versions []string, constraint manager.Constraint) []string {
	if constraint == nil {
		return versions
	}
	return slices.DeleteFunc(slices.Clone(versions), func(version string) bool { return !constraint.Allows(version, s.compare) })
}

// newer returns the offered version of a package if it is newer than all that are installed, or "".
func (s *system) newer(name string, offer manager.Offer) string {
	for _, version := range s.inventory.Versions[name] {
		if offer.Candidate == "" || s.manager.Compare(version, offer.Candidate) >= 0 {
			return ""
		}
	}
	return offer.Candidate
}
