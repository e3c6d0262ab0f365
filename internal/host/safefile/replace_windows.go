package safefile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/sys/windows"

	"brine/internal/host/winacl"
)

// Replace is the function Replace for a place. A link there is replaced by the file.
func (p *Place) Replace(content io.Reader, meta Meta) error {
	return p.replace(content, meta, true)
}

// replace always waits for the disk, since Windows has no SyncAll for an ordinary user.
func (p *Place) replace(content io.Reader, meta Meta, _ bool) error {
	old := p.Info()
	if old.Exists() && !old.IsRegular() && !old.IsLink() {
		return fmt.Errorf("%s is not a regular file", p.Path)
	}
	draft := p.draft()
	file, err := draft.create(old.IsRegular() || meta.Mode != nil && *meta.Mode&0o077 == 0)
	if err != nil {
		return err
	}
	defer file.Close()
	if old.IsRegular() {
		err = winacl.Copy(p.path(), draft.path())
	}
	if err == nil {
		err = draft.SetMeta(meta)
	}
	if err == nil {
		_, err = io.Copy(file, content)
	}
	if err = errors.Join(err, file.Sync(), file.Close()); err == nil && old.IsRegular() {
		const kept = windows.FILE_ATTRIBUTE_READONLY | windows.FILE_ATTRIBUTE_HIDDEN | windows.FILE_ATTRIBUTE_SYSTEM | windows.FILE_ATTRIBUTE_NOT_CONTENT_INDEXED
		err = p.fault("copy the attributes of", setAttributes(draft.path(), attributes(p.path())&kept|windows.FILE_ATTRIBUTE_ARCHIVE))
	}
	return draft.publish(p, err)
}

// create makes a new file that nobody else can read or write until it is closed, whatever its permissions are meanwhile.
func (p *Place) create(private bool) (*os.File, error) {
	var security *windows.SecurityAttributes
	name, err := windows.UTF16PtrFromString(p.path())
	if private && err == nil {
		security, err = winacl.Private()
	}
	if err != nil {
		return nil, p.fault("open", err)
	}
	handle, err := windows.CreateFile(name, windows.GENERIC_WRITE, 0, security, windows.CREATE_NEW, windows.FILE_ATTRIBUTE_NORMAL, 0)
	if err != nil {
		return nil, p.fault("open", err)
	}
	return os.NewFile(uintptr(handle), p.Path), nil
}

func renameOver(from, to string) error {
	source, sourceErr := windows.UTF16PtrFromString(from)
	target, targetErr := windows.UTF16PtrFromString(to)
	if err := errors.Join(sourceErr, targetErr); err != nil {
		return err
	}
	return insist(to, func() error {
		return windows.MoveFileEx(source, target, windows.MOVEFILE_REPLACE_EXISTING|windows.MOVEFILE_WRITE_THROUGH)
	})
}

// insist replaces or removes a path despite its read-only attribute, and waits out a virus scanner or indexer that has it open.
func insist(path string, act func() error) (err error) {
	const patience = 2 * time.Second
	if before := attributes(path); before&windows.FILE_ATTRIBUTE_READONLY != 0 && setAttributes(path, before&^windows.FILE_ATTRIBUTE_READONLY) == nil {
		defer func() {
			if err != nil {
				_ = setAttributes(path, before) // The first error says more.
			}
		}()
	}
	for pause, start := time.Millisecond, time.Now(); ; pause = min(2*pause, patience/10) {
		err = act()
		busy := errors.Is(err, windows.ERROR_SHARING_VIOLATION) || errors.Is(err, windows.ERROR_ACCESS_DENIED)
		if !busy || time.Since(start) > patience {
			return err
		}
		time.Sleep(pause)
	}
}

// attributes returns none for a file that cannot be reached.
func attributes(path string) uint32 {
	name, _ := windows.UTF16PtrFromString(path)
	found, err := windows.GetFileAttributes(name)
	if err != nil {
		return 0
	}
	return found
}

func setAttributes(path string, wanted uint32) error {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return err
	}
	return windows.SetFileAttributes(name, cmp.Or(wanted, windows.FILE_ATTRIBUTE_NORMAL))
}

// A Batch has no folder to hold, for the reason that SyncDir gives.
func (*Place) openFolder() *os.File { return nil }
func syncFolder(*os.File) error     { return nil }

// SyncDir has nothing to do: renames are written through, and flushing a file flushes its name.
func SyncDir(string) error { return nil }

// SyncAll has nothing to do: Put has waited for the disk.
func SyncAll(string) error { return nil }
