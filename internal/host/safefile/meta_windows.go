package safefile

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"

	"brine/internal/host/winacl"
	"brine/internal/lang/value"
)

// origin lets an Info's permissions be read when they are asked for.
type origin struct {
	path string
}

// ErrOtherDevice is the error of a rename from one volume to another.
const ErrOtherDevice = windows.ERROR_NOT_SAME_DEVICE

// Stat describes what a path leads to, or returns the zero Info if it cannot be reached.
func Stat(path string) Info {
	info := Lstat(path)
	if !info.IsLink() {
		return info
	}
	reached, err := resolve(path, true, nil)
	if err != nil {
		return Info{}
	}
	return Lstat(reached)
}

// Lstat is Stat for a link itself. A junction counts as a link.
func Lstat(path string) Info {
	handle, err := createFile(path, windows.FILE_READ_ATTRIBUTES, nil, windows.OPEN_EXISTING, windows.FILE_FLAG_OPEN_REPARSE_POINT)
	if err != nil {
		return Info{}
	}
	defer windows.Close(handle)
	return infoOf(handle, path)
}

// createFile opens a file or folder without keeping anyone else from using, renaming or removing it.
func createFile(path string, access uint32, security *windows.SecurityAttributes, disposition, flags uint32) (windows.Handle, error) {
	const shareAll = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return 0, err
	}
	return windows.CreateFile(name, access, shareAll, security, disposition, flags|windows.FILE_FLAG_BACKUP_SEMANTICS, 0)
}

// basicInfo is FILE_BASIC_INFO, which alone has the time of the last change.
type basicInfo struct {
	created, accessed, written, changed windows.Filetime
	attributes, _                       uint32
}

func infoOf(handle windows.Handle, path string) Info {
	var data windows.ByHandleFileInformation
	if kind, _ := windows.GetFileType(handle); kind != windows.FILE_TYPE_DISK || windows.GetFileInformationByHandle(handle, &data) != nil {
		return Info{Type: TypeCharDevice}
	}
	basic := basicInfo{changed: data.LastWriteTime}
	_ = windows.GetFileInformationByHandleEx(handle, windows.FileBasicInfo, (*byte)(unsafe.Pointer(&basic)), uint32(unsafe.Sizeof(basic)))
	moment := func(at windows.Filetime) time.Time { return time.Unix(0, at.Nanoseconds()) }
	info := Info{
		origin: origin{path}, Type: TypeRegular, Mode: 0o666, Size: int64(data.FileSizeHigh)<<32 | int64(data.FileSizeLow),
		Device: uint64(data.VolumeSerialNumber), Inode: uint64(data.FileIndexHigh)<<32 | uint64(data.FileIndexLow), Links: uint64(data.NumberOfLinks),
		Accessed: moment(data.LastAccessTime), Modified: moment(data.LastWriteTime), Changed: moment(basic.changed),
	}
	switch {
	case data.FileAttributes&windows.FILE_ATTRIBUTE_REPARSE_POINT != 0 && isLink(handle, path):
		info.Type, info.Mode = TypeLink, 0o777
	case data.FileAttributes&windows.FILE_ATTRIBUTE_DIRECTORY != 0:
		info.Type, info.Mode = TypeFolder, 0o777
	case slices.Contains([]string{".exe", ".com", ".bat", ".cmd"}, strings.ToLower(filepath.Ext(path))):
		info.Mode = 0o777
	}
	if info.IsRegular() && data.FileAttributes&windows.FILE_ATTRIBUTE_READONLY != 0 {
		info.Mode &^= 0o222
	}
	return info
}

// isLink tells links and junctions from other reparse points, such as deduplicated files and volumes that are mounted on a folder.
func isLink(handle windows.Handle, path string) bool {
	var tagged struct{ attributes, tag uint32 }
	_ = windows.GetFileInformationByHandleEx(handle, windows.FileAttributeTagInfo, (*byte)(unsafe.Pointer(&tagged)), uint32(unsafe.Sizeof(tagged)))
	if tagged.tag == windows.IO_REPARSE_TAG_MOUNT_POINT {
		target, _ := os.Readlink(path)
		return !strings.HasPrefix(target, `\\?\Volume{`) || len(target) > len(filepath.VolumeName(target))+1
	}
	return tagged.tag == windows.IO_REPARSE_TAG_SYMLINK
}

// Has reports whether the file has all that meta asks for.
func (i Info) Has(meta Meta) bool {
	return i.AccessChanges(meta).Len() == 0
}

// AccessChanges returns how the file differs from meta.Access. Permissions that cannot be read count as different.
func (i Info) AccessChanges(meta Meta) *value.Dict {
	if meta.Access == nil {
		return nil
	}
	have := winacl.Descriptor{Inherits: true} // As a new file is.
	if i.path != "" {
		have, _ = winacl.Read(i.path)
	}
	_, changes := meta.Access.Plan(have, i.IsDir())
	return changes
}

// Owner returns the file's owner.
func (i Info) Owner() (winacl.Account, error) {
	return winacl.Owner(i.path)
}

// MakeNode returns the Node of a device. Windows has none.
func MakeNode(_, _ uint32) uint64 { return 0 }

// DeviceNumbers returns the parts of Node.
func (Info) DeviceNumbers() (major, minor uint32) { return 0, 0 }

// Allows reports whether this process may use a path in all of the ways that the bits give: 4 to read, 2 to write, 1 to run.
func Allows(path string, bits uint32) bool {
	access := uint32(windows.FILE_READ_ATTRIBUTES)
	for bit, right := range []uint32{windows.FILE_EXECUTE, windows.FILE_WRITE_DATA, windows.FILE_READ_DATA} {
		if bits&(1<<bit) != 0 {
			access |= right
		}
	}
	handle, err := createFile(path, access, nil, windows.OPEN_EXISTING, 0)
	return err == nil && windows.Close(handle) == nil || errors.Is(err, windows.ERROR_SHARING_VIOLATION)
}
