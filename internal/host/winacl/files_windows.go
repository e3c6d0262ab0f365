package winacl

import (
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"strings"
	"unsafe"

	"golang.org/x/sys/windows"
)

const ownerAndList = windows.OWNER_SECURITY_INFORMATION | windows.DACL_SECURITY_INFORMATION

// Lookup finds an account by its name or its SID.
func Lookup(name string) (Account, error) {
	sid, err := windows.StringToSid(name)
	// Two letters would be read as an abbreviation, such as BA.
	if err != nil || !strings.HasPrefix(name, "S-") {
		sid, _, _, err = windows.LookupSID("", name)
	}
	if err != nil {
		return Account{Name: name}, fmt.Errorf("cannot find the account %q: %w", name, err)
	}
	return accountOf(sid), nil
}

func accountOf(sid *windows.SID) Account {
	name, _, _, err := sid.LookupAccount("")
	if err != nil {
		name = sid.String()
	}
	return Account{sid.String(), name}
}

// Self returns the account that this process runs as.
func Self() Account {
	return accountOf(ownSID())
}

func ownSID() *windows.SID {
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		panic(err) // A process can always read its own token.
	}
	return user.User.Sid
}

// Trusted reports whether a SID is this process's own, or one that rules the machine anyway.
func Trusted(sid string) bool {
	const system, administrators = "S-1-5-18", "S-1-5-32-544"
	const trustedInstaller = "S-1-5-80-956008885-3418522649-1831038044-1853292631-2271478464"
	return sid == system || sid == administrators || sid == trustedInstaller || sid == ownSID().String()
}

// open opens a link itself, and not what it leads to.
func open(path string, access uint32) (windows.Handle, error) {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return 0, err
	}
	const shareAll = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	return windows.CreateFile(
		name,
		access,
		shareAll,
		nil,
		windows.OPEN_EXISTING,
		windows.FILE_FLAG_BACKUP_SEMANTICS|windows.FILE_FLAG_OPEN_REPARSE_POINT,
		0,
	)
}

func read(path string) (*windows.SECURITY_DESCRIPTOR, error) {
	var descriptor *windows.SECURITY_DESCRIPTOR
	err := privileged(func() error {
		file, err := open(path, windows.READ_CONTROL)
		if err == nil {
			defer windows.Close(file)
			descriptor, err = windows.GetSecurityInfo(file, windows.SE_FILE_OBJECT, ownerAndList)
		}
		return err
	})
	if err != nil {
		return nil, &fs.PathError{Op: "read the permissions of", Path: path, Err: err}
	}
	return descriptor, nil
}

// Owner returns the owner of a file or link.
func Owner(path string) (Account, error) {
	descriptor, err := read(path)
	if err != nil {
		return Account{}, err
	}
	return ownerIn(descriptor), nil
}

// ownerIn gives the zero Account on a file system that has no owners.
func ownerIn(descriptor *windows.SECURITY_DESCRIPTOR) Account {
	if owner, _, _ := descriptor.Owner(); owner != nil {
		return accountOf(owner)
	}
	return Account{}
}

func inherits(descriptor *windows.SECURITY_DESCRIPTOR) bool {
	control, _, _ := descriptor.Control()
	return control&windows.SE_DACL_PROTECTED == 0
}

// Read returns the descriptor of a file or link.
func Read(path string) (Descriptor, error) {
	descriptor, err := read(path)
	if err != nil {
		return Descriptor{}, err
	}
	found := Descriptor{Owner: ownerIn(descriptor), Inherits: inherits(descriptor)}
	list, _, _ := descriptor.DACL()
	for i := uint32(0); list != nil && i < uint32(list.AceCount); i++ {
		var entry *windows.ACCESS_ALLOWED_ACE
		switch err := windows.GetAce(list, i, &entry); {
		case err != nil:
			return found, err
		case entry.Header.AceFlags&windows.INHERITED_ACE != 0:
		case entry.Header.AceType > windows.ACCESS_DENIED_ACE_TYPE:
			return found, fmt.Errorf("%s has a conditional permission, which Brine cannot manage", path)
		default:
			account := accountOf((*windows.SID)(unsafe.Pointer(&entry.SidStart)))
			found.Entries = append(
				found.Entries,
				Entry{account, entry.Header.AceType == windows.ACCESS_DENIED_ACE_TYPE, uint32(entry.Mask), entry.Header.AceFlags},
			)
		}
	}
	return found, nil
}

// Apply brings a file or link to what is wanted.
func (w *Wanted) Apply(path string, isFolder bool) error {
	have, err := Read(path)
	if err != nil {
		return err
	}
	want, changes := w.Plan(have, isFolder)
	var parts windows.SECURITY_INFORMATION
	if _, ok := changes.Delete("owner"); ok {
		parts = windows.OWNER_SECURITY_INFORMATION
	}
	if changes.Len() > 0 {
		parts |= windows.DACL_SECURITY_INFORMATION
	}
	if parts == 0 {
		return nil
	}
	descriptor, err := windows.SecurityDescriptorFromString(want.SDDL())
	if err != nil {
		return err
	}
	return write(path, descriptor, parts)
}

// Copy gives a file the owner and access list of another in the same folder.
func Copy(from, to string) error {
	descriptor, err := read(from)
	if err != nil {
		return err
	}
	err = write(to, descriptor, ownerAndList)
	if errors.Is(err, windows.ERROR_INVALID_OWNER) {
		// Only an administrator can give a file away.
		err = write(to, descriptor, windows.DACL_SECURITY_INFORMATION)
	}
	return err
}

func write(path string, descriptor *windows.SECURITY_DESCRIPTOR, parts windows.SECURITY_INFORMATION) error {
	owner, _, _ := descriptor.Owner()
	list, _, _ := descriptor.DACL()
	access := uint32(windows.READ_CONTROL)
	if owner == nil {
		parts &^= windows.OWNER_SECURITY_INFORMATION
	}
	if parts&windows.OWNER_SECURITY_INFORMATION != 0 {
		access |= windows.WRITE_OWNER
	}
	if parts&windows.DACL_SECURITY_INFORMATION != 0 {
		access |= windows.WRITE_DAC
		if inherits(descriptor) {
			parts |= windows.UNPROTECTED_DACL_SECURITY_INFORMATION
		} else {
			parts |= windows.PROTECTED_DACL_SECURITY_INFORMATION
		}
	}
	err := privileged(func() error {
		file, err := open(path, access)
		if err != nil {
			return err
		}
		return errors.Join(windows.SetSecurityInfo(file, windows.SE_FILE_OBJECT, parts, owner, nil, list, nil), windows.Close(file))
	})
	if err != nil {
		return &fs.PathError{Op: "set the permissions of", Path: path, Err: err}
	}
	return nil
}

// privileged runs work with an administrator's rights to manage any file, on one thread, so that no other job gains them.
func privileged(work func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := windows.ImpersonateSelf(windows.SecurityImpersonation); err != nil {
		return err
	}
	defer windows.RevertToSelf() //nolint:errcheck // The thread is this process's user either way.
	var token windows.Token
	if err := windows.OpenThreadToken(windows.CurrentThread(), windows.TOKEN_ADJUST_PRIVILEGES, true, &token); err != nil {
		return err
	}
	defer token.Close()
	for _, name := range []string{"SeBackupPrivilege", "SeRestorePrivilege", "SeTakeOwnershipPrivilege"} {
		wanted := windows.Tokenprivileges{PrivilegeCount: 1, Privileges: [1]windows.LUIDAndAttributes{{Attributes: windows.SE_PRIVILEGE_ENABLED}}}
		if windows.LookupPrivilegeValue(nil, windows.StringToUTF16Ptr(name), &wanted.Privileges[0].Luid) == nil {
			_ = windows.AdjustTokenPrivileges(token, false, &wanted, 0, nil, nil) // Other users lack them, and manage only their own files.
		}
	}
	return work()
}

// Private returns the attributes of a new file or folder that only SYSTEM, Administrators and this process's user may open.
func Private() (*windows.SecurityAttributes, error) {
	list := "D:P(A;OICI;FA;;;SY)(A;OICI;FA;;;BA)"
	// An administrator's programs that are not elevated must not be able to change what SYSTEM runs.
	if !windows.GetCurrentProcessToken().IsElevated() {
		list += "(A;OICI;FA;;;" + ownSID().String() + ")"
	}
	descriptor, err := windows.SecurityDescriptorFromString(list)
	return &windows.SecurityAttributes{Length: uint32(unsafe.Sizeof(windows.SecurityAttributes{})), SecurityDescriptor: descriptor}, err
}

// CheckOwner refuses a file or folder that an ordinary user made. Anyone may make folders in C:\ and in ProgramData.
func CheckOwner(path string) error {
	owner, err := Owner(path)
	if err == nil && !Trusted(owner.SID) {
		return fmt.Errorf(
			`%s belongs to %s, who could take over Brine through it: check what it holds, then run icacls "%s" /setowner *S-1-5-32-544 /t`,
			path,
			owner.Name,
			path,
		)
	}
	return err
}

// MakePrivateFolder makes a folder as Private describes, or makes an existing one so. Its parent must exist.
func MakePrivateFolder(path string) error {
	name, nameErr := windows.UTF16PtrFromString(path)
	private, err := Private()
	if err = errors.Join(nameErr, err); err != nil {
		return err
	}
	switch err := windows.CreateDirectory(name, private); {
	case err == nil:
		return nil
	case !errors.Is(err, fs.ErrExist):
		return &fs.PathError{Op: "mkdir", Path: path, Err: err}
	}
	if err := CheckOwner(path); err != nil {
		return err
	}
	if have, err := read(path); err != nil || !inherits(have) {
		return err
	}
	return write(path, private.SecurityDescriptor, windows.DACL_SECURITY_INFORMATION)
}
