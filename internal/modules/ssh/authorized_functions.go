package ssh

import (
	"context"
	"errors"
	"strings"

	"brine/internal/call"
	"brine/internal/host/safefile"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
	"brine/internal/modules/fetch"
)

// UserKey is a user and one key.
type UserKey struct {
	Owner
	// Key is the public key, in base64.
	Key string `salt:"key,required"`
}

// KeyLine is a user and a key with the rest of its line.
type KeyLine struct {
	UserKey
	Details
	Place
	_ bind.Ignored `salt:"cache_keys,keyword"`
}

func (k KeyLine) authorization() Authorization {
	return Authorization{Name: k.Key, Owner: k.Owner, Details: k.Details, Place: k.Place}
}

func (a Authorization) set(ctx context.Context, env *call.Env) (value.Value, error) {
	file, keys, _, err := a.load(ctx, env)
	if err != nil {
		return nil, err
	}
	switch file.put(keys...) {
	case added:
		return "new", file.save(ctx, env)
	case updated:
		return "replace", file.save(ctx, env)
	}
	return "no change", nil
}

func (a Authorization) unset(ctx context.Context, env *call.Env) (value.Value, error) {
	if removed, err := call.Ensure(ctx, env, AuthAbsent{a}); !removed {
		return "Key not present", err
	} else if err != nil {
		return nil, err
	}
	return "Key removed", nil
}

// SetAuthKey authorizes a key, and returns "new", "replace" or "no change".
type SetAuthKey struct{ KeyLine }

// Run implements call.Function.
func (a SetAuthKey) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return a.authorization().set(ctx, env)
}

// CheckKey returns "add", "update" or "exists" for a key.
type CheckKey struct{ KeyLine }

// Run implements call.Function.
func (a CheckKey) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	file, keys, _, err := a.authorization().load(ctx, env)
	return map[string]string{added: "add", updated: "update", "": "exists"}[file.put(keys...)], err
}

// RemoveAuthKey removes an authorized key.
type RemoveAuthKey struct {
	UserKey
	Place
}

// Run implements call.Function.
func (a RemoveAuthKey) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return KeyLine{UserKey: a.UserKey, Details: Details{Enc: "rsa"}, Place: a.Place}.authorization().unset(ctx, env)
}

// KeySource is a user and a file of keys.
type KeySource struct {
	Owner
	// Source is the file of keys.
	Source string `salt:"source,required"`
	Place
	// Saltenv is the environment of a salt:// source.
	Saltenv string `salt:"saltenv"`
}

func (k KeySource) authorization() Authorization {
	return Authorization{Owner: k.Owner, Source: k.Source, Place: k.Place}
}

// SetAuthKeyFromFile authorizes each key of a file.
type SetAuthKeyFromFile struct{ KeySource }

// Run implements call.Function.
func (a SetAuthKeyFromFile) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return a.authorization().set(ctx, fetch.InSaltenv(env, a.Saltenv))
}

// RemoveAuthKeyFromFile removes each key of a file.
type RemoveAuthKeyFromFile struct{ KeySource }

// Run implements call.Function.
func (a RemoveAuthKeyFromFile) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return a.authorization().unset(ctx, fetch.InSaltenv(env, a.Saltenv))
}

// AuthKeys returns the authorized keys of a user or, by user, of several.
type AuthKeys struct {
	// User is one name or a list. The default is every local user.
	User value.Value `salt:"user"`
	Place
}

// Run implements call.Function.
func (a AuthKeys) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	names, isList := value.Items(a.User)
	if !value.Truthy(a.User) {
		users, err := env.Accounts().LocalUsers()
		if err != nil {
			return nil, err
		}
		for _, user := range users {
			names = append(names, user.Name)
		}
	} else if !isList {
		keys, _, err := a.of(ctx, env, value.Str(a.User))
		return keys, err
	}
	byUser := &value.Dict{}
	for _, name := range names {
		if keys, exists, err := a.of(ctx, env, value.Str(name)); err != nil {
			return nil, err
		} else if exists {
			byUser.Set(name, keys)
		}
	}
	return byUser, nil
}

func (a AuthKeys) of(ctx context.Context, env *call.Env, user string) (keys *value.Dict, exists bool, err error) {
	file, err := openKeyFile(ctx, env, user, a.Config)
	keys = &value.Dict{}
	for _, line := range file.Lines {
		if found, ok := parseAuthKey(line); ok {
			fingerprint, problem := a.fingerprint(found.key)
			options := strings.FieldsFunc(found.options, func(char rune) bool { return char == ',' })
			keys.Set(
				found.key,
				value.DictOf("enc", found.kind, "comment", found.comment, "options", value.ListOf(options), "fingerprint", fingerprint),
			)
			err = errors.Join(err, problem)
		}
	}
	return keys, safefile.Stat(file.Path).Exists(), err
}
