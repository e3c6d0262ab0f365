package safefile

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/windows"
)

func (p *Place) path() string {
	return filepath.Join(p.folder, p.name)
}

// Info describes what is at the place.
func (p *Place) Info() Info {
	return Lstat(p.path())
}

// Folder describes the folder that holds the place.
func (p *Place) Folder() Info {
	return Stat(filepath.Dir(p.path()))
}

// Readlink returns the text of the link at the place.
func (p *Place) Readlink() (string, error) {
	return os.Readlink(p.path())
}

// Open opens the file at the place.
func (p *Place) Open(flags int, _ Mode) (*os.File, error) {
	if p.Info().IsLink() {
		return nil, p.fault("open", syscall.ELOOP)
	}
	return os.OpenFile(p.path(), flags, 0o666)
}

// Within does something at a name in the folder at this place.
func (p *Place) Within(name string, act func(*Place) error) error {
	if !p.Info().IsDir() {
		return p.fault("open", windows.ERROR_PATH_NOT_FOUND)
	}
	// A name from an archive could hold a backslash, a stream or a device.
	if !filepath.IsLocal(name) || filepath.Base(name) != name {
		return p.fault("open "+strconv.Quote(name)+" in", windows.ERROR_INVALID_NAME)
	}
	return act(&Place{p.path(), name, filepath.Join(p.Path, name)})
}

// Each visits, in order, what is in the folder at this place.
func (p *Place) Each(visit func(*Place) error) error {
	if !p.Info().IsDir() {
		return p.fault("open", windows.ERROR_PATH_NOT_FOUND)
	}
	entries, err := os.ReadDir(p.path())
	for _, entry := range entries {
		if err := visit(&Place{p.path(), entry.Name(), filepath.Join(p.Path, entry.Name())}); err != nil {
			return err
		}
	}
	return err
}

// SetMeta changes the owner and permissions.
func (p *Place) SetMeta(meta Meta) error {
	switch have := p.Info(); {
	case !have.Exists():
		return p.fault("stat", windows.ERROR_FILE_NOT_FOUND)
	case meta.Access != nil:
		return meta.Access.Apply(p.path(), have.IsDir())
	}
	return nil
}

// SetTimes sets the times of last access and change of content.
func (p *Place) SetTimes(accessed, modified time.Time) error {
	handle, err := createFile(p.path(), windows.FILE_WRITE_ATTRIBUTES, nil, windows.OPEN_EXISTING, windows.FILE_FLAG_OPEN_REPARSE_POINT)
	if err != nil {
		return p.fault("touch", err)
	}
	err = windows.SetFileTime(handle, nil, new(windows.NsecToFiletime(accessed.UnixNano())), new(windows.NsecToFiletime(modified.UnixNano())))
	return p.fault("touch", errors.Join(err, windows.Close(handle)))
}

func (p *Place) mkdir(Mode) error { return errors.Unwrap(os.Mkdir(p.path(), 0o777)) }

func (p *Place) symlink(target string) error { return errors.Unwrap(os.Symlink(target, p.path())) }

func (p *Place) link(to *Place) error { return errors.Unwrap(os.Link(to.path(), p.path())) }

func mknod(*Place, uint32, uint64) error { return errors.ErrUnsupported }

// Rename moves the file to another place.
func (p *Place) Rename(to *Place) error {
	// A link to a folder is itself a folder, and Windows renames nothing over one of those.
	source, obstacle := p.Info(), to.Info()
	if source.Exists() && obstacle.IsLink() && !obstacle.Same(source) &&
		(source.IsLink() || attributes(to.path())&windows.FILE_ATTRIBUTE_DIRECTORY != 0) {
		if err := to.Remove(); err != nil {
			return err
		}
	}
	return to.fault("rename to", renameOver(p.path(), to.path()))
}

// Remove removes a file, even a read-only one, a link or an empty folder.
func (p *Place) Remove() error {
	return p.fault("remove", insist(p.path(), func() error { return errors.Unwrap(os.Remove(p.path())) }))
}

// IsBelow reports whether the place is in a folder, at any depth, whatever links led to it.
func (p *Place) IsBelow(top Info) bool {
	folder := filepath.Clean(p.folder)
	for !Lstat(folder).Same(top) {
		if folder == filepath.Dir(folder) {
			return false
		}
		folder = filepath.Dir(folder)
	}
	return true
}
