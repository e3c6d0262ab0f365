package user

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"brine/internal/call"
	"brine/internal/host/account"
	"brine/internal/lang/value"
)

// netAPI is Windows' calls for local accounts. Names ignore case. What is missing gives account.ErrNotFound.
type netAPI interface {
	computerName() string
	// qualify returns any account as DOMAIN\name, spelt as Windows does.
	qualify(name string) (string, error)

	userNames() ([]string, error)
	user(name string) (windowsUser, error)
	userGroups(name string) ([]string, error)
	addUser(name, password string) error
	editUser(name string, edit windowsEdit) error
	// sessions lists those that a user is logged in to.
	sessions(name string) ([]uint32, error)
	logOff(session uint32) error
	deleteProfile(sid string) error
	deleteUser(name string) error

	groupNames() ([]string, error)
	// members are qualified. One whose account is gone is its SID.
	members(group string) ([]string, error)
	addGroup(name string) error
	setMember(group, member string, isMember bool) error
	deleteGroup(name string) error
}

// The bits of a Windows user's flags.
const (
	flagDisabled      = 0x2
	flagLockedOut     = 0x10
	flagFixedPassword = 0x40
	flagNeverExpires  = 0x10000
)

// windowsUser is a local user of Windows. A zero time means never.
type windowsUser struct {
	name, sid                                                    string
	fullName, description, home, homeDrive, profile, logonScript string
	// profileFolder is where the profile is, if the user has logged in.
	profileFolder                       string
	flags, failedLogons, logons         uint32
	passwordChanged, lastLogon, expires time.Time
	passwordExpired                     bool
}

// windowsEdit is what to set of a Windows user. A nil field is left as it is.
type windowsEdit struct {
	newName, password                                            *string
	fullName, description, home, homeDrive, profile, logonScript *string
	expires                                                      *time.Time
	passwordExpired                                              *bool
	setFlags, clearFlags                                         uint32
}

func showTime(moment time.Time) string {
	if moment.IsZero() {
		return "Never"
	}
	return moment.Local().Format(time.DateTime)
}

func (u *windowsUser) info(groups []string) *value.Dict {
	has := func(flag uint32) bool { return u.flags&flag != 0 }
	profile := cmp.Or(u.profile, u.profileFolder)
	return value.DictOf(
		"name", u.name, "uid", u.sid, "gid", "", "passwd", nil, "groups", value.ListOf(groups),
		"fullname", u.fullName, "comment", u.description, "description", u.description,
		"home", cmp.Or(u.home, profile), "homedrive", u.homeDrive, "profile", profile, "logonscript", u.logonScript,
		"active", !has(flagDisabled), "account_disabled", has(flagDisabled), "account_locked", has(flagLockedOut),
		"password_never_expires", has(flagNeverExpires), "disallow_change_password", has(flagFixedPassword),
		"expired", u.passwordExpired, "expiration_date", showTime(u.expires), "password_changed", showTime(u.passwordChanged),
		"last_logon", showTime(u.lastLogon), "failed_logon_attempts", int(u.failedLogons), "successful_logon_attempts", int(u.logons),
	)
}

// sam keeps the local accounts of Windows.
type sam struct {
	env *call.Env
	api netAPI
}

func (s sam) user(_ context.Context, name string) (*profile, error) {
	found, err := s.api.user(name)
	if errors.Is(err, account.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	groups, err := s.api.userGroups(name)
	groups = sortedSet(groups)
	return &profile{
		User:   account.User{Name: found.name, Home: cmp.Or(found.home, found.profile, found.profileFolder)},
		groups: groups, listed: groups, windows: &found,
	}, err
}

func (s sam) userNames() ([]string, error) { return s.api.userNames() }

func (s sam) group(_ context.Context, name string) (account.Group, error) {
	names, err := s.api.groupNames()
	if err != nil {
		return account.Group{}, err
	}
	at := slices.IndexFunc(names, func(known string) bool { return strings.EqualFold(known, name) })
	if at < 0 {
		return account.Group{}, fmt.Errorf("group %q %w", name, account.ErrNotFound)
	}
	members, err := s.api.members(names[at])
	return account.Group{Name: names[at], Members: members}, err
}

func (s sam) groups() ([]account.Group, error) {
	names, err := s.api.groupNames()
	groups := make([]account.Group, len(names))
	for i, name := range names {
		groups[i].Name = name
		if groups[i].Members, err = s.api.members(name); err != nil {
			return nil, err
		}
	}
	return groups, err
}

func (sam) sameName(a, b string) bool { return strings.EqualFold(a, b) }

func (sam) groupInfo(group account.Group) *value.Dict {
	return value.DictOf("name", group.Name, "passwd", nil, "gid", nil, "members", value.ListOf(group.Members))
}

// memberName takes a plain name that Windows does not know for a local user who is yet to be made.
func (s sam) memberName(name string) string {
	if local, ok := strings.CutPrefix(name, `.\`); ok {
		name = s.api.computerName() + `\` + local
	}
	if qualified, err := s.api.qualify(name); err == nil {
		return qualified
	} else if strings.ContainsAny(name, `\@`) || strings.HasPrefix(name, "S-1-") {
		return name
	}
	return s.api.computerName() + `\` + name
}

func refuseOnWindows(arguments map[string]bool) error {
	var given []string
	for name, isGiven := range arguments {
		given = flag(given, isGiven, `"`+name+`"`)
	}
	if len(given) > 0 {
		return fmt.Errorf("a Windows account cannot have %s", strings.Join(sortedSet(given), " or "))
	}
	return nil
}

// adapt refuses what would be a lie on Windows, and drops what has no meaning there.
func (sam) adapt(a Present) (Present, error) {
	err := refuseOnWindows(map[string]bool{
		"uid": a.UID != nil, "gid": a.GID != "", "shell": a.Shell != "",
		"hash_password": a.HashPassword, "password_lock: true": a.PasswordLock != nil && *a.PasswordLock,
	})
	adapted := Present{
		Name: a.Name, Groups: a.Groups, OptionalGroups: a.OptionalGroups, RemoveGroups: a.RemoveGroups, Home: a.Home, UserGroup: new(false),
		windows: windowsEdit{
			fullName: a.FullName, description: orNil(a.Description), homeDrive: orNil(a.HomeDrive),
			profile: orNil(a.Profile), logonScript: orNil(a.LogonScript), expires: a.Expire.moment(),
		},
	}
	if !a.EmptyPassword {
		adapted.windows.password = orNil(a.Password)
	}
	if a.PasswordLock != nil {
		adapted.windows.clearFlags = flagLockedOut
	}
	return adapted, err
}

func orNil(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

// lacking returns the part of an edit that a user lacks, and its names. A password cannot be read, so it is never lacking.
func (e windowsEdit) lacking(user *windowsUser) (_ windowsEdit, names []string) {
	if user == nil {
		return windowsEdit{}, nil
	}
	for _, field := range []struct {
		name   string
		wanted **string
		has    string
	}{
		{"fullname", &e.fullName, user.fullName}, {"win_description", &e.description, user.description},
		{"win_homedrive", &e.homeDrive, user.homeDrive}, {"win_profile", &e.profile, cmp.Or(user.profile, user.profileFolder)},
		{"win_logonscript", &e.logonScript, user.logonScript},
	} {
		if *field.wanted != nil && **field.wanted == field.has {
			*field.wanted = nil
		}
		names = flag(names, *field.wanted != nil, field.name)
	}
	if e.expires != nil && e.expires.Equal(user.expires) {
		e.expires = nil
	}
	e.password, e.clearFlags = nil, e.clearFlags&user.flags
	return e, flag(flag(names, e.expires != nil, "expire"), e.clearFlags != 0, "password_lock")
}

func (s sam) addUser(ctx context.Context, name string, fields userFields, _ creation) error {
	defer s.env.Changed()
	if err := s.api.addUser(name, *cmp.Or(fields.windows.password, new(""))); err != nil {
		return fmt.Errorf("cannot add the user %s: %w", name, err)
	}
	fields.windows.password, fields.windows.clearFlags = nil, 0
	return s.modifyUser(ctx, name, fields)
}

func (s sam) modifyUser(_ context.Context, name string, fields userFields) error {
	defer s.env.Changed()
	edit := fields.windows
	edit.newName, edit.home = orNil(fields.newName), cmp.Or(orNil(fields.home), edit.home)
	if edit != (windowsEdit{}) {
		if err := s.api.editUser(name, edit); err != nil {
			return fmt.Errorf("cannot change the user %s: %w", name, err)
		}
	}
	if fields.groups == nil {
		return nil
	}
	current, err := s.api.userGroups(name)
	if err != nil {
		return err
	}
	member := s.api.computerName() + `\` + name
	return reconcile(current, *fields.groups, func(group string, isMember bool) error { return s.api.setMember(group, member, isMember) })
}

// reconcile adds before it removes, and removes nothing after a failure, so that a typing error cannot empty Administrators.
func reconcile(current, wanted []string, set func(name string, present bool) error) error {
	for _, name := range without(wanted, current) {
		if err := set(name, true); err != nil {
			return fmt.Errorf("cannot add the membership of %s: %w", name, err)
		}
	}
	for _, name := range without(current, wanted) {
		if err := set(name, false); err != nil {
			return fmt.Errorf("cannot end the membership of %s: %w", name, err)
		}
	}
	return nil
}

func (s sam) deleteUser(_ context.Context, name string, removeProfile, force bool) error {
	defer s.env.Changed()
	user, userErr := s.api.user(name)
	sessions, err := s.api.sessions(name)
	if err = cmp.Or(userErr, err); err == nil && len(sessions) > 0 && !force {
		return fmt.Errorf("%s is logged in; `force: true` logs the user off", name)
	}
	for _, session := range sessions {
		if err == nil {
			err = s.api.logOff(session)
		}
	}
	if err == nil && removeProfile && user.profileFolder != "" {
		err = s.api.deleteProfile(user.sid)
	}
	if err == nil {
		err = s.api.deleteUser(name)
	}
	if err != nil {
		return fmt.Errorf("cannot remove the user %s: %w", name, err)
	}
	return nil
}

func (s sam) addGroup(_ context.Context, name string, _ *int, _, _ bool) error {
	defer s.env.Changed()
	return s.api.addGroup(name)
}

func errNoGID() error { return refuseOnWindows(map[string]bool{"gid": true}) }

func (sam) setGroupID(context.Context, string, int, bool) error { return errNoGID() }

func (s sam) setMembers(_ context.Context, name string, members []string) error {
	defer s.env.Changed()
	current, err := s.api.members(name)
	if err != nil {
		return err
	}
	return reconcile(current, sortedSet(members), func(member string, isMember bool) error { return s.api.setMember(name, member, isMember) })
}

func (s sam) deleteGroup(_ context.Context, name string) error {
	defer s.env.Changed()
	return s.api.deleteGroup(name)
}
