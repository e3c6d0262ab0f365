package grains

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"brine/internal/call"
	"brine/internal/config"
	"brine/internal/host/grains"
	"brine/internal/host/safefile"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
	"brine/internal/lang/yaml"
)

// Store writes top-level grains to the grains file. With dropNull, a null value removes its key.
func Store(ctx context.Context, env *call.Env, values *value.Dict, dropNull bool) error {
	if err := errors.Join(os.MkdirAll(env.Config.Dir, 0o755), os.MkdirAll(env.Config.RunDir(), 0o700)); err != nil {
		return err
	}
	// Jobs run side by side, and each must build on the other's file.
	lock := flock.New(env.Config.RunDir() + "/grains.lock")
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	path := grains.File(env.Config)
	_, stored, err := config.ReadDict(path)
	if err != nil {
		return err
	}
	pinned, _ := env.Config.Values.At("grains").(*value.Dict)
	for key, item := range values.All() {
		if fixed, isPinned := pinned.Lookup(key); isPinned && !value.Equal(fixed, item) && !value.Truthy(env.Config.Values.At("grains_deep_merge")) {
			return env.Config.Errorf("grains", "the `grains` setting fixes the grain %q, and wins over the grains file", key)
		}
		stored.Set(key, value.Clone(item))
		if item == nil && dropNull {
			stored.Delete(key)
		}
	}
	text, err := yaml.Dump(stored, yaml.DumpOptions{Layout: yaml.Block})
	if err != nil {
		return err
	}
	mode := os.FileMode(0o644)
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
	}
	if err := safefile.Write(path, []byte(text), mode); err != nil {
		return err
	}
	return env.RefreshGrains(ctx)
}

// path is one grain, perhaps nested.
type path struct {
	// Name is the grain's path.
	Name string `salt:"name,required"`
	// Delimiter separates the keys of the path.
	Delimiter string `salt:"delimiter,keyword" default:":"`
}

func (p path) read(env *call.Env) (value.Value, bool) {
	return value.Traverse(env.Grains(), p.Name, p.Delimiter)
}

// edit is a change to one grain, as the new value of the top-level grain that holds it.
type edit struct {
	top      *value.Dict
	dropNull bool
}

func (e edit) store(ctx context.Context, env *call.Env) error {
	return Store(ctx, env, e.top, e.dropNull)
}

// set returns the edit that gives the grain a value or, with remove, takes its key away.
// Without force it refuses to replace anything on the way there with a dict.
func (p path) set(env *call.Env, item value.Value, remove, force bool) (edit, error) {
	keys := strings.Split(p.Name, p.Delimiter)
	root := &value.Dict{}
	if old, ok := env.Grains().Get(keys[0]); ok {
		root.Set(keys[0], value.Clone(old))
	}
	parent := root
	for _, key := range keys[:len(keys)-1] {
		child, ok := parent.At(key).(*value.Dict)
		if !ok && parent.At(key) != nil && !force {
			return edit{}, fmt.Errorf("the grain %q is %s, and force=True is needed to make it a dict", key, bind.Describe(parent.At(key)))
		}
		if !ok {
			child = &value.Dict{}
			parent.Set(key, child)
		}
		parent = child
	}
	parent.Set(keys[len(keys)-1], item)
	if remove && parent != root {
		parent.Delete(keys[len(keys)-1])
	}
	return edit{root, remove}, nil
}

// replace is set that also needs force to replace a list or dict, or to put one over a plain value.
func (p path) replace(env *call.Env, item value.Value, remove, force bool) (edit, error) {
	if old, exists := p.read(env); exists && !force && !value.Equal(old, item) && (!value.Hashable(old) || old != nil && !value.Hashable(item)) {
		return edit{}, fmt.Errorf(
			"the grain %q is %s, and force=True is needed to replace it with %s",
			p.Name,
			bind.Describe(old),
			bind.Describe(item),
		)
	}
	return p.set(env, item, remove, force)
}

// items returns a grain that is a list, or nothing if it is absent. convert takes any other value as a list of one.
func (p path) items(env *call.Env, convert bool) ([]value.Value, error) {
	old, _ := p.read(env)
	if _, isList := value.Items(old); !isList && old != nil && !convert {
		return nil, fmt.Errorf("the grain %q is %s, not a list", p.Name, bind.Describe(old))
	}
	return slices.Clone(value.OneOrMany(old)), nil
}

func (p path) storeItems(ctx context.Context, env *call.Env, items []value.Value) (value.Value, error) {
	change, err := p.set(env, value.NewList(items...), false, false)
	if err != nil {
		return nil, err
	}
	return change.top, change.store(ctx, env)
}

// SetValue keeps a top-level grain in the grains file.
type SetValue struct {
	// Key is the grain's name.
	Key string `salt:"key,required"`
	// Value is its new value.
	Value value.Value `salt:"val,required"`
	storing
}

type storing struct {
	// Destructive removes a key whose value is null.
	Destructive bool `salt:"destructive"`
	// RefreshPillar then compiles the pillar again.
	RefreshPillar bool `salt:"refresh_pillar" default:"true"`
}

// Run implements call.Function.
func (a SetValue) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return SetValues{Grains: value.DictOf(a.Key, a.Value), storing: a.storing}.Run(ctx, env)
}

// SetValues keeps several top-level grains in the grains file.
type SetValues struct {
	// Grains are the names and values.
	Grains *value.Dict `salt:"grains,required"`
	storing
}

// Run implements call.Function.
func (a SetValues) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	err := Store(ctx, env, a.Grains, a.Destructive)
	if err == nil && a.RefreshPillar {
		err = env.Pillars.Refresh(ctx, env)
	}
	return a.Grains, err
}

// Set keeps a grain, which may be nested, in the grains file.
type Set struct {
	// Key is the grain's path.
	Key string `salt:"key,required"`
	// Value is its new value.
	Value bind.Optional `salt:"val"`
	// Force allows a list or a dict to be replaced.
	Force bool `salt:"force"`
	// Destructive removes the key if the value is null.
	Destructive bool `salt:"destructive"`
	// Delimiter separates the keys of the path.
	Delimiter string `salt:"delimiter" default:":"`
}

// Run implements call.Function.
func (a Set) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	grain, item := path{a.Key, a.Delimiter}, a.Value.Or("")
	remove := a.Destructive && item == nil
	if old, exists := grain.read(env); exists && !remove && value.Equal(old, item) {
		return value.DictOf("comment", "Grain is already set", "changes", &value.Dict{}, "result", true), nil
	}
	change, err := grain.replace(env, item, remove, a.Force)
	if err != nil {
		return value.DictOf("comment", err.Error(), "changes", &value.Dict{}, "result", false), nil
	}
	return value.DictOf("comment", "", "changes", change.top, "result", true), change.store(ctx, env)
}

// DeleteValue sets a grain to null.
type DeleteValue struct {
	// Key is the grain's path.
	Key string `salt:"key,required"`
	// Destructive removes the key too.
	Destructive bool `salt:"destructive"`
	// Force allows a list or a dict to be deleted.
	Force bool `salt:"force"`
}

// Run implements call.Function.
func (a DeleteValue) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return Set{a.Key, bind.Optional{Given: true}, a.Force, a.Destructive, value.Delimiter}.Run(ctx, env)
}

// DeleteKey removes a grain from the grains file.
type DeleteKey struct {
	// Key is the grain's path.
	Key string `salt:"key,required"`
	// Force allows a list or a dict to be deleted.
	Force bool `salt:"force"`
}

// Run implements call.Function.
func (a DeleteKey) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return DeleteValue{a.Key, true, a.Force}.Run(ctx, env)
}

// Append adds to a grain that is a list, and makes the list if it is absent.
type Append struct {
	// Key is the grain's path.
	Key string `salt:"key,required"`
	// Value is an item, or a list of them.
	Value value.Value `salt:"val,required"`
	// Convert turns a grain that is not a list into one.
	Convert bool `salt:"convert"`
	// Delimiter separates the keys of the path.
	Delimiter string `salt:"delimiter" default:":"`
}

// Run implements call.Function.
func (a Append) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	grain := path{a.Key, a.Delimiter}
	items, err := grain.items(env, a.Convert)
	if err != nil {
		return nil, err
	}
	if value.Contains(items, a.Value) {
		return fmt.Sprintf("The val %s was already in the list %s", value.Str(a.Value), a.Key), nil
	}
	return grain.storeItems(ctx, env, append(items, value.OneOrMany(a.Value)...))
}

// Remove takes an item out of a grain that is a list.
type Remove struct {
	// Key is the grain's path.
	Key string `salt:"key,required"`
	// Value is the item.
	Value value.Value `salt:"val,required"`
	// Delimiter separates the keys of the path.
	Delimiter string `salt:"delimiter" default:":"`
}

// Run implements call.Function.
func (a Remove) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	grain := path{a.Key, a.Delimiter}
	items, err := grain.items(env, false)
	if err != nil {
		return nil, err
	}
	if !value.Contains(items, a.Value) {
		return fmt.Sprintf("The val %s was not in the list %s", value.Str(a.Value), a.Key), nil
	}
	return grain.storeItems(ctx, env, without(items, []value.Value{a.Value}))
}

func without(items, unwanted []value.Value) []value.Value {
	return slices.DeleteFunc(slices.Clone(items), func(item value.Value) bool { return value.Contains(unwanted, item) })
}

// Refresh gathers the grains again.
type Refresh struct {
	// RefreshPillar then compiles the pillar again.
	RefreshPillar bool         `salt:"refresh_pillar" default:"true"`
	_             bind.Ignored `salt:"clean_pillar_cache"`
}

// Run implements call.Function.
func (a Refresh) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	err := env.RefreshGrains(ctx)
	if err == nil && a.RefreshPillar {
		err = env.Pillars.Refresh(ctx, env)
	}
	return true, err
}
