package agent

import (
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/cespare/xxhash/v2"

	"brine/internal/host/safefile"
)

// NameOf returns the name that a binary has on a target: its hash is in it. Every run reads the whole binary for this,
// so the hash is a quick one. It need only tell builds and damage apart: nobody else can write to the folder.
func NameOf(binary io.Reader) (string, error) {
	sum := xxhash.New()
	_, err := io.Copy(sum, binary)
	return "brine-" + hex.EncodeToString(sum.Sum(nil)), err
}

// Install gives this program, which has just been uploaded, its lasting name, if that is truly its hash.
// So a file of that name is always whole.
func Install(name string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	file, err := os.Open(self)
	if err != nil {
		return err
	}
	defer file.Close()
	actual, err := NameOf(file)
	if err == nil && actual != name {
		err = fmt.Errorf("the upload was damaged: it is %s, not %s", actual, name)
	}
	folder := filepath.Dir(self)
	if err = errors.Join(err, file.Sync()); err != nil {
		return err
	}
	removeOld(folder)
	return errors.Join(os.Rename(self, filepath.Join(folder, name)), safefile.SyncDir(folder))
}

// removeOld keeps recent binaries, since two controllers of different releases may share a target.
func removeOld(folder string) {
	const kept = 7 * 24 * time.Hour
	for _, path := range binariesIn(folder) {
		if info, err := os.Lstat(path); err == nil && time.Since(info.ModTime()) > kept {
			_ = os.Remove(path)
		}
	}
}

// binariesIn lists only what Brine has uploaded, since a user may have named a folder that holds other things.
func binariesIn(folder string) (paths []string) {
	uploaded := regexp.MustCompile(`^brine-([0-9a-f]{16}|upload\.\d+)$`)
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if uploaded.MatchString(entry.Name()) {
			paths = append(paths, filepath.Join(folder, entry.Name()))
		}
	}
	return paths
}
