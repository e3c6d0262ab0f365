package file

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"brine/internal/host/safefile"
)

// moveOver moves a file or folder to a path, in place of what is there. After a failure, both are as they were.
func moveOver(from, to string) error {
	source, obstacle := safefile.Lstat(from), safefile.Lstat(to)
	if IsWithin(from, to) || IsWithin(to, from) {
		return fmt.Errorf("cannot move %s to %s: one holds the other", from, to)
	}
	if !source.Exists() || !obstacle.Exists() || obstacle.Same(source) || !source.IsDir() && !obstacle.IsDir() {
		return move(from, to)
	}
	// Only a file can be renamed over another.
	aside := safefile.DraftBeside(to)
	switch err := rename(to, aside); {
	case errors.Is(err, safefile.ErrOtherDevice):
		// An overlay cannot rename a folder of its lower layer.
		return inOrder(func() error { return safefile.RemoveAll(to) }, func() error { return move(from, to) })
	case err != nil:
		return err
	}
	err := move(from, to)
	if !safefile.Lstat(to).Exists() {
		return errors.Join(err, rename(aside, to))
	}
	return errors.Join(err, safefile.RemoveAll(aside))
}

// move renames a file or folder. On another file system, the copy takes its name only once it is whole.
func move(from, to string) error {
	if err := rename(from, to); !errors.Is(err, safefile.ErrOtherDevice) {
		return err
	}
	draft := safefile.DraftBeside(to)
	err := inOrder(
		func() error { return treeCopy{keepLinks: true, keepOwner: true}.run(from, draft) },
		func() error { return rename(draft, to) },
		func() error { return safefile.SyncDir(filepath.Dir(draft)) },
		func() error { return safefile.RemoveAll(from) },
	)
	return errors.Join(err, safefile.RemoveAll(draft))
}

func rename(from, to string) error {
	return safefile.At(from, false, func(source *safefile.Place) error { return safefile.At(to, false, source.Rename) })
}

// IsWithin reports whether a path is a folder's own, or below it.
func IsWithin(folder, path string) bool {
	return strings.HasPrefix(comparablePath(filepath.Clean(path))+"/", strings.TrimSuffix(comparablePath(filepath.Clean(folder)), "/")+"/")
}

// treeCopy copies a file, or a folder with all that it holds, with their modes and times.
type treeCopy struct {
	keepLinks, keepOwner, followTop bool
	// owner is laid over each copy's.
	owner safefile.Meta
}

func (t treeCopy) run(from, to string) error {
	if IsWithin(from, to) {
		return fmt.Errorf("cannot copy %s into itself", from)
	}
	err := safefile.At(from, t.followTop, func(source *safefile.Place) error {
		return safefile.At(to, t.followTop, func(target *safefile.Place) error { return t.copy(source, target, 0) })
	})
	if err != nil {
		return err
	}
	return safefile.SyncAll(filepath.Dir(filepath.Clean(to)))
}

func (t treeCopy) copy(source, target *safefile.Place, linksFollowed int) error {
	const maxLinks = 40
	info := source.Info()
	meta := t.owner.Or(safefile.Meta{Mode: &info.Mode})
	if t.keepOwner {
		meta = meta.Or(info.Meta())
	}
	var err error
	switch {
	case !info.Exists():
		return fmt.Errorf("%s: %w", source.Path, os.ErrNotExist)
	case info.IsLink() && linksFollowed > maxLinks:
		return fmt.Errorf("%s: %w", source.Path, syscall.ELOOP)
	case info.IsLink() && !t.keepLinks:
		return safefile.At(source.Path, true, func(reached *safefile.Place) error { return t.copy(reached, target, linksFollowed+1) })
	case info.IsLink():
		var text string
		if text, err = source.Readlink(); err == nil {
			err = target.Symlink(text, meta)
		}
	case info.IsDir():
		err = t.copyFolder(source, target, meta, linksFollowed)
	case info.IsRegular():
		var file *os.File
		if file, err = source.Open(os.O_RDONLY, 0); err == nil {
			err = errors.Join(target.Put(file, meta), file.Close())
		}
	default:
		err = target.Mknod(info.Type, info.Node, meta)
	}
	if err != nil {
		return err
	}
	return target.SetTimes(info.Accessed, info.Modified)
}

func (t treeCopy) copyFolder(source, target *safefile.Place, meta safefile.Meta, linksFollowed int) error {
	if !target.Info().IsDir() {
		if err := target.Mkdir(safefile.Meta{Mode: new(safefile.Mode(0o700))}); err != nil {
			return err
		}
	}
	err := source.Each(func(child *safefile.Place) error {
		return target.Within(filepath.Base(child.Path), func(copied *safefile.Place) error { return t.copy(child, copied, linksFollowed) })
	})
	if err != nil {
		return err
	}
	return target.SetMeta(meta)
}
