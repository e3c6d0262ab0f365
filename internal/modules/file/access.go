package file

import (
	"errors"
	"path/filepath"
	"runtime"
	"strings"

	"brine/internal/lang/value"
)

const onWindows = runtime.GOOS == "windows"

var errNoModes = errors.New("the 'mode' option is not supported on Windows: use win_perms")

// WindowsOnly holds the arguments that take the place of owners and modes on Windows. Other systems ignore them.
type WindowsOnly struct {
	// WinOwner is the owner on Windows, by name or SID. The default is user.
	WinOwner value.Value `salt:"win_owner,keyword"`
	// WinPerms grants rights on Windows, as `ACCOUNT: {perms: RIGHTS, applies_to: REACH}`.
	WinPerms value.Value `salt:"win_perms,keyword"`
	// WinDenyPerms denies rights, in the same form.
	WinDenyPerms value.Value `salt:"win_deny_perms,keyword"`
	// WinInheritance says whether permissions are inherited from the folder above. The default leaves that as it is.
	WinInheritance value.Value `salt:"win_inheritance,keyword"`
	// WinPermsReset removes the permissions that are neither inherited nor given here.
	WinPermsReset value.Value `salt:"win_perms_reset,keyword"`
}

// comparablePath returns a path in the form in which it is compared with others: Windows ignores case and takes both slashes.
func comparablePath(path string) string {
	if onWindows {
		return strings.ToLower(filepath.ToSlash(path))
	}
	return path
}
