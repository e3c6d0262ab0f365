package cp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"brine/internal/call"
	"brine/internal/host/safefile"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
	"brine/internal/modules/fetch"
	"brine/internal/modules/file"
)

// deliver writes content to a path, or into it if it is a folder, and returns where it went.
func deliver(content io.Reader, address, dest string, makedirs bool) (string, error) {
	if safefile.Stat(dest).IsDir() || strings.HasSuffix(filepath.ToSlash(dest), "/") {
		dest = filepath.Join(dest, fetch.Basename(address))
	}
	if folder := filepath.Dir(dest); !makedirs && !safefile.Stat(folder).IsDir() {
		return "", fmt.Errorf("the folder %s does not exist: set makedirs to True to create it", folder)
	}
	if err := safefile.MkdirAll(filepath.Dir(dest), safefile.Meta{}); err != nil {
		return "", err
	}
	return dest, safefile.Replace(dest, content, safefile.Meta{})
}

// copyTo copies a source to a path or, if that is empty, to the cache.
func copyTo(ctx context.Context, env *call.Env, source fetch.Source, dest string, makedirs bool) (string, error) {
	fetched, err := source.Fetch(ctx, env)
	if err != nil {
		return "", err
	}
	if dest == "" {
		if _, inTree := source.InTree(env); !inTree || env.Inert {
			return fetched.Local, nil
		}
		// The caller may move or change what it is given, so it never gets the file server's own file.
		if dest, err = inCache(env, "files", source); err != nil {
			return "", err
		}
	}
	content, err := os.Open(fetched.Local)
	if err != nil {
		return "", err
	}
	defer content.Close()
	return deliver(content, source.Address, dest, makedirs)
}

func cachePath(env *call.Env, area string, source fetch.Source) string {
	address, _ := source.InTree(env)
	return filepath.Join(env.Config.CacheDir(), area, filepath.Join("/", address.Saltenv), filepath.Join("/", address.Path))
}

// inCache returns a source's path in the cache, whose folder it makes.
func inCache(env *call.Env, area string, source fetch.Source) (string, error) {
	path := cachePath(env, area, source)
	return path, os.MkdirAll(filepath.Dir(path), 0o700)
}

// Transfer holds the arguments of cp.get_file and cp.get_dir.
type Transfer struct {
	// Path is the salt:// address.
	Path string `salt:"path,required"`
	// Dest is where to copy to.
	Dest string `salt:"dest,required"`
	// Saltenv is the environment.
	Saltenv string `salt:"saltenv"`
	// Template is an engine to render path and dest with.
	Template string       `salt:"template,keyword"`
	_        bind.Ignored `salt:"gzip,keyword"`
}

func (t Transfer) render(ctx context.Context, env *call.Env) (fetch.Source, string, error) {
	path, pathErr := fetch.RenderInline(ctx, env, t.Template, "path", t.Path, nil)
	dest, destErr := fetch.RenderInline(ctx, env, t.Template, "dest", t.Dest, nil)
	return fetch.Source{Address: path, Saltenv: t.Saltenv}, dest, errors.Join(pathErr, destErr)
}

// GetFile copies a file from the file server, and returns the copy's path, or "" if there is no such file.
type GetFile struct {
	Transfer
	// Makedirs creates the folders above the copy.
	Makedirs bool `salt:"makedirs"`
}

// Run implements call.Function.
func (a GetFile) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	source, dest, err := a.render(ctx, env)
	if err != nil {
		return nil, err
	}
	path, err := copyTo(ctx, env, source, dest, a.Makedirs)
	return orIfMissing("", path, err)
}

// GetDir copies a folder of the file server into a folder, and returns the paths that it made.
type GetDir struct{ Transfer }

// Run implements call.Function.
func (a GetDir) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	source, dest, err := a.render(ctx, env)
	if err != nil {
		return nil, err
	}
	folder, _ := source.InTree(env)
	dest = filepath.Join(dest, filepath.Base("/"+folder.Path))
	return eachBelow(ctx, env, source, func(entry call.FileEntry, source fetch.Source, isEmpty bool) (string, error) {
		switch path := filepath.Join(dest, entry.Path); {
		case !entry.Mode.IsDir():
			return copyTo(ctx, env, source, path, true)
		case isEmpty:
			return path, safefile.MkdirAll(path, safefile.Meta{})
		}
		return "", nil
	})
}

// eachBelow visits what a folder of the file server holds, and returns the paths that visit gives.
func eachBelow(
	ctx context.Context,
	env *call.Env,
	source fetch.Source,
	visit func(entry call.FileEntry, source fetch.Source, isEmpty bool) (string, error),
) (value.Value, error) {
	folder, inTree := source.InTree(env)
	if !inTree {
		return nil, fmt.Errorf("%q is not a salt:// address", source.Address)
	}
	entries, _, err := fetch.ListFolder(ctx, env, folder)
	occupied := map[string]bool{}
	for _, entry := range entries {
		occupied[filepath.ToSlash(filepath.Dir(entry.Path))] = true
	}
	paths := value.NewList()
	for _, entry := range entries {
		path, err := visit(
			entry,
			fetch.Source{Address: "salt://" + filepath.ToSlash(filepath.Join(folder.Path, entry.Path)), Saltenv: folder.Saltenv},
			!occupied[entry.Path],
		)
		if err != nil {
			return nil, err
		}
		if path != "" {
			paths.Append(path)
		}
	}
	return paths, err
}

// GetURL fetches a file from any address, and returns the copy's path.
type GetURL struct {
	// Path is the address.
	Path string `salt:"path,required"`
	// Dest is where to copy to. The default is the cache, and null returns the text instead.
	Dest bind.Optional `salt:"dest"`
	// Saltenv is the environment of a salt:// address.
	Saltenv string `salt:"saltenv"`
	// Makedirs creates the folders above the copy.
	Makedirs bool `salt:"makedirs"`
	// SourceHash is the digest of a download.
	SourceHash string `salt:"source_hash"`
}

// Run implements call.Function.
func (a GetURL) Run(ctx context.Context, env *call.Env) (result value.Value, err error) {
	source := fetch.Source{Address: a.Path, Saltenv: a.Saltenv, Hash: a.SourceHash}
	if dest, isPath := a.Dest.Or("").(string); isPath {
		result, err = copyTo(ctx, env, source, dest, a.Makedirs)
	} else {
		result, err = source.Render(ctx, env, "", nil)
	}
	if !fetch.IsRemote(a.Path) {
		return orIfMissing(false, result, err)
	}
	if a.Dest.Or("") != "" {
		err = errors.Join(err, source.Forget(env))
	}
	return result, err
}

// GetTemplate renders a file into a path, and returns the path, or "" if there is no such file.
type GetTemplate struct {
	// Path is the template's address.
	Path string `salt:"path,required"`
	// Dest is where to write, or "" for the cache.
	Dest string `salt:"dest,required"`
	// Template is the engine.
	Template string `salt:"template" default:"jinja"`
	// Saltenv is the environment.
	Saltenv string `salt:"saltenv"`
	// Makedirs creates the folders above the file.
	Makedirs bool `salt:"makedirs"`
	// Context holds variables for the template.
	Context *value.Dict `salt:"context,keyword"`
	// Extra are variables too.
	Extra *value.Dict `salt:",extra"`
}

// Run implements call.Function.
func (a GetTemplate) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	source := fetch.Source{Address: a.Path, Saltenv: a.Saltenv}
	if _, err := source.Fetch(ctx, env); err != nil {
		return orIfMissing("", nil, err)
	}
	source.Reuse = true
	text, err := source.Render(ctx, env, a.Template, fetch.Variables(a.Extra, a.Context))
	if err == nil && a.Dest == "" {
		a.Dest, err = inCache(env, "rendered", source)
	}
	if err != nil {
		return nil, err
	}
	return deliver(strings.NewReader(text), a.Path, a.Dest, a.Makedirs)
}

// CacheFile copies a file into the machine's cache, and returns its path there, or False if there is no such file.
type CacheFile struct {
	OneFile
	// SourceHash is the digest of a download.
	SourceHash string `salt:"source_hash"`
	// VerifySSL checks the server's certificate.
	VerifySSL bool `salt:"verify_ssl" default:"true"`
	// UseEtag asks the server whether an earlier download is still current.
	UseEtag bool `salt:"use_etag"`
}

// Run implements call.Function.
func (a CacheFile) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	source := a.source()
	source.Hash, source.Insecure, source.UseEtag = a.SourceHash, !a.VerifySSL, a.UseEtag
	path, err := copyTo(ctx, env, source, "", false)
	if fetch.IsRemote(a.Path) {
		return path, err
	}
	return orIfMissing(false, path, err)
}

// CacheFiles is cp.cache_file for several files.
type CacheFiles struct {
	// Paths are the addresses.
	Paths bind.CommaList `salt:"paths,required"`
	// Saltenv is the environment.
	Saltenv string `salt:"saltenv"`
}

// Run implements call.Function.
func (a CacheFiles) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	paths := value.NewList()
	for _, address := range a.Paths {
		path, err := CacheFile{OneFile: OneFile{address, a.Saltenv}, VerifySSL: true}.Run(ctx, env)
		if err != nil {
			return nil, err
		}
		paths.Append(path)
	}
	return paths, nil
}

// CacheDir copies a folder of the file server into the machine's cache, and returns the paths there.
type CacheDir struct {
	OneFile
	// IncludeEmpty makes empty folders too.
	IncludeEmpty bool `salt:"include_empty"`
	// IncludePat holds globs, or regular expressions after E@, for the only files to copy.
	IncludePat file.Texts `salt:"include_pat"`
	// ExcludePat holds the same for files to leave out.
	ExcludePat file.Texts `salt:"exclude_pat"`
}

// Run implements call.Function.
func (a CacheDir) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return eachBelow(ctx, env, a.source(), func(entry call.FileEntry, source fetch.Source, isEmpty bool) (string, error) {
		if entry.Mode.IsDir() {
			if path := cachePath(env, "files", source); isEmpty && a.IncludeEmpty && !env.Inert {
				return path, os.MkdirAll(path, 0o700)
			}
			return "", nil
		}
		if wanted, err := file.Selects(a.IncludePat, a.ExcludePat, strings.TrimPrefix(source.Address, "salt://")); !wanted || err != nil {
			return "", err
		}
		return copyTo(ctx, env, source, "", false)
	})
}

// CacheMaster copies a whole environment into the machine's cache, and returns the paths there.
type CacheMaster ListStates

// Run implements call.Function.
func (a CacheMaster) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return CacheDir{OneFile: OneFile{"salt://", a.Saltenv}}.Run(ctx, env)
}

// IsCached returns a file's path in the machine's cache, or "".
type IsCached struct{ OneFile }

// Run implements call.Function.
func (a IsCached) Run(_ context.Context, env *call.Env) (value.Value, error) {
	path := cachePath(env, "files", a.source())
	if fetch.IsRemote(a.Path) {
		path = a.source().CachePath(env)
	}
	if !safefile.Stat(path).Exists() {
		return "", nil
	}
	return path, nil
}
