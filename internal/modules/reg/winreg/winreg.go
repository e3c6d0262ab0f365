// Package winreg reads and writes the Windows registry. Elsewhere, whatever touches a key fails with call.ErrWindowsOnly.
package winreg

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"syscall"
	"time"
)

// Key is a key, which need not exist. For one that does not, an error is fs.ErrNotExist.
type Key struct {
	// Hive is as it was written: HKLM or HKEY_LOCAL_MACHINE, and so on.
	Hive, Path string
	// View32 means the view that 32-bit programs have. Otherwise it is the machine's own.
	View32 bool
}

// Listing is what a key holds, apart from its subkeys.
type Listing struct {
	Values  []Value
	Written time.Time
}

// The handles that Windows predefines.
const (
	classesRoot   = 0x80000000
	currentUser   = 0x80000001
	localMachine  = 0x80000002
	users         = 0x80000003
	currentConfig = 0x80000005
)

// NewKey checks a hive, and drops needless backslashes from a path.
func NewKey(hive, path string, view32 bool) (Key, error) {
	parts := strings.FieldsFunc(path, func(char rune) bool { return char == '\\' })
	key := Key{Hive: hive, Path: strings.Join(parts, `\`), View32: view32}
	if key.root() == 0 {
		return key, fmt.Errorf("%q is not a hive: use HKLM, HKCU, HKU, HKCR, HKCC or their long names", hive)
	}
	return key, nil
}

func (k Key) root() uintptr {
	switch strings.ToUpper(k.Hive) {
	case "HKCR", "HKEY_CLASSES_ROOT":
		return classesRoot
	case "HKCU", "HKEY_CURRENT_USER":
		return currentUser
	case "HKLM", "HKEY_LOCAL_MACHINE":
		return localMachine
	case "HKU", "HKEY_USERS":
		return users
	case "HKCC", "HKEY_CURRENT_CONFIG":
		return currentConfig
	}
	return 0
}

func (k Key) String() string {
	return k.Hive + `\` + k.Path
}

// Child returns a key below this one.
func (k Key) Child(path string) Key {
	k.Path = strings.TrimPrefix(k.Path+`\`+path, `\`)
	return k
}

// Exists reports whether the key is there, even if it may not be read.
func (k Key) Exists() (bool, error) {
	_, err := k.Read("")
	switch {
	case err == nil || errors.Is(err, fs.ErrPermission):
		return true, nil
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	}
	return false, err
}

// CheckDeletable refuses a hive, and the top keys that Windows cannot do without.
func (k Key) CheckDeletable() error {
	if k.Path == "" || k.root() != currentUser && !strings.Contains(k.Path, `\`) {
		return fmt.Errorf("%s is too near the root of its hive to be deleted", k)
	}
	return nil
}

// DeleteTree deletes the key and all below it, as far as it can. It returns the keys deleted, deepest first.
func (k Key) DeleteTree() (deleted []string, failures []error) {
	if err := k.CheckDeletable(); err != nil {
		return nil, []error{err}
	}
	names, err := k.Subkeys()
	for _, name := range names {
		below, failed := k.Child(name).DeleteTree()
		deleted = append(deleted, below...)
		failures = append(failures, failed...)
	}
	if err == nil {
		err = k.deleteLeaf()
	}
	if err != nil {
		return deleted, append(failures, err)
	}
	return append(deleted, k.String()), failures
}

// IsDeleted reports whether an error says that another program deleted the key while it was open.
func IsDeleted(err error) bool {
	const keyDeleted = syscall.Errno(1018)
	return errors.Is(err, keyDeleted)
}
