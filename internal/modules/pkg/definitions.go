package pkg

import (
	"context"
	"fmt"

	"brine/internal/call"
	"brine/internal/lang/value"
	"brine/internal/modules/fetch"
	"brine/internal/modules/pkg/manager"
	"brine/internal/modules/pkg/winrepo"
)

// Definitions is the keyword arguments that choose the winrepo definitions of a query on Windows.
type Definitions struct {
	// Saltenv is the environment of the definitions (Windows).
	Saltenv string `salt:"saltenv,keyword"`
	// Refresh renders them again, unless that was done within `winrepo_cache_expire_min` (Windows).
	Refresh bool `salt:"refresh,keyword"`
}

// repo returns nil if the machine has a package manager in place of definitions.
func (d Definitions) repo(ctx context.Context, env *call.Env) (*winrepo.Repo, error) {
	tool, err := manager.For(fetch.InSaltenv(env, d.Saltenv))
	windows, ok := tool.(*manager.Windows)
	if err != nil || !ok {
		return nil, err
	}
	if d.Refresh {
		_, err = windows.Repo.Refresh(ctx, false)
	}
	return windows.Repo, err
}

// query is the function of that name, after any refresh of the definitions.
func (d Definitions) query(ctx context.Context, env *call.Env, ask func(*system) (value.Value, error)) (value.Value, error) {
	if _, err := d.repo(ctx, env); err != nil {
		return nil, err
	}
	return query(ctx, fetch.InSaltenv(env, d.Saltenv), ask)
}

func (d Definitions) consult(ctx context.Context, env *call.Env, ask func(*winrepo.Catalog) value.Value) (value.Value, error) {
	repo, err := d.repo(ctx, env)
	if err != nil {
		return nil, err
	} else if repo == nil {
		return nil, fmt.Errorf("%s %w", env.Function, call.ErrWindowsOnly)
	}
	catalog, err := repo.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	return value.Clone(ask(catalog)), nil
}

// ListAvailable lists the versions that a package has definitions for, oldest first. For several names it returns a dict. It is for Windows.
type ListAvailable struct {
	// Names are the packages.
	Names []value.Value `salt:"names,rest"`
	// AlwaysDict returns a dict for one name too.
	AlwaysDict bool `salt:"return_dict_always"`
	Definitions
}

// Run implements call.Function.
func (a ListAvailable) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return a.consult(ctx, env, func(catalog *winrepo.Catalog) value.Value {
		table := &value.Dict{}
		for _, name := range texts(a.Names) {
			if versions := catalog.Versions(name); len(versions) > 0 {
				table.Set(name, value.ListOf(versions))
			}
		}
		switch {
		case len(a.Names) > 1 || len(a.Names) == 1 && a.AlwaysDict:
			return table
		case table.Len() == 0:
			return ""
		}
		return table.Entries()[0].Value
	})
}

// GetRepoData returns every definition under `repo`, the package of each `full_name` under `name_map`, and the faults under `errors`. It is for Windows.
type GetRepoData struct {
	// Saltenv is the environment of the definitions.
	Saltenv string `salt:"saltenv"`
}

// Run implements call.Function.
func (a GetRepoData) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return Definitions{Saltenv: a.Saltenv}.consult(ctx, env, func(catalog *winrepo.Catalog) value.Value {
		return value.DictOf("repo", catalog.Packages, "name_map", catalog.NameMap(), "errors", catalog.Faults)
	})
}

// GetPackageInfo returns the definition of each version of a package. It is for Windows.
type GetPackageInfo struct {
	// Name is the package.
	Name string `salt:"name,required"`
	GetRepoData
}

// Run implements call.Function.
func (a GetPackageInfo) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return Definitions{Saltenv: a.Saltenv}.consult(ctx, env, func(catalog *winrepo.Catalog) value.Value {
		if versions, ok := catalog.Packages.Get(a.Name); ok {
			return versions
		}
		return &value.Dict{}
	})
}

// CompareVersions reports whether two versions stand to each other as an operator says.
type CompareVersions struct {
	// First is a version.
	First string `salt:"ver1,required"`
	// Operator is ==, !=, <, <=, > or >=.
	Operator string `salt:"oper" default:"=="`
	// Second is the version to compare it with.
	Second string `salt:"ver2,required"`
}

// Run implements call.Function.
func (a CompareVersions) Run(_ context.Context, env *call.Env) (value.Value, error) {
	tool, err := manager.For(env)
	if err != nil {
		return nil, err
	}
	constraint, err := manager.ParseConstraint(a.Operator + a.Second)
	return constraint.Allows(a.First, tool.Compare), err
}
