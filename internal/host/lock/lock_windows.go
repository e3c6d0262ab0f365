package lock

import (
	"io/fs"
	"os"

	"golang.org/x/sys/windows"
)

// Open opens a file that is to be locked, and that may be removed while it is open. With create, it makes one if there is none.
func Open(path string, create bool) (*os.File, error) {
	const shareAll = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	disposition := uint32(windows.OPEN_EXISTING)
	if create {
		disposition = windows.OPEN_ALWAYS
	}
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return nil, err
	}
	handle, err := windows.CreateFile(name, windows.GENERIC_READ|windows.GENERIC_WRITE, shareAll, nil, disposition, windows.FILE_ATTRIBUTE_NORMAL, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(handle), path), nil
}

// Try takes the lock if it is free.
func Try(file *os.File) bool {
	return take(file, windows.LOCKFILE_FAIL_IMMEDIATELY) == nil
}

// Wait takes the lock, however long that takes.
func Wait(file *os.File) error {
	return take(file, 0)
}

// take locks a byte far past the end, since Windows lets nobody else read a locked range.
func take(file *os.File, flags uint32) error {
	return windows.LockFileEx(windows.Handle(file.Fd()), windows.LOCKFILE_EXCLUSIVE_LOCK|flags, 0, 1, 0, &windows.Overlapped{OffsetHigh: 1 << 30})
}
