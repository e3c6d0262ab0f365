package user

import (
	"context"
	"fmt"

	"brine/internal/call"
	"brine/internal/lang/value"
)

// Update sets what is given of a Windows user, and returns true.
type Update struct {
	Named
	// Password is the plain text.
	Password string `salt:"password"`
	// FullName is the user's real name.
	FullName *string `salt:"fullname"`
	// Description says what the account is for.
	Description *string `salt:"description"`
	// Home is the home folder.
	Home *string `salt:"home"`
	// HomeDrive is the drive that a shared home folder is given, such as `H:`.
	HomeDrive *string `salt:"homedrive"`
	// LogonScript runs when the user logs in.
	LogonScript *string `salt:"logonscript"`
	// Profile is the path of the user's profile.
	Profile *string `salt:"profile"`
	// Expires is the date on which the account expires, or `Never`.
	Expires Expiry `salt:"expiration_date"`
	// Expired makes the user change the password at the next login.
	Expired *bool `salt:"expired"`
	// Disabled keeps the user from logging in.
	Disabled *bool `salt:"account_disabled"`
	// Unlock lifts a lockout.
	Unlock bool `salt:"unlock_account"`
	// NeverExpires exempts the password from ageing.
	NeverExpires *bool `salt:"password_never_expires"`
	// FixedPassword keeps the user from changing it.
	FixedPassword *bool `salt:"disallow_change_password"`
}

// Run implements call.Function.
func (a Update) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	if !onWindows(env) {
		return nil, fmt.Errorf("%s %w", env.Function, call.ErrWindowsOnly)
	}
	edit := windowsEdit{
		password: orNil(a.Password), fullName: a.FullName, description: a.Description, home: a.Home, homeDrive: a.HomeDrive,
		logonScript: a.LogonScript, profile: a.Profile, expires: a.Expires.moment(), passwordExpired: a.Expired,
	}
	for bit, wanted := range map[uint32]*bool{flagDisabled: a.Disabled, flagNeverExpires: a.NeverExpires, flagFixedPassword: a.FixedPassword} {
		if wanted != nil && *wanted {
			edit.setFlags |= bit
		} else if wanted != nil {
			edit.clearFlags |= bit
		}
	}
	if a.Unlock {
		edit.clearFlags |= flagLockedOut
	}
	if _, err := needUser(ctx, env, a.Name); err != nil {
		return nil, err
	}
	return true, backendFor(env).modifyUser(ctx, a.Name, userFields{windows: edit})
}

// SetWindowsPassword sets a Windows user's password, and returns true.
type SetWindowsPassword struct {
	Named
	// Password is the plain text.
	Password string `salt:"password,required"`
}

// Run implements call.Function.
func (a SetWindowsPassword) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	if a.Password == "" && onWindows(env) {
		return true, backendFor(env).modifyUser(ctx, a.Name, userFields{windows: windowsEdit{password: &a.Password}})
	}
	return Update{Named: a.Named, Password: a.Password}.Run(ctx, env)
}

// Join puts a user in a group or, as user.removegroup, takes the user out.
type Join struct {
	Named
	// Group is the group's name.
	Group string `salt:"group,required"`
}

// Run implements call.Function.
func (a Join) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	membership := GroupAddUser{NamedGroup: NamedGroup{a.Group}, User: a.Name}
	if env.Function == "user.removegroup" {
		return GroupDeleteUser(membership).Run(ctx, env)
	}
	return membership.Run(ctx, env)
}

// GroupList lists the names of the local groups, in order.
type GroupList struct{}

// Run implements call.Function.
func (GroupList) Run(_ context.Context, env *call.Env) (value.Value, error) {
	groups, err := backendFor(env).groups()
	names := make([]string, len(groups))
	for i, group := range groups {
		names[i] = group.Name
	}
	return value.ListOf(sortedSet(names)), err
}
