package safefile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/windows"

	"brine/internal/host/winacl"
)

// folderHandle is a path that had no link in it when it was found.
type folderHandle = string

// Locate finds the place of a path. Links among its folders are followed, and with follow so is
// a last one, unless they are planted. The file need not exist, but its folder must.
func Locate(path string, follow bool) (*Place, error) {
	place := &Place{Path: path}
	reached, err := resolve(path, follow, checkLink)
	if err != nil {
		return nil, place.fault("open", err)
	}
	if place.folder, place.name = filepath.Split(reached); place.name == "" {
		place.name = "."
	}
	if !Lstat(place.folder).IsDir() {
		return nil, place.fault("open", windows.ERROR_PATH_NOT_FOUND)
	}
	return place, nil
}

// resolve returns a path without links. check, if given, may refuse each link that is followed.
func resolve(path string, follow bool, check func(link, target string) error) (string, error) {
	if path == "" {
		return "", windows.ERROR_PATH_NOT_FOUND
	}
	links := 0
	var walk func(path string, follow bool) (string, error)
	walk = func(path string, follow bool) (string, error) {
		folder := filepath.Dir(path)
		if folder == path {
			return path, nil
		}
		folder, err := walk(folder, true)
		path = filepath.Join(folder, filepath.Base(path))
		if err != nil || !follow || !Lstat(path).IsLink() {
			return path, err
		}
		links++
		if links > maxLinks {
			return "", syscall.ELOOP
		}
		target, err := os.Readlink(path)
		if err != nil {
			return "", err
		}
		if target, err = walk(linkTarget(folder, target), true); err == nil && check != nil {
			err = check(path, target)
		}
		return target, err
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return walk(path, follow)
}

// linkTarget returns the full path of what a link in a folder names.
func linkTarget(folder, target string) string {
	switch {
	case filepath.IsAbs(target):
		return filepath.Clean(target)
	case strings.HasPrefix(filepath.FromSlash(target), `\`):
		return filepath.Join(filepath.VolumeName(folder), target)
	}
	return filepath.Join(folder, target)
}

// checkLink lets an ordinary user's link lead only to what is theirs.
func checkLink(link, target string) error {
	maker, err := winacl.Owner(link)
	if err != nil || winacl.Trusted(maker.SID) {
		return err
	}
	for _, path := range []string{target, filepath.Dir(target)} {
		if owner, _ := winacl.Owner(path); owner.SID == maker.SID {
			return nil
		}
	}
	return fmt.Errorf("%s %w: it belongs to %s, and %s does not", link, ErrPlantedLink, maker.Name, target)
}

// Close releases the place.
func (*Place) Close() {}

// IsMissing reports whether an error says that a path leads nowhere.
func IsMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, windows.ERROR_DIRECTORY)
}
