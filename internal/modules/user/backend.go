package user

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"brine/internal/call"
	"brine/internal/host/account"
	"brine/internal/host/process"
	"brine/internal/lang/value"
)

// backend reads and changes the machine's accounts.
type backend interface {
	// user returns nil if none has that name.
	user(ctx context.Context, name string) (*profile, error)
	userNames() ([]string, error)
	// group also finds one by its id.
	group(ctx context.Context, name string) (account.Group, error)
	groups() ([]account.Group, error)
	groupInfo(group account.Group) *value.Dict
	sameName(a, b string) bool
	// memberName spells a user as a group's members are spelt.
	memberName(name string) string
	// adapt returns a state as it applies to this kind of account.
	adapt(state Present) (Present, error)

	addUser(ctx context.Context, name string, fields userFields, options creation) error
	modifyUser(ctx context.Context, name string, fields userFields) error
	deleteUser(ctx context.Context, name string, removeHome, force bool) error
	addGroup(ctx context.Context, name string, gid *int, system, nonUnique bool) error
	setGroupID(ctx context.Context, name string, gid int, nonUnique bool) error
	setMembers(ctx context.Context, name string, members []string) error
	deleteGroup(ctx context.Context, name string) error
}

// windowsAPI is kept for a job. It holds nil on other systems.
type windowsAPI struct{ netAPI }

func backendFor(env *call.Env) backend {
	if api, _ := call.Kept(env, windowsAPI{}, func() (windowsAPI, error) { return windowsAPI{nativeAPI()}, nil }); api.netAPI != nil {
		return sam{env, api.netAPI}
	}
	return shadowTools{env}
}

func onWindows(env *call.Env) bool {
	_, ok := backendFor(env).(sam)
	return ok
}

// userFields is what to set of a user. An empty field is left as it is.
type userFields struct {
	uid                       *int
	gid, home, shell, newName string
	comment                   *string
	groups                    *[]string
	nonUnique, moveHome       bool
	windows                   windowsEdit
}

// creation is what matters only for a new user.
type creation struct {
	system, createHome, noLogInit bool
	ownGroup                      *bool
}

// shadowTools drives useradd and its kin.
type shadowTools struct{ env *call.Env }

func (s shadowTools) userNames() ([]string, error) {
	users, err := s.env.Accounts().LocalUsers()
	names := make([]string, len(users))
	for i, user := range users {
		names[i] = user.Name
	}
	return names, err
}

func (s shadowTools) group(ctx context.Context, name string) (account.Group, error) {
	return s.env.Accounts().Group(ctx, name)
}

func (s shadowTools) groups() ([]account.Group, error) { return s.env.Accounts().LocalGroups() }

func (shadowTools) groupInfo(group account.Group) *value.Dict {
	return value.DictOf("name", group.Name, "passwd", group.Password, "gid", group.GID, "members", value.ListOf(group.Members))
}

func (shadowTools) sameName(a, b string) bool { return a == b }

func (shadowTools) memberName(name string) string { return name }

func (shadowTools) adapt(state Present) (Present, error) { return state, nil }

func (s shadowTools) run(ctx context.Context, name string, args ...string) error {
	defer s.env.Changed()
	_, err := s.env.Tool(ctx, append(args, "--", name)...)
	return err
}

func flag(args []string, set bool, words ...string) []string {
	if set {
		return append(args, words...)
	}
	return args
}

func (f userFields) flags(program string) []string {
	args := []string{program}
	if f.uid != nil {
		args = flag(append(args, "--uid", strconv.Itoa(*f.uid)), f.nonUnique, "--non-unique")
	}
	if f.comment != nil {
		args = append(args, "--comment", *f.comment)
	}
	if f.groups != nil {
		args = append(args, "--groups", strings.Join(*f.groups, ","))
	}
	args = flag(args, f.gid != "", "--gid", f.gid)
	args = flag(args, f.home != "", "-d", f.home)
	args = flag(args, f.moveHome && f.home != "", "--move-home")
	args = flag(args, f.shell != "", "--shell", f.shell)
	return flag(args, f.newName != "", "--login", f.newName)
}

func (s shadowTools) addUser(ctx context.Context, name string, fields userFields, options creation) error {
	args := flag(fields.flags("useradd"), options.system, "--system")
	args = flag(args, options.createHome, "--create-home")
	args = flag(args, !options.createHome, "--no-create-home")
	args = flag(args, options.noLogInit, "--no-log-init")
	if own := options.ownGroup; own != nil {
		args = flag(args, *own && fields.gid == "", "--user-group")
		args = flag(args, !*own, "--no-user-group")
	}
	return s.run(ctx, name, args...)
}

func (s shadowTools) modifyUser(ctx context.Context, name string, fields userFields) error {
	if args := fields.flags("usermod"); len(args) > 1 {
		return s.run(ctx, name, args...)
	}
	return nil
}

func (s shadowTools) deleteUser(ctx context.Context, name string, removeHome, force bool) error {
	return s.run(ctx, name, flag(flag([]string{"userdel"}, removeHome, "--remove"), force, "--force")...)
}

// setPassword passes the hash as input, where other users cannot see it.
func (s shadowTools) setPassword(ctx context.Context, name, hash string) error {
	if strings.ContainsAny(name+hash, ":\r\n\x00") {
		return errors.New("a user's name and password hash cannot hold a colon or a line break")
	}
	if hash == "" {
		return s.run(ctx, name, "passwd", "--delete")
	}
	defer s.env.Changed()
	_, err := s.env.Succeed(ctx, process.Command{Args: []string{"chpasswd", "--encrypted"}, Stdin: strings.NewReader(name + ":" + hash + "\n")})
	return err
}

func (s shadowTools) setDays(ctx context.Context, name string, field dayField, days string) error {
	return s.run(ctx, name, "chage", field.flag, days)
}

func (s shadowTools) addGroup(ctx context.Context, name string, gid *int, system, nonUnique bool) error {
	args := flag([]string{"groupadd"}, system, "--system")
	if gid != nil {
		args = flag(append(args, "--gid", strconv.Itoa(*gid)), nonUnique, "--non-unique")
	}
	return s.run(ctx, name, args...)
}

func (s shadowTools) setGroupID(ctx context.Context, name string, gid int, nonUnique bool) error {
	return s.run(ctx, name, flag([]string{"groupmod", "--gid", strconv.Itoa(gid)}, nonUnique, "--non-unique")...)
}

func (s shadowTools) setMembers(ctx context.Context, name string, members []string) error {
	if err := s.run(ctx, name, "gpasswd", "--members", strings.Join(members, ",")); err != nil {
		return fmt.Errorf("cannot set the members of %s: %w", name, err)
	}
	return nil
}

func (s shadowTools) deleteGroup(ctx context.Context, name string) error {
	return s.run(ctx, name, "groupdel")
}
