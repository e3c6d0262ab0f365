package git

import (
	"context"
	"slices"
	"strings"

	"brine/internal/call"
	"brine/internal/host/linefile"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// Fetch fetches from a remote, and returns the branches and tags that are new or updated.
type Fetch struct {
	Folder
	// Remote is the remote's name.
	Remote string `salt:"remote"`
	// Force accepts branches that were rewritten.
	Force bool `salt:"force"`
	// Refspecs say what to fetch.
	Refspecs bind.CommaList `salt:"refspecs"`
	Options
}

// Run implements call.Function.
func (a Fetch) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	if a.Force {
		a.Opts = append(a.Opts, "--force")
	}
	args := a.command(env, slices.Concat([]string{"--", a.Remote}, a.Refspecs)...)
	output, err := a.in(env, a.Cwd).exec(ctx, args...)
	if err == nil && output.Code != 0 {
		err = failure(args, output)
	}
	changes := &value.Dict{}
	for _, line := range linefile.Split(output.Stderr) {
		// git-fetch(1) describes these lines: FLAG SUMMARY FROM -> TO.
		before, _, isRef := strings.Cut(line, " -> ")
		words := strings.Fields(strings.TrimLeft(before, " *+t"))
		if !isRef || len(words) < 2 {
			continue
		}
		name := words[len(words)-1]
		if kind := map[string]string{"branch]": "new branches", "tag]": "new tags", "update]": "updated tags"}[words[1]]; kind != "" {
			changes.Set(kind, value.NewList(append(value.OneOrMany(changes.At(kind)), name)...))
		} else if from, to, moved := strings.Cut(words[0], ".."); moved {
			value.MergeInto(changes, value.DictOf("updated branches", value.DictOf(name, move(from, strings.TrimPrefix(to, ".")))), false)
		}
	}
	return changes, err
}

// SetRemote gives a remote an address, and returns its addresses.
type SetRemote struct {
	Folder
	// URL is the address.
	URL string `salt:"url,required"`
	// Remote is the remote's name.
	Remote string `salt:"remote" default:"origin"`

	_ bind.Unsupported `salt:"push_url push_https_user push_https_pass,keyword"`
}

// Run implements call.Function.
func (a SetRemote) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	address, err := a.address(a.URL)
	if err != nil {
		return nil, err
	} else if err := a.in(env, a.Cwd).setRemote(ctx, a.Remote, address); err != nil {
		return nil, err
	}
	remotes, err := Remotes{a.Folder, true}.Run(ctx, env)
	addresses, _ := value.Child(remotes, a.Remote)
	return addresses, err
}

// Named runs git branch, submodule or stash.
type Named struct {
	Folder
	// Name is the branch, or what submodule or stash is to do.
	Name string `salt:"name,alias=command,alias=action"`
	Options
}

// Run implements call.Function.
func (a Named) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	if err := call.Operands(a.Name); err != nil {
		return nil, err
	}
	if env.Function == "git.branch" {
		_, err := Plain{a.Folder, a.Options}.with(ctx, env, a.Name)
		return true, err
	} else if a.Name != "" {
		a.Opts = append(Words{a.Name}, a.Opts...)
	}
	return Plain{a.Folder, a.Options}.with(ctx, env)
}

// Diff returns the differences between revisions, the index or the files.
type Diff struct {
	Folder
	// Item1 is the revision to compare from.
	Item1 string `salt:"item1"`
	// Item2 is the revision to compare to.
	Item2 string `salt:"item2"`
	Options
	// Cached compares with the index.
	Cached bool `salt:"cached,keyword"`
	// Paths keeps to some files.
	Paths bind.CommaList `salt:"paths,keyword"`

	_ bind.Unsupported `salt:"no_index,keyword"`
}

// Run implements call.Function.
func (a Diff) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	if err := call.Operands(a.Item1, a.Item2); err != nil {
		return nil, err
	}
	if a.Cached {
		a.Opts = append(a.Opts, "--cached")
	}
	return Plain{a.Folder, a.Options}.with(ctx, env, append([]string{a.Item1, a.Item2, "--"}, a.Paths...)...)
}
