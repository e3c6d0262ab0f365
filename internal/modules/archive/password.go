package archive

import (
	"archive/zip"
	"compress/flate"
	"errors"
	"fmt"
	"hash"
	"hash/crc32"
	"io"

	"brine/internal/lang/bind"
)

// zipCipher decrypts zip's traditional encryption, which section 6.1 of PKWARE's APPNOTE.TXT defines.
type zipCipher struct {
	from io.Reader
	keys [3]uint32
}

func (c *zipCipher) absorb(plain byte) {
	step := func(sum uint32, next byte) uint32 { return crc32.IEEETable[byte(sum)^next] ^ sum>>8 }
	c.keys[0] = step(c.keys[0], plain)
	c.keys[1] = (c.keys[1]+c.keys[0]&0xff)*134775813 + 1
	c.keys[2] = step(c.keys[2], byte(c.keys[1]>>24))
}

func (c *zipCipher) Read(buffer []byte) (int, error) {
	size, err := c.from.Read(buffer)
	for i := range size {
		mixed := c.keys[2] | 2
		buffer[i] ^= byte(mixed * (mixed ^ 1) >> 8)
		c.absorb(buffer[i])
	}
	return size, err
}

func openEncrypted(entry *zip.File, password string) (io.ReadCloser, error) {
	const hasDataDescriptor = 8
	if entry.Method != zip.Store && entry.Method != zip.Deflate {
		return nil, fmt.Errorf("the encryption or compression of %q %w", entry.Name, bind.ErrUnsupported)
	}
	raw, err := entry.OpenRaw()
	if err != nil {
		return nil, err
	}
	cipher := &zipCipher{raw, [3]uint32{0x12345678, 0x23456789, 0x34567890}}
	for _, char := range []byte(password) {
		cipher.absorb(char)
	}
	check := byte(entry.CRC32 >> 24)
	if entry.Flags&hasDataDescriptor != 0 {
		check = byte(entry.ModifiedTime >> 8)
	}
	var header [12]byte
	if _, err := io.ReadFull(cipher, header[:]); err != nil || header[11] != check {
		return nil, errors.Join(errors.New("the password is wrong or missing"), err)
	}
	content := io.NopCloser(cipher)
	if entry.Method == zip.Deflate {
		content = flate.NewReader(cipher)
	}
	return &checksummed{content, crc32.NewIEEE(), entry.CRC32}, nil
}

// checksummed fails at the end of content that has the wrong CRC.
type checksummed struct {
	io.ReadCloser
	have hash.Hash32
	want uint32
}

func (c *checksummed) Read(buffer []byte) (int, error) {
	size, err := c.ReadCloser.Read(buffer)
	c.have.Write(buffer[:size])
	if errors.Is(err, io.EOF) && c.have.Sum32() != c.want {
		err = zip.ErrChecksum
	}
	return size, err
}
