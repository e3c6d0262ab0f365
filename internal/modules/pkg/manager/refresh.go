package manager

import (
	"context"
	"sync/atomic"

	"brine/internal/call"
	"brine/internal/lang/value"
)

type freshKey struct{}

func freshness(env *call.Env) *atomic.Bool {
	fresh, _ := call.Kept(env, freshKey{}, func() (*atomic.Bool, error) { return &atomic.Bool{}, nil })
	return fresh
}

// IsFresh reports whether this job has fetched the lists since it last changed a repository.
func IsFresh(env *call.Env) bool {
	return freshness(env).Load()
}

// MarkStale says that the job has changed a repository.
func MarkStale(env *call.Env) {
	freshness(env).Store(false)
}

// Refresh fetches the lists, and remembers for the job that it did.
func Refresh(ctx context.Context, env *call.Env, manager Manager, options Options) (value.Value, error) {
	fetched, err := manager.Refresh(ctx, options)
	freshness(env).Store(err == nil)
	return fetched, err
}
