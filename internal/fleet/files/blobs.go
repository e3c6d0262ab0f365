package files

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"brine/internal/host/safefile"
)

// Blobs is a folder of files that are named by the hash of their content.
type Blobs string

// Path returns where the file with a hash is, or would be.
func (b Blobs) Path(hash string) (string, error) {
	if len(hash) != 2*sha256.Size || strings.Trim(hash, "0123456789abcdef") != "" {
		return "", fmt.Errorf("%.80q is not a SHA-256 hash", hash)
	}
	return filepath.Join(string(b), hash), nil
}

// Add stores content durably, and returns its hash.
func (b Blobs) Add(content io.Reader) (string, error) {
	if err := os.MkdirAll(string(b), 0o700); err != nil {
		return "", err
	}
	draft, err := os.CreateTemp(string(b), "draft-")
	if err != nil {
		return "", err
	}
	hash, _, err := copyHashing(draft, content)
	if err = errors.Join(err, draft.Sync(), draft.Close()); err == nil {
		err = os.Rename(draft.Name(), filepath.Join(string(b), hash))
		// Windows does not replace a file that is being read, and that one has the same content.
		if errors.Is(err, fs.ErrPermission) && safefile.Stat(filepath.Join(string(b), hash)).IsRegular() {
			return hash, os.Remove(draft.Name())
		}
	}
	if err != nil {
		return "", errors.Join(err, os.Remove(draft.Name()))
	}
	return hash, nil
}

// Part returns the part of a file that starts at an offset.
func (b Blobs) Part(hash string, offset int64) ([]byte, error) {
	path, err := b.Path(hash)
	if err != nil {
		return nil, err
	}
	return readPart(path, offset)
}

// Sweep removes the files that have not been touched for age and are not wanted.
func (b Blobs) Sweep(age time.Duration, wanted func(hash string) bool) {
	entries, _ := os.ReadDir(string(b))
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > age && !wanted(entry.Name()) {
			_ = os.Remove(filepath.Join(string(b), entry.Name())) // The next sweep tries again.
		}
	}
}
