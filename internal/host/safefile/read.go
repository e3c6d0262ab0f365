package safefile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"

	"brine/internal/lang/value"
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

// Text reads the whole of a regular file.
func (r Reader) Text() (string, error) {
	if !r.IsRegular() {
		return "", fmt.Errorf("%s is not a regular file", r.path)
	}
	if r.Size > value.MaxText {
		return "", fmt.Errorf("%s is larger than the %d MiB that can be read as text", r.path, value.MaxText>>20)
	}
	// A read that stops one byte short of the buffer has reached the end. Files in /proc and /sys misstate their size.
	data := make([]byte, r.Size+1)
	size, err := r.Read(data)
	data = data[:size]
	if err == nil && int64(size) != r.Size {
		var rest []byte
		rest, err = io.ReadAll(io.LimitReader(r, value.MaxText))
		data = append(data, rest...)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return "", err
	}
	return unsafe.String(unsafe.SliceData(data), len(data)), nil
}

// ReadText returns the content of a regular file, without following a planted link.
func ReadText(path string) (string, error) {
	file, err := Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return file.Text()
}

// Umask returns the mask that this process makes files with.
func Umask() Mode {
	mask := Mode(0o022)
	status, _ := os.ReadFile("/proc/self/status")
	if at := bytes.Index(status, []byte("Umask:")); at >= 0 {
		_, _ = fmt.Sscanf(string(status[at:]), "Umask: %o", &mask)
	}
	return mask
}
