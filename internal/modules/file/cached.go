package file

import (
	"cmp"
	"context"
	"errors"

	"brine/internal/call"
	"brine/internal/host/safefile"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
	"brine/internal/modules/fetch"
)

// Cached downloads a file into the machine's cache, or checks a local one against its digest.
type Cached struct {
	// Name is the address.
	Name string `salt:"name,required"`
	Verification
}

// Plan implements call.State.
func (a Cached) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	source, err := a.Choose(ctx, env, fetch.Choices{{Address: a.Name}}, "")
	if err != nil || !fetch.IsRemote(a.Name) {
		_, fetchErr := source.Fetch(ctx, env)
		return call.Plan{Comment: "File " + a.Name + " is present"}, errors.Join(err, fetchErr)
	}
	want, err := source.Expected(ctx, env)
	hashType := cmp.Or(want.Type, "sha256")
	have, missing := fetch.SumFile(source.CachePath(env), hashType)
	if err != nil || missing == nil && (have == want || a.SkipVerify && !a.UseEtag) {
		return call.Plan{Comment: "File is already cached to " + source.CachePath(env)}, err
	}
	return call.Plan{Comment: "File will be cached: " + fetch.Redact(a.Name), Apply: func(ctx context.Context) (call.Report, error) {
		fetched, err := source.Fetch(ctx, env)
		if err != nil {
			return call.Report{}, err
		}
		report := call.Report{Comment: "File is cached to " + fetched.Local, Changes: &value.Dict{}}
		now, err := fetch.SumFile(fetched.Local, hashType)
		var old value.Value
		if missing == nil {
			old = have.Digest
		}
		if now != have {
			report.Changes.Set("hash", value.DictOf("old", old, "new", now.Digest))
		}
		return report, err
	}}, nil
}

// NotCached removes a download from the machine's cache.
type NotCached struct {
	// Name is the address.
	Name string       `salt:"name,required"`
	_    bind.Ignored `salt:"saltenv"`
}

// Plan implements call.State.
func (a NotCached) Plan(_ context.Context, env *call.Env) (call.Plan, error) {
	source := fetch.Source{Address: a.Name}
	path := source.CachePath(env)
	if !safefile.Stat(path).Exists() {
		return call.Unchanged(fetch.Redact(a.Name) + " is not cached")
	}
	return change(path+" would be deleted", path+" was deleted", value.DictOf("deleted", true), func() error { return source.Forget(env) })
}
