// Package cp copies files from the file server or the web to this machine, and lists the file server.
package cp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"brine/internal/call"
	"brine/internal/host/safefile"
	"brine/internal/lang/value"
	"brine/internal/modules/fetch"
)

// Register adds this package's functions. Those that write only to the cache count as queries.
func Register(r *call.Registry) {
	call.AddFunction[GetFile](r, "cp.get_file")
	call.AddFunction[GetDir](r, "cp.get_dir")
	call.AddFunction[GetURL](r, "cp.get_url")
	call.AddFunction[GetTemplate](r, "cp.get_template")
	call.AddQuery[GetFileText](r, "cp.get_file_str")
	call.AddQuery[CacheFile](r, "cp.cache_file")
	call.AddQuery[CacheFiles](r, "cp.cache_files")
	call.AddQuery[CacheDir](r, "cp.cache_dir")
	call.AddQuery[CacheMaster](r, "cp.cache_master")
	call.AddQuery[IsCached](r, "cp.is_cached")
	call.AddQuery[HashFile](r, "cp.hash_file")
	call.AddQuery[StatFile](r, "cp.stat_file")
	call.AddQuery[ListFiles](r, "cp.list_master")
	call.AddQuery[ListFolders](r, "cp.list_master_dirs")
	call.AddQuery[ListLinks](r, "cp.list_master_symlinks")
	call.AddQuery[ListStates](r, "cp.list_states")
	call.AddQuery[Envs](r, "cp.envs")
}

// OneFile names a file to read.
type OneFile struct {
	// Path is a salt:// or http(s):// address, or a path on this machine.
	Path string `salt:"path,required"`
	// Saltenv is the environment of a salt:// address.
	Saltenv string `salt:"saltenv"`
}

func (o OneFile) source() fetch.Source {
	return fetch.Source{Address: o.Path, Saltenv: o.Saltenv}
}

// orIfMissing returns what stands for a file that does not exist, in place of the error.
func orIfMissing(missing, result value.Value, err error) (value.Value, error) {
	if errors.Is(err, fs.ErrNotExist) {
		return missing, nil
	}
	return result, err
}

// GetFileText returns a file's text, or False if there is no such file.
type GetFileText struct{ OneFile }

// Run implements call.Function.
func (a GetFileText) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	text, err := a.source().Render(ctx, env, "", nil)
	return orIfMissing(false, strings.ReplaceAll(text, "\r\n", "\n"), err)
}

// HashFile returns a file's hash_type and hsum, or "" if there is no such file.
type HashFile struct{ OneFile }

// Run implements call.Function.
func (a HashFile) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	fetched, err := a.source().Fetch(ctx, env)
	if err != nil {
		return orIfMissing("", nil, err)
	}
	sum, err := fetch.SumFile(fetched.Local, cmp.Or(env.Config.Text("hash_type"), "sha256"))
	return value.DictOf("hsum", sum.Digest, "hash_type", sum.Type), err
}

// StatFile returns a file's mode, or null if there is no such file.
type StatFile struct {
	OneFile
	// Octal, if False, returns the mode as the system's number.
	Octal bool `salt:"octal" default:"true"`
}

// Run implements call.Function.
func (a StatFile) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	const regularFile = 0o100000
	fetched, err := a.source().Fetch(ctx, env)
	if a.Octal {
		return orIfMissing(nil, safefile.ModeOf(fetched.Mode).String(), err)
	}
	return orIfMissing(nil, regularFile|int(safefile.ModeOf(fetched.Mode)), err)
}

// Listing holds the arguments that choose a part of the file server.
type Listing struct {
	// Saltenv is the environment.
	Saltenv string `salt:"saltenv"`
	// Prefix is the only folder to list.
	Prefix string `salt:"prefix"`
}

func (l Listing) entries(ctx context.Context, env *call.Env) ([]call.FileEntry, error) {
	return env.Tree.List(ctx, cmp.Or(l.Saltenv, env.SourceEnv()), strings.Trim(l.Prefix, "/"))
}

func (l Listing) paths(ctx context.Context, env *call.Env, folders bool) (value.Value, error) {
	entries, err := l.entries(ctx, env)
	paths := value.NewList()
	for _, entry := range entries {
		if entry.Mode.IsDir() == folders {
			paths.Append(entry.Path)
		}
	}
	return paths, err
}

// ListFiles lists the files of the file server.
type ListFiles struct{ Listing }

// Run implements call.Function.
func (a ListFiles) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return a.paths(ctx, env, false)
}

// ListFolders lists the folders of the file server.
type ListFolders struct{ Listing }

// Run implements call.Function.
func (a ListFolders) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return a.paths(ctx, env, true)
}

// ListLinks returns the symbolic links of the file server, and where each leads.
type ListLinks struct{ Listing }

// Run implements call.Function.
func (a ListLinks) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	entries, err := a.entries(ctx, env)
	links := &value.Dict{}
	for _, entry := range entries {
		if entry.Link != "" {
			links.Set(entry.Path, entry.Link)
		}
	}
	return links, err
}

// ListStates lists the SLS files of the file server, by their dotted names.
type ListStates struct {
	// Saltenv is the environment.
	Saltenv string `salt:"saltenv"`
}

// Run implements call.Function.
func (a ListStates) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	names, err := env.Tree.SLSNames(ctx, cmp.Or(a.Saltenv, env.SourceEnv()))
	return value.ListOf(names), err
}

// Envs lists the environments of the file server.
type Envs struct{}

// Run implements call.Function.
func (Envs) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	names, err := env.Tree.Environments(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot list the environments: %w", err)
	}
	return value.ListOf(names), nil
}
