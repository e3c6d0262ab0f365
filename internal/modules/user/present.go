package user

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"brine/internal/call"
	"brine/internal/host/account"
	"brine/internal/host/safefile"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

const redacted = "XXX-REDACTED-XXX"

// Present ensures that a user exists, with the properties given. Those left out stay as they are.
type Present struct {
	// Name is the user's login name.
	Name string `salt:"name,required"`
	// UID is the user's id.
	UID *int `salt:"uid"`
	// GID is the name or id of the primary group, which must exist.
	GID string `salt:"gid"`
	// UserGroup says whether the primary group is one of the user's own name.
	UserGroup *bool `salt:"usergroup"`
	// Groups are further groups, which must exist.
	Groups *[]string `salt:"groups"`
	// OptionalGroups are further groups to join if they exist.
	OptionalGroups []string `salt:"optional_groups"`
	// RemoveGroups takes the user out of all others, if any groups are given.
	RemoveGroups bool `salt:"remove_groups" default:"true"`
	// Home is the home folder. An old one is not moved.
	Home string `salt:"home"`
	// CreateHome makes the home folder if it is missing.
	CreateHome bool `salt:"createhome" default:"true"`
	// Password is the password's hash. On Windows it is plain text, and is given only to a new user.
	Password string `salt:"password"`
	// HashPassword says that `password` is plain text, to be hashed.
	HashPassword bool `salt:"hash_password"`
	// EnforcePassword resets a password that has been changed.
	EnforcePassword bool `salt:"enforce_password" default:"true"`
	// EmptyPassword lets the user log in without a password.
	EmptyPassword bool `salt:"empty_password"`
	// Shell is the login shell.
	Shell string `salt:"shell"`
	// Unique refuses an id that another user has.
	Unique bool `salt:"unique" default:"true"`
	// System picks a new user's id from the system range.
	System bool `salt:"system"`
	Details
	_ bind.Ignored `salt:"loginclass"`
	// Date is the day of the last change of password, counted from 1970.
	Date *int `salt:"date"`
	// MinDays is the fewest days between changes of password.
	MinDays *int `salt:"mindays"`
	// MaxDays is the most days between changes of password.
	MaxDays *int `salt:"maxdays"`
	// InactDays is how long after the password expires the account is locked.
	InactDays *int `salt:"inactdays"`
	// WarnDays is how long before the password expires the user is warned.
	WarnDays *int `salt:"warndays"`
	// Expire is the day on which the account expires, as a date or counted from 1970 (on Windows in seconds), or -1 for never.
	Expire Expiry `salt:"expire"`
	// HomeDrive is the drive that a shared home folder is given, such as `H:` (Windows).
	HomeDrive string `salt:"win_homedrive"`
	// Profile is the path of the user's profile (Windows).
	Profile string `salt:"win_profile"`
	// LogonScript runs when the user logs in (Windows).
	LogonScript string `salt:"win_logonscript"`
	// Description says what the account is for (Windows).
	Description string `salt:"win_description"`
	// NoLogInit keeps a new user out of lastlog and faillog.
	NoLogInit bool `salt:"nologinit"`
	// AllowUIDChange permits a change of id.
	AllowUIDChange bool `salt:"allow_uid_change"`
	// AllowGIDChange permits a change of primary group.
	AllowGIDChange bool `salt:"allow_gid_change"`
	// PasswordLock locks the password, or if false unlocks it.
	PasswordLock *bool            `salt:"password_lock"`
	_            bind.Unsupported `salt:"local"`

	// moveHome is for user.chhome.
	moveHome bool
	// windows is what the arguments mean for a Windows user.
	windows windowsEdit
}

// Details are the parts of a user's comment field.
type Details struct {
	// FullName is the user's real name.
	FullName *string `salt:"fullname"`
	// RoomNumber is the user's room.
	RoomNumber *string `salt:"roomnumber"`
	// WorkPhone is the user's number at work.
	WorkPhone *string `salt:"workphone"`
	// HomePhone is the user's number at home.
	HomePhone *string `salt:"homephone"`
	// Other is any further text.
	Other *string `salt:"other"`
}

// comment returns the new comment field, or nil if it needs no change.
func (d Details) comment(user *profile) (*string, error) {
	parts := user.details()
	for i, text := range []*string{d.FullName, d.RoomNumber, d.WorkPhone, d.HomePhone, d.Other} {
		if text != nil && i < len(parts)-1 && strings.Contains(*text, ",") {
			return nil, fmt.Errorf("%q cannot hold a comma", detailNames()[i])
		} else if text != nil {
			parts[i] = *text
		}
	}
	if slices.Equal(parts, user.details()) {
		return nil, nil
	}
	return new(strings.TrimRight(strings.Join(parts, ","), ",")), nil
}

// Plan implements call.State.
func (a Present) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	a, err := backendFor(env).adapt(a)
	if err != nil {
		return call.Plan{}, err
	}
	user, err := findUser(ctx, env, a.Name)
	if err != nil {
		return call.Plan{}, err
	}
	groups, err := a.wantedGroups(ctx, env)
	if err != nil {
		return call.Plan{}, err
	}
	if user == nil {
		return a.planNew(ctx, env, groups)
	}
	fields, differences, err := a.compare(ctx, env, user, groups)
	if err != nil {
		return call.Plan{}, err
	}
	secret, err := a.compareShadow(env)
	if err != nil {
		return call.Plan{}, err
	}
	home := cmp.Or(a.Home, user.Home)
	lacksHome := a.CreateHome && !safefile.Stat(home).Exists()
	differences = flag(append(differences, secret.names()...), lacksHome, "home folder")
	if len(differences) == 0 {
		return call.Unchanged("User " + a.Name + " is present and up to date")
	}
	return call.Plan{
		Comment: "The following user attributes are set to be changed: " + strings.Join(differences, ", "),
		Apply: func(ctx context.Context) (call.Report, error) {
			changes, err := a.update(ctx, env, user, fields, secret)
			if err == nil && lacksHome {
				err = makeHome(ctx, env, a.Name)
			}
			return call.Report{Comment: "Updated user " + a.Name + ": " + strings.Join(differences, ", "), Changes: changes}, err
		},
	}, nil
}

// wantedGroups returns `groups`, and those of `optional_groups` that exist.
func (a Present) wantedGroups(ctx context.Context, env *call.Env) ([]string, error) {
	var required, wanted, missing []string
	if a.Groups != nil {
		required = *a.Groups
	}
	for _, name := range sortedSet(required, a.OptionalGroups) {
		switch group, err := backendFor(env).group(ctx, name); {
		case err == nil && backendFor(env).sameName(group.Name, name):
			wanted = append(wanted, group.Name)
		case err == nil:
			wanted = append(wanted, name)
		case !errors.Is(err, account.ErrNotFound):
			return nil, err
		case slices.Contains(required, name):
			missing = append(missing, name)
		}
	}
	if len(missing) > 0 && (!env.Test || !requiresAnything(env)) {
		return nil, fmt.Errorf("the following group(s) are not present: %s", strings.Join(missing, ","))
	}
	return append(wanted, missing...), nil
}

// requiresAnything reports whether the state waits for another, which in a real run could add a group.
func requiresAnything(env *call.Env) bool {
	if env.Required != nil {
		for range env.Required.RequiredSteps() {
			return true
		}
	}
	return false
}

// primaryGroup returns the name or id of the wanted primary group, or "".
func (a Present) primaryGroup(ctx context.Context, env *call.Env, ownIfItExists bool) string {
	if a.GID == "" && ownIfItExists {
		if _, err := backendFor(env).group(ctx, a.Name); err == nil {
			return a.Name
		}
	}
	return a.GID
}

// compare returns what to set of an existing user, and the names of what differs.
func (a Present) compare(ctx context.Context, env *call.Env, user *profile, groups []string) (fields userFields, differences []string, err error) {
	fields = userFields{nonUnique: !a.Unique, moveHome: a.moveHome}
	if a.UID != nil && *a.UID != user.UID {
		if !a.AllowUIDChange {
			return fields, nil, fmt.Errorf("changing uid (%d -> %d) is not permitted without allow_uid_change", user.UID, *a.UID)
		}
		fields.uid = a.UID
		differences = append(differences, "uid")
	}
	// A group that does not exist has no name here, and usermod will say so.
	current, _ := backendFor(env).group(ctx, strconv.Itoa(user.GID))
	primary := current
	if gid := a.primaryGroup(ctx, env, a.UserGroup != nil && *a.UserGroup); gid != "" && gid != strconv.Itoa(user.GID) {
		primary, _ = backendFor(env).group(ctx, gid)
		if primary.Name == "" || primary.GID != user.GID {
			if !a.AllowGIDChange {
				return fields, nil, fmt.Errorf("changing gid (%d -> %s) is not permitted without allow_gid_change", user.GID, gid)
			}
			fields.gid = gid
			differences = append(differences, "gid")
		}
	}
	var extra []string
	if a.RemoveGroups && (a.Groups != nil || len(groups) > 0) {
		extra = without(user.listed, append([]string{primary.Name, a.Name}, groups...))
	}
	// The user leaves an old primary group, unless it is listed there too.
	staying := append(without(user.groups, []string{current.Name}), user.listed...)
	if missing := without(groups, append(staying, primary.Name)); len(missing)+len(extra) > 0 {
		fields.groups = new(sortedSet(without(user.listed, extra), missing))
		differences = append(differences, "groups")
	}
	if a.Home != "" && a.Home != user.Home {
		fields.home = a.Home
		differences = append(differences, "home")
	}
	if a.Shell != "" && a.Shell != user.Shell {
		fields.shell = a.Shell
		differences = append(differences, "shell")
	}
	var lacking []string
	fields.windows, lacking = a.windows.lacking(user.windows)
	fields.comment, err = a.comment(user)
	return fields, flag(append(differences, lacking...), fields.comment != nil, "comment"), err
}

// update changes an existing user, and returns the new value of all that changed.
func (a Present) update(ctx context.Context, env *call.Env, user *profile, fields userFields, secret shadowEdit) (*value.Dict, error) {
	err := backendFor(env).modifyUser(ctx, a.Name, fields)
	if err == nil {
		err = secret.apply(ctx, env, a.Name)
	}
	changes := &value.Dict{}
	note := func(before, after *value.Dict) {
		for _, key := range after.Names() {
			if !value.Equal(before.At(key), after.At(key)) {
				changes.Set(key, after.At(key))
			}
		}
	}
	after, readErr := findUser(ctx, env, a.Name)
	note(user.info(), after.info())
	if len(secret.names()) > 0 && readErr == nil {
		var entry shadowEntry
		if entry, readErr = findShadow(env, a.Name); readErr == nil {
			note(secret.before.info(), entry.info())
		}
	}
	// Windows gives only the password's age, so this is a second out as often as not.
	changes.Delete("password_changed")
	if changes.Has("passwd") {
		changes.Set("passwd", redacted)
	}
	return changes, errors.Join(err, readErr)
}

func makeHome(ctx context.Context, env *call.Env, name string) error {
	user, err := needUser(ctx, env, name)
	if err != nil {
		return err
	}
	return safefile.MkdirAll(user.Home, safefile.Meta{UID: &user.UID, GID: &user.GID, Mode: new(safefile.Mode(0o755))})
}

func (a Present) planNew(ctx context.Context, env *call.Env, groups []string) (call.Plan, error) {
	comment, err := a.comment(&profile{})
	if err != nil {
		return call.Plan{}, err
	}
	fields := userFields{uid: a.UID, home: a.Home, shell: a.Shell, comment: comment, nonUnique: !a.Unique, windows: a.windows}
	// useradd would fail to make a group of the user's name that is there already.
	fields.gid = a.primaryGroup(ctx, env, a.UserGroup == nil || *a.UserGroup)
	if len(groups) > 0 {
		fields.groups = &groups
	}
	options := creation{system: a.System, createHome: a.CreateHome, noLogInit: a.NoLogInit, ownGroup: a.UserGroup}
	return call.Plan{
		Comment: "User " + a.Name + " set to be added",
		Apply: func(ctx context.Context) (call.Report, error) {
			if err := backendFor(env).addUser(ctx, a.Name, fields, options); err != nil {
				return call.Report{}, err
			}
			changes, err := a.finishNew(ctx, env)
			return call.Report{Comment: "New user " + a.Name + " created", Changes: changes}, err
		},
	}, nil
}

// finishNew gives a new user its password, and returns what it is like.
func (a Present) finishNew(ctx context.Context, env *call.Env) (*value.Dict, error) {
	user, err := needUser(ctx, env, a.Name)
	if err != nil {
		return nil, err
	}
	changes := user.info()
	if !a.CreateHome && user.windows == nil {
		changes.Set("home", "")
	}
	a.EnforcePassword = true
	secret, err := a.compareShadow(env)
	if err == nil {
		err = secret.apply(ctx, env, a.Name)
	}
	if err != nil {
		return changes, err
	}
	if a.EmptyPassword {
		changes.Set("password", "")
	} else if a.Password != "" || a.windows.password != nil {
		changes.Set("password", redacted)
	}
	for i, days := range a.days() {
		if field := dayFields()[i]; days != nil && (*days != 0 || field.argument == "date") {
			changes.Set(field.argument, *days)
		}
	}
	return changes, nil
}

// Absent ensures that a user does not exist.
type Absent struct {
	// Name is the user's login name.
	Name string `salt:"name,required"`
	// Purge removes the home folder and mail too, or on Windows the profile.
	Purge bool `salt:"purge"`
	// Force removes a user who is logged in.
	Force bool             `salt:"force"`
	_     bind.Unsupported `salt:"local"`
}

// Plan implements call.State.
func (a Absent) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	user, err := findUser(ctx, env, a.Name)
	if user == nil {
		return call.Plan{Comment: "User " + a.Name + " is not present"}, err
	}
	return call.Plan{
		Comment: "User " + a.Name + " set for removal",
		Apply: func(ctx context.Context) (call.Report, error) {
			err := backendFor(env).deleteUser(ctx, a.Name, a.Purge, a.Force)
			changes := &value.Dict{}
			for _, name := range user.groups {
				if _, err := backendFor(env).group(ctx, name); errors.Is(err, account.ErrNotFound) {
					changes.Set(name+" group", "removed")
				}
			}
			// userdel may remove the user, and then fail to remove the home folder.
			if left, err := findUser(ctx, env, a.Name); left == nil && err == nil {
				changes.Set(a.Name, "removed")
			}
			return call.Report{Comment: "Removed user " + a.Name, Changes: changes}, err
		},
	}, nil
}
