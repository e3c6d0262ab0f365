package winrepo

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"brine/internal/call"
	"brine/internal/config"
	"brine/internal/host/safefile"
	"brine/internal/lang/json"
	"brine/internal/lang/value"
)

type settings struct {
	SourceDir string        `salt:"winrepo_source_dir" default:"salt://win/repo-ng/"`
	MinAge    time.Duration `salt:"winrepo_cache_expire_min" default:"1800"`
	MaxAge    time.Duration `salt:"winrepo_cache_expire_max" default:"604800"`
	// Wait is how long a product may take to appear, or to go, after its installer has exited.
	Wait time.Duration `salt:"winrepo_install_wait" default:"60"`
}

// Repo is one environment's definitions and the machine's software, as one state or function sees them.
type Repo struct {
	env      *call.Env
	settings settings
	folder   call.Address
	shelf    *shelf
	machine  machine
	// superseded is what was remembered before this Repo's changes.
	superseded []record
}

// shelf holds a job's catalog of one environment.
type shelf struct {
	mutex   sync.Mutex
	catalog *Catalog
	made    time.Time
	// rendered says that this job made the catalog.
	rendered bool
}

type shelfKey struct{ call.Address }

// Open returns the repository of the job's environment.
func Open(env *call.Env) (*Repo, error) {
	read, err := config.Section[settings](env.Config)
	if err != nil {
		return nil, err
	}
	folder, ok := call.ParseAddress(read.SourceDir, env.SourceEnv())
	if !ok {
		return nil, env.Config.Errorf("winrepo_source_dir", "winrepo_source_dir must start with salt://")
	}
	held, err := call.Kept(env, shelfKey{folder}, func() (*shelf, error) { return &shelf{}, nil })
	return &Repo{env: env, settings: read, folder: folder, shelf: held, machine: thisMachine{env}}, err
}

// Catalog returns the definitions, and renders them only if they are older than winrepo_cache_expire_max.
func (r *Repo) Catalog(ctx context.Context) (*Catalog, error) {
	return r.catalog(ctx, func(held *shelf) bool { return !held.rendered && held.olderThan(r.settings.MaxAge) })
}

// Refresh renders the definitions, unless they are younger than winrepo_cache_expire_min and it is not forced to.
func (r *Repo) Refresh(ctx context.Context, force bool) (*Catalog, error) {
	return r.catalog(ctx, func(held *shelf) bool { return force || held.olderThan(r.settings.MinAge) })
}

// Knowing is Catalog, except that definitions from an earlier job are rendered again if they lack a package or its version.
func (r *Repo) Knowing(ctx context.Context, name, version string) (*Catalog, error) {
	return r.catalog(ctx, func(held *shelf) bool {
		_, lacking := held.catalog.find(name, version)
		return !held.rendered && (lacking != nil || held.olderThan(r.settings.MaxAge))
	})
}

func (s *shelf) olderThan(age time.Duration) bool {
	since := time.Since(s.made)
	return since >= age || since < 0
}

type renderingKey struct{}

func (r *Repo) catalog(ctx context.Context, stale func(*shelf) bool) (*Catalog, error) {
	// A definition may itself call pkg.version. It sees the last catalog.
	if earlier, nested := ctx.Value(renderingKey{}).(*Catalog); nested {
		return earlier, nil
	}
	held := r.shelf
	held.mutex.Lock()
	defer held.mutex.Unlock()
	if held.catalog == nil {
		held.catalog, held.made = r.loadCache()
	}
	if !held.made.IsZero() && !stale(held) {
		return held.catalog, nil
	}
	catalog, err := renderCatalog(context.WithValue(ctx, renderingKey{}, held.catalog), r.env, r.folder)
	if err != nil {
		return nil, fmt.Errorf("cannot read the definitions in %s: %w", r.settings.SourceDir, err)
	}
	for _, problem := range catalog.Problems() {
		r.env.Log.Warn(problem)
	}
	held.catalog, held.made, held.rendered = catalog, time.Now(), true
	if r.env.Inert {
		return catalog, nil
	}
	return catalog, r.saveCache(catalog)
}

// cacheDir is this environment's own.
func (r *Repo) cacheDir() string {
	return filepath.Join(r.env.Config.CacheDir(), "winrepo", fmt.Sprintf("%.4x", sha256.Sum256([]byte(r.folder.Saltenv+"\x00"+r.folder.Path))))
}

func (r *Repo) cachePath() string {
	return filepath.Join(r.cacheDir(), "definitions.json")
}

// loadCache returns an empty catalog, made at no time, if there is no sound one.
func (r *Repo) loadCache() (*Catalog, time.Time) {
	text, readErr := safefile.ReadText(r.cachePath())
	data, parseErr := json.Load(text, nil)
	saved, _ := data.(*value.Dict)
	part := func(name string) *value.Dict {
		dict, _ := saved.At(name).(*value.Dict)
		return dict
	}
	if errors.Join(readErr, parseErr) != nil || part("repo") == nil || part("files") == nil || part("errors") == nil {
		return newCatalog(), time.Time{}
	}
	catalog := newCatalog()
	catalog.Files, catalog.Faults = part("files"), part("errors")
	for _, entry := range part("repo").Entries() {
		if _, err := catalog.add(entry); err != nil {
			return newCatalog(), time.Time{}
		}
	}
	return catalog, safefile.Stat(r.cachePath()).Modified
}

func (r *Repo) saveCache(catalog *Catalog) error {
	text, err := json.Append(nil, value.DictOf("repo", catalog.Packages, "files", catalog.Files, "errors", catalog.Faults), json.Compact())
	if err != nil {
		return err
	}
	return writePrivate(r.cachePath(), text)
}

// writePrivate is for files that may hold values from the pillar.
func writePrivate(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return safefile.Write(path, data, 0o600)
}
