package archive

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"

	"brine/internal/host/safefile"
	"brine/internal/lang/bind"
	"brine/internal/modules/fetch"
)

// maxMembers bounds the memory that a listing takes.
const maxMembers = 2_000_000

// archive is a tar or zip file on this machine.
type archive struct {
	path, format string
	// strip is how many folders to drop from the start of each name.
	strip int
	// password opens a zip.
	password string
}

// formatOf returns the format that was given, or else the one that an address ends with.
func formatOf(given, address string) (string, error) {
	name := strings.ToLower(fetch.Basename(address))
	endsWith := func(endings ...string) bool {
		return given == "" && slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(name, "."+ending) })
	}
	switch given = strings.ToLower(given); {
	case given == "tar" || endsWith("tar", "tar.gz", "tgz", "tar.bz2", "tbz2", "tbz", "tar.xz", "txz", "tar.zst", "tzst"):
		return "tar", nil
	case given == "zip" || endsWith("zip"):
		return "zip", nil
	case given == "rar" || endsWith("rar"):
		return "", fmt.Errorf("the format rar %w", bind.ErrUnsupported)
	}
	return "", errors.New("set archive_format to tar or zip")
}

// member is one entry of an archive. A zip's entries are described as a tar's are.
type member struct {
	*tar.Header
	// path is the name after strip, without a last slash. It is empty if nothing is left of it.
	path      string
	encrypted bool
}

func (m member) isDir() bool  { return m.Typeflag == tar.TypeDir }
func (m member) isLink() bool { return m.Typeflag == tar.TypeSymlink }

// stripped returns what is left of a name, which must stay inside the folder that it is extracted to.
func (a archive) stripped(name string) (string, error) {
	parts := strings.FieldsFunc(filepath.ToSlash(name), func(char rune) bool { return char == '/' })
	// On Windows, a drive, a stream or a device is not local either.
	if slices.ContainsFunc(parts, func(part string) bool { return !filepath.IsLocal(part) }) {
		return "", fmt.Errorf("the archive holds %q, which could lead outside its folder", name)
	}
	return strings.Join(parts[min(a.strip, len(parts)):], "/"), nil
}

// each visits the members in order. content opens that of a regular file.
func (a archive) each(ctx context.Context, visit func(entry member, content func() (io.ReadCloser, error)) error) error {
	file, err := os.Open(a.path)
	if err != nil {
		return err
	}
	defer file.Close()
	count := 0
	checked := func(entry member, content func() (io.ReadCloser, error)) (err error) {
		count++
		if count > maxMembers {
			return fmt.Errorf("the archive holds more than %d entries", maxMembers)
		}
		if entry.path, err = a.stripped(entry.Name); err != nil || ctx.Err() != nil {
			return errors.Join(err, context.Cause(ctx))
		}
		return visit(entry, content)
	}
	if a.format == "zip" {
		return eachInZip(file, a.password, checked)
	}
	return eachInTar(file, checked)
}

func (a archive) list(ctx context.Context) ([]member, error) {
	var members []member
	err := a.each(ctx, func(entry member, _ func() (io.ReadCloser, error)) error {
		entry.Header = (&tar.Header{Name: entry.Name, Typeflag: entry.Typeflag})
		if entry.path != "" {
			members = append(members, entry)
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("cannot read the %s archive: %w", a.format, err)
	}
	return members, nil
}

// decompress tells the compression by the file's first bytes, as tar does.
func decompress(file *os.File) (io.ReadCloser, error) {
	start := make([]byte, 6)
	_, _ = file.ReadAt(start, 0)
	buffered := bufio.NewReaderSize(file, 256<<10)
	switch {
	case bytes.HasPrefix(start, []byte("\x1f\x8b")):
		return gzip.NewReader(buffered)
	case bytes.HasPrefix(start, []byte("BZh")) && start[4] == '1':
		return io.NopCloser(bzip2.NewReader(buffered)), nil
	case bytes.HasPrefix(start, []byte("\xfd7zXZ\x00")):
		reader, err := xz.NewReader(buffered)
		return io.NopCloser(reader), err
	case bytes.HasPrefix(start, []byte("\x28\xb5\x2f\xfd")):
		reader, err := zstd.NewReader(buffered, zstd.WithDecoderConcurrency(1))
		if err != nil {
			return nil, err
		}
		return reader.IOReadCloser(), nil
	}
	// The file itself, so that a listing can seek past the content.
	return seekable{file}, nil
}

type seekable struct{ io.ReadSeeker }

func (seekable) Close() error { return nil }

func eachInTar(file *os.File, visit func(member, func() (io.ReadCloser, error)) error) error {
	stream, err := decompress(file)
	if err != nil {
		return err
	}
	defer stream.Close()
	entries := tar.NewReader(stream)
	for {
		header, err := entries.Next()
		switch {
		case errors.Is(err, io.EOF):
			// The checksum of a compressed stream comes after the last entry. Some archives are padded past it.
			if _, err := io.Copy(io.Discard, stream); !errors.Is(err, gzip.ErrHeader) {
				return err
			}
			return nil
		case err != nil:
			return err
		case header.Typeflag == tar.TypeXGlobalHeader:
			continue
		}
		if err := visit(member{Header: header}, func() (io.ReadCloser, error) { return io.NopCloser(entries), nil }); err != nil {
			return err
		}
	}
}

func eachInZip(file *os.File, password string, visit func(member, func() (io.ReadCloser, error)) error) error {
	entries, err := zip.NewReader(file, safefile.Stat(file.Name()).Size)
	if err != nil {
		return err
	}
	for _, entry := range entries.File {
		// The mode is 0 where the zip was made on a system without one.
		header := &tar.Header{Name: entry.Name, Typeflag: tar.TypeReg, Mode: int64(entry.ExternalAttrs >> 16 & 0o7777)}
		encrypted := entry.Flags&1 != 0
		if entry.Mode().IsDir() {
			header.Typeflag = tar.TypeDir
		} else if entry.Mode()&fs.ModeSymlink != 0 {
			header.Typeflag = tar.TypeSymlink
		}
		open := entry.Open
		if encrypted {
			open = func() (io.ReadCloser, error) { return openEncrypted(entry, password) }
		}
		// Opening an entry tries the password, so a wrong one is found by a listing.
		if isLink := header.Typeflag == tar.TypeSymlink; isLink && !encrypted || encrypted && password != "" {
			if header.Linkname, err = firstBytes(open); err != nil {
				return err
			}
		}
		if err := visit(member{Header: header, encrypted: encrypted}, open); err != nil {
			return err
		}
	}
	return nil
}

// firstBytes reads enough of an entry to hold the text of a link.
func firstBytes(open func() (io.ReadCloser, error)) (string, error) {
	const maxPath = 4096
	content, err := open()
	if err != nil {
		return "", err
	}
	defer content.Close()
	text, err := io.ReadAll(io.LimitReader(content, maxPath))
	return string(text), err
}

// topLevel returns the first name of each member's path, as folders, files and links, each sorted.
func topLevel(members []member) (folders, files, links []string) {
	for _, entry := range members {
		switch first, _, nested := strings.Cut(entry.path, "/"); {
		case nested || entry.isDir():
			folders = append(folders, first+"/")
		case entry.isLink():
			links = append(links, first)
		default:
			files = append(files, first)
		}
	}
	return sortedSet(folders), sortedSet(files), sortedSet(links)
}

func sortedSet(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}

// withoutDots returns the members without "./" at the start of their paths.
func withoutDots(members []member) []member {
	var cleaned []member
	for _, entry := range members {
		if entry.path = filepath.ToSlash(filepath.Clean(entry.path)); entry.path != "." {
			cleaned = append(cleaned, entry)
		}
	}
	return cleaned
}
