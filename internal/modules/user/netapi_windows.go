package user

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"
	"unicode/utf16"
	"unsafe"

	"golang.org/x/sys/windows"

	"brine/internal/host/account"
	"brine/internal/modules/reg/winreg"
)

// netapi32 is netAPI by the library of that name. A password goes nowhere but into the call.
type netapi32 struct{}

func nativeAPI() netAPI { return netapi32{} }

// allAtOnce asks for a whole list in one answer, and forever is a time that never comes.
const allAtOnce, forever = math.MaxUint32, math.MaxUint32

// net calls a function on this computer.
//
//go:uintptrescapes
func net(function string, args ...uintptr) error {
	procedure := windows.NewLazySystemDLL("netapi32.dll").NewProc(function)
	if err := procedure.Find(); err != nil {
		return err
	}
	result, _, _ := procedure.Call(append([]uintptr{0}, args...)...)
	// Windows keeps the texts of these in a library of their own.
	switch status := windows.Errno(uint32(result)); status {
	case 0:
		return nil
	case 2220, 2221, windows.ERROR_NO_SUCH_ALIAS, windows.ERROR_NO_SUCH_MEMBER:
		return fmt.Errorf("the account %w", account.ErrNotFound)
	case 2202:
		return errors.New("the name is not valid")
	case 2223, 2224:
		return errors.New("a user or a group has that name already")
	case 2245:
		return errors.New("the password does not meet the password policy")
	default:
		return fmt.Errorf("%s: %w", function, status)
	}
}

func wide(text string) *uint16 {
	return &utf16.Encode([]rune(text + "\x00"))[0]
}

func narrow(text *uint16) string { return windows.UTF16PtrToString(text) }

// enumerate converts each entry of a list that Windows allocates.
func enumerate[T any](list func(buffer **T, count, total *uint32) error, convert func(T) string) ([]string, error) {
	var buffer *T
	var count, total uint32
	err := list(&buffer, &count, &total)
	if buffer == nil {
		return nil, err
	}
	defer windows.NetApiBufferFree((*byte)(unsafe.Pointer(buffer))) //nolint:errcheck // Windows gave it.
	var texts []string
	for _, entry := range unsafe.Slice(buffer, count) {
		texts = append(texts, convert(entry))
	}
	return texts, err
}

func (netapi32) computerName() string {
	name, _ := windows.ComputerName() // It fails only for want of room.
	return name
}

func sidOf(name string) (*windows.SID, error) {
	if strings.HasPrefix(name, "S-1-") {
		return windows.StringToSid(name)
	}
	sid, _, _, err := windows.LookupSID("", name)
	if errors.Is(err, windows.ERROR_NONE_MAPPED) {
		err = fmt.Errorf("the account %w", account.ErrNotFound)
	}
	return sid, err
}

func nameOf(sid *windows.SID) string {
	name, domain, _, err := sid.LookupAccount("")
	if err != nil {
		return sid.String()
	}
	return strings.TrimPrefix(domain+`\`+name, `\`)
}

func (netapi32) qualify(name string) (string, error) {
	sid, err := sidOf(name)
	if err != nil {
		return "", err
	}
	return nameOf(sid), nil
}

func (netapi32) userNames() ([]string, error) {
	const normalAccounts = 2
	return enumerate(func(buffer ***uint16, count, total *uint32) error {
		return windows.NetUserEnum(nil, 0, normalAccounts, (**byte)(unsafe.Pointer(buffer)), allAtOnce, count, total, nil)
	}, narrow)
}

// userInfo1 and userInfo4 are USER_INFO_1 and USER_INFO_4.
type userInfo1 struct {
	name, password         *uint16
	passwordAge, privilege uint32
	home, comment          *uint16
	flags                  uint32
	script                 *uint16
}

type userInfo4 struct {
	userInfo1
	_                     uint32
	fullName, _, _, _     *uint16
	lastLogon, _, expires uint32
	_, _                  uint32
	_                     *byte
	badPasswords, logons  uint32
	_                     *uint16
	_, _                  uint32
	sid                   *windows.SID
	_                     uint32
	profile, homeDrive    *uint16
	passwordExpired       uint32
}

func withUser(name string, use func(*userInfo4) error) error {
	var info *userInfo4
	if err := net("NetUserGetInfo", uintptr(unsafe.Pointer(wide(name))), 4, uintptr(unsafe.Pointer(&info))); err != nil {
		return err
	}
	defer windows.NetApiBufferFree((*byte)(unsafe.Pointer(info))) //nolint:errcheck // Windows gave it.
	return use(info)
}

func timeOf(seconds uint32) time.Time {
	if seconds == 0 || seconds == forever {
		return time.Time{}
	}
	return time.Unix(int64(seconds), 0)
}

func (netapi32) user(name string) (user windowsUser, err error) {
	err = withUser(name, func(info *userInfo4) error {
		user = windowsUser{
			name: narrow(info.name), sid: info.sid.String(), fullName: narrow(info.fullName), description: narrow(info.comment),
			home: narrow(info.home), homeDrive: narrow(info.homeDrive), profile: narrow(info.profile), logonScript: narrow(info.script),
			flags: info.flags, failedLogons: info.badPasswords, logons: info.logons, passwordExpired: info.passwordExpired != 0,
			passwordChanged: time.Now().Add(-time.Duration(info.passwordAge) * time.Second), lastLogon: timeOf(info.lastLogon), expires: timeOf(info.expires),
		}
		profiles := winreg.Key{Hive: "HKLM", Path: `SOFTWARE\Microsoft\Windows NT\CurrentVersion\ProfileList`}
		// A user who has never logged in has none.
		listing, _ := profiles.Child(user.sid).List()
		user.profileFolder, _ = listing.Data("ProfileImagePath").(string)
		return nil
	})
	return user, err
}

func (netapi32) userGroups(name string) ([]string, error) {
	return enumerate(func(buffer ***uint16, count, total *uint32) error {
		return net("NetUserGetLocalGroups", uintptr(unsafe.Pointer(wide(name))), 0, 0,
			uintptr(unsafe.Pointer(buffer)), allAtOnce, uintptr(unsafe.Pointer(count)), uintptr(unsafe.Pointer(total)))
	}, narrow)
}

func (netapi32) addUser(name, password string) error {
	const ordinary, script, normalAccount = 1, 0x1, 0x200
	info := &userInfo1{name: wide(name), password: wide(password), privilege: ordinary, flags: script | normalAccount}
	return net("NetUserAdd", 1, uintptr(unsafe.Pointer(info)), 0)
}

func setUser[T any](name string, level uintptr, info *T) error {
	return net("NetUserSetInfo", uintptr(unsafe.Pointer(wide(name))), level, uintptr(unsafe.Pointer(info)), 0)
}

// editUser sets each field by the level of information that holds it alone, so that no other is written.
func (netapi32) editUser(name string, edit windowsEdit) error {
	var faults []error
	for _, field := range []struct {
		level uintptr
		text  *string
	}{
		{1003, edit.password}, {1006, edit.home}, {1007, edit.description}, {1009, edit.logonScript},
		{1011, edit.fullName}, {1052, edit.profile}, {1053, edit.homeDrive},
	} {
		if field.text != nil {
			faults = append(faults, setUser(name, field.level, new(wide(*field.text))))
		}
	}
	if edit.expires != nil {
		seconds := uint32(forever)
		if !edit.expires.IsZero() {
			seconds = uint32(min(max(edit.expires.Unix(), 1), forever))
		}
		faults = append(faults, setUser(name, 1017, &seconds))
	}
	if edit.setFlags|edit.clearFlags != 0 {
		faults = append(faults, withUser(name, func(info *userInfo4) error {
			return setUser(name, 1008, new(info.flags&^edit.clearFlags|edit.setFlags))
		}))
	}
	if edit.passwordExpired != nil {
		// This one has no level of its own.
		faults = append(faults, withUser(name, func(info *userInfo4) error {
			info.passwordExpired = 0
			if *edit.passwordExpired {
				info.passwordExpired = 1
			}
			return setUser(name, 4, info)
		}))
	}
	if edit.newName != nil {
		faults = append(faults, setUser(name, 0, new(wide(*edit.newName))))
	}
	return errors.Join(faults...)
}

// succeeds calls a function that returns false on failure.
//
//go:uintptrescapes
func succeeds(library, function string, args ...uintptr) error {
	procedure := windows.NewLazySystemDLL(library).NewProc(function)
	if err := procedure.Find(); err != nil {
		return err
	}
	if done, _, err := procedure.Call(args...); uint32(done) == 0 {
		return fmt.Errorf("%s: %w", function, err)
	}
	return nil
}

// sessionText returns "" for a session that has just ended.
func sessionText(session uint32, class uintptr) string {
	var text *uint16
	var size uint32
	if succeeds("wtsapi32.dll", "WTSQuerySessionInformationW", 0, uintptr(session), class, uintptr(unsafe.Pointer(&text)), uintptr(unsafe.Pointer(&size))) != nil {
		return ""
	}
	defer windows.WTSFreeMemory(uintptr(unsafe.Pointer(text)))
	return narrow(text)
}

func (api netapi32) sessions(name string) (ids []uint32, err error) {
	const userName, domainName = 5, 7
	var all *windows.WTS_SESSION_INFO
	var count uint32
	if err := windows.WTSEnumerateSessions(0, 0, 1, &all, &count); err != nil {
		return nil, fmt.Errorf("cannot list who is logged in: %w", err)
	}
	defer windows.WTSFreeMemory(uintptr(unsafe.Pointer(all)))
	for _, session := range unsafe.Slice(all, count) {
		if id := session.SessionID; strings.EqualFold(sessionText(id, userName), name) &&
			strings.EqualFold(sessionText(id, domainName), api.computerName()) {
			ids = append(ids, id)
		}
	}
	return ids, nil
}

func (netapi32) logOff(session uint32) error {
	const wait = 1
	return succeeds("wtsapi32.dll", "WTSLogoffSession", 0, uintptr(session), wait)
}

func (netapi32) deleteProfile(sid string) error {
	return succeeds("userenv.dll", "DeleteProfileW", uintptr(unsafe.Pointer(wide(sid))), 0, 0)
}

func (netapi32) deleteUser(name string) error {
	return net("NetUserDel", uintptr(unsafe.Pointer(wide(name))))
}

func (netapi32) groupNames() ([]string, error) {
	return enumerate(func(buffer ***uint16, count, total *uint32) error {
		return net(
			"NetLocalGroupEnum",
			0,
			uintptr(unsafe.Pointer(buffer)),
			allAtOnce,
			uintptr(unsafe.Pointer(count)),
			uintptr(unsafe.Pointer(total)),
			0,
		)
	}, narrow)
}

func (netapi32) members(group string) ([]string, error) {
	return enumerate(func(buffer ***windows.SID, count, total *uint32) error {
		return net("NetLocalGroupGetMembers", uintptr(unsafe.Pointer(wide(group))), 0,
			uintptr(unsafe.Pointer(buffer)), allAtOnce, uintptr(unsafe.Pointer(count)), uintptr(unsafe.Pointer(total)), 0)
	}, nameOf)
}

func (netapi32) addGroup(name string) error {
	return net("NetLocalGroupAdd", 0, uintptr(unsafe.Pointer(new(wide(name)))), 0)
}

func (netapi32) setMember(group, member string, isMember bool) error {
	sid, err := sidOf(member)
	if err != nil {
		return err
	}
	function, harmless := "NetLocalGroupDelMembers", windows.ERROR_MEMBER_NOT_IN_ALIAS
	if isMember {
		function, harmless = "NetLocalGroupAddMembers", windows.ERROR_MEMBER_IN_ALIAS
	}
	if err := net(function, uintptr(unsafe.Pointer(wide(group))), 0, uintptr(unsafe.Pointer(&sid)), 1); !errors.Is(err, harmless) {
		return err
	}
	return nil
}

func (netapi32) deleteGroup(name string) error {
	return net("NetLocalGroupDel", uintptr(unsafe.Pointer(wide(name))))
}
