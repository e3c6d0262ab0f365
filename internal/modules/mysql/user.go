package mysql

import (
	"cmp"
	"context"
	"crypto/sha1"
	"errors"
	"fmt"
	"strings"

	"brine/internal/call"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

const nativePlugin = "mysql_native_password"

// Authentication is how a user logs in.
type Authentication struct {
	// Password is the password.
	Password string `salt:"password"`
	// PasswordHash is the password as the server stores it. `password` comes first.
	PasswordHash string `salt:"password_hash"`
	// AllowPasswordless lets both be left out.
	AllowPasswordless bool `salt:"allow_passwordless"`
	// UnixSocket, with no password, lets only the system user of the same name log in.
	UnixSocket bool `salt:"unix_socket"`

	_ bind.Ignored `salt:"password_column"`

	// Plugin is the authentication plugin.
	Plugin string `salt:"auth_plugin" default:"mysql_native_password"`
}

// UserPresent ensures that a user exists, with a password.
type UserPresent struct {
	UserAbsent
	Authentication
}

// stored returns what the plugin keeps for the password, if that is known beforehand.
func (a Authentication) stored() (string, bool) {
	if a.Password == "" {
		return a.PasswordHash, true
	}
	once := sha1.Sum([]byte(a.Password))
	return fmt.Sprintf("*%X", sha1.Sum(once[:])), a.Plugin == nativePlugin
}

func (a Authentication) passwordless() bool { return a.Password == "" && a.PasswordHash == "" }

func (a Authentication) clause(mariaDB bool) string {
	plugin := " IDENTIFIED WITH " + identifier(a.Plugin)
	switch hash, known := a.stored(); {
	case a.passwordless():
		return plugin
	case known:
		return plugin + " AS " + literal(hash)
	case mariaDB:
		return plugin + " USING PASSWORD(" + literal(a.Password) + ")"
	}
	return plugin + " BY " + literal(a.Password)
}

// matches reports whether an account's credentials are those wanted. A salted hash is tried by logging in.
func (a UserPresent) matches(ctx context.Context, env *call.Env, credentials []string) bool {
	if cmp.Or(credentials[0], nativePlugin) != a.Plugin {
		return false
	}
	if hash, known := a.stored(); known {
		return hash == credentials[1]
	}
	login, err := a.withSettings(ctx, env)
	if err != nil {
		return false
	}
	login.Login, login.Secret, login.Schema, login.OptionFile = a.Name, a.Password, "", ""
	who, err := login.send(ctx, env, "SELECT CURRENT_USER();\n", "--skip-column-names")
	return err == nil && strings.TrimSpace(who) == a.account().String()
}

// Plan implements call.State.
func (a UserPresent) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	if a.passwordless() && !a.AllowPasswordless {
		return call.Plan{}, errors.New("give password or password_hash, unless allow_passwordless is True")
	}
	version, err := a.version(ctx, env)
	if err != nil {
		return call.CannotLook(err)
	}
	mariaDB, who := strings.Contains(version, "MariaDB"), a.account()
	if a.passwordless() && a.UnixSocket {
		a.Plugin = "auth_socket"
		if mariaDB {
			a.Plugin = "unix_socket"
		}
	}
	credentials, err := a.credentials(ctx, env, who)
	user, done := " USER "+who.quoted()+a.clause(mariaDB), "changed"
	switch {
	case err != nil:
		return call.Plan{}, err
	case credentials == nil:
		return call.Pending(
			fmt.Sprintf("User %s is set to be added", who),
			fmt.Sprintf("The user %s has been added", who),
			value.DictOf(a.Name, "Present"),
			a.action(env, "CREATE"+user),
		)
	case !a.matches(ctx, env, credentials):
		if a.passwordless() {
			done = "cleared"
		}
		return call.Pending(
			fmt.Sprintf("Password for user %s is set to be %s", who, done),
			fmt.Sprintf("Password for user %s has been %s", who, done),
			value.DictOf(a.Name, "Updated"),
			a.action(env, "ALTER"+user),
		)
	case a.passwordless():
		return call.Unchanged(fmt.Sprintf("User %s is already present with passwordless login", who))
	}
	return call.Unchanged(fmt.Sprintf("User %s is already present with the desired password", who))
}

// UserAbsent ensures that a user does not exist.
type UserAbsent struct {
	// Name is the user.
	Name string `salt:"name,required"`
	// Host is where the user connects from.
	Host string `salt:"host" default:"localhost"`
	Connection
}

func (a UserAbsent) account() account { return account{a.Name, a.Host} }

// Plan implements call.State.
func (a UserAbsent) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	subject := "User " + a.account().String()
	switch credentials, err := a.credentials(ctx, env, a.account()); {
	case err != nil:
		return call.CannotLook(err)
	case credentials == nil:
		return call.Unchanged(subject + " is not present, so it cannot be removed")
	}
	return call.Pending(
		subject+" is set to be removed",
		subject+" has been removed",
		value.DictOf(a.Name, "Absent"),
		a.action(env, "DROP USER "+a.account().quoted()),
	)
}

// UserRemove removes a user.
type UserRemove struct {
	// Name is the user.
	Name string `salt:"user,required"`
	// Host is where the user connects from.
	Host string `salt:"host" default:"localhost"`
	Connection
}

// Run implements call.Function.
func (a UserRemove) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return call.Enforce(ctx, env, UserAbsent(a))
}

// UserCreate creates a user, or sets the password of one that exists.
type UserCreate struct {
	UserRemove
	Authentication
}

// Run implements call.Function.
func (a UserCreate) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return call.Enforce(ctx, env, UserPresent{UserAbsent(a.UserRemove), a.Authentication})
}

// UserExists reports whether a user exists, and has the password if one is given.
type UserExists struct{ UserCreate }

// Run implements call.Function.
func (a UserExists) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	user := UserPresent{UserAbsent(a.UserRemove), a.Authentication}
	credentials, err := a.credentials(ctx, env, user.account())
	if credentials == nil || a.passwordless() {
		return credentials != nil, err
	}
	user.Plugin = cmp.Or(credentials[0], nativePlugin)
	return user.matches(ctx, env, credentials), nil
}

// UserList lists the users, each as its `User` and `Host`.
type UserList struct{ Connection }

// Run implements call.Function.
func (a UserList) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	rows, err := a.rows(ctx, env, "SELECT User, Host FROM mysql.user")
	users := value.NewList()
	for _, row := range rows {
		users.Append(value.DictOf("User", row[0], "Host", row[1]))
	}
	return users, err
}

// UserGrants lists a user's grants, or returns False if there is no such user.
type UserGrants struct{ UserRemove }

// Run implements call.Function.
func (a UserGrants) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	lines, err := a.showGrants(ctx, env, account{a.Name, a.Host})
	if lines == nil {
		return false, err
	}
	return value.ListOf(lines), err
}
