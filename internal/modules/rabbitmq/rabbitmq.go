// Package rabbitmq manages the users, virtual hosts and plugins of RabbitMQ 3.8 and later.
package rabbitmq

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"brine/internal/call"
	"brine/internal/host/process"
	"brine/internal/lang/value"
)

// Register adds the rabbitmq modules.
func Register(r *call.Registry) {
	call.AddState[UserPresent](r, "rabbitmq_user.present")
	call.AddState[UserAbsent](r, "rabbitmq_user.absent")
	call.AddState[HostPresent](r, "rabbitmq_vhost.present")
	call.AddState[HostAbsent](r, "rabbitmq_vhost.absent")
	call.AddState[PluginEnabled](r, "rabbitmq_plugin.enabled")
	call.AddState[PluginDisabled](r, "rabbitmq_plugin.disabled")
	call.AddQuery[ListUsers](r, "rabbitmq.list_users")
	call.AddQuery[ListHosts](r, "rabbitmq.list_vhosts")
	call.AddQuery[UserExists](r, "rabbitmq.user_exists")
	call.AddQuery[HostExists](r, "rabbitmq.vhost_exists")
}

// Control is how the tools are run.
type Control struct {
	// RunAs is the system user who runs them.
	RunAs string `salt:"runas,keyword"`
}

// invocation is a command of rabbitmqctl. A password is its input.
type invocation struct {
	verb              string
	options, operands []string
	password          string
}

func (c Control) run(ctx context.Context, env *call.Env, each invocation) (process.Output, error) {
	return env.SucceedAs(ctx, c.RunAs, process.Command{
		Args:  slices.Concat([]string{"rabbitmqctl", "--quiet", each.verb}, each.options, []string{"--"}, each.operands),
		Env:   []string{"LC_ALL=C.UTF-8"},
		Stdin: strings.NewReader(each.password + "\n"),
	})
}

func (c Control) action(env *call.Env, invocations ...invocation) func(context.Context) error {
	return func(ctx context.Context) error {
		for _, each := range invocations {
			if _, err := c.run(ctx, env, each); err != nil {
				return err
			}
		}
		return nil
	}
}

// row has the columns of every listing.
type row struct {
	Name, User, Vhost, Configure, Write, Read string
	Tags                                      []string
}

type listingKey string

// unavailable is EX_UNAVAILABLE, with which rabbitmqctl reports a node that it cannot reach.
const unavailable = 69

var errDown = errors.New("the node does not answer")

// cannotLook allows for a server that an earlier state is to start.
func cannotLook(err error) (call.Plan, error) {
	if errors.Is(err, errDown) {
		return call.Blocked(err)
	}
	return call.CannotLook(err)
}

func (c Control) list(ctx context.Context, env *call.Env, verb string, operands ...string) ([]row, error) {
	return call.Observed(env, listingKey(fmt.Sprint(c, verb, operands)), func() (rows []row, err error) {
		output, err := c.run(ctx, env, invocation{verb: verb, options: []string{"--formatter", "json"}, operands: operands})
		if output.Code == unavailable {
			return nil, fmt.Errorf("%w: %w", errDown, err)
		}
		if err == nil && strings.TrimSpace(output.Stdout) != "" {
			err = json.Unmarshal([]byte(output.Stdout), &rows)
		}
		return rows, err
	})
}

// find returns the user or virtual host of some name, or nil.
func (c Control) find(ctx context.Context, env *call.Env, verb, name string) (*row, error) {
	rows, err := c.list(ctx, env, verb)
	if i := slices.IndexFunc(rows, func(each row) bool { return each.Name+each.User == name }); i >= 0 {
		return &rows[i], err
	}
	return nil, err
}

// Named is one user, virtual host or plugin.
type Named struct {
	// Name is its name.
	Name string `salt:"name,required"`
	Control
}

// UserPresent ensures that a user exists.
type UserPresent struct {
	Named
	// Password is the user's password. A new user without one cannot log in by password.
	Password *string `salt:"password"`
	// Force sets the password on every run, or with none clears it.
	Force bool `salt:"force"`
	// Tags are all of the user's tags.
	Tags []string `salt:"tags"`
	// Permissions lists dicts, each from a virtual host to its patterns for configure, write and read.
	Permissions []*value.Dict `salt:"perms"`
}

// refusedLogin is EX_DATAERR, with which authenticate_user reports a wrong password.
const refusedLogin = 65

func (a UserPresent) passwordWork(ctx context.Context, env *call.Env, isNew bool) ([]invocation, error) {
	name := []string{a.Name}
	switch {
	case a.Password != nil && (*a.Password != strings.TrimSpace(*a.Password) || *a.Password == "" || strings.Contains(*a.Password, "\n")):
		return nil, errors.New("rabbitmqctl cannot read a password that is empty, has a line break, or starts or ends with a space")
	case isNew && a.Password == nil:
		return []invocation{{"add_user", nil, name, rand.Text()}, {"clear_password", nil, name, ""}}, nil
	case isNew:
		return []invocation{{"add_user", nil, name, *a.Password}}, nil
	case a.Password == nil && a.Force:
		return []invocation{{"clear_password", nil, name, ""}}, nil
	case a.Password == nil:
		return nil, nil
	case !a.Force:
		if output, err := a.run(ctx, env, invocation{"authenticate_user", nil, name, *a.Password}); output.Code != refusedLogin {
			return nil, err
		}
	}
	return []invocation{{"change_password", nil, name, *a.Password}}, nil
}

func (a UserPresent) permissionWork(held []row, changes *value.Dict) (work []invocation, err error) {
	old, now := &value.Dict{}, &value.Dict{}
	describe := func(r row) *value.Dict {
		return value.DictOf("configure", r.Configure, "write", r.Write, "read", r.Read)
	}
	for _, entry := range a.Permissions {
		for host, given := range entry.All() {
			patterns := value.OneOrMany(given)
			if len(patterns) != 3 {
				return nil, fmt.Errorf("the perms for %s must be three patterns: configure, write and read", value.Str(host))
			}
			wanted := row{Vhost: value.Str(host), Configure: value.Str(patterns[0]), Write: value.Str(patterns[1]), Read: value.Str(patterns[2])}
			if i := slices.IndexFunc(held, func(each row) bool { return each.Vhost == wanted.Vhost }); i >= 0 {
				if value.Equal(describe(held[i]), describe(wanted)) {
					continue
				}
				old.Set(host, describe(held[i]))
			}
			now.Set(host, describe(wanted))
			changes.Set("perms", value.DictOf("old", old, "new", now))
			work = append(
				work,
				invocation{
					verb:     "set_permissions",
					options:  []string{"-p", wanted.Vhost},
					operands: []string{a.Name, wanted.Configure, wanted.Write, wanted.Read},
				},
			)
		}
	}
	return work, nil
}

// Plan implements call.State.
func (a UserPresent) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	user, err := a.find(ctx, env, "list_users", a.Name)
	if err != nil {
		return cannotLook(err)
	}
	work, err := a.passwordWork(ctx, env, user == nil)
	changes := &value.Dict{}
	var held []row
	if user == nil {
		user = &row{}
		changes.Set("user", value.DictOf("old", "", "new", a.Name))
	} else if err == nil && a.Permissions != nil {
		held, err = a.list(ctx, env, "list_user_permissions", a.Name)
	}
	if work != nil && changes.Len() == 0 {
		changes.Set("password", value.DictOf("old", "", "new", "Set password."))
	}
	tags := slices.Compact(slices.Sorted(strings.FieldsSeq(strings.Join(a.Tags, " "))))
	if a.Tags != nil && !slices.Equal(tags, slices.Sorted(slices.Values(user.Tags))) {
		work = append(work, invocation{verb: "set_user_tags", operands: append([]string{a.Name}, tags...)})
		changes.Set("tags", value.DictOf("old", value.ListOf(user.Tags), "new", value.ListOf(tags)))
	}
	more, permissionErr := a.permissionWork(held, changes)
	if err = errors.Join(err, permissionErr); err != nil {
		return call.Plan{}, err
	}
	if changes.Len() == 0 {
		return call.Unchanged("'" + a.Name + "' is already in the desired state.")
	}
	return call.Foreseen(
		"Configuration for '"+a.Name+"' will change.",
		"'"+a.Name+"' was configured.",
		changes,
		a.action(env, append(work, more...)...),
	)
}

// UserAbsent ensures that a user does not exist.
type UserAbsent struct{ Named }

// Plan implements call.State.
func (a UserAbsent) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	subject := "The user '" + a.Name + "'"
	switch user, err := a.find(ctx, env, "list_users", a.Name); {
	case err != nil:
		return cannotLook(err)
	case user == nil:
		return call.Unchanged(subject + " is not present.")
	}
	return call.Foreseen(subject+" will be removed.", subject+" was removed.", value.DictOf("name", value.DictOf("old", a.Name, "new", "")),
		a.action(env, invocation{verb: "delete_user", operands: []string{a.Name}}))
}

// HostPresent ensures that a virtual host exists.
type HostPresent struct{ Named }

// Plan implements call.State.
func (a HostPresent) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	subject := "Virtual Host '" + a.Name + "'"
	switch host, err := a.find(ctx, env, "list_vhosts", a.Name); {
	case err != nil:
		return cannotLook(err)
	case host != nil:
		return call.Unchanged(subject + " already exists.")
	}
	return call.Foreseen(subject+" will be created.", subject+" was created.", value.DictOf("old", "", "new", a.Name),
		a.action(env, invocation{verb: "add_vhost", operands: []string{a.Name}}))
}

// HostAbsent ensures that a virtual host does not exist.
type HostAbsent struct{ Named }

// Plan implements call.State.
func (a HostAbsent) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	subject := "Virtual Host '" + a.Name + "'"
	switch host, err := a.find(ctx, env, "list_vhosts", a.Name); {
	case err != nil:
		return cannotLook(err)
	case host == nil:
		return call.Unchanged(subject + " is not present.")
	}
	return call.Foreseen(subject+" will be removed.", subject+" was removed.", value.DictOf("old", a.Name, "new", ""),
		a.action(env, invocation{verb: "delete_vhost", operands: []string{a.Name}}))
}

func (a Named) planPlugin(ctx context.Context, env *call.Env, verb string, changes *value.Dict) (call.Plan, error) {
	plugins := func(ctx context.Context, args ...string) (process.Output, error) {
		return env.SucceedAs(ctx, a.RunAs, process.Command{Args: append([]string{"rabbitmq-plugins", "--quiet"}, args...)})
	}
	listed, err := plugins(ctx, "list", "-m", "-e")
	if err != nil {
		return cannotLook(err)
	}
	subject := "Plugin '" + a.Name + "'"
	if slices.Contains(strings.Fields(listed.Stdout), a.Name) == (verb == "enable") {
		return call.Unchanged(subject + " is already " + verb + "d.")
	}
	return call.Foreseen(subject+" is set to be "+verb+"d.", subject+" was "+verb+"d.", changes, func(ctx context.Context) error {
		_, err := plugins(ctx, verb, "--", a.Name)
		return err
	})
}

// PluginEnabled ensures that a plugin is enabled.
type PluginEnabled struct{ Named }

// Plan implements call.State.
func (a PluginEnabled) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	return a.planPlugin(ctx, env, "enable", value.DictOf("old", "", "new", a.Name))
}

// PluginDisabled ensures that a plugin is disabled.
type PluginDisabled struct{ Named }

// Plan implements call.State.
func (a PluginDisabled) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	return a.planPlugin(ctx, env, "disable", value.DictOf("old", a.Name, "new", ""))
}

// ListUsers returns each user's tags.
type ListUsers struct{ Control }

// Run implements call.Function.
func (a ListUsers) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	rows, err := a.list(ctx, env, "list_users")
	users := &value.Dict{}
	for _, each := range rows {
		users.Set(each.User, value.ListOf(each.Tags))
	}
	return users, err
}

// ListHosts lists the virtual hosts.
type ListHosts struct{ Control }

// Run implements call.Function.
func (a ListHosts) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	rows, err := a.list(ctx, env, "list_vhosts")
	hosts := value.NewList()
	for _, each := range rows {
		hosts.Append(each.Name)
	}
	return hosts, err
}

// UserExists reports whether a user exists.
type UserExists struct{ Named }

// Run implements call.Function.
func (a UserExists) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	user, err := a.find(ctx, env, "list_users", a.Name)
	return user != nil, err
}

// HostExists reports whether a virtual host exists.
type HostExists struct{ Named }

// Run implements call.Function.
func (a HostExists) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	host, err := a.find(ctx, env, "list_vhosts", a.Name)
	return host != nil, err
}
