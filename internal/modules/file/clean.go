package file

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"brine/internal/call"
	"brine/internal/host/safefile"
	"brine/internal/lang/bind"
	"brine/internal/lang/glob"
	"brine/internal/lang/pyre"
	"brine/internal/lang/value"
)

// Selects applies include_pat and exclude_pat to a path.
func Selects(include, exclude []string, path string) (bool, error) {
	included, includeErr := matchesAny(include, path)
	excluded, excludeErr := matchesAny(exclude, path)
	return (included || len(include) == 0) && !excluded, errors.Join(includeErr, excludeErr)
}

// matchesAny reports whether a path matches one of some globs, or regular expressions after E@.
func matchesAny(patterns []string, path string) (bool, error) {
	for _, pattern := range patterns {
		expression, isRegex := strings.CutPrefix(pattern, "E@")
		if !isRegex {
			if glob.Match(comparablePath(pattern), comparablePath(path)) {
				return true, nil
			}
			continue
		}
		if found, err := search(expression, 0, path); found || err != nil {
			return found, err
		}
	}
	return false, nil
}

func search(pattern string, flags pyre.Flags, text string) (bool, error) {
	regex, err := pyre.Compile(pattern, flags)
	if err != nil {
		return false, err
	}
	match, err := regex.Search(text)
	return match != nil, err
}

// strays are what `clean` removes from a folder.
type strays struct {
	// all has every path, and tops only those whose folder stays.
	all, tops []string
}

// keepSet holds the paths that stay. A path that maps to true keeps all that it holds.
type keepSet map[string]bool

func (k keepSet) add(path string, whole bool) {
	path = filepath.Clean(path)
	k[comparablePath(path)] = k.hasWhole(path) || whole
	for path != filepath.Dir(path) {
		path = filepath.Dir(path)
		if k.has(path) {
			return
		}
		k[comparablePath(path)] = false
	}
}

func (k keepSet) has(path string) bool {
	_, held := k[comparablePath(path)]
	return held
}

func (k keepSet) hasWhole(path string) bool {
	return k[comparablePath(path)]
}

// addRequired keeps what the file states that this one requires have put below root.
func (k keepSet) addRequired(ctx context.Context, env *call.Env, root string) error {
	if env.Required == nil {
		return nil
	}
	for step := range env.Required.RequiredSteps() {
		path := filepath.Clean(step.Name)
		if step.Module != "file" || !IsWithin(root, path) {
			continue
		}
		if step.Function != "recurse" {
			k.add(path, true)
			continue
		}
		recurse, err := bind.Known[Recurse](step.Args)
		if err != nil {
			return err
		}
		theirs := *env
		theirs.Step = step
		copied, err := recurse.list(ctx, &theirs, path)
		if err != nil {
			return err
		}
		for _, kept := range copied.paths() {
			k.add(kept, false)
		}
	}
	return nil
}

// findStrays lists what is below root and is not managed, required or excluded, nor holds something that is.
func findStrays(ctx context.Context, env *call.Env, root string, managed, exclude []string) (strays, error) {
	root = filepath.Clean(root)
	keep := keepSet{}
	keep.add(root, false)
	for _, path := range managed {
		keep.add(path, false)
	}
	if err := keep.addRequired(ctx, env, root); err != nil || keep.hasWhole(root) {
		return strays{}, err
	}
	var found strays
	err := walk(root, func(place *safefile.Place, _ safefile.Info) error {
		excluded, err := matchesAny(exclude, relative(root, place.Path))
		switch {
		case keep.hasWhole(place.Path):
			return fs.SkipDir
		case excluded:
			keep.add(place.Path, false)
		case !keep.has(place.Path):
			found.all = append(found.all, place.Path)
		}
		return err
	})
	found.all = slices.DeleteFunc(found.all, keep.has)
	for _, path := range found.all {
		if keep.has(filepath.Dir(path)) {
			found.tops = append(found.tops, path)
		}
	}
	return found, err
}

// remove removes the strays and lists them in changes.
func (s strays) remove(changes *value.Dict) error {
	removed := value.NewList()
	for _, path := range s.tops {
		if err := safefile.RemoveAll(path); err != nil {
			return err
		}
		removed.Append(path)
		changes.Set("removed", removed)
	}
	return nil
}
