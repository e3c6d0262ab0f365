package ssh

import (
	"context"
	"slices"

	"brine/internal/call"
	"brine/internal/lang/value"
)

// UserHost is the first arguments of the functions for known hosts.
type UserHost struct {
	// User is whose file to use.
	User string `salt:"user"`
	// Hostname is the host.
	Hostname string `salt:"hostname,required"`
}

// SetKnownHost stores a host's key, and returns a status of "updated" or "exists".
type SetKnownHost struct {
	UserHost
	Expected
	// Port is the host's SSH port.
	Port int `salt:"port" default:"22"`
	Scanning
	// Config is the file, as for the state.
	Config string `salt:"config"`
	Hashing
}

// Run implements call.Function.
func (a SetKnownHost) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	lookup := Lookup{a.Config, a.Port, a.Hashing}
	plan, err := HostPresent{a.Hostname, a.User, a.Expected, lookup, a.Scanning}.Plan(ctx, env)
	if err != nil {
		return nil, err
	} else if plan.Apply != nil {
		report, err := call.Execute(ctx, plan)
		report.Changes.Set("status", "updated")
		return report.Changes, err
	}
	host, err := lookup.find(ctx, env, a.User, a.Hostname)
	keys := value.NewList()
	for _, key := range host.stored {
		keys.Append(key.key)
	}
	return value.DictOf("status", "exists", "keys", keys), err
}

// RemoveKnownHost forgets a host's keys.
type RemoveKnownHost struct {
	UserHost
	Lookup
}

// Run implements call.Function.
func (a RemoveKnownHost) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	_, err := call.Ensure(ctx, env, HostAbsent{a.Hostname, a.User, a.Lookup})
	return value.DictOf("status", "removed", "comment", "No key of "+a.Hostname+" is left"), err
}

// KnownHostEntries returns the stored keys of a host, or null.
type KnownHostEntries struct {
	UserHost
	Lookup
}

// Run implements call.Function.
func (a KnownHostEntries) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	host, err := a.find(ctx, env, a.User, a.Hostname)
	if err != nil {
		return nil, err
	}
	return a.describe(host.stored)
}

// CheckKnownHost returns "add", "update" or "exists" for a host's key.
type CheckKnownHost struct {
	UserHost
	// Key is the public key to look for.
	Key string `salt:"key"`
	// Fingerprint is that of the key to look for.
	Fingerprint string `salt:"fingerprint"`
	Lookup
}

// Run implements call.Function.
func (a CheckKnownHost) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	host, err := a.find(ctx, env, a.User, a.Hostname)
	if len(host.stored) == 0 {
		return "add", err
	} else if slices.ContainsFunc(host.stored, func(key hostKey) bool { return Expected{a.Fingerprint, a.Key}.isMet(a.Hashing, key) }) {
		return "exists", nil
	}
	return "update", nil
}

// Scan asks a host for its keys, and returns them or null.
type Scan struct {
	// Hostname is the host.
	Hostname string `salt:"hostname,required"`
	Scanning
	// Port is its SSH port.
	Port int `salt:"port" default:"22"`
	Hashing
}

// Run implements call.Function.
func (a Scan) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	keys, err := a.scan(ctx, env, a.Hostname, a.Port)
	if err != nil {
		return nil, err
	}
	return a.describe(keys)
}
