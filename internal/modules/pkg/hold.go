package pkg

import (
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

func (s *system) holds(ctx context.Context) ([]string, error) {
	holder, err := able[manager.Holder](s, "holding packages")
	if err != nil {
		return nil, err
	}
	return holder.Holds(ctx)
}

// wronglyHeld returns those of the names whose hold is not as wanted.
func (s *system) wronglyHeld(ctx context.Context, names []string, held bool) ([]string, error) {
	if _, holds := s.manager.(manager.Holder); !holds && !held {
		return nil, nil
	}
	have, err := s.holds(ctx)
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(have, name) == held }), err
}

// setHolds holds or releases names that wronglyHeld gave, and returns each one's old and new selection.
func (s *system) setHolds(ctx context.Context, names []string, held bool) (*value.Dict, error) {
	changes := &value.Dict{}
	if len(names) == 0 {
		return changes, nil
	}
	if err := s.manager.(manager.Holder).SetHold(ctx, names, held); err != nil {
		return changes, err
	}
	s.env.Changed()
	if wrong, err := s.wronglyHeld(ctx, names, held); err != nil {
		return changes, err
	} else if len(wrong) > 0 {
		return changes, fmt.Errorf("the hold on %s could not be changed", strings.Join(wrong, ", "))
	}
	free := ""
	if s.inventory.Selections != nil {
		free = "install"
	}
	for _, name := range names {
		if held {
			changes.Set(name, transition(free, "hold"))
		} else {
			changes.Set(name, transition("hold", free))
		}
	}
	return changes, nil
}

// holdAfterInstall sets holds, and adds that to an installation's changes as a second line of each version.
func (s *system) holdAfterInstall(ctx context.Context, names []string, held bool, changes *value.Dict) error {
	wrong, err := s.wronglyHeld(ctx, names, held)
	if err != nil {
		return err
	}
	selections, err := s.setHolds(ctx, wrong, held)
	for _, name := range selections.Names() {
		selection := selections.At(name).(*value.Dict)
		versions, installed := changes.At(name).(*value.Dict)
		if !installed {
			changes.Set(name, value.DictOf("new", selection.At("new")))
			continue
		}
		for _, side := range []string{"old", "new"} {
			versions.Set(side, strings.TrimPrefix(value.Str(versions.At(side))+"\n"+value.Str(selection.At(side)), "\n"))
		}
	}
	return err
}

// reportHolds sets holds, and adds an account of each package to a report.
func (s *system) reportHolds(ctx context.Context, names []string, held bool, report *value.Dict) error {
	wrong, err := s.wronglyHeld(ctx, names, held)
	if err != nil {
		return err
	}
	changes, err := s.setHolds(ctx, wrong, held)
	if err != nil {
		return err
	}
	changed, unchanged := "is no longer being held", "is already set not to be held"
	if held {
		changed, unchanged = "is now being held", "is already set to be held"
	}
	for _, name := range names {
		change, comment := changes.At(name), changed
		if change == nil {
			change, comment = &value.Dict{}, unchanged
		}
		report.Set(name, value.DictOf("name", name, "changes", change, "result", true, "comment", "Package "+name+" "+comment+"."))
	}
	return nil
}

// planHolds plans to hold or release some packages and, with releaseOthers, to release the rest.
func planHolds(ctx context.Context, env *call.Env, name string, pkgs List, held, releaseOthers bool) (call.Plan, error) {
	machine, err := open(ctx, env, manager.Options{}, "")
	if err != nil {
		return call.Plan{}, err
	}
	wishes, err := machine.wishes(name, "", pkgs, List{})
	if err != nil {
		return call.Plan{}, err
	}
	have, err := machine.holds(ctx)
	named := namesOf(wishes)
	var hold, release []string
	for _, name := range named {
		if held && !slices.Contains(have, name) {
			hold = append(hold, name)
		}
	}
	for _, name := range have {
		if isNamed := slices.Contains(named, name); isNamed && !held || !isNamed && releaseOthers {
			release = append(release, name)
		}
	}
	if err != nil || hold == nil && release == nil {
		return call.Plan{Comment: "No changes made"}, err
	}
	summary := fmt.Sprintf("held: [%s]; released: [%s]", strings.Join(hold, ", "), strings.Join(release, ", "))
	return call.Plan{
		Comment: "Would be " + summary,
		Apply: func(ctx context.Context) (call.Report, error) {
			report := call.Report{Comment: "Now " + summary, Changes: &value.Dict{}}
			if err := machine.reportHolds(ctx, hold, true, report.Changes); err != nil {
				return report, err
			}
			return report, machine.reportHolds(ctx, release, false, report.Changes)
		},
	}, nil
}

// Held ensures that packages are kept at their installed versions. It needs apt, zypper, or dnf's versionlock plugin.
type Held struct {
	// Name is the package, unless `pkgs` is given.
	Name string           `salt:"name,required"`
	_    bind.Unsupported `salt:"version"`
	// Pkgs lists the packages.
	Pkgs List `salt:"pkgs"`
	// Replace releases every other package.
	Replace bool        `salt:"replace"`
	Extra   *value.Dict `salt:",extra"`
}

// Plan implements call.State.
func (a Held) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	return planHolds(ctx, env, a.Name, a.Pkgs, true, a.Replace)
}

// Unheld ensures that packages are not held.
type Unheld struct {
	// Name is the package, unless `pkgs` is given.
	Name string           `salt:"name,required"`
	_    bind.Unsupported `salt:"version"`
	// Pkgs lists the packages.
	Pkgs List `salt:"pkgs"`
	// All releases every package.
	All   bool        `salt:"all"`
	Extra *value.Dict `salt:",extra"`
}

// Plan implements call.State.
func (a Unheld) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	return planHolds(ctx, env, a.Name, a.Pkgs, false, a.All)
}

// Hold keeps packages at their installed versions.
type Hold struct {
	// Name is the package.
	Name string `salt:"name"`
	// Pkgs lists several.
	Pkgs List `salt:"pkgs"`
	// Sources lists NAME: ADDRESS, of which the names are used.
	Sources List        `salt:"sources"`
	Extra   *value.Dict `salt:",extra"`
}

// Run implements call.Function.
func (a Hold) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return a.run(ctx, env, true)
}

// Unhold releases held packages.
type Unhold struct{ Hold }

// Run implements call.Function.
func (a Unhold) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return a.run(ctx, env, false)
}

func (a Hold) run(ctx context.Context, env *call.Env, held bool) (value.Value, error) {
	return query(ctx, env, func(machine *system) (value.Value, error) {
		wishes, err := machine.wishes(a.Name, "", a.Pkgs, a.Sources)
		if err != nil {
			return nil, err
		}
		report := &value.Dict{}
		return report, machine.reportHolds(ctx, namesOf(wishes), held, report)
	})
}

// ListHolds lists the names of the held packages.
type ListHolds struct{}

// Run implements call.Function.
func (ListHolds) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return query(ctx, env, func(machine *system) (value.Value, error) {
		held, err := machine.holds(ctx)
		return value.ListOf(held), err
	})
}

// GetSelections lists packages under what dpkg is to do with them: install, hold, deinstall or purge.
type GetSelections struct {
	// Pattern is a wildcard for the packages' names.
	Pattern string `salt:"pattern" default:"*"`
	// State limits the answer to one selection.
	State string `salt:"state"`
}

// Run implements call.Function.
func (a GetSelections) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return query(ctx, env, func(machine *system) (value.Value, error) {
		selections := machine.inventory.Selections
		if selections == nil {
			return nil, fmt.Errorf("%s has no selections: see pkg.list_holds", manager.Kind(env))
		}
		grouped := map[string][]string{}
		for _, name := range expand(a.Pattern, selections) {
			if selection := selections[name]; selection != "" {
				grouped[selection] = append(grouped[selection], name)
			}
		}
		states := slices.Sorted(maps.Keys(grouped))
		if a.State != "" {
			states = []string{a.State}
		}
		return tabulate(states, func(state string) (value.Value, error) { return value.ListOf(grouped[state]), nil })
	})
}
