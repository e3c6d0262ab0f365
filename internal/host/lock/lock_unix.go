//go:build unix

package lock

import (
	"errors"
	"os"
	"syscall"
)

// Open opens a file that is to be locked, and that may be removed while it is open. With create, it makes a private one if there is none.
func Open(path string, create bool) (*os.File, error) {
	if create {
		return os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	}
	return os.OpenFile(path, os.O_RDWR, 0)
}

// Try takes the lock if it is free.
func Try(file *os.File) bool {
	return syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil
}

// Wait takes the lock, however long that takes.
func Wait(file *os.File) error {
	for {
		if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX); !errors.Is(err, syscall.EINTR) {
			return err
		}
	}
}
