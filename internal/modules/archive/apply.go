package archive

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"brine/internal/call"
	"brine/internal/host/process"
	"brine/internal/host/safefile"
	"brine/internal/lang/value"
	"brine/internal/modules/fetch"
)

func (e *extraction) apply(ctx context.Context, misfits []string) (call.Report, error) {
	report := call.Report{Comment: fetch.Redact(e.source.Address) + " extracted to " + e.root, Changes: &value.Dict{}}
	if e.perms.Unknown != nil {
		return report, e.perms.Unknown
	}
	if err := e.clear(misfits, report.Changes); err != nil {
		return report, err
	}
	isNew := !safefile.Stat(e.root).IsDir()
	folderOwner := e.perms
	folderOwner.GID = nil
	if err := folderOwner.MakeFolder(e.env, e.root); err != nil {
		return report, err
	}
	names, err := e.extract(ctx)
	if err != nil {
		if isNew {
			err = errors.Join(err, safefile.RemoveAll(e.root))
		}
		return report, err
	}
	changed, err := e.ownership(true)
	if changed {
		report.Changes.Set("updated ownership", true)
	}
	if isNew {
		report.Changes.Set("directories_created", value.NewList(e.root+"/"))
	}
	report.Changes.Set("extracted_files", e.Trim.apply(names))
	return report, errors.Join(err, e.finish())
}

// clear removes what force, clean or clean_parent ask for.
func (e *extraction) clear(doomed []string, changes *value.Dict) error {
	switch {
	case !safefile.Stat(e.root).Exists():
		return nil
	case e.CleanParent:
		changes.Set("removed", "Directory "+e.root+"/ was removed prior to the extraction")
		return safefile.RemoveAll(e.root)
	case e.Clean:
		folders, files, links := topLevel(withoutDots(e.members))
		doomed = nil
		for _, name := range slices.Concat(folders, files, links) {
			doomed = append(doomed, strings.TrimSuffix(e.root, "/")+"/"+name)
		}
	}
	confined := unpacker{root: e.root, top: safefile.Stat(e.root)}
	removed := value.NewList()
	for _, path := range doomed {
		if !safefile.Lstat(filepath.Clean(path)).Exists() {
			continue
		}
		if err := confined.at(strings.TrimPrefix(path, e.root), (*safefile.Place).RemoveAll); err != nil {
			return err
		}
		removed.Append(path)
		changes.Set("removed", removed)
	}
	return nil
}

func (e *extraction) extract(ctx context.Context) ([]string, error) {
	var args []string
	switch {
	case e.tar.foreign:
		args = slices.Concat([]string{"tar", "-xv"}, e.tar.words, []string{"-f", e.path})
	case e.format == "zip" && (e.UseUnzip || e.Options != ""):
		options, err := shellquote.Split(e.Options)
		if err != nil {
			return nil, err
		}
		args = unzipArgs(e.path, e.root+"/", options, e.Password)
	default:
		work := unpacker{
			archive:    e.archive,
			env:        e.env,
			root:       e.root,
			keepOwners: e.format == "tar" && !e.tar.noSameOwner,
			keepModes:  e.format == "tar" || e.ExtractPerms,
		}
		names, err := work.run(ctx)
		// Salt lists a tar's folders as tar does only when there are options.
		for i := 0; e.format == "tar" && e.Options == "" && i < len(names); i++ {
			names[i] = strings.TrimSuffix(names[i], "/")
		}
		return names, err
	}
	if err := checkForProgram(e.members, e.root); err != nil {
		return nil, err
	}
	return runProgram(ctx, e.env, process.Command{Args: args, Dir: e.root}, "")
}

func (e *extraction) planOwnership() (call.Plan, error) {
	plan := call.Plan{Comment: "All files in archive are already present"}
	differs, err := e.ownership(false)
	if differs {
		plan.Changes = value.DictOf("updated ownership", true)
		plan.Apply = func(context.Context) (call.Report, error) {
			if e.perms.Unknown != nil {
				return call.Report{}, e.perms.Unknown
			}
			_, err := e.ownership(true)
			return call.Report{}, err
		}
	}
	return plan, errors.Join(err, e.finish())
}

// ownership reports whether anything extracted has another owner than is wanted, and with fix sets that right.
func (e *extraction) ownership(fix bool) (differs bool, err error) {
	if e.perms.UID == nil && e.perms.GID == nil && e.perms.Access == nil {
		return false, nil
	}
	visit := func(place *safefile.Place, have safefile.Info) error {
		if have.Has(e.perms.Meta) {
			return nil
		}
		differs = true
		if !fix {
			return nil
		}
		return place.SetMeta(e.perms.Meta)
	}
	paths := []string{string(e.OwnershipOn)}
	if e.OwnershipOn == "" {
		folders, files, links := topLevel(e.members)
		paths = nil
		for _, name := range slices.Concat(folders, files, links) {
			paths = append(paths, filepath.Join(e.root, name))
		}
	}
	for _, path := range paths {
		err = errors.Join(err, safefile.At(path, filepath.Clean(path) == e.root, func(place *safefile.Place) error {
			have := place.Info()
			if !have.Exists() {
				return fmt.Errorf("cannot set the owner of %s: %w", path, os.ErrNotExist)
			}
			if err := visit(place, have); err != nil || !have.IsDir() {
				return err
			}
			return place.Walk(visit)
		}))
	}
	return differs, err
}
