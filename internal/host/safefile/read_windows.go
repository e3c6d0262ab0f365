package safefile

import (
	"io"
	"os"

	"golang.org/x/sys/windows"
)

// Reader reads one file.
type Reader struct {
	Info
	io.ReadCloser
	path string
}

// Open opens a path for reading, without following a planted link. It may be a folder or a device: check Info.
func Open(path string) (file Reader, err error) {
	err = At(path, true, func(place *Place) error {
		handle, err := createFile(place.path(), windows.GENERIC_READ, nil, windows.OPEN_EXISTING, 0)
		if err == nil {
			file = Reader{infoOf(handle, place.path()), os.NewFile(uintptr(handle), path), path}
		}
		return place.fault("open", err)
	})
	return file, err
}
