package file

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"

	"brine/internal/call"
	"brine/internal/host/safefile"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
	"brine/internal/modules/fetch"
)

// Recurse copies a folder of the file server, with everything in it.
type Recurse struct {
	// Name is the folder to copy to.
	Name Path `salt:"name,required"`
	// Source is a salt:// folder, or a list of which the first that exists is used.
	Source fetch.Choices `salt:"source,required"`
	// Clean removes what the source lacks, except the files of the states that this one requires.
	Clean bool `salt:"clean"`
	Owner
	// DirMode is the mode of folders.
	DirMode *safefile.Mode `salt:"dir_mode"`
	// FileMode is the mode of files, or `keep` for that of each source.
	FileMode keepableMode `salt:"file_mode"`
	// SymMode is the mode of folders that are made to hold links.
	SymMode *safefile.Mode `salt:"sym_mode"`
	Templating
	// Replace, if False, leaves the content of existing files alone.
	Replace bool `salt:"replace" default:"true"`
	// IncludeEmpty copies folders that hold no files.
	IncludeEmpty bool `salt:"include_empty"`
	// Backup, if `minion`, keeps replaced content for file.restore_backup.
	Backup string `salt:"backup"`
	// IncludePat holds globs, or regular expressions after E@, for the only paths to copy.
	IncludePat Texts `salt:"include_pat"`
	// ExcludePat holds the same for paths that are neither copied nor cleaned.
	ExcludePat Texts `salt:"exclude_pat"`
	// MaxDepth is how many levels of folders to copy.
	MaxDepth *int `salt:"maxdepth"`
	// KeepSymlinks copies links as links.
	KeepSymlinks bool `salt:"keep_symlinks"`
	// ForceSymlinks removes what is in the way of such a link.
	ForceSymlinks bool `salt:"force_symlinks"`
	// Extra, such as show_changes, go to the file.managed of each file.
	Extra *value.Dict `salt:",extra"`
	WindowsOnly
	_ bind.Ignored `salt:"keep_source"`
}

// Sources returns the alternative sources, as they were written.
func (a Recurse) Sources() []string {
	return a.Source.Addresses()
}

// copyList is what a Recurse manages, by paths on this machine.
type copyList struct {
	folders      []string
	files, links []copyItem
}

// copyItem is a file and its address, or a link and its text.
type copyItem struct {
	path, from string
}

func (c copyList) paths() []string {
	paths := slices.Clone(c.folders)
	for _, item := range slices.Concat(c.files, c.links) {
		paths = append(paths, item.path)
	}
	return paths
}

func (a Recurse) list(ctx context.Context, env *call.Env, root string) (copyList, error) {
	source, err := a.Source.First(ctx, env, fetch.Source{})
	folder, inTree := source.InTree(env)
	if err == nil && !inTree {
		err = fmt.Errorf("the source %q is not a salt:// address", source.Address)
	}
	if err != nil {
		return copyList{}, err
	}
	entries, found, err := fetch.ListFolder(ctx, env, folder)
	if err == nil && !found {
		err = fmt.Errorf("the folder %s does not exist in the environment %q", source.Address, folder.Saltenv)
	}
	if err != nil {
		return copyList{}, err
	}
	var list copyList
	var sources []string
	linked := map[string]bool{}
	for _, entry := range entries {
		path := filepath.Join(root, entry.Path)
		wanted, err := a.wants(entry.Path)
		switch {
		case err != nil:
			return copyList{}, err
		case !wanted || isBelowAny(entry.Path, linked):
		case entry.Link != "" && a.KeepSymlinks:
			list.links = append(list.links, copyItem{path, entry.Link})
			linked[entry.Path] = true
		case !entry.Mode.IsDir():
			source := filepath.ToSlash(filepath.Join(folder.Path, entry.Path))
			sources = append(sources, source)
			list.files = append(list.files, copyItem{path, "salt://" + source + "?saltenv=" + folder.Saltenv})
			list.folders = append(list.folders, filepath.Dir(path))
		case a.IncludeEmpty:
			list.folders = append(list.folders, path)
		}
	}
	if remote, ok := env.Files.(call.Expecter); ok && a.Replace {
		remote.Expect(folder.Saltenv, sources)
	}
	slices.Sort(list.folders)
	list.folders = slices.Compact(list.folders)
	return list, nil
}

func isBelowAny(path string, folders map[string]bool) bool {
	for end := range len(path) {
		if path[end] == '/' && folders[path[:end]] {
			return true
		}
	}
	return false
}

func (a Recurse) wants(path string) (bool, error) {
	if a.MaxDepth != nil && strings.Count(path, "/") > *a.MaxDepth {
		return false, nil
	}
	return Selects(a.IncludePat, a.ExcludePat, path)
}

// managed returns the state that every file is a copy of.
func (a Recurse) managed() (Managed, error) {
	if a.Extra.Has("mode") {
		return Managed{}, errors.New("file.recurse takes file_mode and dir_mode, not mode")
	}
	if onWindows && (a.DirMode != nil || a.SymMode != nil || a.FileMode != keepableMode{}) {
		return Managed{}, errNoModes
	}
	bound, err := managedSpec().Bind([]value.Value{""}, a.Extra.Entries())
	each := *bound.(*Managed)
	each.Owner, each.Mode, each.WindowsOnly = a.Owner, a.FileMode, a.WindowsOnly
	each.Templating, each.Replace, each.Backup = a.Templating, a.Replace, a.Backup
	each.Makedirs, each.batch = true, &safefile.Batch{}
	return each, err
}

var managedSpec = sync.OnceValue(func() *bind.Spec { return bind.NewSpec(reflect.TypeFor[Managed]()) })

// Plan implements call.State.
func (a Recurse) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	root, pathErr := a.Name.Absolute()
	each, err := a.managed()
	perms := a.Resolve(ctx, env, a.DirMode)
	if err = errors.Join(pathErr, err, a.addTo(&perms)); err != nil {
		return call.Plan{}, err
	}
	root = filepath.Clean(root)
	list, err := a.list(ctx, env, root)
	if err != nil {
		return call.Plan{}, err
	}
	top := safefile.Stat(root)
	if top.Exists() && !top.IsDir() {
		return call.Plan{}, fmt.Errorf("%s exists and is not a folder", root)
	}
	work := a.planParts(ctx, env, list, each)
	if ctx.Err() != nil {
		return call.Plan{}, context.Cause(ctx)
	}
	var stale strays
	if a.Clean && top.Exists() {
		if stale, err = findStrays(ctx, env, root, list.paths(), a.ExcludePat); err != nil {
			return call.Plan{}, err
		}
	}
	if len(work) == 0 && len(stale.tops) == 0 && top.Exists() {
		return call.Unchanged("The directory " + root + " is in the correct state")
	}
	plan := call.Plan{Comment: "The directory " + root + " would be updated", Changes: &value.Dict{}}
	if len(stale.all) > 0 {
		plan.Comment += "\n" + strings.Join(stale.all, " would be removed\n") + " would be removed"
	}
	plan.Apply = func(ctx context.Context) (call.Report, error) {
		if err := perms.MakeFolder(env, root); err != nil {
			return call.Report{}, err
		}
		changes, err := applyParts(ctx, env, work)
		err = errors.Join(err, each.batch.Sync())
		if !top.Exists() && changes.Len() > 1 {
			changes.Delete(root)
		}
		return call.Report{Comment: "Recursively updated " + root, Changes: changes}, errors.Join(err, stale.remove(changes))
	}
	var faults []error
	for _, part := range work {
		faults = append(faults, part.err)
		if part.Changes.Len() > 0 {
			plan.Changes.Set(part.path, part.Changes)
		}
	}
	// One bad template does not hold back the other files, and fails the state either way.
	if env.Test {
		return plan, errors.Join(faults...)
	}
	return plan, nil
}

func (a Recurse) planParts(ctx context.Context, env *call.Env, list copyList, each Managed) []part {
	work := make([]part, 0, len(list.folders)+len(list.links)+len(list.files))
	for _, folder := range list.folders {
		state := Directory{Name: Path(folder), Owner: a.Owner, DirMode: a.DirMode, Makedirs: true, AllowSymlink: true, WindowsOnly: a.WindowsOnly}
		work = append(work, planPart(ctx, env, folder, state, a.Clean && safefile.Stat(folder).IsRegular()))
	}
	for _, link := range list.links {
		state := Symlink{Name: Path(link.path), Target: link.from, Force: a.ForceSymlinks, Makedirs: true, Owner: a.Owner, Mode: a.SymMode}
		work = append(work, planPart(ctx, env, link.path, state, false))
	}
	files := work[len(work):cap(work)]
	// A template sees the job's data, which one goroutine uses at a time.
	forEach(len(files), a.Template == "", func(i int) {
		state, file := each, list.files[i]
		state.Name, state.Source = Path(file.path), fetch.Choices{{Address: file.from}}
		inTheWay := a.Clean && a.Replace && safefile.Stat(file.path).IsDir()
		files[i] = planPart(ctx, env, file.path, &state, inTheWay)
		files[i].independent = !inTheWay && len(each.CheckCmd) == 0
	})
	return slices.DeleteFunc(work[:cap(work)], func(planned part) bool { return planned.Apply == nil && planned.err == nil })
}
