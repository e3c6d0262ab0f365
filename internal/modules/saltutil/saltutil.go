// Package saltutil has the states that copy a tree's own Python to the machine, and clears its cache.
package saltutil

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"brine/internal/call"
	"brine/internal/host/safefile"
	"brine/internal/lang/value"
)

// Register adds this package's states and functions.
func Register(r *call.Registry) {
	call.AddState[Synced](r, "saltutil.sync_all", "saltutil.sync_modules", "saltutil.sync_states", "saltutil.sync_grains", "saltutil.sync_utils")
	call.AddFunction[ClearCache](r, "saltutil.clear_cache")
}

// Synced runs the function of the same name, and reports the modules that changed.
type Synced struct {
	// Name is only the state's.
	Name string `salt:"name,required"`
	// Keywords are the function's.
	Keywords *value.Dict `salt:",extra"`
}

// Plan implements call.State.
func (a Synced) Plan(_ context.Context, env *call.Env) (call.Plan, error) {
	function := "saltutil." + env.Step.Function
	return call.Plan{Comment: function + " would have been run", Apply: func(ctx context.Context) (call.Report, error) {
		result, err := env.Call(ctx, function, nil, a.Keywords)
		byKind, ok := result.Value.(*value.Dict)
		if !ok {
			byKind = value.DictOf(strings.TrimPrefix(env.Step.Function, "sync_"), result.Value)
		}
		report := call.Report{Comment: "No updates to sync", Changes: &value.Dict{}}
		for kind, changed := range byKind.All() {
			if value.Truthy(changed) {
				report.Comment = "Sync performed"
				report.Changes.Set(kind, changed)
			}
		}
		return report, err
	}}, nil
}

// ClearCache removes the cached copies of the tree's files and of downloads. Backups and the tree's own Python stay.
type ClearCache struct{}

// Run implements call.Function.
func (ClearCache) Run(_ context.Context, env *call.Env) (value.Value, error) {
	for _, area := range []string{"files", "rendered", "downloads"} {
		// The folders stay, since other jobs may be writing to them.
		err := filepath.WalkDir(filepath.Join(env.Config.CacheDir(), area), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				err = os.Remove(path)
			}
			if safefile.IsMissing(err) {
				return nil
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return true, nil
}
