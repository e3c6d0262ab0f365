package archive

import (
	"archive/tar"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"brine/internal/call"
	"brine/internal/host/safefile"
)

// unpacker writes an archive's members below one folder, and nowhere else.
type unpacker struct {
	archive
	env  *call.Env
	root string
	// keepOwners and keepModes take those from the archive.
	keepOwners, keepModes bool
	// skip lists names to leave out.
	skip []string

	top safefile.Info
	// folders get their modes and times last, since these may forbid writing.
	folders []member
}

// run returns the names that it extracted.
func (u *unpacker) run(ctx context.Context) ([]string, error) {
	u.top = safefile.Stat(u.root)
	var names []string
	err := u.each(ctx, func(entry member, content func() (io.ReadCloser, error)) error {
		if entry.path == "" || slices.Contains(u.skip, entry.Name) {
			return nil
		}
		names = append(names, entry.Name)
		entry.path = filepath.Clean(entry.path)
		if entry.isDir() {
			u.folders = append(u.folders, entry)
			return u.makeFolder(entry.path)
		}
		if err := u.makeFolder(filepath.Dir(entry.path)); err != nil {
			return err
		}
		return u.at(entry.path, func(place *safefile.Place) error { return u.write(ctx, place, entry, content) })
	})
	for _, folder := range slices.Backward(u.folders) {
		if err != nil || folder.path == "." {
			continue
		}
		err = u.at(folder.path, func(place *safefile.Place) error {
			if !place.Info().IsDir() {
				return nil
			}
			if err := place.SetMeta(u.meta(ctx, folder)); err != nil {
				return err
			}
			return setTime(place, folder)
		})
	}
	if err != nil {
		return nil, err
	}
	return names, safefile.SyncAll(u.root)
}

// at acts on a path, unless links have led it outside the root.
func (u *unpacker) at(path string, act func(*safefile.Place) error) error {
	return safefile.At(filepath.Join(u.root, path), false, func(place *safefile.Place) error {
		if !place.IsBelow(u.top) {
			return fmt.Errorf("the archive's %q would be outside %s, through a link", path, u.root)
		}
		return act(place)
	})
}

func (u *unpacker) makeFolder(path string) error {
	if path == "." || safefile.Stat(filepath.Join(u.root, path)).IsDir() {
		return nil
	}
	if err := u.makeFolder(filepath.Dir(path)); err != nil {
		return err
	}
	return u.at(path, func(place *safefile.Place) error { return place.Mkdir(safefile.Meta{}) })
}

func (u *unpacker) write(ctx context.Context, place *safefile.Place, entry member, open func() (io.ReadCloser, error)) (err error) {
	meta := u.meta(ctx, entry)
	switch entry.Typeflag {
	case tar.TypeSymlink:
		err = place.Symlink(entry.Linkname, meta)
	case tar.TypeLink:
		target, err := u.stripped(entry.Linkname)
		if err != nil {
			return err
		}
		return u.at(target, place.Link)
	case tar.TypeChar, tar.TypeBlock, tar.TypeFifo:
		fileType := map[byte]uint32{tar.TypeChar: safefile.TypeCharDevice, tar.TypeBlock: safefile.TypeBlockDevice, tar.TypeFifo: safefile.TypePipe}[entry.Typeflag]
		if place.Info().Type != fileType {
			err = place.Mknod(fileType, safefile.MakeNode(uint32(entry.Devmajor), uint32(entry.Devminor)), meta)
		}
	default:
		var content io.ReadCloser
		if content, err = open(); err == nil {
			defer content.Close()
			err = place.Put(content, meta)
		}
	}
	if err != nil {
		return err
	}
	return setTime(place, entry)
}

func setTime(place *safefile.Place, entry member) error {
	if entry.ModTime.IsZero() {
		return nil
	}
	return place.SetTimes(entry.ModTime, entry.ModTime)
}

// meta prefers an owner's name to its id, as tar does.
func (u *unpacker) meta(ctx context.Context, entry member) safefile.Meta {
	var meta safefile.Meta
	if u.keepModes && (entry.Mode != 0 || u.format == "tar") {
		meta.Mode = new(safefile.Mode(entry.Mode & 0o7777))
	}
	if !u.keepOwners || os.Geteuid() != 0 {
		return meta
	}
	meta.UID, meta.GID = &entry.Uid, &entry.Gid
	if user, err := u.env.Accounts().User(ctx, entry.Uname); err == nil {
		meta.UID = &user.UID
	}
	if group, err := u.env.Accounts().Group(ctx, entry.Gname); err == nil {
		meta.GID = &group.GID
	}
	return meta
}
