package user

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"brine/internal/call"
	"brine/internal/host/process"
)

// backend changes the machine's accounts.
type backend interface {
	addUser(ctx context.Context, name string, fields userFields, options creation) error
	modifyUser(ctx context.Context, name string, fields userFields) error
	deleteUser(ctx context.Context, name string, removeHome, force bool) error
	setPassword(ctx context.Context, name, hash string) error
	// setDays sets one of the fields that dayFields names.
	setDays(ctx context.Context, name string, field dayField, days string) error
	addGroup(ctx context.Context, name string, gid *int, system, nonUnique bool) error
	setGroupID(ctx context.Context, name string, gid int, nonUnique bool) error
	setMembers(ctx context.Context, name string, members []string) error
	deleteGroup(ctx context.Context, name string) error
}

func backendFor(env *call.Env) backend {
	return shadowTools{env}
}

// userFields is what to set of a user. An empty field is left as it is.
type userFields struct {
	uid                       *int
	gid, home, shell, newName string
	comment                   *string
	groups                    *[]string
	nonUnique, moveHome       bool
}

// creation is what matters only for a new user.
type creation struct {
	system, createHome, noLogInit bool
	ownGroup                      *bool
}

// shadowTools drives useradd and its kin.
type shadowTools struct{ env *call.Env }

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
