package safefile

import (
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

const folderFlags = unix.O_PATH | unix.O_DIRECTORY

// openWithoutLinks opens, in one call, a path that has no link in it. Callers take the slow way after an error.
func openWithoutLinks(path string, flags int) (int, error) {
	return unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: uint64(flags | unix.O_CLOEXEC), Resolve: unix.RESOLVE_NO_SYMLINKS})
}

// hardLinksProtected reports whether the kernel stops users from linking to files that are not theirs.
func hardLinksProtected() bool {
	setting, _ := os.ReadFile("/proc/sys/fs/protected_hardlinks")
	return string(setting) == "1\n"
}

// chmodUnopened goes through /proc, since fchmodat takes no flags before Linux 6.6.
func chmodUnopened(folder int, name string, mode Mode) error {
	descriptor, err := openAt(folder, name, unix.O_PATH|unix.O_NOFOLLOW, 0)
	if err != nil {
		return err
	}
	defer unix.Close(descriptor)
	if fstat(descriptor).IsLink() {
		return ErrPlantedLink
	}
	return unix.Chmod("/proc/self/fd/"+strconv.Itoa(descriptor), uint32(mode))
}

func mknod(place *Place, mode uint32, device uint64) error {
	return unix.Mknodat(place.folder, place.name, mode, int(device))
}

func reserve(descriptor int, size int64) error {
	return retry(func() error { return unix.Fallocate(descriptor, unix.FALLOC_FL_KEEP_SIZE, 0, size) })
}

// SyncAll makes durable all that was written to the file system that holds a folder.
func SyncAll(folder string) error {
	file, err := os.Open(folder)
	if err != nil {
		return err
	}
	defer file.Close()
	return ifSupported(unix.Syncfs(int(file.Fd())))
}

// copyAttributes gives a draft the extended attributes (ACLs and SELinux labels among them) and the chattr flags of the file that it replaces.
func (p *Place) copyAttributes(draft *os.File) error {
	const maxAttribute = 64 << 10
	// Secure deletion, undelete, compress, synchronous, no dump and no atime: the flags that do not depend on the data's layout.
	const portableFlags = 0xcf
	// These vouch for the old content alone.
	ofContent := []string{"security.capability", "security.ima", "security.evm"}

	old, err := p.Open(unix.O_RDONLY, 0)
	if err != nil {
		return err
	}
	defer old.Close()
	from, to := int(old.Fd()), int(draft.Fd())
	if flags, _ := unix.IoctlGetUint32(from, unix.FS_IOC_GETFLAGS); flags&portableFlags != 0 {
		own, _ := unix.IoctlGetUint32(to, unix.FS_IOC_GETFLAGS)
		_ = unix.IoctlSetPointerInt(to, unix.FS_IOC_SETFLAGS, int(own|flags&portableFlags))
	}
	// The draft may have inherited an ACL that the old file lacks.
	_ = unix.Fremovexattr(to, "system.posix_acl_access")
	if size, err := unix.Flistxattr(from, nil); err != nil || size == 0 {
		return p.fault("read the attributes of", ifSupported(err))
	}
	buffer := make([]byte, maxAttribute)
	size, err := unix.Flistxattr(from, buffer)
	for name := range strings.SplitSeq(string(buffer[:max(size, 0)]), "\x00") {
		if name == "" || slices.Contains(ofContent, name) {
			continue
		}
		size, copyErr := unix.Fgetxattr(from, name, buffer)
		if copyErr == nil {
			copyErr = unix.Fsetxattr(to, name, buffer[:size], 0)
		}
		err = errors.Join(err, ifSupported(copyErr))
	}
	return p.fault("copy the attributes of", err)
}
