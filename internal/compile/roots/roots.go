// Package roots serves file_roots and pillar_roots: for each environment, a list of local folders that form one tree.
package roots

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"brine/internal/call"
	"brine/internal/compile/gitfs"
	"brine/internal/config"
	"brine/internal/lang/bind"
	"brine/internal/lang/glob"
	"brine/internal/lang/pyre"
	"brine/internal/lang/value"
)

// anyEnv is the environment that stands for every one that is not listed.
const anyEnv = "__env__"

// Roots implements call.Files. It reads the disk on every call, so an edit is seen at once.
type Roots struct {
	envs    []string
	folders map[string][]string
	rules   rules
	ignored []*pyre.Regexp
	// Remotes are the git repositories that are part of the tree. gitFirst puts their files before the folders'.
	Remotes  []*gitfs.Remote
	gitFirst bool
	// confined holds the folders that AddConfined added.
	confined map[string]bool
}

// folder is one of those that make up an environment.
type folder struct {
	path string
	// confined keeps links from leading out of it. Whoever can push to a repository must not thereby read the master's files.
	confined bool
}

type rules struct {
	FollowLinks bool     `salt:"fileserver_followsymlinks" default:"true"`
	IgnoreLinks bool     `salt:"fileserver_ignoresymlinks"`
	IgnoreGlobs []string `salt:"file_ignore_glob"`
	IgnoreRegex []string `salt:"file_ignore_regex"`
}

// New returns the tree that a setting describes: "file_roots" or "pillar_roots".
func New(settings *config.Config, setting string) (*Roots, error) {
	chosen, err := config.Section[rules](settings)
	if err != nil {
		return nil, err
	}
	given := settings.Values.At(setting)
	byEnv, ok := given.(*value.Dict)
	if !ok && given != nil {
		return nil, settings.Errorf(setting, "%s %w", setting, bind.Mismatch("a dict from environments to lists of folders", given))
	}
	roots := FromFolders(byEnv)
	roots.rules = chosen
	for _, pattern := range chosen.IgnoreRegex {
		regex, err := pyre.Compile(pattern, 0)
		if err != nil {
			return nil, settings.Errorf("file_ignore_regex", "%w", err)
		}
		roots.ignored = append(roots.ignored, regex)
	}
	if setting == "file_roots" {
		err = roots.chooseBackends(settings)
	}
	return roots, err
}

func (r *Roots) chooseBackends(settings *config.Config) (err error) {
	backends := value.OneOrMany(settings.Values.At("fileserver_backend"))
	for i, backend := range backends {
		switch backend {
		case "roots":
		case "git", "gitfs":
			r.gitFirst = i == 0
			r.Remotes, err = gitfs.Remotes(settings)
		default:
			return settings.Errorf(
				"fileserver_backend",
				"the fileserver_backend %q %w, which has roots and gitfs",
				value.Str(backend),
				bind.ErrUnsupported,
			)
		}
	}
	if len(backends) > 0 && !value.Contains(backends, "roots") {
		r.envs, r.folders = nil, nil
	}
	return err
}

// AddConfined adds a folder whose links may not lead out of it. It is for use before the tree is read.
func (r *Roots) AddConfined(saltenv, path string) {
	if !slices.Contains(r.envs, saltenv) {
		r.envs = append(r.envs, saltenv)
	}
	r.folders[saltenv], r.confined[path] = append(r.folders[saltenv], path), true
}

// FromFolders returns the tree of a dict from environments to folders.
func FromFolders(byEnv *value.Dict) *Roots {
	roots := &Roots{folders: map[string][]string{}, confined: map[string]bool{}, rules: rules{FollowLinks: true}}
	for env, folders := range byEnv.All() {
		name := value.Str(env)
		if name != anyEnv {
			roots.envs = append(roots.envs, name)
		}
		roots.folders[name] = []string{}
		for _, folder := range value.OneOrMany(folders) {
			roots.folders[name] = append(roots.folders[name], value.Str(folder))
		}
	}
	return roots
}

// Environments implements call.Files.
func (r *Roots) Environments(ctx context.Context) ([]string, error) {
	envs := slices.Clone(r.envs)
	if _, dynamic := r.folders[anyEnv]; dynamic && !slices.Contains(envs, "base") {
		envs = slices.Insert(envs, 0, "base")
	}
	for _, remote := range r.Remotes {
		more, err := remote.Environments(ctx)
		if err != nil {
			return nil, err
		}
		envs = append(envs, slices.DeleteFunc(more, func(name string) bool { return slices.Contains(envs, name) })...)
	}
	return envs, nil
}

// allFolders returns an environment's folders and checkouts, in the order that they are searched.
func (r *Roots) allFolders(ctx context.Context, saltenv string) ([]folder, error) {
	var local, checkouts []folder
	for _, path := range r.Folders(saltenv) {
		local = append(local, folder{path, r.confined[path] || !r.rules.FollowLinks})
	}
	for _, remote := range r.Remotes {
		path, err := remote.Folder(ctx, saltenv)
		if err != nil {
			// Not wrapped: a repository that cannot be read must not pass for a missing file.
			return nil, errors.New(err.Error())
		}
		if path != "" {
			checkouts = append(checkouts, folder{path, true})
		}
	}
	if r.gitFirst {
		return append(checkouts, local...), nil
	}
	return append(local, checkouts...), nil
}

// Has reports whether the local folders make up an environment, though it may have no files. There is always base.
func (r *Roots) Has(saltenv string) bool {
	_, dynamic := r.folders[anyEnv]
	return dynamic || saltenv == "base" || slices.Contains(r.envs, saltenv)
}

// Folders returns the local folders of an environment, with wildcards expanded.
func (r *Roots) Folders(saltenv string) []string {
	patterns, listed := r.folders[saltenv]
	// The name goes into a path, so it must be one plain name.
	if !listed && filepath.IsLocal(saltenv) && !strings.ContainsAny(saltenv, `/\*?[`) && saltenv != "." {
		for _, folder := range r.folders[anyEnv] {
			patterns = append(patterns, strings.ReplaceAll(folder, anyEnv, saltenv))
		}
	}
	if !slices.ContainsFunc(patterns, glob.IsPattern) {
		return patterns
	}
	var folders []string
	for _, pattern := range patterns {
		matches, _ := filepath.Glob(pattern)
		folders = append(folders, matches...)
	}
	return folders
}

// Fetch implements call.Files. The first folder that has the file wins.
func (r *Roots) Fetch(ctx context.Context, saltenv, name string) (call.Fetched, error) {
	folders, err := r.allFolders(ctx, saltenv)
	if err != nil {
		return call.Fetched{}, err
	}
	if clean := path.Clean(name); filepath.IsLocal(clean) && !r.isIgnored(clean) {
		for i, folder := range folders {
			info, err := r.stat(folder, clean)
			if err == nil && info.Mode().IsRegular() {
				local := filepath.Join(folder.path, clean)
				return call.Fetched{
					Local: local,
					Name:  local,
					Mode:  info.Mode(),
					Size:  info.Size(),
					First: i == 0 && !slices.ContainsFunc(r.folders[saltenv], glob.IsPattern),
				}, nil
			}
			// Passing over a file that cannot be read would quietly serve another in its place.
			if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EIO) {
				return call.Fetched{}, err
			}
		}
	}
	return call.Fetched{}, fmt.Errorf("salt://%s in the environment %q: %w", name, saltenv, fs.ErrNotExist)
}

// stat follows the links that an administrator put in a root, unless the settings confine them to it.
func (r *Roots) stat(within folder, name string) (fs.FileInfo, error) {
	if r.rules.IgnoreLinks {
		if info, err := os.Lstat(filepath.Join(within.path, name)); err != nil || info.Mode()&fs.ModeSymlink != 0 {
			return nil, cmp.Or(err, fs.ErrNotExist)
		}
	}
	if !within.confined {
		return os.Stat(filepath.Join(within.path, name))
	}
	root, err := os.OpenRoot(within.path)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return root.Stat(name)
}

func (r *Roots) isIgnored(name string) bool {
	return slices.ContainsFunc(r.rules.IgnoreGlobs, func(pattern string) bool { return glob.Match(pattern, name) }) ||
		slices.ContainsFunc(r.ignored, func(regex *pyre.Regexp) bool {
			match, err := regex.Search(name)
			return match != nil || err != nil
		})
}

// List implements call.Files.
func (r *Roots) List(ctx context.Context, saltenv, prefix string) ([]call.FileEntry, error) {
	walk := walker{Roots: r, prefix: prefix}
	folders, err := r.allFolders(ctx, saltenv)
	if err != nil {
		return nil, err
	}
	for _, walk.folder = range folders {
		info, err := os.Stat(walk.folder.path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err == nil {
			err = walk.descend(ctx, "", []fs.FileInfo{info})
		}
		if err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(walk.entries, func(a, b call.FileEntry) int { return cmp.Compare(a.Path, b.Path) })
	return slices.CompactFunc(walk.entries, func(a, b call.FileEntry) bool { return a.Path == b.Path }), nil
}

type walker struct {
	*Roots
	folder  folder
	prefix  string
	entries []call.FileEntry
}

// descend lists one folder. above holds it and its parents, so that a link back up is not followed for ever.
func (w *walker) descend(ctx context.Context, parent string, above []fs.FileInfo) error {
	children, err := os.ReadDir(filepath.Join(w.folder.path, parent))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	for _, child := range children {
		name := path.Join(parent, child.Name())
		wanted := strings.HasPrefix(name, w.prefix)
		if !wanted && !strings.HasPrefix(w.prefix, name+"/") || w.isIgnored(name) {
			continue
		}
		info, err := w.stat(w.folder, name)
		if err != nil || !info.IsDir() && !info.Mode().IsRegular() {
			continue // A dangling link, a device, or a file removed a moment ago.
		}
		entry := call.FileEntry{Path: name, Mode: info.Mode(), Size: info.Size()}
		if child.Type()&fs.ModeSymlink != 0 {
			entry.Link, _ = os.Readlink(filepath.Join(w.folder.path, name))
		}
		if wanted {
			w.entries = append(w.entries, entry)
		}
		if info.IsDir() && !slices.ContainsFunc(above, func(seen fs.FileInfo) bool { return os.SameFile(seen, info) }) {
			if err := w.descend(ctx, name, append(above, info)); err != nil {
				return err
			}
		}
	}
	return nil
}
