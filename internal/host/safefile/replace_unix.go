//go:build unix

package safefile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// Replace is the function Replace for a place. A link there is replaced by the file.
func (p *Place) Replace(content io.Reader, meta Meta) error {
	if err := p.replace(content, meta, true); err != nil {
		return err
	}
	return syncFolder(p.openFolder())
}

// openFolder returns nil for a folder that may be written and not read, which cannot be synced.
func (p *Place) openFolder() *os.File {
	folder, err := openAt(p.folder, ".", unix.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil
	}
	return os.NewFile(uintptr(folder), filepath.Dir(p.Path))
}

// syncFolder also closes it.
func syncFolder(folder *os.File) error {
	if folder == nil {
		return nil
	}
	defer folder.Close()
	return ifSupported(folder.Sync())
}

func (p *Place) replace(content io.Reader, meta Meta, durable bool) error {
	old := p.Info()
	switch {
	case old.IsRegular():
		meta = meta.Or(old.Meta())
	case old.Exists() && !old.IsLink():
		return fmt.Errorf("%s is not a regular file", p.Path)
	}
	mode := Mode(0o666)
	if meta.Mode != nil {
		mode = 0o600
	}
	draft := p.draft()
	file, err := draft.Open(unix.O_RDWR|unix.O_CREAT|unix.O_EXCL, mode)
	if err != nil {
		// The folder takes no new names, as in /sys or around a file mounted into a read-only tree.
		if old.IsRegular() && isAny(err, unix.EROFS, unix.EACCES, unix.EPERM, unix.ENOENT) {
			return p.overwriteFrom(content, meta)
		}
		return err
	}
	defer file.Close()
	_, err = io.Copy(file, content)
	if err == nil && old.IsRegular() {
		err = p.copyAttributes(file)
	}
	if err == nil {
		err = p.fault("set the owner and mode of", setMeta(int(file.Fd()), meta))
	}
	if err == nil && durable {
		err = ifSupported(file.Sync())
	}
	if err = draft.publish(p, err); old.IsRegular() && isAny(err, unix.EBUSY, unix.EXDEV) {
		return p.overwrite(file, meta)
	}
	return err
}

func (p *Place) overwriteFrom(content io.Reader, meta Meta) error {
	spool, err := os.CreateTemp("", ".brine-*")
	if err != nil {
		return err
	}
	defer spool.Close()
	_ = os.Remove(spool.Name())
	if _, err := io.Copy(spool, content); err != nil {
		return err
	}
	return p.overwrite(spool, meta)
}

// overwrite writes in place, for a file that is mounted over its name. Room is
// reserved before the first old byte is touched, so that a full disk loses nothing.
func (p *Place) overwrite(content *os.File, meta Meta) error {
	file, err := p.Open(unix.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	size := fstat(int(content.Fd())).Size
	if err := ifSupported(reserve(int(file.Fd()), size)); err != nil {
		return p.fault("write", err)
	}
	if _, err := io.Copy(file, io.NewSectionReader(content, 0, size)); err != nil {
		return err
	}
	if err := errors.Join(ifSupported(file.Truncate(size)), ifSupported(file.Sync())); err != nil {
		return err
	}
	return p.SetMeta(meta)
}

func isAny(err error, codes ...unix.Errno) bool {
	code, ok := errors.AsType[unix.Errno](err)
	return ok && slices.Contains(codes, code)
}

// ifSupported drops the error of a file system that lacks an operation.
func ifSupported(err error) error {
	if errors.Is(err, errors.ErrUnsupported) || isAny(err, unix.EINVAL, unix.ENOTTY) {
		return nil
	}
	return err
}

// SyncDir makes the names in a folder durable.
func SyncDir(path string) error {
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

func renameOver(from, to string) error { return os.Rename(from, to) }
