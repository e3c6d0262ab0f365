package user

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"testing"

	"brine/internal/call"
	"brine/internal/host/account"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
	"brine/internal/modules/statetest"
)

// fakeNet follows the documentation of the NetUser and NetLocalGroup calls, for the computer PC in a domain that has CORP\Admins.
type fakeNet struct {
	users     map[string]*windowsUser
	groups    map[string][]string
	passwords map[string]string
	loggedIn  []uint32
	writes    int
}

func (*fakeNet) computerName() string { return "PC" }

func (f *fakeNet) qualify(name string) (string, error) {
	name = strings.ToLower(name)
	if user := f.users[strings.TrimPrefix(name, `pc\`)]; user != nil {
		return `PC\` + user.name, nil
	} else if name == `corp\admins` {
		return `CORP\Admins`, nil
	}
	return "", account.ErrNotFound
}

func (f *fakeNet) userNames() ([]string, error) { return slices.Collect(maps.Keys(f.users)), nil }

func (f *fakeNet) user(name string) (windowsUser, error) {
	if user := f.users[strings.ToLower(name)]; user != nil {
		return *user, nil
	}
	return windowsUser{}, account.ErrNotFound
}

func (f *fakeNet) userGroups(name string) (groups []string, _ error) {
	member, err := f.qualify(name)
	for group, members := range f.groups {
		groups = flag(groups, slices.Contains(members, member), group)
	}
	return groups, err
}

func (f *fakeNet) wrote() error {
	f.writes++
	return nil
}

func (f *fakeNet) addUser(name, password string) error {
	f.users[strings.ToLower(name)], f.passwords[name] = &windowsUser{name: name}, password
	return f.wrote()
}

func (f *fakeNet) editUser(name string, edit windowsEdit) error {
	user := f.users[strings.ToLower(name)]
	for field, wanted := range map[*string]*string{
		&user.fullName: edit.fullName, &user.description: edit.description, &user.home: edit.home,
		&user.homeDrive: edit.homeDrive, &user.profile: edit.profile, &user.logonScript: edit.logonScript,
	} {
		*field = *cmp.Or(wanted, field)
	}
	f.passwords[user.name] = *cmp.Or(edit.password, new(f.passwords[user.name]))
	user.expires, user.flags = *cmp.Or(edit.expires, &user.expires), user.flags&^edit.clearFlags|edit.setFlags
	return f.wrote()
}

func (f *fakeNet) sessions(string) ([]uint32, error) { return f.loggedIn, nil }

func (f *fakeNet) logOff(uint32) error {
	f.loggedIn = nil
	return f.wrote()
}

func (f *fakeNet) deleteProfile(string) error { return f.wrote() }

func (f *fakeNet) deleteUser(name string) error {
	delete(f.users, strings.ToLower(name))
	return f.wrote()
}

func (f *fakeNet) groupNames() ([]string, error) { return slices.Collect(maps.Keys(f.groups)), nil }

func (f *fakeNet) spell(group string) string {
	for known := range f.groups {
		if strings.EqualFold(known, group) {
			return known
		}
	}
	return group
}

func (f *fakeNet) members(group string) ([]string, error) {
	return slices.Clone(f.groups[f.spell(group)]), nil
}

func (f *fakeNet) addGroup(name string) error {
	f.groups[name] = nil
	return f.wrote()
}

func (f *fakeNet) setMember(group, member string, isMember bool) error {
	member, err := f.qualify(member)
	if group = f.spell(group); err == nil {
		f.groups[group] = flag(without(f.groups[group], []string{member}), isMember, member)
	}
	return cmp.Or(err, f.wrote())
}

func (f *fakeNet) deleteGroup(name string) error {
	delete(f.groups, f.spell(name))
	return f.wrote()
}

// windowsBox is a machine whose accounts are a fakeNet's.
type windowsBox struct {
	*statetest.Machine
	*fakeNet
	t *testing.T
}

func newWindowsBox(t *testing.T) windowsBox {
	return windowsBox{statetest.New(t, call.NewRegistry(Register)), &fakeNet{
		users:     map[string]*windowsUser{"bob": {name: "Bob", flags: flagLockedOut}},
		groups:    map[string][]string{"Users": {`PC\Bob`}, "Administrators": {`PC\Bob`}},
		passwords: map[string]string{},
	}, t}
}

func (b windowsBox) env() *call.Env {
	env := b.Env()
	_, _ = call.Kept(env, windowsAPI{}, func() (windowsAPI, error) { return windowsAPI{b.fakeNet}, nil })
	return env
}

// settle holds a state to the three rules, and returns its changes or its error.
func settle[T call.State](b windowsBox, args string) string {
	b.t.Helper()
	state, err := bind.Into[T](b.Args(args))
	if err != nil {
		b.t.Fatal(err)
	}
	writes := b.writes
	plan, err := state.Plan(b.t.Context(), b.env())
	if err != nil {
		return err.Error()
	} else if plan.Apply == nil || b.writes != writes {
		b.t.Fatalf("the plan of %s has no work, or did some", args)
	}
	report, err := call.Execute(b.t.Context(), plan)
	if err != nil {
		return err.Error()
	}
	if plan, err = state.Plan(b.t.Context(), b.env()); err != nil || plan.Apply != nil {
		b.t.Errorf("%s is left with %s, %v", args, plan.Comment, err)
	}
	return value.Repr(report.Changes)
}

func (b windowsBox) expect(got string, parts ...string) {
	b.t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) || strings.Contains(got, "s3cret") {
			b.t.Errorf("want %s and no password in %s", part, got)
		}
	}
}

func TestWindowsUsers(t *testing.T) {
	box := newWindowsBox(t)
	box.expect(settle[Present](box, `{name: Ann, password: s3cret, fullname: 'Doe, Ann', groups: [users], optional_groups: [none], home: 'D:\ann',
		win_homedrive: 'H:', win_profile: p, win_logonscript: s.cmd, win_description: Tester, expire: '2031-02-03', maxdays: 5, roomnumber: 4}`),
		"'groups': ['Users']", "'fullname': 'Doe, Ann'", "'homedrive': 'H:'", "'expiration_date': '2031-02-03 00:00:00'", "'password': '"+redacted)
	box.expect(settle[Present](box, "{name: ANN, password: other, groups: [administrators], win_description: Chief, expire: -1}"),
		"{'groups': ['Administrators'], 'comment': 'Chief', 'description': 'Chief', 'expiration_date': 'Never'}")
	box.expect(settle[Present](box, "{name: bob, password_lock: false}"), "{'account_locked': False}")
	box.expect(settle[Present](box, "{name: bob, uid: 5, hash_password: true}"), `cannot have "hash_password" or "uid"`)
	if box.passwords["Ann"] != "s3cret" {
		t.Errorf("the password is %q", box.passwords["Ann"])
	}
	_, err := box.env().
		Call(t.Context(), "user.update", nil, box.Args("{name: ann, password: new, account_disabled: true, password_never_expires: false}"))
	if err != nil || box.passwords["Ann"] != "new" || box.users["ann"].flags != flagDisabled {
		t.Errorf("got %+v, %v", box.users["ann"], err)
	}
	box.loggedIn = []uint32{2}
	box.expect(settle[Absent](box, "{name: ann}"), "is logged in")
	box.expect(settle[Absent](box, "{name: ann, force: true}"), "{'ann': 'removed'}")
}

func TestWindowsGroups(t *testing.T) {
	box := newWindowsBox(t)
	box.expect(settle[GroupPresent](box, `{name: Staff, members: [bob, corp\admins]}`), `'gid': None, 'members': ['CORP\\Admins', 'PC\\Bob']`)
	box.expect(settle[GroupPresent](box, `{name: staff, delusers: [.\BOB, nobody]}`), "Final")
	box.expect(settle[GroupPresent](box, "{name: administrators, members: [bbo]}"), `PC\bbo`)
	box.expect(strings.Join(box.groups["Administrators"], ","), `PC\Bob`)
	box.expect(settle[GroupPresent](box, "{name: staff, gid: 7}"), `cannot have "gid"`)
	box.expect(settle[GroupAbsent](box, "{name: STAFF}"), "{'STAFF': ''}")
}
