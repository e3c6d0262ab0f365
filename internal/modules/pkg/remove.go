package pkg

import (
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
)

// Removed ensures that packages are not installed. Their configuration files may stay.
type Removed struct {
	// Name is the package or a wildcard, unless `pkgs` is given.
	Name string `salt:"name,required"`
	// Version removes the package only at a version that matches.
	Version string `salt:"version,quoted"`
	// Pkgs lists names, or NAME: VERSION.
	Pkgs List         `salt:"pkgs"`
	_    bind.Ignored `salt:"normalize"`
	// IgnoreEpoch compares versions without epochs. By default it does if the version given has none.
	IgnoreEpoch *bool `salt:"ignore_epoch"`
	Tuning
}

// Plan implements call.State.
func (a Removed) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	return a.plan(ctx, env, false)
}

// Watch implements call.Watcher.
func (a Removed) Watch(ctx context.Context, env *call.Env, _ []string) (call.Plan, error) {
	return a.Plan(ctx, env)
}

// Purged ensures that packages and their configuration files are gone.
type Purged struct{ Removed }

// Plan implements call.State.
func (a Purged) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	return a.plan(ctx, env, true)
}

// Watch implements call.Watcher.
func (a Purged) Watch(ctx context.Context, env *call.Env, _ []string) (call.Plan, error) {
	return a.Plan(ctx, env)
}

func (a Removed) plan(ctx context.Context, env *call.Env, purge bool) (call.Plan, error) {
	machine, err := open(ctx, env, a.Options, "")
	if err != nil {
		return call.Plan{}, err
	}
	machine.ignoreEpoch = a.IgnoreEpoch
	wishes, err := machine.wishes(a.Name, a.Version, a.Pkgs, List{})
	targets := machine.present(wishes, purge)
	if err != nil || len(targets) == 0 {
		return call.Plan{Comment: "All specified packages are already absent"}, err
	}
	done := "removed"
	if purge {
		done = "purged"
	}
	predicted := &value.Dict{}
	for _, target := range targets {
		predicted.Set(target.Name, transition("", done))
	}
	return call.Plan{
		Comment: fmt.Sprintf("The following packages will be %s: %s.", done, strings.Join(predicted.Names(), ", ")),
		Changes: predicted,
		Apply: func(ctx context.Context) (call.Report, error) {
			before := machine.inventory
			changes, err := machine.change(ctx, func() error { return machine.manager.Remove(ctx, targets, purge, machine.options) })
			if purge && before.Residue != nil {
				changes = value.DictOf("removed", difference(before.Residue, machine.inventory.Residue), "installed", changes)
			} else if err == nil {
				changes.Update(difference(before.Unfinished, machine.inventory.Unfinished))
			}
			if left := machine.present(wishes, purge); err == nil && len(left) > 0 {
				err = fmt.Errorf("the package %s is still there", left[0].Name)
			}
			return machine.report("All targeted packages were "+done+".", changes), err
		},
	}, nil
}

// present returns what there is to remove of the wishes.
func (s *system) present(wishes []wish, purge bool) []manager.Target {
	remains := s.inventory.Unfinished
	if purge {
		remains = s.inventory.Residue
	}
	var targets []manager.Target
	for _, table := range []map[string][]string{s.inventory.Versions, remains} {
		for _, wanted := range wishes {
			for _, name := range expand(wanted.name, table) {
				for _, version := range s.matching(table[name], wanted.constraint) {
					targets = append(targets, manager.Target{Name: name, Version: version})
				}
			}
		}
	}
	return targets
}

// expand returns the keys that a wildcard matches, or a plain name as it is.
func expand[T any](pattern string, table map[string]T) []string {
	if !glob.IsPattern(pattern) {
		return []string{pattern}
	}
	return glob.Filter(pattern, slices.Sorted(maps.Keys(table)))
}

// Remove removes packages, and returns the versions that changed.
type Remove struct {
	// Name is a package, a wildcard, or several with commas.
	Name string `salt:"name"`
	// Pkgs lists names, or NAME: VERSION.
	Pkgs List `salt:"pkgs"`
	// Version removes the package only at a version that matches.
	Version string `salt:"version,keyword,quoted"`
	Tuning
}

// Run implements call.Function.
func (a Remove) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return a.run(ctx, env, false)
}

// Purge removes packages with their configuration files, and returns the versions that changed.
type Purge struct{ Remove }

// Run implements call.Function.
func (a Purge) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return a.run(ctx, env, true)
}

func (a Remove) run(ctx context.Context, env *call.Env, purge bool) (value.Value, error) {
	plan, err := Removed{Name: a.Name, Version: a.Version, Pkgs: a.Pkgs, Tuning: a.Tuning}.plan(ctx, env, purge)
	if err != nil {
		return nil, err
	}
	report, err := call.Execute(ctx, plan)
	return report.Changes, err
}

// Autoremove removes the dependencies that nothing needs any more, and returns the versions that changed.
type Autoremove struct {
	// ListOnly returns their names, and removes nothing.
	ListOnly bool `salt:"list_only"`
	// Purge removes their configuration files too.
	Purge bool `salt:"purge"`
}

// Run implements call.Function.
func (a Autoremove) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	machine, err := open(ctx, env, manager.Options{}, "")
	if err != nil {
		return nil, err
	}
	pruner, err := able[manager.Pruner](machine, "finding unneeded packages")
	if err != nil {
		return nil, err
	}
	names, err := pruner.Unneeded(ctx)
	slices.Sort(names)
	if err != nil || a.ListOnly {
		return value.ListOf(names), err
	}
	if len(names) == 0 {
		return &value.Dict{}, nil
	}
	targets := make([]manager.Target, len(names))
	for i, name := range names {
		targets[i].Name = name
	}
	return machine.change(ctx, func() error { return machine.manager.Remove(ctx, targets, a.Purge, machine.options) })
}
