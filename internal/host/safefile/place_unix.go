//go:build unix

package safefile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// Info describes what is at the place.
func (p *Place) Info() Info {
	return describe(func(stat *unix.Stat_t) error { return unix.Fstatat(p.folder, p.name, stat, unix.AT_SYMLINK_NOFOLLOW) })
}

// Folder describes the folder that holds the place.
func (p *Place) Folder() Info {
	return fstat(p.folder)
}

// Readlink returns the text of the link at the place.
func (p *Place) Readlink() (string, error) {
	text := make([]byte, unix.PathMax)
	size, err := unix.Readlinkat(p.folder, p.name, text)
	return string(text[:max(size, 0)]), p.fault("readlink", err)
}

// Open opens the file at the place. It does not wait for the other end of a pipe.
func (p *Place) Open(flags int, mode Mode) (*os.File, error) {
	// A file that this call creates is no pipe, and the flag would have Go offer it to the poller.
	if flags&unix.O_EXCL == 0 {
		flags |= unix.O_NONBLOCK
	}
	descriptor, err := openAt(p.folder, p.name, flags|unix.O_NOFOLLOW|unix.O_NOCTTY, mode)
	if err != nil {
		return nil, p.fault("open", err)
	}
	return os.NewFile(uintptr(descriptor), p.Path), nil
}

// Within does something at a name in the folder at this place.
func (p *Place) Within(name string, act func(*Place) error) error {
	folder, err := openAt(p.folder, p.name, folderFlags|unix.O_NOFOLLOW, 0)
	if err != nil {
		return p.fault("open", err)
	}
	inner := Place{folder, name, filepath.Join(p.Path, name)}
	defer inner.Close()
	return act(&inner)
}

// Each visits, in order, what is in the folder at this place.
func (p *Place) Each(visit func(*Place) error) error {
	folder, err := p.Open(unix.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	defer folder.Close()
	names, err := folder.Readdirnames(0)
	slices.Sort(names)
	descriptor := int(folder.Fd())
	for _, name := range names {
		if err := visit(&Place{descriptor, name, filepath.Join(p.Path, name)}); err != nil {
			return err
		}
	}
	return err
}

// SetMeta changes the owner and mode. A link has no mode of its own, and only its owner changes.
func (p *Place) SetMeta(meta Meta) error {
	have := p.Info()
	switch {
	case !have.Exists():
		return p.fault("stat", unix.ENOENT)
	case have.Has(meta):
		return nil
	case !have.IsDir() && have.Links > 1 && !hardLinksProtected():
		if folder := fstat(p.folder); othersMayWrite(folder) && (folder.UID != have.UID || trusted(have.UID)) {
			return p.fault("chown", ErrPlantedLink)
		}
	}
	if have.IsDir() || have.IsRegular() {
		file, err := p.Open(unix.O_RDONLY, 0)
		if err == nil {
			defer file.Close()
			return p.fault("set the owner and mode of", setMeta(int(file.Fd()), meta))
		}
		// An owner may change the mode of a file that they cannot read.
		if !errors.Is(err, fs.ErrPermission) {
			return err
		}
	}
	meta = meta.Or(have.Meta())
	err := unix.Fchownat(p.folder, p.name, *meta.UID, *meta.GID, unix.AT_SYMLINK_NOFOLLOW)
	if err == nil && !have.IsLink() {
		err = chmodUnopened(p.folder, p.name, *meta.Mode)
	}
	return p.fault("set the owner and mode of", err)
}

// SetTimes sets the times of last access and change of content.
func (p *Place) SetTimes(accessed, modified time.Time) error {
	first, firstErr := unix.TimeToTimespec(accessed)
	second, secondErr := unix.TimeToTimespec(modified)
	if err := errors.Join(firstErr, secondErr); err != nil {
		return p.fault("touch", err)
	}
	return p.fault("touch", unix.UtimesNanoAt(p.folder, p.name, []unix.Timespec{first, second}, unix.AT_SYMLINK_NOFOLLOW))
}

// Rename moves the file to another place.
func (p *Place) Rename(to *Place) error {
	return to.fault("rename to", unix.Renameat(p.folder, p.name, to.folder, to.name))
}

// Remove removes a file, a link or an empty folder.
func (p *Place) Remove() error {
	flags := 0
	if p.Info().IsDir() {
		flags = unix.AT_REMOVEDIR
	}
	return p.fault("remove", unix.Unlinkat(p.folder, p.name, flags))
}

// IsBelow reports whether the place is in a folder, at any depth, whatever links led to it.
func (p *Place) IsBelow(top Info) bool {
	var previous Info
	for up := "."; ; up += "/.." {
		folder := (&Place{folder: p.folder, name: up}).Info()
		if folder.Same(top) || !folder.Exists() || folder.Same(previous) {
			return folder.Same(top)
		}
		previous = folder
	}
}

func (p *Place) mkdir(mode Mode) error { return unix.Mkdirat(p.folder, p.name, uint32(mode)) }

func (p *Place) symlink(target string) error { return unix.Symlinkat(target, p.folder, p.name) }

func (p *Place) link(to *Place) error { return unix.Linkat(to.folder, to.name, p.folder, p.name, 0) }
