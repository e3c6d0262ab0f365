package safefile

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"path/filepath"
	"syscall"
)

// ErrPlantedLink marks a link that was not followed, because a less trusted user
// could have made it and it leads to something that is not theirs.
var ErrPlantedLink = errors.New("is a link that a less trusted user could have planted")

const maxLinks = 40

// Place is a name in a folder. On Unix the folder is held open, so that nobody can redirect what is done to it.
// Its methods never follow a link.
type Place struct {
	folder folderHandle
	name   string
	// Path is for messages.
	Path string
}

// At does something at the place of a path.
func At(path string, follow bool, act func(*Place) error) error {
	place, err := Locate(path, follow)
	if err != nil {
		return err
	}
	defer place.Close()
	return act(place)
}

// Check returns ErrPlantedLink if a path leads through one. It is for a path that another program will open.
func Check(path string) error {
	if err := At(path, true, func(*Place) error { return nil }); !IsMissing(err) {
		return err
	}
	return nil
}

func (p *Place) fault(action string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: action, Path: p.Path, Err: err}
}

// Walk visits everything below this place, each folder before what it holds. visit may return fs.SkipDir.
func (p *Place) Walk(visit func(*Place, Info) error) error {
	return p.Each(func(child *Place) error {
		info := child.Info()
		if !info.Exists() {
			return nil
		}
		err := visit(child, info)
		if err == nil && info.IsDir() {
			return child.Walk(visit)
		}
		if errors.Is(err, fs.SkipDir) {
			return nil
		}
		return err
	})
}

// Mkdir makes a folder, which is never more open than meta asks.
func (p *Place) Mkdir(meta Meta) error {
	mode := Mode(0o777)
	if meta.Mode != nil {
		mode = 0o700
	}
	if err := p.mkdir(mode); err != nil {
		return p.fault("mkdir", err)
	}
	return p.SetMeta(meta)
}

// MkdirAll makes a folder and the parents that it lacks, each with meta.
func MkdirAll(path string, meta Meta) error {
	if Stat(path).IsDir() {
		return nil
	}
	if parent := filepath.Dir(filepath.Clean(path)); parent != path {
		if err := MkdirAll(parent, meta); err != nil {
			return err
		}
	}
	err := At(path, false, func(place *Place) error { return place.Mkdir(meta) })
	if errors.Is(err, fs.ErrExist) && Stat(path).IsDir() {
		return nil
	}
	return err
}

// Symlink puts a symbolic link at the place, in one step, over anything but a folder.
func (p *Place) Symlink(target string, owner Meta) error {
	draft := p.draft()
	if err := draft.symlink(target); err != nil {
		return p.fault("symlink", err)
	}
	return draft.publish(p, draft.SetMeta(owner))
}

// Link puts a hard link to another file at the place, in one step, over anything but a folder.
func (p *Place) Link(to *Place) error {
	if p.Info().Same(to.Info()) {
		return nil
	}
	draft := p.draft()
	if err := draft.link(to); err != nil {
		return p.fault("link", err)
	}
	return draft.publish(p, nil)
}

// Mknod makes a device or a named pipe.
func (p *Place) Mknod(fileType uint32, device uint64, meta Meta) error {
	if err := mknod(p, fileType|0o600, device); err != nil {
		return p.fault("mknod", err)
	}
	return p.SetMeta(meta)
}

// RemoveAll removes whatever is at the place, with all that it holds.
func (p *Place) RemoveAll() error {
	if p.name == "." || p.name == ".." {
		return p.fault("remove", syscall.EINVAL)
	}
	if p.Info().IsDir() {
		if err := p.Each((*Place).RemoveAll); err != nil {
			return err
		}
	}
	if err := p.Remove(); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// RemoveAll removes a path, if it exists. A link is removed, and not what it leads to.
func RemoveAll(path string) error {
	if err := At(path, false, (*Place).RemoveAll); !IsMissing(err) {
		return err
	}
	return nil
}

// SetMeta changes the owner and mode of a path.
func SetMeta(path string, follow bool, meta Meta) error {
	return At(path, follow, func(place *Place) error { return place.SetMeta(meta) })
}

// DraftBeside returns an unused path in the folder of another. Its name is hidden,
// so that a service that reads the whole folder passes over it.
func DraftBeside(path string) string {
	return filepath.Join(filepath.Dir(filepath.Clean(path)), ".brine-"+rand.Text()[:12])
}

func (p *Place) draft() *Place {
	return &Place{p.folder, DraftBeside("."), p.Path}
}

// publish renames a draft into place, or removes it after an error.
func (p *Place) publish(final *Place, err error) error {
	if err == nil {
		err = p.Rename(final)
	}
	if err != nil {
		_ = p.Remove()
	}
	return err
}
