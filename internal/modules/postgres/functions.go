package postgres

import (
	"context"
	"encoding/csv"
	"strings"

	"brine/internal/call"
	"brine/internal/lang/json"
	"brine/internal/lang/value"
)

// byName returns the rows of a query, each under its column `key`.
func (c Connection) byName(ctx context.Context, env *call.Env, query string) (value.Value, error) {
	text, err := Server(c).selectJSON(ctx, env, query)
	if err != nil {
		return nil, err
	}
	rows, err := json.Load(text, nil)
	named := &value.Dict{}
	for _, row := range value.OneOrMany(rows) {
		name, _ := row.(*value.Dict).Delete("key")
		named.Set(name, row)
	}
	return named, err
}

// Version returns the server's version.
type Version struct{ Connection }

// Run implements call.Function.
func (a Version) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	text, err := Server(a.Connection).psql(ctx, env, "SHOW server_version;\n", "--tuples-only")
	return strings.TrimSpace(text), err
}

// DatabaseList describes each database.
type DatabaseList struct{ Connection }

// Run implements call.Function.
func (a DatabaseList) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return a.byName(ctx, env, `SELECT datname AS key, pg_get_userbyid(datdba) AS "Owner", pg_encoding_to_char(encoding) AS "Encoding",
		datcollate AS "Collate", datctype AS "Ctype", coalesce(datacl::text, '') AS "Access privileges", spcname AS "Tablespace"
		FROM pg_database JOIN pg_tablespace t ON t.oid = dattablespace`)
}

// UserList describes each role.
type UserList struct{ Connection }

// Run implements call.Function.
func (a UserList) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return a.byName(ctx, env, `SELECT rolname AS key, rolsuper AS superuser, rolinherit AS "inherits privileges", rolcreaterole AS "can create roles",
		rolcreatedb AS "can create databases", rolcanlogin AS "can login", rolreplication AS replication, rolconnlimit AS connections,
		rolvaliduntil::timestamp(0) AS "expiry time", coalesce(rolconfig::text, '') AS "defaults variables", `+groupsOfRole+` AS groups FROM pg_roles r`)
}

// Named is a function's one object.
type Named struct {
	// Name is the object's name.
	Name string `salt:"name,required"`
	Connection
}

// DatabaseExists reports whether a database exists.
type DatabaseExists struct{ Named }

// Run implements call.Function.
func (a DatabaseExists) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return Server(a.Connection).exists(ctx, env, databaseQuery(a.Name))
}

// UserExists reports whether a role exists.
type UserExists struct{ Named }

// Run implements call.Function.
func (a UserExists) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return Server(a.Connection).exists(ctx, env, roleQuery(a.Name))
}

// IsInstalledExtension reports whether an extension is installed in `maintenance_db`.
type IsInstalledExtension struct{ Named }

// Run implements call.Function.
func (a IsInstalledExtension) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return Server(a.Connection).exists(ctx, env, extensionQuery(a.Name))
}

// Query runs one query, and returns its rows as dicts of text.
type Query struct {
	// Query is the SQL.
	Query string `salt:"query,required"`
	Connection
	// Write lets it change data.
	Write bool `salt:"write"`
}

// Run implements call.Function.
func (a Query) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	access := "READ ONLY"
	if a.Write {
		access = "READ WRITE"
	}
	// \gexec hands the text to the server, so that psql finds none of its own commands in it.
	statement := "COPY (" + strings.TrimRight(a.Query, "; \t\r\n") + "\n) TO STDOUT WITH (FORMAT csv, HEADER, FORCE_QUOTE *, NULL '')"
	text, err := Server(a.Connection).psql(ctx, env, "SET datestyle TO ISO, MDY; BEGIN "+access+";\nSELECT "+literal(statement)+" \\gexec\nCOMMIT;\n")
	if err != nil {
		return nil, err
	}
	// A row of one NULL is an empty line, which a CSV reader would pass over.
	var lines strings.Builder
	quoted := false
	for line := range strings.Lines(text) {
		if line == "\n" && !quoted {
			line = "\"\"\n"
		}
		quoted = quoted != (strings.Count(line, `"`)%2 == 1)
		lines.WriteString(line)
	}
	records, err := csv.NewReader(strings.NewReader(lines.String())).ReadAll()
	rows := value.NewList()
	for _, record := range records[min(1, len(records)):] {
		row := &value.Dict{}
		for i, column := range records[0] {
			row.Set(column, record[i])
		}
		rows.Append(row)
	}
	return rows, err
}

// DatabaseCreate creates a database, or changes one that exists.
type DatabaseCreate struct {
	Named
	DatabaseOptions
}

// Run implements call.Function.
func (a DatabaseCreate) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return call.Enforce(ctx, env, DatabasePresent{a.Name, a.DatabaseOptions, Server(a.Connection)})
}

// DatabaseRemove removes a database.
type DatabaseRemove struct{ Named }

// Run implements call.Function.
func (a DatabaseRemove) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return call.Enforce(ctx, env, DatabaseAbsent{a.Name, Server(a.Connection)})
}

// UserRemove removes a role.
type UserRemove struct {
	// Name is the role.
	Name string `salt:"username,required"`
	Connection
}

// Run implements call.Function.
func (a UserRemove) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return call.Enforce(ctx, env, UserAbsent{a.Name, Server(a.Connection)})
}

// GroupRemove removes a group's role.
type GroupRemove struct {
	// Name is the role.
	Name string `salt:"groupname,required"`
	Connection
}

// Run implements call.Function.
func (a GroupRemove) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return UserRemove(a).Run(ctx, env)
}

// RoleOptions are a role's attributes as the execution functions take them.
type RoleOptions struct {
	Attributes
	// Password is the role's password or its hash, or False for none.
	Password value.Value `salt:"rolepassword"`
}

func (o RoleOptions) state(name string, connection Connection) RoleState {
	return RoleState{Name: name, Attributes: o.Attributes, Password: o.Password, RefreshPassword: true, Server: Server(connection)}
}

// UserCreate creates a role that can log in, or changes one that exists.
type UserCreate struct {
	UserRemove
	RoleOptions
	// ConnectionLimit is the most connections that it may have.
	ConnectionLimit *int `salt:"connlimit"`
	// ValidUntil is when the password expires.
	ValidUntil string `salt:"valid_until"`
}

// Run implements call.Function.
func (a UserCreate) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return call.Enforce(ctx, env, UserPresent{RoleState: a.state(a.Name, a.Connection), ValidUntil: a.ValidUntil, connectionLimit: a.ConnectionLimit})
}

// GroupCreate creates a role for others to join, or changes one that exists.
type GroupCreate struct {
	GroupRemove
	RoleOptions
}

// Run implements call.Function.
func (a GroupCreate) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return call.Enforce(ctx, env, GroupPresent{a.state(a.Name, a.Connection)})
}

// ExtensionCreate installs, moves or upgrades an extension.
type ExtensionCreate struct {
	ExtensionOptions
	Connection
}

// Run implements call.Function.
func (a ExtensionCreate) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return call.Enforce(ctx, env, ExtensionPresent{a.ExtensionOptions, Server(a.Connection)})
}

// ExtensionDrop removes an extension.
type ExtensionDrop struct {
	ExtensionRemoval
	Connection
}

// Run implements call.Function.
func (a ExtensionDrop) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return call.Enforce(ctx, env, ExtensionAbsent{a.ExtensionRemoval, Server(a.Connection)})
}

// PrivilegesGrant gives a role some privileges.
type PrivilegesGrant struct {
	Grant
	Connection
}

// Run implements call.Function.
func (a PrivilegesGrant) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return call.Enforce(ctx, env, PrivilegesPresent{a.Grant, Server(a.Connection)})
}

// PrivilegesRevoke takes some privileges from a role.
type PrivilegesRevoke struct{ PrivilegesGrant }

// Run implements call.Function.
func (a PrivilegesRevoke) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return call.Enforce(ctx, env, PrivilegesAbsent{a.Grant, Server(a.Connection)})
}

// HasPrivileges reports whether a role has all of some privileges.
type HasPrivileges struct{ PrivilegesGrant }

// Run implements call.Function.
func (a HasPrivileges) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	plan, err := a.plan(ctx, env, Server(a.Connection), true)
	return plan.Apply == nil, err
}
