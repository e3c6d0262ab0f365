package grains

import (
	"context"
	"errors"
	"os"
	"slices"

	"github.com/gofrs/flock"

	"brine/internal/call"
	"brine/internal/config"
	"brine/internal/host/grains"
	"brine/internal/host/safefile"
	"brine/internal/lang/value"
	"brine/internal/lang/yaml"
)

// edit is a change to grains, as the new values of the top-level grains that hold them.
type edit struct {
	top *value.Dict
	// dropNull makes a null value remove its key.
	dropNull bool
}

// editor works out an edit from the grains as they are when it is called.
type editor func() (edit, error)

// ChangeList keeps in the grains file what change makes of a top-level grain, taken as a list.
func ChangeList(ctx context.Context, env *call.Env, name string, change func(items []value.Value) []value.Value) error {
	_, err := store(ctx, env, path{name, value.Delimiter}.listEditor(env, true, change))
	return err
}

// store makes an edit in the grains file, and returns the top-level grains that it set.
func store(ctx context.Context, env *call.Env, makeEdit editor) (*value.Dict, error) {
	if err := errors.Join(os.MkdirAll(env.Config.Dir, 0o755), os.MkdirAll(env.Config.RunDir(), 0o700)); err != nil {
		return nil, err
	}
	// Jobs run side by side, and each must build on the other's file.
	lock := flock.New(env.Config.RunDir() + "/grains.lock")
	if err := lock.Lock(); err != nil {
		return nil, err
	}
	defer lock.Close()
	file := grains.File(env.Config)
	_, stored, err := config.ReadDict(file)
	if err != nil {
		return nil, err
	}
	if err := catchUp(ctx, env, stored); err != nil {
		return nil, err
	}
	change, err := makeEdit()
	if err != nil {
		return nil, err
	}
	if err := change.applyTo(stored, env.Config); err != nil {
		return nil, err
	}
	if err := writeFile(file, stored); err != nil {
		return nil, err
	}
	return change.top, env.RefreshGrains(ctx)
}

// catchUp gathers the job's grains again if the file has changed since it read them.
func catchUp(ctx context.Context, env *call.Env, stored *value.Dict) error {
	isNews := func(entry value.Entry) bool {
		held, _ := env.Grains().Lookup(entry.Key)
		return !value.Equal(held, entry.Value)
	}
	if slices.ContainsFunc(stored.Entries(), isNews) {
		return env.RefreshGrains(ctx)
	}
	return nil
}

func (e edit) applyTo(stored *value.Dict, settings *config.Config) error {
	pinned, _ := settings.Values.At("grains").(*value.Dict)
	for key, item := range e.top.All() {
		if fixed, isPinned := pinned.Lookup(key); isPinned && !value.Equal(fixed, item) && !value.Truthy(settings.Values.At("grains_deep_merge")) {
			return settings.Errorf("grains", "the `grains` setting fixes the grain %q, and wins over the grains file", key)
		}
		stored.Set(key, value.Clone(item))
		if item == nil && e.dropNull {
			stored.Delete(key)
		}
	}
	return nil
}

func writeFile(file string, stored *value.Dict) error {
	text, err := yaml.Dump(stored, yaml.DumpOptions{Layout: yaml.Block})
	if err != nil {
		return err
	}
	mode := os.FileMode(0o644)
	if info, err := os.Stat(file); err == nil {
		mode = info.Mode().Perm()
	}
	return safefile.Write(file, []byte(text), mode)
}
