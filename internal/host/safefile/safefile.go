// Package safefile replaces files atomically and durably: after a crash, a path holds all of the old content or all of the new.
// It also opens and changes the files of users without following a link that a less trusted user planted.
package safefile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Write replaces one of Brine's own files with data.
func Write(path string, data []byte, mode fs.FileMode) error {
	draft, err := os.CreateTemp(filepath.Dir(path), ".brine-*")
	if err != nil {
		return err
	}
	_, err = draft.Write(data)
	if err = errors.Join(err, draft.Chmod(mode), draft.Sync(), draft.Close()); err == nil {
		err = renameOver(draft.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(draft.Name()))
	}
	return SyncDir(filepath.Dir(path))
}

// Replace gives a file new content, or creates it, through links that are not planted. The file keeps its
// attributes, and the owner and mode that meta leaves open. After an error, it has its old content.
func Replace(path string, content io.Reader, meta Meta) error {
	return At(path, true, func(place *Place) error { return place.Replace(content, meta) })
}

// ReplaceText is Replace for a text, with the owner and mode left as they are.
func ReplaceText(path, text string) error {
	return Replace(path, strings.NewReader(text), Meta{})
}

// Put is Replace without waiting for the disk, for a caller that writes many files and then calls SyncAll.
func (p *Place) Put(content io.Reader, meta Meta) error {
	return p.replace(content, meta, false)
}
