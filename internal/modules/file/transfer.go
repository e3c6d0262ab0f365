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

// moveOver moves a file or folder to a path, in place of what is there.
func moveOver(from, to string) error {
	source, obstacle := safefile.Lstat(from), safefile.Lstat(to)
	if IsWithin(from, to) || IsWithin(to, from) {
		return fmt.Errorf("cannot move %s to %s: one holds the other", from, to)
	}
	if source.Exists() && obstacle.Exists() && !obstacle.Same(source) && (source.IsDir() || obstacle.IsDir()) {
		if err := safefile.RemoveAll(to); err != nil {
			return err
		}
	}
	err := rename(from, to)
	if errors.Is(err, safefile.ErrOtherDevice) {
		if err = (treeCopy{keepLinks: true, keepOwner: true}).run(from, to); err == nil {
			err = safefile.RemoveAll(from)
		}
	}
	return err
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
