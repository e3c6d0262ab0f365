// Package logfile appends to a daemon's log.
package logfile

import (
	"os"
	"runtime"
)

// windowsLimit is the size at which a log is rotated on Windows, which has no logrotate.
const windowsLimit = 32 << 20

// File is a log. Write one record at a time, as a slog handler does.
type File struct {
	path string
	file *os.File
	// limit, if not 0, is the size at which the file moves to PATH.1, in place of the last one.
	limit int64
}

// Open opens a log, or makes a private one.
func Open(path string) (*File, error) {
	log := &File{path: path}
	if runtime.GOOS == "windows" {
		log.limit = windowsLimit
	}
	return log, log.reopen()
}

// reopen keeps the old file if the path cannot be opened.
func (f *File) reopen() error {
	fresh, err := os.OpenFile(f.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err == nil {
		f.file.Close()
		f.file = fresh
	}
	return err
}

// Write implements io.Writer. It opens the path again after the file has been moved away.
func (f *File) Write(record []byte) (int, error) {
	open, err := f.file.Stat()
	if err == nil && f.limit > 0 && open.Size() >= f.limit {
		// Windows renames no file that is open. While another program has it, the log grows on.
		f.file.Close()
		_ = os.Rename(f.path, f.path+".1")
		open = nil
	}
	if named, _ := os.Stat(f.path); !os.SameFile(named, open) {
		_ = f.reopen() // The next record tries again.
	}
	return f.file.Write(record)
}
