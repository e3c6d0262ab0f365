package runners

import (
	"context"
	"slices"

	"brine/internal/call"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// Update fetches the git repositories now: those of gitfs or, as git_pillar.update, those of the pillar.
type Update struct {
	_ bind.Ignored `salt:"backend branch repo"`
}

// Run implements call.Function.
func (Update) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return true, masterOf(ctx).FetchGit(ctx, env.Function == "git_pillar.update")
}

// ClearFileLists has nothing to do, since each job sees the master's files as they are.
type ClearFileLists struct {
	_ bind.Ignored `salt:"saltenv backend"`
}

// Run implements call.Function.
func (ClearFileLists) Run(context.Context, *call.Env) (value.Value, error) {
	return &value.Dict{}, nil
}

// Environments lists those of the master's files.
type Environments struct{}

// Run implements call.Function.
func (Environments) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	names, err := env.Files.Environments(ctx)
	return value.ListOf(slices.Sorted(slices.Values(names))), err
}

// FileList lists an environment's files or, as fileserver.dir_list, its folders.
type FileList struct {
	Saltenv string `salt:"saltenv" default:"base"`
}

// Run implements call.Function.
func (a FileList) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	entries, err := env.Files.List(ctx, a.Saltenv, "")
	paths := value.NewList()
	for _, entry := range entries {
		if entry.Mode.IsDir() == (env.Function == "fileserver.dir_list") {
			paths.Append(entry.Path)
		}
	}
	return paths, err
}
