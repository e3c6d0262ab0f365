// Package postgres manages PostgreSQL's roles, databases, schemas, extensions and privileges through psql.
package postgres

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"brine/internal/call"
	"brine/internal/host/process"
	"brine/internal/lang/value"
	"brine/internal/modules/config"
)

// Register adds the postgres modules.
func Register(r *call.Registry) {
	call.AddState[UserPresent](r, "postgres_user.present")
	call.AddState[UserAbsent](r, "postgres_user.absent")
	call.AddState[GroupPresent](r, "postgres_group.present")
	call.AddState[GroupAbsent](r, "postgres_group.absent")
	call.AddState[DatabasePresent](r, "postgres_database.present")
	call.AddState[DatabaseAbsent](r, "postgres_database.absent")
	call.AddState[SchemaPresent](r, "postgres_schema.present")
	call.AddState[SchemaAbsent](r, "postgres_schema.absent")
	call.AddState[ExtensionPresent](r, "postgres_extension.present")
	call.AddState[ExtensionAbsent](r, "postgres_extension.absent")
	call.AddState[PrivilegesPresent](r, "postgres_privileges.present")
	call.AddState[PrivilegesAbsent](r, "postgres_privileges.absent")
	call.AddState[ClusterPresent](r, "postgres_cluster.present")
	call.AddState[ClusterAbsent](r, "postgres_cluster.absent")

	call.AddQuery[Version](r, "postgres.version")
	call.AddQuery[DatabaseList](r, "postgres.db_list")
	call.AddQuery[DatabaseExists](r, "postgres.db_exists")
	call.AddQuery[UserList](r, "postgres.user_list")
	call.AddQuery[UserExists](r, "postgres.user_exists")
	call.AddQuery[IsInstalledExtension](r, "postgres.is_installed_extension")
	call.AddQuery[HasPrivileges](r, "postgres.has_privileges")
	call.AddFunction[Query](r, "postgres.psql_query")
	call.AddFunction[DatabaseCreate](r, "postgres.db_create", "postgres.db_alter")
	call.AddFunction[DatabaseRemove](r, "postgres.db_remove")
	call.AddFunction[UserCreate](r, "postgres.user_create", "postgres.user_update")
	call.AddFunction[UserRemove](r, "postgres.user_remove")
	call.AddFunction[GroupCreate](r, "postgres.group_create", "postgres.group_update")
	call.AddFunction[GroupRemove](r, "postgres.group_remove")
	call.AddFunction[ExtensionCreate](r, "postgres.create_extension")
	call.AddFunction[ExtensionDrop](r, "postgres.drop_extension")
	call.AddFunction[PrivilegesGrant](r, "postgres.privileges_grant")
	call.AddFunction[PrivilegesRevoke](r, "postgres.privileges_revoke")
}

// Server is how a state reaches PostgreSQL.
type Server struct {
	// Role is the role to connect as. The default is the setting `postgres.user`.
	Role string `salt:"db_user"`
	// Host is the server's name or the folder of its socket. The default is the setting `postgres.host`.
	Host string `salt:"db_host"`
	// Port is the server's port. The default is the setting `postgres.port`.
	Port string `salt:"db_port"`
	// Database is the one to connect to. The default is the setting `postgres.maintenance_db`, or `postgres`.
	Database string `salt:"maintenance_db"`
	// Secret is the password to connect with. The default is the setting `postgres.pass`.
	Secret string `salt:"db_password"`
	// Account is the system user who runs psql. The default for a local server is `postgres`.
	Account string `salt:"user"`
}

// Connection is Server as the execution functions spell it.
type Connection struct {
	// Role is the role to connect as.
	Role string `salt:"user"`
	// Host is the server's name or the folder of its socket.
	Host string `salt:"host"`
	// Port is the server's port.
	Port string `salt:"port"`
	// Database is the one to connect to.
	Database string `salt:"maintenance_db"`
	// Secret is the password to connect with.
	Secret string `salt:"password"`
	// Account is the system user who runs psql.
	Account string `salt:"runas"`
}

func (s Server) in(database string) Server {
	s.Database = database
	return s
}

// psql runs a script. Everything that a user wrote travels in the input or the environment, and none of it as an argument.
func (s Server) psql(ctx context.Context, env *call.Env, script string, options ...string) (string, error) {
	// psql would drop the rest of the line, and with it a closing quote.
	if strings.ContainsRune(script, 0) {
		return "", errors.New("PostgreSQL takes no NUL character in a name or a value")
	}
	var programs string
	for name, field := range map[string]*string{"user": &s.Role, "host": &s.Host, "port": &s.Port, "maintenance_db": &s.Database, "pass": &s.Secret, "bins_dir": &programs} {
		if err := config.Fill(ctx, env, "postgres."+name, field); err != nil {
			return "", err
		}
	}
	command := process.Command{
		Args:  append([]string{filepath.Join(programs, "psql"), "--no-psqlrc", "--no-password", "--quiet", "--no-align", "--set=ON_ERROR_STOP=1", "--set=VERBOSITY=terse"}, options...),
		Env:   []string{"PGCLIENTENCODING=UTF8", "PGDATABASE=" + cmp.Or(s.Database, "postgres")},
		Stdin: strings.NewReader(script),
	}
	for name, given := range map[string]string{"PGUSER": s.Role, "PGHOST": s.Host, "PGPORT": s.Port, "PGPASSWORD": s.Secret} {
		if given != "" {
			command.Env = append(command.Env, name+"="+given)
		}
	}
	if s.Account == "" && env.RunAs == "" && (s.Host == "" || filepath.IsAbs(s.Host)) {
		if _, err := env.Accounts().User(ctx, "postgres"); err == nil {
			s.Account = "postgres"
		}
	}
	output, err := env.SucceedAs(ctx, s.Account, command)
	return output.Stdout, err
}

// action returns the work of running some statements, in order and up to the first that fails.
func (s Server) action(env *call.Env, statements ...string) func(context.Context) error {
	return func(ctx context.Context) error {
		_, err := s.psql(ctx, env, strings.Join(statements, ";\n")+";\n")
		return err
	}
}

type queryKey struct {
	Server
	runAs, query string
}

// selectJSON returns the rows of a query as a JSON list of objects.
func (s Server) selectJSON(ctx context.Context, env *call.Env, query string) (string, error) {
	return call.Observed(env, queryKey{s, env.RunAs, query}, func() (string, error) {
		return s.psql(ctx, env, "SELECT coalesce(json_agg(found), '[]') FROM ("+query+") found;\n", "--tuples-only")
	})
}

func selectRows[Row any](ctx context.Context, env *call.Env, server Server, query string) (rows []Row, err error) {
	text, err := server.selectJSON(ctx, env, query)
	if err == nil {
		err = json.Unmarshal([]byte(text), &rows)
	}
	return rows, err
}

// selectOne returns the first row, or nil.
func selectOne[Row any](ctx context.Context, env *call.Env, server Server, query string) (*Row, error) {
	rows, err := selectRows[Row](ctx, env, server, query)
	if len(rows) == 0 {
		return nil, err
	}
	return &rows[0], err
}

func (s Server) exists(ctx context.Context, env *call.Env, query string) (bool, error) {
	row, err := selectOne[struct{}](ctx, env, s, query)
	return row != nil, err
}

// cannotLook allows for a database that an earlier state is to create.
func cannotLook(err error) (call.Plan, error) {
	if text := err.Error(); strings.Contains(text, `FATAL:  database "`) && strings.HasSuffix(text, "does not exist") {
		return call.Blocked(err)
	}
	return call.CannotLook(err)
}

// planDrop plans a statement that removes something, if the query finds it.
func (s Server) planDrop(ctx context.Context, env *call.Env, kind, name, query, statement string) (call.Plan, error) {
	subject := kind + " " + name
	switch found, err := s.exists(ctx, env, query); {
	case err != nil:
		return cannotLook(err)
	case !found:
		return call.Unchanged(subject + " is not present, so it cannot be removed")
	}
	return call.Pending(subject+" is set to be removed", subject+" has been removed", value.DictOf(name, "Absent"), s.action(env, statement))
}

func identifier(name string) string {
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

// literal quotes a text in the form whose meaning does not depend on standard_conforming_strings.
func literal(text string) string {
	return "E'" + strings.NewReplacer(`'`, `''`, `\`, `\\`).Replace(text) + "'"
}

// nameIs is a condition on a column of names. The cast shortens a long name, as the server did when it stored it.
func nameIs(column, name string) string {
	return fmt.Sprintf("%s = %s::name", column, literal(name))
}

// clause returns a keyword and its quoted operand, or nothing if there is no operand.
func clause(keyword, operand string, quote func(string) string) string {
	if operand == "" {
		return ""
	}
	return " " + keyword + " " + quote(operand)
}
