// Package daemon does what service managers and init scripts expect of a long-running process.
package daemon

import (
	"fmt"
	"os"
	"path/filepath"
)

// PIDFile is opened before a daemon gives up root, and written only once it is sure that no other daemon runs.
// The zero PIDFile is none.
type PIDFile struct {
	file    *os.File
	written bool
}

// OpenPIDFile opens the file at path, which may be empty, without changing it.
func OpenPIDFile(path string) (*PIDFile, error) {
	if path == "" {
		return &PIDFile{}, nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|noFollow, 0o644)
	return &PIDFile{file: file}, err
}

// Write puts this process's id in the file.
func (p *PIDFile) Write() error {
	p.written = p.file != nil
	if !p.written {
		return nil
	}
	if err := p.file.Truncate(0); err != nil {
		return err
	}
	_, err := fmt.Fprintln(p.file, os.Getpid())
	return err
}

// Close removes the file, unless it names another process. One that this user cannot remove is emptied.
func (p *PIDFile) Close() {
	if p.file == nil {
		return
	}
	if info, err := p.file.Stat(); p.written || err == nil && info.Size() == 0 {
		_, _ = p.file.Truncate(0), os.Remove(p.file.Name())
	}
	p.file.Close()
}
