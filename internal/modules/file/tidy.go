package file

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"brine/internal/call"
	"brine/internal/host/safefile"
	"brine/internal/lang/bind"
	"brine/internal/lang/pyre"
	"brine/internal/lang/value"
)

// Tidied removes files from a folder and those below it, by name, age and size.
type Tidied struct {
	// Name is the folder.
	Name Path `salt:"name,required"`
	// Age removes what is at least this many days old.
	Age *int `salt:"age"`
	// Matches holds regular expressions for the start of the names to remove. The default is every name.
	Matches []string `salt:"matches"`
	// Rmdirs removes folders too, with all that they hold.
	Rmdirs bool `salt:"rmdirs"`
	// Size removes what is at least this large: bytes, or a text such as 2k or 5MB.
	Size *byteCount `salt:"size"`
	// Exclude holds regular expressions for names to keep.
	Exclude []string `salt:"exclude"`
	// FullPathMatch matches whole paths instead of names.
	FullPathMatch bool             `salt:"full_path_match"`
	_             bind.Unsupported `salt:"followlinks"`
	// TimeComparison is the time that age goes by: atime, ctime or mtime.
	TimeComparison string `salt:"time_comparison" default:"atime"`
	// Operator is OR if either of age and size is enough, or AND.
	Operator string `salt:"age_size_logical_operator" default:"OR"`
	// Only is age or size, to go by that alone.
	Only string `salt:"age_size_only"`
	// Rmlinks, if False, keeps links.
	Rmlinks bool `salt:"rmlinks" default:"true"`
	others
}

type byteCount int64

// Bind implements bind.Binder. As in Salt, k means 1024 and kB means 1000.
func (b *byteCount) Bind(arg value.Value) error {
	text := strings.ToLower(value.Str(arg))
	if text != strings.TrimRight(text, "kmgtpe") {
		text += "ib"
	}
	count, err := humanize.ParseBytes(text)
	if err != nil {
		return errors.New("must be a size such as 4096, 2k or 5MB")
	}
	*b = byteCount(count)
	return nil
}

// Plan implements call.State.
func (a Tidied) Plan(context.Context, *call.Env) (call.Plan, error) {
	root, err := a.Name.Absolute()
	if err != nil {
		return call.Plan{}, err
	}
	a.TimeComparison, a.Operator, a.Only = strings.ToLower(a.TimeComparison), strings.ToUpper(a.Operator), strings.ToLower(a.Only)
	if !slices.Contains([]string{"atime", "ctime", "mtime"}, a.TimeComparison) || a.Operator != "OR" && a.Operator != "AND" ||
		!slices.Contains([]string{"", "age", "size"}, a.Only) {
		return call.Plan{}, errors.New(
			"time_comparison must be atime, ctime or mtime, age_size_logical_operator AND or OR, and age_size_only age or size",
		)
	}
	var doomed []string
	err = walkUpward(root, func(path string, info safefile.Info) error {
		name := filepath.Base(path)
		if a.FullPathMatch {
			name = path
		}
		named, matchErr := startsLikeAny(a.Matches, name)
		excluded, excludeErr := startsLikeAny(a.Exclude, name)
		if (named || a.Matches == nil) && !excluded && a.isDue(info) {
			doomed = append(doomed, path)
		}
		return errors.Join(matchErr, excludeErr)
	})
	if err != nil || len(doomed) == 0 {
		return call.Plan{Comment: "Nothing to remove from directory " + root}, err
	}
	done := "Removed " + strconv.Itoa(len(doomed)) + " files or directories from directory " + root
	return change(root+" is set for tidy", done, value.DictOf("removed", value.ListOf(doomed)), func() error { return removeEach(doomed) })
}

func removeEach(paths []string) error {
	var faults []error
	for _, path := range paths {
		faults = append(faults, safefile.RemoveAll(path))
	}
	return errors.Join(faults...)
}

// walkUpward visits what is below a folder: first what its folders hold, then its files, then its folders.
func walkUpward(root string, visit func(path string, info safefile.Info) error) error {
	type child struct {
		path string
		info safefile.Info
	}
	var descend func(*safefile.Place) error
	descend = func(folder *safefile.Place) error {
		var files, folders []child
		err := folder.Each(func(place *safefile.Place) error {
			found := child{place.Path, place.Info()}
			if !found.info.IsDir() {
				files = append(files, found)
				return nil
			}
			folders = append(folders, found)
			return unlessMissing(descend(place), true)
		})
		for _, found := range append(files, folders...) {
			if err == nil && found.info.Exists() {
				err = visit(found.path, found.info)
			}
		}
		return err
	}
	return safefile.At(root, true, descend)
}

func startsLikeAny(patterns []string, name string) (bool, error) {
	for _, pattern := range patterns {
		regex, err := pyre.Compile(pattern, 0)
		if err != nil {
			return false, err
		}
		if match, err := regex.Match(name); match != nil || err != nil {
			return err == nil, err
		}
	}
	return false, nil
}

// isDue goes by the limits that were given. With none, everything is due.
func (a Tidied) isDue(info safefile.Info) bool {
	if info.IsDir() && !a.Rmdirs || info.IsLink() && !a.Rmlinks {
		return false
	}
	var reached []bool
	if a.Age != nil && a.Only != "size" {
		day := func(moment time.Time) time.Time {
			return time.Date(moment.Year(), moment.Month(), moment.Day(), 0, 0, 0, 0, time.UTC)
		}
		when := map[string]time.Time{"atime": info.Accessed, "ctime": info.Changed, "mtime": info.Modified}[a.TimeComparison]
		reached = append(reached, max(day(time.Now()).Sub(day(when)).Hours()/24, 0) >= float64(*a.Age))
	}
	if a.Size != nil && a.Only != "age" {
		reached = append(reached, *a.Size == 0 || info.IsRegular() && info.Size >= int64(*a.Size))
	}
	return !slices.Contains(reached, false) || a.Operator == "OR" && slices.Contains(reached, true)
}

// Pruning holds the arguments that say which empty folders to remove.
type Pruning struct {
	// Recurse removes the empty folders below, too.
	Recurse bool `salt:"recurse"`
	// OlderThan keeps folders that changed within this many days.
	OlderThan int `salt:"older_than,keyword"`
}

// survey returns the folders that can be removed, the deepest first, and those that are not empty.
func (p Pruning) survey(root string) (empty, occupied []string, err error) {
	root = filepath.Clean(root)
	holds := map[string]bool{}
	visit := func(path string, info safefile.Info) error {
		eligible := info.IsDir() && (p.Recurse || path == root) && (p.OlderThan == 0 || time.Since(info.Modified).Hours() > float64(24*p.OlderThan))
		switch {
		case eligible && !holds[path]:
			empty = append(empty, path)
			return nil
		case eligible:
			occupied = append(occupied, path)
		}
		holds[filepath.Dir(path)] = true
		return nil
	}
	top := safefile.Lstat(root)
	err = errors.Join(walkUpward(root, visit), visit(root, top))
	return empty, occupied, err
}

func removeEmpty(folders []string) error {
	for _, folder := range folders {
		if err := safefile.At(folder, false, (*safefile.Place).Remove); err != nil {
			return err
		}
	}
	return nil
}

// Pruned removes a folder if it is empty, and fails if it is not.
type Pruned struct {
	// Name is the folder.
	Name Path `salt:"name,required"`
	Pruning
	// IgnoreErrors removes the empty folders below, and accepts those that are not empty.
	IgnoreErrors bool `salt:"ignore_errors"`
}

// Plan implements call.State.
func (a Pruned) Plan(context.Context, *call.Env) (call.Plan, error) {
	root := string(a.Name)
	if !safefile.Stat(root).IsDir() {
		return call.Unchanged("Directory " + root + " is not present")
	}
	a.Recurse = a.Recurse || a.IgnoreErrors
	empty, occupied, err := a.survey(root)
	var notEmpty error
	if len(occupied) > 0 && !a.IgnoreErrors {
		notEmpty = fmt.Errorf("these folders are not empty: %s", strings.Join(occupied, ", "))
	}
	if err != nil || len(empty) == 0 {
		return call.Plan{Comment: "Directory " + root + " has nothing to remove"}, errors.Join(err, notEmpty)
	}
	apply := func(context.Context) (call.Report, error) {
		report := call.Report{Comment: "Removed empty directories at " + root, Changes: value.DictOf("deleted", root)}
		if a.Recurse {
			report.Changes.Set("deleted", value.ListOf(slices.Sorted(slices.Values(empty))))
		}
		return report, errors.Join(removeEmpty(empty), notEmpty)
	}
	return call.Plan{Comment: "Directory " + root + " is set for removal", Changes: value.DictOf("deleted", root), Apply: apply}, nil
}

// Rmdir removes a folder if it is empty, and reports whether it did.
type Rmdir struct {
	OnePath
	Pruning
	// Verbose returns the folders that were removed and those that were not.
	Verbose bool `salt:"verbose"`
}

// Run implements call.Function.
func (a Rmdir) Run(context.Context, *call.Env) (value.Value, error) {
	root, err := a.Path.Absolute()
	if err != nil {
		return nil, err
	}
	empty, occupied, err := a.survey(root)
	if err == nil {
		err = removeEmpty(empty)
	}
	removed := len(occupied) == 0 && (a.Recurse || len(empty) > 0)
	if !a.Verbose {
		return removed, err
	}
	faults := value.NewList()
	for _, folder := range occupied {
		faults.Append(value.NewList(folder, "Directory not empty"))
	}
	return value.DictOf("deleted", value.ListOf(empty), "errors", faults, "result", removed), err
}
