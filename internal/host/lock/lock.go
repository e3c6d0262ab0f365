// Package lock gives one holder at a time a file. The lock ends when the file is closed or its process dies.
package lock

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"
)

// ErrHeld means that another holder has the lock.
var ErrHeld = errors.New("another process holds the lock")

// Take makes the file at path, in a private folder, and locks it. It gives ErrHeld if that takes longer than patience.
func Take(ctx context.Context, path string, patience time.Duration) (*os.File, error) {
	// The folders above are shared with other roles, which may have other users.
	if err := os.MkdirAll(filepath.Dir(filepath.Dir(path)), 0o755); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	file, err := Open(path, true)
	if err != nil {
		return nil, err
	}
	for start := time.Now(); !Try(file); time.Sleep(10 * time.Millisecond) {
		if ctx.Err() != nil || time.Since(start) >= patience {
			file.Close()
			return nil, ErrHeld
		}
	}
	return file, nil
}
