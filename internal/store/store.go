// Package store opens the job store that a master's settings choose.
package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"brine/internal/config"
	"brine/internal/job"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
	"brine/internal/store/postgres"
	"brine/internal/store/redis"
	"brine/internal/store/sqlite"
)

// Opener opens a job store. An error may pass, as when a server is down.
type Opener func(ctx context.Context) (job.Store, error)

// Choose checks the settings, and returns what opens their store. The master's state folder must exist by then.
func Choose(settings *config.Config) (Opener, error) {
	setting := choosingSetting(settings)
	switch name := cmp.Or(settings.Text(setting), "local_cache"); name {
	case "local_cache", "sqlite":
		return opener(sqlite.Open, filepath.Join(settings.StateDir(), "jobs.db")), nil
	case "redis":
		section, err := prefixed[redis.Settings](settings, "redis", "returner.redis")
		if fault := section.Check(); err == nil && fault != nil {
			err = settings.Errorf(setting, "%w", fault)
		}
		return opener(redis.Open, section), err
	case "pgjsonb":
		section, err := Postgres(settings)
		return opener(postgres.Open, section), err
	default:
		return nil, settings.Errorf(setting, "the job store %q %w; it has local_cache (SQLite), redis and pgjsonb", name, bind.ErrUnsupported)
	}
}

func choosingSetting(settings *config.Config) string {
	if value.Truthy(settings.Values.At("ext_job_cache")) {
		return "ext_job_cache"
	}
	return "master_job_cache"
}

// ErrNotPostgres means that the settings choose another store.
var ErrNotPostgres = errors.New("the job store is not PostgreSQL")

// Postgres returns the settings of the job store, which must be PostgreSQL.
func Postgres(settings *config.Config) (postgres.Settings, error) {
	if settings.Text(choosingSetting(settings)) != "pgjsonb" {
		return postgres.Settings{}, ErrNotPostgres
	}
	return prefixed[postgres.Settings](settings, "returner.pgjsonb")
}

func opener[Settings any, Store job.Store](open func(context.Context, Settings) (Store, error), settings Settings) Opener {
	return func(ctx context.Context) (job.Store, error) {
		opened, err := open(ctx, settings)
		if err != nil {
			return nil, err
		}
		return opened, nil
	}
}

// prefixed binds the settings named PREFIX.NAME, or nested under PREFIX. An unknown one is an error.
func prefixed[T any](settings *config.Config, prefixes ...string) (T, error) {
	section := &value.Dict{}
	written := map[string]string{}
	for _, prefix := range prefixes {
		for _, setting := range settings.Values.Names() {
			if name, ok := strings.CutPrefix(setting, prefix+"."); ok {
				section.Set(name, settings.Values.At(setting))
				written[name] = setting
			}
		}
		if nested, ok := settings.Values.At(prefix).(*value.Dict); ok {
			section.Update(nested)
		}
	}
	bound, err := bind.Into[T](section)
	var problems []error
	for _, fault := range bind.Faults(err) {
		setting := cmp.Or(written[fault.Name], prefixes[0])
		problems = append(problems, settings.Errorf(setting, "%w", fmt.Errorf("the %s settings: %w", prefixes[0], fault)))
	}
	return bound, errors.Join(problems...)
}
