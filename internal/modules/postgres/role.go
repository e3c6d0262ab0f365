package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"brine/internal/call"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// Attributes are those of a role. One that is not given is left as it is.
type Attributes struct {
	// CreateDB lets the role create databases.
	CreateDB *bool `salt:"createdb"`
	// CreateRoles lets it create roles.
	CreateRoles *bool `salt:"createroles"`
	// Superuser lets it do anything.
	Superuser *bool `salt:"superuser"`
	// Replication lets it start replication.
	Replication *bool `salt:"replication"`
	// Inherit gives it the privileges of its groups.
	Inherit *bool `salt:"inherit"`
	// Login lets it log in. A new user may, and a new group may not.
	Login *bool `salt:"login"`
	// Encrypted is `scram-sha-256`, or `md5` or True. The default keeps a password that is right, and otherwise is the server's method.
	Encrypted value.Value `salt:"encrypted"`
	// Groups are roles to join. It leaves none.
	Groups bind.CommaList `salt:"groups"`
}

// RoleState is what a user and a group have in common.
type RoleState struct {
	// Name is the role.
	Name string `salt:"name,required"`
	Attributes
	// Password is the role's password or its hash, or False for none.
	Password value.Value `salt:"password"`
	// RefreshPassword sets the password on every run, for a server that does not show its hashes.
	RefreshPassword bool `salt:"refresh_password"`
	Server
}

// UserPresent ensures that a role exists that can log in.
type UserPresent struct {
	RoleState
	// DefaultPassword is the password of a new role, and is not enforced later.
	DefaultPassword value.Value `salt:"default_password"`
	// ValidUntil is when the password expires.
	ValidUntil string `salt:"valid_until"`

	connectionLimit *int
}

// GroupPresent ensures that a role exists for others to join.
type GroupPresent struct{ RoleState }

// Plan implements call.State.
func (a UserPresent) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	return a.plan(ctx, env, "User")
}

// Plan implements call.State.
func (a GroupPresent) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	return UserPresent{RoleState: a.RoleState}.plan(ctx, env, "Group")
}

type role struct {
	CreateDB, CreateRoles, Superuser, Replication, Inherit, Login, SameExpiry bool

	ConnectionLimit int
	Groups          []string
}

const groupsOfRole = `ARRAY(SELECT g.rolname FROM pg_auth_members m JOIN pg_roles g ON g.oid = m.roleid WHERE m.member = r.oid ORDER BY 1)`

func roleQuery(name string) string {
	return "SELECT 1 FROM pg_roles WHERE " + nameIs("rolname", name)
}

func (a UserPresent) plan(ctx context.Context, env *call.Env, kind string) (call.Plan, error) {
	current, err := selectOne[role](ctx, env, a.Server, fmt.Sprintf(`SELECT rolcreatedb AS createdb, rolcreaterole AS createroles,
		rolsuper AS superuser, rolreplication AS replication, rolinherit AS inherit, rolcanlogin AS login, rolconnlimit AS connectionlimit,
		coalesce(rolvaliduntil, 'infinity') = %s::timestamptz AS sameexpiry, %s AS groups FROM pg_roles r WHERE %s`,
		literal(cmp.Or(a.ValidUntil, "infinity")), groupsOfRole, nameIs("rolname", a.Name)))
	if err != nil {
		return cannotLook(err)
	}
	isNew, statement, done := current == nil, "ALTER ROLE ", "updated"
	if isNew {
		current, statement, done = &role{Inherit: true}, "CREATE ROLE ", "created"
		a.Login = cmp.Or(a.Login, new(kind == "User"))
		if a.Password == nil {
			a.Password = a.DefaultPassword
		}
	}
	update := &value.Dict{}
	options := a.options(current, update)
	password, err := a.passwordOption(ctx, env, isNew)
	if err != nil {
		return call.Plan{}, err
	}
	if password != "" {
		update.Set("password", true)
	}
	statements := []string{"BEGIN", statement + identifier(a.Name) + options + password}
	missing := slices.DeleteFunc(slices.Clone(a.Groups), func(group string) bool { return slices.Contains(current.Groups, group) })
	for _, group := range missing {
		statements = append(statements, "GRANT "+identifier(group)+" TO "+identifier(a.Name))
		update.Set("groups", value.ListOf(missing))
	}
	changes := value.DictOf(a.Name, update)
	switch {
	case isNew:
		changes.Set(a.Name, "Present")
	case update.Len() == 0:
		return call.Unchanged(kind + " " + a.Name + " is already present")
	}
	return call.Action{
		Would:     fmt.Sprintf("%s %s is set to be %s", kind, a.Name, done),
		Did:       fmt.Sprintf("The %s %s has been %s", strings.ToLower(kind), a.Name, done),
		Changes:   changes,
		Predicted: !isNew,
		Do:        a.action(env, append(statements, "COMMIT")...),
	}.Plan()
}

// options spells the attributes that differ, and notes them in update.
func (a UserPresent) options(current *role, update *value.Dict) (options string) {
	for _, flag := range []struct {
		name, keyword string
		wanted        *bool
		held          bool
	}{
		{"createdb", "CREATEDB", a.CreateDB, current.CreateDB},
		{"createroles", "CREATEROLE", a.CreateRoles, current.CreateRoles},
		{"superuser", "SUPERUSER", a.Superuser, current.Superuser},
		{"replication", "REPLICATION", a.Replication, current.Replication},
		{"inherit", "INHERIT", a.Inherit, current.Inherit},
		{"login", "LOGIN", a.Login, current.Login},
	} {
		if flag.wanted == nil || *flag.wanted == flag.held {
			continue
		}
		update.Set(flag.name, *flag.wanted)
		if flag.held {
			flag.keyword = "NO" + flag.keyword
		}
		options += " " + flag.keyword
	}
	if a.ValidUntil != "" && !current.SameExpiry {
		update.Set("valid_until", a.ValidUntil)
		options += clause("VALID UNTIL", a.ValidUntil, literal)
	}
	if limit := a.connectionLimit; limit != nil && *limit != current.ConnectionLimit {
		update.Set("connlimit", *limit)
		options += fmt.Sprint(" CONNECTION LIMIT ", *limit)
	}
	return options
}

// passwordOption spells the password, unless the role has it already.
func (a UserPresent) passwordOption(ctx context.Context, env *call.Env, isNew bool) (string, error) {
	var method string
	switch {
	case a.Password == nil:
		return "", nil
	case a.Encrypted == true || a.Encrypted == methodMD5:
		method = methodMD5
	case a.Encrypted == methodSCRAM:
		method = methodSCRAM
	case a.Encrypted != nil && a.Encrypted != false:
		return "", errors.New("encrypted must be md5, scram-sha-256 or a boolean")
	}
	password, err := bind.Text(a.Password)
	if err != nil {
		return "", fmt.Errorf("password %w", err)
	}
	none := a.Password == false || password == ""
	if !isNew && !a.RefreshPassword {
		stored, err := selectOne[struct{ Hash string }](
			ctx,
			env,
			a.Server,
			"SELECT rolpassword AS hash FROM pg_authid WHERE "+nameIs("rolname", a.Name),
		)
		if err != nil || stored == nil {
			return "", fmt.Errorf("cannot read the password's hash, which refresh_password does without: %w", err)
		}
		rightMethod := method == "" || methodOf(password) != "" || method == methodOf(stored.Hash)
		if none && stored.Hash == "" || !none && rightMethod && verifies(stored.Hash, a.Name, password) {
			return "", nil
		}
	}
	if none {
		return " PASSWORD NULL", nil
	}
	if method == "" {
		// Before version 10, the setting is a boolean and the method is MD5.
		scram, err := a.exists(ctx, env, "SELECT 1 WHERE current_setting('password_encryption') = 'scram-sha-256'")
		if err != nil {
			return "", err
		}
		if !scram {
			method = methodMD5
		}
	}
	hash, err := verifier(a.Name, password, method)
	return clause("ENCRYPTED PASSWORD", hash, literal), err
}

// UserAbsent ensures that a role does not exist.
type UserAbsent struct {
	// Name is the role.
	Name string `salt:"name,required"`
	Server
}

// GroupAbsent ensures that a group's role does not exist.
type GroupAbsent struct{ UserAbsent }

// Plan implements call.State.
func (a UserAbsent) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	return a.planDrop(ctx, env, "User", a.Name, roleQuery(a.Name), "DROP ROLE "+identifier(a.Name))
}

// Plan implements call.State.
func (a GroupAbsent) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	return a.planDrop(ctx, env, "Group", a.Name, roleQuery(a.Name), "DROP ROLE "+identifier(a.Name))
}
