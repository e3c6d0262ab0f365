package git

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"brine/internal/call"
	"brine/internal/host/account"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// Key is one of git's settings.
type Key struct {
	// Name is the key, such as `user.email`.
	Name string `salt:"name,required,alias=key"`
}

// Scope says whose settings are meant.
type Scope struct {
	// Repo is the repository.
	Repo string `salt:"repo,alias=cwd"`
	// Global means the user's own settings, in place of a repository's.
	Global bool `salt:"global,keyword"`
	Runner
	_ bind.Ignored `salt:"ignore_retcode,keyword"`
}

func (s Scope) command(env *call.Env, args ...string) (repo, []string) {
	if s.Global {
		return s.in(env, ""), append([]string{"config", "--global"}, args...)
	}
	return s.in(env, s.Repo), append([]string{"config", "--local"}, args...)
}

func (s Scope) write(ctx context.Context, env *call.Env, args ...string) error {
	local, args := s.command(env, args...)
	return local.do(ctx, args...)
}

// read returns what git lists. That is nothing while git, the user or the repository is still to come.
func (s Scope) read(ctx context.Context, env *call.Env, args ...string) ([]string, error) {
	if !s.Global && s.Repo == "" {
		return nil, errors.New("give a repo, or global: True")
	}
	local, args := s.command(env, append([]string{"--null"}, args...)...)
	if env.Step != nil && (env.Which("git") == "" || !s.Global && !isFolder(s.Repo)) {
		return nil, nil
	}
	listing, found, err := local.ask(ctx, args...)
	if env.Step != nil && errors.Is(err, account.ErrNotFound) {
		return nil, nil
	} else if !found {
		return nil, err
	}
	return strings.Split(strings.TrimSuffix(listing, "\x00"), "\x00"), nil
}

func (s Scope) search(ctx context.Context, env *call.Env, keyPattern, valuePattern string) (*value.Dict, error) {
	args := []string{"--get-regexp", "--", keyPattern}
	if valuePattern != "" {
		args = append(args, valuePattern)
	}
	entries, err := s.read(ctx, env, args...)
	found := &value.Dict{}
	for _, entry := range entries {
		key, setting, _ := strings.Cut(entry, "\n")
		found.Set(key, value.NewList(append(value.OneOrMany(found.At(key)), setting)...))
	}
	return found, err
}

func listOrNull(texts []string) value.Value {
	if texts == nil {
		return nil
	}
	return value.ListOf(texts)
}

// ConfigSet gives a setting a value, or several.
type ConfigSet struct {
	Key
	// Value is the one value.
	Value *string `salt:"value"`
	// Multivar is a list of values.
	Multivar bind.CommaList `salt:"multivar"`
	Scope
	_ bind.Unsupported `salt:"add,keyword"`
}

// Plan implements call.State.
func (a ConfigSet) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	wanted := []string(a.Multivar)
	if (a.Value == nil) == (len(wanted) == 0) {
		return call.Plan{}, errors.New("give either value or multivar")
	} else if a.Value != nil {
		wanted = []string{*a.Value}
	}
	have, err := a.read(ctx, env, "--get-all", "--", a.Name)
	if err != nil || slices.Equal(have, wanted) {
		return call.Plan{Comment: "'" + a.Name + "' is already set"}, err
	}
	change := value.DictOf("old", listOrNull(have), "new", value.ListOf(wanted))
	plan, err := call.Action{
		Would: "'" + a.Name + "' would be set", Did: "'" + a.Name + "' was set", Changes: value.DictOf(a.Name, change),
		Do: func(ctx context.Context) error {
			err := a.write(ctx, env, "--replace-all", "--", a.Name, wanted[0])
			for i := 1; i < len(wanted) && err == nil; i++ {
				err = a.write(ctx, env, "--add", "--", a.Name, wanted[i])
			}
			return err
		},
	}.Plan()
	plan.Changes = change
	return plan, err
}

// Run implements call.Function.
func (a ConfigSet) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	if _, err := call.Ensure(ctx, env, a); err != nil {
		return nil, err
	}
	return ConfigGet{a.Key, a.Scope, true}.Run(ctx, env)
}

// Search is a pattern of keys and one of values.
type Search struct {
	Key
	// ValueRegex keeps to the values that match it.
	ValueRegex string `salt:"value_regex,literal"`
	Scope
}

// ConfigUnset removes the settings whose whole key matches a pattern.
type ConfigUnset struct {
	Search
	// All allows several values of one key to be removed.
	All bool `salt:"all,keyword"`
}

// Plan implements call.State.
func (a ConfigUnset) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	found, err := a.search(ctx, env, "^"+strings.TrimSuffix(strings.TrimPrefix(a.Name, "^"), "$")+"$", a.ValueRegex)
	if found.Len() == 0 {
		return call.Plan{Comment: "No matching keys are set"}, err
	}
	for key, values := range found.All() {
		if len(value.OneOrMany(values)) > 1 && !a.All {
			return call.Plan{}, fmt.Errorf("%s has several matching values; all: True would remove them", key)
		}
	}
	return call.Action{
		Would: fmt.Sprintf("%d key(s) would have value(s) unset", found.Len()), Did: "Value(s) successfully unset", Changes: found, Predicted: true,
		Do: func(ctx context.Context) (err error) {
			for _, key := range found.Names() {
				err = errors.Join(err, a.write(ctx, env, "--unset-all", "--", key, a.ValueRegex))
			}
			return err
		},
	}.Plan()
}

// Run implements call.Function.
func (a ConfigUnset) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	removed, err := call.Ensure(ctx, env, a)
	if err == nil && !removed {
		err = fmt.Errorf("key '%s' does not exist", a.Name)
	}
	return true, err
}

// ConfigGet returns a setting's last value, or null.
type ConfigGet struct {
	Key
	Scope
	// All returns a list of every value.
	All bool `salt:"all,keyword"`
}

// Run implements call.Function.
func (a ConfigGet) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	values, err := a.read(ctx, env, "--get-all", "--", a.Name)
	if a.All || values == nil {
		return listOrNull(values), err
	}
	return values[len(values)-1], err
}

// ConfigSearch returns the values of each key that matches a pattern.
type ConfigSearch struct{ Search }

// Run implements call.Function.
func (a ConfigSearch) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return a.search(ctx, env, a.Name, a.ValueRegex)
}
