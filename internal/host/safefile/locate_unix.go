//go:build unix

package safefile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

type folderHandle = int

// Locate finds the place of a path. Links among its folders are followed, and with follow so is
// a last one, unless they are planted. The file need not exist, but its folder must.
func Locate(path string, follow bool) (*Place, error) {
	folder, name := split(path)
	if descriptor, err := openWithoutLinks(folder, folderFlags); err == nil {
		place := &Place{descriptor, name, path}
		if !follow || !place.Info().IsLink() {
			return place, nil
		}
		place.Close()
	}
	start, err := openAt(unix.AT_FDCWD, ".", folderFlags, 0)
	if filepath.IsAbs(path) {
		_ = unix.Close(start)
		start, err = openAt(unix.AT_FDCWD, "/", folderFlags, 0)
	}
	place := &Place{start, ".", path}
	if err == nil {
		err = place.walk(path, follow, new(int))
	}
	if err != nil {
		place.Close()
		return nil, place.fault("open", err)
	}
	return place, nil
}

func split(path string) (folder, name string) {
	folder, name = filepath.Split(strings.TrimRight(path, "/"))
	if name == "" {
		return path, "."
	}
	return folder + ".", name
}

// walk moves the place along a path, one name at a time.
func (p *Place) walk(path string, follow bool, links *int) error {
	names := strings.FieldsFunc(path, func(char rune) bool { return char == '/' })
	if filepath.IsAbs(path) {
		p.name = "/"
		if err := p.enter(); err != nil {
			return err
		}
	}
	for i, name := range names {
		p.name = name
		last := i == len(names)-1
		if info := p.Info(); info.IsLink() && (follow || !last) {
			if err := p.follow(info, links); err != nil {
				return err
			}
		}
		if last {
			break
		}
		if err := p.enter(); err != nil {
			return err
		}
	}
	return nil
}

func (p *Place) enter() error {
	inner, err := openAt(p.folder, p.name, folderFlags|unix.O_NOFOLLOW, 0)
	if err == nil {
		p.Close()
		p.folder, p.name = inner, "."
	}
	return err
}

// follow moves the place to where its link leads.
func (p *Place) follow(link Info, links *int) error {
	*links++
	if *links > maxLinks {
		return unix.ELOOP
	}
	name, suspect := p.name, !trusted(link.UID) && othersMayWrite(fstat(p.folder))
	target, err := p.Readlink()
	if err != nil {
		return err
	}
	// The link could have been swapped since its owner was read.
	if again := p.Info(); !again.Same(link) || again.UID != link.UID || !again.Changed.Equal(link.Changed) {
		return fmt.Errorf("%s %w", name, ErrPlantedLink)
	}
	p.name = "."
	if err := p.walk(target, true, links); err != nil {
		return err
	}
	reached := p.Info()
	theirs := reached.Exists() && reached.UID == link.UID || p.name != ".." && fstat(p.folder).UID == link.UID
	if suspect && !theirs {
		return fmt.Errorf("%s %w: it belongs to user %d, and %s does not", name, ErrPlantedLink, link.UID, target)
	}
	return nil
}

func trusted(uid int) bool {
	return uid == 0 || uid == os.Geteuid()
}

func othersMayWrite(folder Info) bool {
	return !trusted(folder.UID) || folder.Mode&0o022 != 0
}

// Close releases the folder.
func (p *Place) Close() {
	_ = unix.Close(p.folder)
}

func openAt(folder int, name string, flags int, mode Mode) (descriptor int, err error) {
	err = retry(func() (err error) {
		descriptor, err = unix.Openat(folder, name, flags|unix.O_CLOEXEC, uint32(mode))
		return err
	})
	return descriptor, err
}

// IsMissing reports whether an error says that a path leads nowhere.
func IsMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENOTDIR)
}
