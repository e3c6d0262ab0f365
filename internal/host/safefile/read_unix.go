//go:build unix

package safefile

import (
	"errors"
	"io"
	"io/fs"

	"golang.org/x/sys/unix"
)

// Reader reads one file. It costs fewer system calls than an os.File, which registers with the poller.
type Reader struct {
	Info
	descriptor int
	path       string
}

// Open opens a path for reading, without following a planted link. It may be a folder or a device: check Info.
func Open(path string) (Reader, error) {
	const flags = unix.O_RDONLY | unix.O_NONBLOCK | unix.O_NOCTTY
	descriptor, err := openWithoutLinks(path, flags)
	if errors.Is(err, unix.ENOENT) {
		return Reader{}, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	if err != nil {
		err = At(path, true, func(place *Place) (err error) {
			descriptor, err = openAt(place.folder, place.name, flags|unix.O_NOFOLLOW, 0)
			return place.fault("open", err)
		})
	}
	if err != nil {
		return Reader{}, err
	}
	return Reader{fstat(descriptor), descriptor, path}, nil
}

// Read implements io.Reader.
func (r Reader) Read(buffer []byte) (size int, err error) {
	err = retry(func() (err error) {
		size, err = unix.Read(r.descriptor, buffer)
		return err
	})
	switch {
	case err != nil:
		return 0, &fs.PathError{Op: "read", Path: r.path, Err: err}
	case size == 0 && len(buffer) > 0:
		return 0, io.EOF
	}
	return size, nil
}

// Close implements io.Closer.
func (r Reader) Close() error {
	return unix.Close(r.descriptor)
}
