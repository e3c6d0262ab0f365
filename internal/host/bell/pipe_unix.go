//go:build unix

package bell

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// open makes a named pipe. It is opened for writing too, so that a read does not end when a ringer leaves.
func open(path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	_ = os.Remove(path) // An earlier daemon's.
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		return nil, err
	}
	return os.OpenFile(path, os.O_RDWR|syscall.O_NOFOLLOW, 0)
}

// Ring wakes whoever listens at path, if anyone does. It never waits.
func Ring(path string) {
	pipe, err := os.OpenFile(path, os.O_WRONLY|syscall.O_NONBLOCK|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return
	}
	defer pipe.Close()
	if info, err := pipe.Stat(); err == nil && info.Mode().Type() == fs.ModeNamedPipe {
		// File.Write would wait while the pipe is full, when the bell is ringing already.
		_, _ = syscall.Write(int(pipe.Fd()), []byte{1})
	}
}
