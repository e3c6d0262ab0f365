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
	return roots, nil
}

// FromFolders returns the tree of a dict from environments to folders.
func FromFolders(byEnv *value.Dict) *Roots {
	roots := &Roots{folders: map[string][]string{}, rules: rules{FollowLinks: true}}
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
func (r *Roots) Environments(context.Context) ([]string, error) {
	if _, dynamic := r.folders[anyEnv]; dynamic && !slices.Contains(r.envs, "base") {
		return append([]string{"base"}, r.envs...), nil
	}
	return slices.Clone(r.envs), nil
}

// Folders returns the folders of an environment, with wildcards expanded.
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
func (r *Roots) Fetch(_ context.Context, saltenv, name string) (call.Fetched, error) {
	if clean := path.Clean(name); filepath.IsLocal(clean) && !r.isIgnored(clean) {
		for _, folder := range r.Folders(saltenv) {
			info, err := r.stat(folder, clean)
			if err == nil && info.Mode().IsRegular() {
				local := filepath.Join(folder, clean)
				return call.Fetched{Local: local, Name: local, Mode: info.Mode(), Size: info.Size()}, nil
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
func (r *Roots) stat(folder, name string) (fs.FileInfo, error) {
	if r.rules.IgnoreLinks {
		if info, err := os.Lstat(filepath.Join(folder, name)); err != nil || info.Mode()&fs.ModeSymlink != 0 {
			return nil, cmp.Or(err, fs.ErrNotExist)
		}
	}
	if r.rules.FollowLinks {
		return os.Stat(filepath.Join(folder, name))
	}
	root, err := os.OpenRoot(folder)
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
	for _, walk.folder = range r.Folders(saltenv) {
		info, err := os.Stat(walk.folder)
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
	folder, prefix string
	entries        []call.FileEntry
}

// descend lists one folder. above holds it and its parents, so that a link back up is not followed for ever.
func (w *walker) descend(ctx context.Context, parent string, above []fs.FileInfo) error {
	children, err := os.ReadDir(filepath.Join(w.folder, parent))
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
			entry.Link, _ = os.Readlink(filepath.Join(w.folder, name))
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
