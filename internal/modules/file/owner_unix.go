//go:build unix

package file

import (
	"context"
	"errors"
	"os"
	"strconv"

	"brine/internal/call"
	"brine/internal/host/account"
	"brine/internal/host/safefile"
	"brine/internal/lang/value"
)

type (
	userKey  string
	groupKey string
)

// Resolve looks up the owner. A name that is known keeps its id while files are only added.
func (o Owner) Resolve(ctx context.Context, env *call.Env, mode *safefile.Mode) Perms {
	perms := Perms{Owner: o, Meta: safefile.Meta{Mode: mode}}
	var userErr, groupErr error
	perms.UID, userErr = resolveID(o.User, func(name string) (int, error) {
		return call.Existing(env, userKey(name), func() (int, error) {
			user, err := env.Accounts().User(ctx, name)
			return user.UID, err
		})
	})
	perms.GID, groupErr = resolveID(o.Group, func(name string) (int, error) {
		return call.Existing(env, groupKey(name), func() (int, error) {
			group, err := env.Accounts().Group(ctx, name)
			return group.GID, err
		})
	})
	perms.Unknown = errors.Join(userErr, groupErr)
	return perms
}

// resolveID gives an unknown name the id -1, which no file has.
func resolveID(name value.Value, lookup func(string) (int, error)) (*int, error) {
	if name == nil || name == "" || name == false {
		return nil, nil
	}
	if id, ok := name.(int); ok && id >= 0 {
		return &id, nil
	}
	id, err := lookup(value.Str(name))
	if number, numberErr := strconv.ParseUint(value.Str(name), 10, 31); errors.Is(err, account.ErrNotFound) && numberErr == nil {
		id, err = int(number), nil
	}
	if err != nil {
		id = -1
	}
	return &id, err
}

// withDefaults gives a link or copy to Brine's own user, and to its user's own group.
func (o Owner) withDefaults(ctx context.Context, env *call.Env) Owner {
	if !value.Truthy(o.User) && o.User != 0 {
		o.User = userName(ctx, env, os.Geteuid())
	}
	if user, err := env.Accounts().User(ctx, value.Str(o.User)); err == nil && o.Group == nil {
		o.Group = groupName(ctx, env, user.GID)
	}
	return o
}

func (o Owner) pair() string {
	return value.Str(o.User) + ":" + value.Str(o.Group)
}

func (*WindowsOnly) addTo(*Perms) error { return nil }

// ownerOf returns the names of a file's user and group, or their ids if they have none.
func ownerOf(ctx context.Context, env *call.Env, info safefile.Info) Owner {
	return Owner{userName(ctx, env, info.UID), groupName(ctx, env, info.GID)}
}

func idsOf(info safefile.Info) Owner {
	return Owner{info.UID, info.GID}
}
