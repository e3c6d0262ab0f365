package files

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
	"io"
)

var errChanged = errors.New("it changed on the master while it was being fetched")

// download reads a file of a known size and hash, a part at a time. It ends with io.EOF only if the file is that one.
type download struct {
	want         string
	size, offset int64
	part         func(offset int64) ([]byte, error)
	sum          hash.Hash
	unread       []byte
}

func newDownload(want string, size int64, part func(offset int64) ([]byte, error)) *download {
	return &download{want: want, size: size, part: part, sum: sha256.New()}
}

func (d *download) Read(into []byte) (count int, err error) {
	if len(d.unread) == 0 && d.offset < d.size {
		if d.unread, err = d.part(d.offset); err != nil {
			return 0, err
		}
		d.sum.Write(d.unread)
		d.offset += int64(len(d.unread))
	}
	if len(d.unread) == 0 {
		if hex.EncodeToString(d.sum.Sum(nil)) != d.want {
			return 0, errChanged
		}
		return 0, io.EOF
	}
	count = copy(into, d.unread)
	d.unread = d.unread[count:]
	return count, nil
}
