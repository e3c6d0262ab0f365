package winrepo

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"brine/internal/call"
	"brine/internal/host/safefile"
	"brine/internal/lang/value"
	"brine/internal/modules/fetch"
)

func (r *Repo) source(address string, options Options) fetch.Source {
	return fetch.Source{Address: address, Saltenv: r.folder.Saltenv, UseEtag: true, Insecure: options.Insecure}
}

// obtain returns the path of an installer or an uninstaller, checked against a hash if there is one.
func (r *Repo) obtain(ctx context.Context, by definition, address string, hash value.Value, options Options) (local string, err error) {
	source := r.source(address, options)
	if value.Truthy(hash) {
		source.Hash = value.Str(hash)
	}
	inTree, isInTree := source.InTree(r.env)
	switch {
	case isInTree:
		local, err = r.stageWithFolder(ctx, inTree, by.CacheDir)
	case strings.Contains(address, "://"):
		fetched, err := source.Fetch(ctx, r.env)
		return fetched.Local, err
	default:
		local = filepath.FromSlash(expand(strings.Trim(address, `"`), r.env.Environ.Lookup))
	}
	if err != nil {
		return "", err
	}
	want, err := source.Expected(ctx, r.env)
	if err != nil {
		return "", err
	}
	return local, source.Verify(local, want)
}

// obtainInstaller also brings the files that the installer needs.
func (r *Repo) obtainInstaller(ctx context.Context, by definition, options Options) (string, error) {
	for _, item := range value.OneOrMany(by.CacheFile) {
		if address, ok := call.ParseAddress(value.Str(item), r.folder.Saltenv); ok {
			if _, err := r.stage(ctx, address); err != nil {
				return "", fmt.Errorf("cache_file: %w", err)
			}
		} else if value.Truthy(item) {
			return "", fmt.Errorf("cache_file must start with salt://, and is %s", fetch.Redact(value.Str(item)))
		}
	}
	return r.obtain(ctx, by, by.Installer, by.SourceHash, options)
}

func (r *Repo) stageWithFolder(ctx context.Context, file call.Address, withFolder bool) (string, error) {
	if withFolder {
		folder := call.Address{Saltenv: file.Saltenv, Path: path.Dir(file.Path)}
		entries, _, err := fetch.ListFolder(ctx, r.env, folder)
		for _, entry := range entries {
			beside := call.Address{Saltenv: file.Saltenv, Path: path.Join(folder.Path, entry.Path)}
			if err == nil && !entry.Mode.IsDir() && beside != file && path.Base(entry.Path) != "init.sls" {
				_, err = r.stage(ctx, beside)
			}
		}
		if err != nil {
			return "", fmt.Errorf("cache_dir: %w", err)
		}
	}
	return r.stage(ctx, file)
}

// stage copies a file of the tree to where it has its own name, and its neighbours have theirs.
func (r *Repo) stage(ctx context.Context, file call.Address) (string, error) {
	if !filepath.IsLocal(file.Path) {
		return "", fmt.Errorf("salt://%s is not a path inside the tree", file.Path)
	}
	fetched, err := r.env.Tree.Fetch(ctx, file.Saltenv, file.Path)
	if err != nil {
		return "", fmt.Errorf("cannot fetch salt://%s: %w", file.Path, err)
	}
	content, err := safefile.Open(fetched.Local)
	if err != nil {
		return "", err
	}
	defer content.Close()
	local := filepath.Join(r.cacheDir(), "files", file.Path)
	if err := os.MkdirAll(filepath.Dir(local), 0o700); err != nil {
		return "", err
	}
	return local, safefile.Replace(local, content, safefile.Meta{})
}

type digestKey struct{ saltenv, address string }

// digest identifies the installer that a `latest` definition has today.
func (r *Repo) digest(ctx context.Context, by definition, options Options) (string, error) {
	return call.Kept(r.env, digestKey{r.folder.Saltenv, by.Installer}, func() (string, error) {
		address := by.Installer
		if !strings.Contains(address, "://") {
			address = expand(address, r.env.Environ.Lookup)
		}
		fetched, err := r.source(address, options).Fetch(ctx, r.env)
		if err != nil {
			return "", err
		}
		sum, err := fetch.SumFile(fetched.Local, "sha256")
		return sum.Digest, err
	})
}
