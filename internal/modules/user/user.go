// Package user manages local users, their groups and their passwords.
package user

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"brine/internal/call"
	"brine/internal/host/account"
	"brine/internal/lang/value"
)

// Register adds the user, group and shadow modules.
func Register(r *call.Registry) {
	call.AddState[Present](r, "user.present")
	call.AddState[Absent](r, "user.absent")
	call.AddFunction[Add](r, "user.add")
	call.AddFunction[Delete](r, "user.delete")
	call.AddFunction[Rename](r, "user.rename")
	call.AddFunction[ChangeUID](r, "user.chuid")
	call.AddFunction[ChangeGID](r, "user.chgid")
	call.AddFunction[ChangeShell](r, "user.chshell")
	call.AddFunction[ChangeHome](r, "user.chhome")
	call.AddFunction[ChangeGroups](r, "user.chgroups")
	call.AddFunction[ChangeDetail](r, "user.chfullname", "user.chroomnumber", "user.chworkphone", "user.chhomephone", "user.chother")
	call.AddFunction[Update](r, "user.update")
	call.AddFunction[SetWindowsPassword](r, "user.setpassword")
	call.AddFunction[Join](r, "user.addgroup", "user.removegroup")
	call.AddQuery[Info](r, "user.info")
	call.AddQuery[Getent](r, "user.getent")
	call.AddQuery[ListUsers](r, "user.list_users", "shadow.list_users")
	call.AddQuery[ListGroups](r, "user.list_groups")
	call.AddQuery[PrimaryGroup](r, "user.primary_group")

	call.AddState[GroupPresent](r, "group.present")
	call.AddState[GroupAbsent](r, "group.absent")
	call.AddFunction[GroupAdd](r, "group.add")
	call.AddFunction[GroupDelete](r, "group.delete")
	call.AddFunction[GroupChangeGID](r, "group.chgid")
	call.AddFunction[GroupAddUser](r, "group.adduser")
	call.AddFunction[GroupDeleteUser](r, "group.deluser")
	call.AddFunction[GroupMembers](r, "group.members")
	call.AddQuery[GroupInfo](r, "group.info")
	call.AddQuery[GroupGetent](r, "group.getent")
	call.AddQuery[GroupList](r, "group.list_groups")

	call.AddFunction[SetPassword](r, "shadow.set_password")
	call.AddFunction[DeletePassword](r, "shadow.del_password")
	call.AddFunction[LockPassword](r, "shadow.lock_password")
	call.AddFunction[UnlockPassword](r, "shadow.unlock_password")
	call.AddFunction[SetDays](
		r,
		"shadow.set_date",
		"shadow.set_mindays",
		"shadow.set_maxdays",
		"shadow.set_warndays",
		"shadow.set_inactdays",
		"shadow.set_expire",
	)
	call.AddQuery[ShadowInfo](r, "shadow.info")
	call.AddQuery[DefaultHash](r, "shadow.default_hash")
	call.AddQuery[GeneratePassword](r, "shadow.gen_password")
}

// detailNames are the parts of the comment field, in order.
func detailNames() []string {
	return []string{"fullname", "roomnumber", "workphone", "homephone", "other"}
}

// profile is a user with the groups that it is in.
type profile struct {
	account.User
	// groups holds all of them, in order, and listed those that name the user in /etc/group.
	groups, listed []string
	// windows is nil on other systems.
	windows *windowsUser
}

// findUser returns nil if no user has that name.
func findUser(ctx context.Context, env *call.Env, name string) (*profile, error) {
	return backendFor(env).user(ctx, name)
}

func (s shadowTools) user(ctx context.Context, name string) (*profile, error) {
	env := s.env
	found, err := env.Accounts().User(ctx, name)
	if errors.Is(err, account.ErrNotFound) || err == nil && found.Name != name {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	index, err := call.Observed(env, membershipKey{}, func() (membership, error) { return readMembership(env) })
	if err != nil {
		return nil, err
	}
	ids := []int{found.GID}
	if index.networked {
		if ids, err = account.GroupIDs(ctx, found); err != nil {
			return nil, err
		}
	}
	user := &profile{User: found, listed: index.groups[name], groups: slices.Clone(index.groups[name])}
	for _, id := range ids {
		if group, err := env.Accounts().Group(ctx, strconv.Itoa(id)); err == nil {
			user.groups = append(user.groups, group.Name)
		}
	}
	user.groups = sortedSet(user.groups)
	return user, nil
}

// needUser is findUser for a user that must exist.
func needUser(ctx context.Context, env *call.Env, name string) (*profile, error) {
	user, err := findUser(ctx, env, name)
	if user == nil && err == nil {
		err = fmt.Errorf("user %q %w", name, account.ErrNotFound)
	}
	return user, err
}

type membershipKey struct{}

type membership struct {
	groups map[string][]string
	// networked says that groups may also come from somewhere other than /etc/group.
	networked bool
}

func readMembership(env *call.Env) (membership, error) {
	groups, err := env.Accounts().LocalGroups()
	index := membership{groups: map[string][]string{}}
	for _, group := range groups {
		for _, member := range group.Members {
			index.groups[member] = append(index.groups[member], group.Name)
		}
	}
	// Without this file there are only local groups.
	settings, _ := os.ReadFile("/etc/nsswitch.conf")
	for line := range strings.Lines(string(settings)) {
		line, _, _ = strings.Cut(line, "#")
		if database, sources, _ := strings.Cut(line, ":"); database == "group" || database == "initgroups" {
			index.networked = index.networked || slices.ContainsFunc(strings.Fields(sources), func(source string) bool {
				return source != "files" && source != "systemd" && source[0] != '['
			})
		}
	}
	return index, err
}

func (p *profile) details() []string {
	parts := make([]string, len(detailNames()))
	copy(parts, strings.SplitN(p.Gecos, ",", len(parts)))
	return parts
}

// info is what user.info returns.
func (p *profile) info() *value.Dict {
	if p == nil {
		return &value.Dict{}
	} else if p.windows != nil {
		return p.windows.info(p.groups)
	}
	info := value.DictOf("gid", p.GID, "groups", value.ListOf(p.groups), "home", p.Home, "name", p.Name,
		"passwd", p.Password, "shell", p.Shell, "uid", p.UID)
	for i, text := range p.details() {
		info.Set(detailNames()[i], text)
	}
	return info
}

func sortedSet(lists ...[]string) []string {
	all := slices.Concat(lists...)
	slices.Sort(all)
	return slices.Compact(all)
}

// without returns the items of a list that another lacks.
func without(list, others []string) []string {
	return slices.DeleteFunc(slices.Clone(list), func(item string) bool { return slices.Contains(others, item) })
}
