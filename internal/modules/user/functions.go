package user

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"brine/internal/call"
	"brine/internal/job"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// Named is the first argument of a function about one user.
type Named struct {
	// Name is the user's login name.
	Name string `salt:"name,required"`
}

// Unrooted refuses to work on another root folder.
type Unrooted struct {
	_ bind.Unsupported `salt:"root"`
}

// modify gives an existing user the properties of a state.
func (n Named) modify(ctx context.Context, env *call.Env, state Present) (value.Value, error) {
	if _, err := needUser(ctx, env, n.Name); err != nil {
		return nil, err
	}
	state.Name, state.Unique = n.Name, true
	return call.Enforce(ctx, env, state)
}

// Info describes a user, or returns an empty dict if there is none.
type Info struct {
	Named
	Unrooted
}

// Run implements call.Function.
func (a Info) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	user, err := findUser(ctx, env, a.Name)
	return user.info(), err
}

// Getent describes every local user.
type Getent struct {
	_ bind.Ignored `salt:"refresh"`
	Unrooted
}

// Run implements call.Function.
func (Getent) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	names, err := backendFor(env).userNames()
	all := value.NewList()
	for _, name := range names {
		user, err := findUser(ctx, env, name)
		if err != nil {
			return nil, err
		}
		all.Append(user.info())
	}
	return all, err
}

// ListUsers lists the names of the local users, in order.
type ListUsers struct{ Unrooted }

// Run implements call.Function.
func (ListUsers) Run(_ context.Context, env *call.Env) (value.Value, error) {
	names, err := backendFor(env).userNames()
	return value.ListOf(sortedSet(names)), err
}

// ListGroups lists the groups that a user is in.
type ListGroups struct{ Named }

// Run implements call.Function.
func (a ListGroups) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	user, err := findUser(ctx, env, a.Name)
	if user == nil {
		return value.NewList(), err
	}
	return value.ListOf(user.groups), nil
}

// PrimaryGroup names a user's primary group.
type PrimaryGroup struct{ Named }

// Run implements call.Function.
func (a PrimaryGroup) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	user, err := needUser(ctx, env, a.Name)
	if err != nil {
		return nil, err
	}
	group, err := backendFor(env).group(ctx, strconv.Itoa(user.GID))
	return group.Name, err
}

// Add makes a new user.
type Add struct {
	Named
	// UID is the user's id.
	UID *int `salt:"uid"`
	// GID is the name or id of the primary group.
	GID string `salt:"gid"`
	// Groups are further groups.
	Groups bind.CommaList `salt:"groups"`
	// Home is the home folder.
	Home string `salt:"home"`
	// Shell is the login shell.
	Shell string `salt:"shell"`
	// Unique refuses an id that another user has.
	Unique bool `salt:"unique" default:"true"`
	// System picks the id from the system range.
	System bool `salt:"system"`
	Details
	// CreateHome makes the home folder.
	CreateHome bool         `salt:"createhome" default:"true"`
	_          bind.Ignored `salt:"loginclass"`
	// NoLogInit keeps the user out of lastlog and faillog.
	NoLogInit bool `salt:"nologinit"`
	Unrooted
	// UserGroup says whether the primary group is one of the user's own name.
	UserGroup *bool            `salt:"usergroup"`
	_         bind.Unsupported `salt:"local"`
	WindowsDetails
}

// WindowsDetails are what only a new Windows user is given.
type WindowsDetails struct {
	// Password is the plain text (Windows).
	Password string `salt:"password,keyword"`
	// Description says what the account is for (Windows).
	Description string `salt:"description,keyword"`
	// HomeDrive is the drive that a shared home folder is given (Windows).
	HomeDrive string `salt:"homedrive,keyword"`
	// Profile is the path of the user's profile (Windows).
	Profile string `salt:"profile,keyword"`
	// LogonScript runs when the user logs in (Windows).
	LogonScript string `salt:"logonscript,keyword"`
}

// Run implements call.Function.
func (a Add) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	if a.WindowsDetails != (WindowsDetails{}) && !onWindows(env) {
		return nil, fmt.Errorf(`each of "password", "description", "homedrive", "profile" and "logonscript" %w`, call.ErrWindowsOnly)
	}
	if user, err := findUser(ctx, env, a.Name); user != nil || err != nil {
		return refused(codeNameInUse), err
	}
	return call.Enforce(ctx, env, Present{
		Name: a.Name, UID: a.UID, GID: a.GID, Groups: (*[]string)(&a.Groups), Home: a.Home, Shell: a.Shell, Unique: a.Unique,
		System: a.System, Details: a.Details, CreateHome: a.CreateHome, NoLogInit: a.NoLogInit, UserGroup: a.UserGroup,
		Password: a.Password, Description: a.Description, HomeDrive: a.HomeDrive, Profile: a.Profile, LogonScript: a.LogonScript,
	})
}

// refused is the answer of a function that was to add what exists, or to remove what does not.
func refused(code int) job.Result {
	return job.Result{Value: false, Retcode: code}
}

// These are the exit codes of useradd and its kin.
const (
	codeNoSuchName = 6
	codeNameInUse  = 9
)

// Delete removes a user.
type Delete struct {
	Named
	// Remove removes the home folder and mail too, or on Windows the profile.
	Remove bool `salt:"remove,alias=purge"`
	// Force removes a user who is logged in.
	Force bool             `salt:"force"`
	_     bind.Unsupported `salt:"root local"`
}

// Run implements call.Function.
func (a Delete) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	if user, err := findUser(ctx, env, a.Name); user == nil {
		return refused(codeNoSuchName), err
	}
	return call.Enforce(ctx, env, Absent{Name: a.Name, Purge: a.Remove, Force: a.Force})
}

// Rename changes a user's login name.
type Rename struct {
	Named
	// NewName is the name to take.
	NewName string `salt:"new_name,required"`
	Unrooted
}

// Run implements call.Function.
func (a Rename) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return true, backendFor(env).modifyUser(ctx, a.Name, userFields{newName: a.NewName})
}

// ChangeUID changes a user's id.
type ChangeUID struct {
	Named
	// UID is the new id.
	UID int `salt:"uid,required"`
	Unrooted
}

// Run implements call.Function.
func (a ChangeUID) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return a.modify(ctx, env, Present{UID: &a.UID, AllowUIDChange: true})
}

// ChangeGID changes a user's primary group.
type ChangeGID struct {
	Named
	// GID is the group's name or id.
	GID string `salt:"gid,required"`
	Unrooted
}

// Run implements call.Function.
func (a ChangeGID) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return a.modify(ctx, env, Present{GID: a.GID, AllowGIDChange: true})
}

// ChangeShell changes a user's login shell.
type ChangeShell struct {
	Named
	// Shell is the shell's path.
	Shell string `salt:"shell,required"`
	Unrooted
}

// Run implements call.Function.
func (a ChangeShell) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return a.modify(ctx, env, Present{Shell: a.Shell})
}

// ChangeHome changes a user's home folder.
type ChangeHome struct {
	Named
	// Home is the new folder.
	Home string `salt:"home,required"`
	// Persist moves the old folder there.
	Persist bool `salt:"persist"`
	Unrooted
}

// Run implements call.Function.
func (a ChangeHome) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return a.modify(ctx, env, Present{Home: a.Home, moveHome: a.Persist})
}

// ChangeGroups sets the further groups that a user is in.
type ChangeGroups struct {
	Named
	// Groups is a list, or names with commas.
	Groups bind.CommaList `salt:"groups,required"`
	// Append keeps the user in other groups too. By default it does so only on Windows.
	Append *bool `salt:"append"`
	Unrooted
}

// Run implements call.Function.
func (a ChangeGroups) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return a.modify(ctx, env, Present{Groups: (*[]string)(&a.Groups), RemoveGroups: !*cmp.Or(a.Append, new(onWindows(env)))})
}

// ChangeDetail changes one part of a user's comment field.
type ChangeDetail struct {
	Named
	// Text is the new text.
	Text string `salt:"fullname,required,alias=roomnumber,alias=workphone,alias=homephone,alias=other"`
	Unrooted
}

// Run implements call.Function.
func (a ChangeDetail) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	details, err := bind.Into[Details](value.DictOf(strings.TrimPrefix(env.Function, "user.ch"), a.Text))
	if err != nil {
		return nil, err
	}
	return a.modify(ctx, env, Present{Details: details})
}
