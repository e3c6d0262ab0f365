package user

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"brine/internal/call"
	"brine/internal/host/account"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// findGroup returns nil if no group has that name.
func findGroup(ctx context.Context, env *call.Env, name string) (*account.Group, error) {
	group, err := backendFor(env).group(ctx, name)
	if errors.Is(err, account.ErrNotFound) || err == nil && !backendFor(env).sameName(group.Name, name) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return &group, nil
}

func groupInfo(env *call.Env, group *account.Group) *value.Dict {
	if group == nil {
		return &value.Dict{}
	}
	return backendFor(env).groupInfo(*group)
}

// GroupPresent ensures that a group exists, with the id and members given.
type GroupPresent struct {
	// Name is the group's name.
	Name string `salt:"name,required"`
	// GID is the group's id.
	GID *int `salt:"gid"`
	// System picks a new group's id from the system range.
	System bool `salt:"system"`
	// AddUsers must be members.
	AddUsers []string `salt:"addusers"`
	// DelUsers must not be members.
	DelUsers []string `salt:"delusers"`
	// Members are all the members, in place of `addusers` and `delusers`.
	Members *[]string `salt:"members"`
	// NonUnique allows an id that another group has.
	NonUnique bool             `salt:"non_unique"`
	_         bind.Unsupported `salt:"local"`
}

// Plan implements call.State.
func (a GroupPresent) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	if a.Members != nil && len(a.AddUsers)+len(a.DelUsers) > 0 {
		return call.Plan{}, errors.New(`"members" cannot be used with "addusers" or "delusers"`)
	}
	if a.GID != nil && onWindows(env) {
		return call.Plan{}, errNoGID()
	}
	a.AddUsers, a.DelUsers = memberNames(env, a.AddUsers), memberNames(env, a.DelUsers)
	if a.Members != nil {
		a.Members = new(memberNames(env, *a.Members))
	}
	if len(without(a.AddUsers, a.DelUsers)) != len(a.AddUsers) {
		return call.Plan{}, errors.New(`a user cannot be in both "addusers" and "delusers"`)
	}
	group, err := findGroup(ctx, env, a.Name)
	if err != nil {
		return call.Plan{}, err
	}
	if group == nil {
		return call.Plan{
			Comment: "Group " + a.Name + " set to be added",
			Apply:   func(ctx context.Context) (call.Report, error) { return a.create(ctx, env) },
		}, nil
	}
	members := a.wantedMembers(group.Members)
	newID, newMembers := a.GID != nil && *a.GID != group.GID, !slices.Equal(sortedSet(members), sortedSet(group.Members))
	if !newID && !newMembers {
		return call.Unchanged("Group " + a.Name + " is present and up to date")
	}
	differences := flag(flag(nil, newID, "gid"), newMembers, "members")
	return call.Plan{
		Comment: fmt.Sprintf("The following group attributes are set to be changed: %v", differences),
		Apply: func(ctx context.Context) (report call.Report, err error) {
			if newID {
				err = backendFor(env).setGroupID(ctx, a.Name, *a.GID, a.NonUnique)
			}
			if newMembers && err == nil {
				err = backendFor(env).setMembers(ctx, a.Name, members)
			}
			if err != nil {
				return a.failure(ctx, env), err
			}
			return call.Report{Comment: "Updated group " + a.Name, Changes: value.DictOf("Final", "All changes applied successfully")}, nil
		},
	}, nil
}

func memberNames(env *call.Env, names []string) []string {
	spelt := make([]string, len(names))
	for i, name := range names {
		spelt[i] = backendFor(env).memberName(name)
	}
	return spelt
}

func (a GroupPresent) wantedMembers(current []string) []string {
	if a.Members != nil {
		return *a.Members
	}
	return append(without(current, a.DelUsers), without(a.AddUsers, current)...)
}

// failure reports what is still not as wanted.
func (a GroupPresent) failure(ctx context.Context, env *call.Env) call.Report {
	group, _ := findGroup(ctx, env, a.Name)
	if group == nil {
		return call.Report{}
	}
	left := &value.Dict{}
	if a.GID != nil && *a.GID != group.GID {
		left.Set("gid", *a.GID)
	}
	if a.Members != nil && !slices.Equal(sortedSet(*a.Members), sortedSet(group.Members)) {
		left.Set("members", value.ListOf(*a.Members))
	}
	if missing := without(a.AddUsers, group.Members); len(missing) > 0 {
		left.Set("addusers", value.ListOf(missing))
	}
	if staying := without(a.DelUsers, without(a.DelUsers, group.Members)); len(staying) > 0 {
		left.Set("delusers", value.ListOf(staying))
	}
	return call.Report{Changes: value.DictOf("Failed", left)}
}

func (a GroupPresent) create(ctx context.Context, env *call.Env) (call.Report, error) {
	err := backendFor(env).addGroup(ctx, a.Name, a.GID, a.System, a.NonUnique)
	if members := a.wantedMembers(nil); err == nil && len(members) > 0 {
		err = backendFor(env).setMembers(ctx, a.Name, members)
	}
	if err != nil {
		return a.failure(ctx, env), err
	}
	group, err := findGroup(ctx, env, a.Name)
	if group == nil && err == nil {
		err = fmt.Errorf("the group %s was added, and yet is not there", a.Name)
	}
	return call.Report{Comment: "New group " + a.Name + " created", Changes: groupInfo(env, group)}, err
}

// GroupAbsent ensures that a group does not exist.
type GroupAbsent struct {
	NamedGroup
	_ bind.Unsupported `salt:"local"`
}

// Plan implements call.State.
func (a GroupAbsent) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	if group, err := findGroup(ctx, env, a.Name); group == nil {
		return call.Plan{Comment: "Group not present"}, err
	}
	return call.Plan{
		Comment: "Group " + a.Name + " is set for removal",
		Apply: func(ctx context.Context) (call.Report, error) {
			if err := backendFor(env).deleteGroup(ctx, a.Name); err != nil {
				return call.Report{}, err
			}
			return call.Report{Comment: "Removed group " + a.Name, Changes: value.DictOf(a.Name, "")}, nil
		},
	}, nil
}

// NamedGroup is the first argument of a function about one group.
type NamedGroup struct {
	// Name is the group's name.
	Name string `salt:"name,required"`
}

// modify gives an existing group the properties of a state.
func (n NamedGroup) modify(ctx context.Context, env *call.Env, state GroupPresent) (value.Value, error) {
	if _, err := backendFor(env).group(ctx, n.Name); err != nil {
		return nil, err
	}
	state.Name = n.Name
	return call.Enforce(ctx, env, state)
}

// GroupInfo describes a group, or returns an empty dict if there is none.
type GroupInfo struct {
	NamedGroup
	Unrooted
}

// Run implements call.Function.
func (a GroupInfo) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	group, err := findGroup(ctx, env, a.Name)
	return groupInfo(env, group), err
}

// GroupGetent describes every local group.
type GroupGetent Getent

// Run implements call.Function.
func (GroupGetent) Run(_ context.Context, env *call.Env) (value.Value, error) {
	groups, err := backendFor(env).groups()
	all := value.NewList()
	for _, group := range groups {
		all.Append(groupInfo(env, &group))
	}
	return all, err
}

// GroupAdd makes a new group.
type GroupAdd struct {
	NamedGroup
	// GID is the group's id.
	GID *int `salt:"gid"`
	// System picks the id from the system range.
	System bool `salt:"system"`
	Unrooted
	// NonUnique allows an id that another group has.
	NonUnique bool             `salt:"non_unique"`
	_         bind.Unsupported `salt:"local"`
}

// Run implements call.Function.
func (a GroupAdd) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	if group, err := findGroup(ctx, env, a.Name); group != nil || err != nil {
		return refused(codeNameInUse), err
	}
	return call.Enforce(ctx, env, GroupPresent{Name: a.Name, GID: a.GID, System: a.System, NonUnique: a.NonUnique})
}

// GroupDelete removes a group.
type GroupDelete struct {
	NamedGroup
	_ bind.Unsupported `salt:"root local"`
}

// Run implements call.Function.
func (a GroupDelete) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	if group, err := findGroup(ctx, env, a.Name); group == nil {
		return refused(codeNoSuchName), err
	}
	return call.Enforce(ctx, env, GroupAbsent{NamedGroup: a.NamedGroup})
}

// GroupChangeGID changes a group's id.
type GroupChangeGID struct {
	NamedGroup
	// GID is the new id.
	GID int `salt:"gid,required"`
	Unrooted
	// NonUnique allows an id that another group has.
	NonUnique bool `salt:"non_unique"`
}

// Run implements call.Function.
func (a GroupChangeGID) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return a.modify(ctx, env, GroupPresent{GID: &a.GID, NonUnique: a.NonUnique})
}

// GroupAddUser puts a user in a group.
type GroupAddUser struct {
	NamedGroup
	// User is the user's login name.
	User string `salt:"username,required"`
	Unrooted
}

// Run implements call.Function.
func (a GroupAddUser) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return a.modify(ctx, env, GroupPresent{AddUsers: []string{a.User}})
}

// GroupDeleteUser takes a user out of a group.
type GroupDeleteUser GroupAddUser

// Run implements call.Function.
func (a GroupDeleteUser) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return a.modify(ctx, env, GroupPresent{DelUsers: []string{a.User}})
}

// GroupMembers sets all the members of a group.
type GroupMembers struct {
	NamedGroup
	// Members is a list, or names with commas.
	Members bind.CommaList `salt:"members_list,required"`
	Unrooted
}

// Run implements call.Function.
func (a GroupMembers) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return a.modify(ctx, env, GroupPresent{Members: (*[]string)(&a.Members)})
}
