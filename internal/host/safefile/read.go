package safefile

import (
	"errors"
	"fmt"
	"io"
	"unsafe"

	"brine/internal/lang/value"
)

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
