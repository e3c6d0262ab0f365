// Package mysql manages the users, databases and grants of MySQL and MariaDB through their command-line client.
package mysql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"brine/internal/call"
	"brine/internal/host/process"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
	"brine/internal/modules/config"
)

// Register adds the mysql modules.
func Register(r *call.Registry) {
	call.AddState[UserPresent](r, "mysql_user.present")
	call.AddState[UserAbsent](r, "mysql_user.absent")
	call.AddState[DatabasePresent](r, "mysql_database.present")
	call.AddState[DatabaseAbsent](r, "mysql_database.absent")
	call.AddState[GrantsPresent](r, "mysql_grants.present")
	call.AddState[GrantsAbsent](r, "mysql_grants.absent")
	call.AddState[QueryRun](r, "mysql_query.run")
	call.AddState[QueryRunFile](r, "mysql_query.run_file")

	call.AddQuery[Version](r, "mysql.version")
	call.AddQuery[DatabaseList](r, "mysql.db_list")
	call.AddQuery[DatabaseExists](r, "mysql.db_exists")
	call.AddQuery[DatabaseTables](r, "mysql.db_tables")
	call.AddQuery[UserList](r, "mysql.user_list")
	call.AddQuery[UserExists](r, "mysql.user_exists")
	call.AddQuery[UserGrants](r, "mysql.user_grants")
	call.AddQuery[GrantExists](r, "mysql.grant_exists")
	call.AddFunction[Query](r, "mysql.query")
	call.AddFunction[DatabasePresent](r, "mysql.db_create", "mysql.alter_db")
	call.AddFunction[DatabaseAbsent](r, "mysql.db_remove")
	call.AddFunction[UserCreate](r, "mysql.user_create", "mysql.user_chpass")
	call.AddFunction[UserRemove](r, "mysql.user_remove")
	call.AddFunction[GrantAdd](r, "mysql.grant_add")
	call.AddFunction[GrantRevoke](r, "mysql.grant_revoke")
}

// Connection is how to reach the server. Each default is a setting, as `mysql.host` is for `connection_host`.
type Connection struct {
	// Server is the server's name.
	Server string `salt:"connection_host,keyword"`
	// Port is its port.
	Port string `salt:"connection_port,keyword"`
	// Socket is the path of its socket.
	Socket string `salt:"connection_unix_socket,keyword"`
	// Login is the user to connect as.
	Login string `salt:"connection_user,keyword"`
	// Secret is that user's password.
	Secret string `salt:"connection_pass,keyword"`
	// Schema is the database to connect to.
	Schema string `salt:"connection_db,keyword"`
	// OptionFile is a file of client options. No other is read.
	OptionFile string `salt:"connection_default_file,keyword"`

	_ bind.Ignored     `salt:"connection_charset connection_use_unicode"`
	_ bind.Unsupported `salt:"connection_default_group connection_conv"`
}

func (c Connection) withSettings(ctx context.Context, env *call.Env) (Connection, error) {
	for name, field := range map[string]*string{
		"host": &c.Server, "port": &c.Port, "unix_socket": &c.Socket, "user": &c.Login, "pass": &c.Secret, "db": &c.Schema, "default_file": &c.OptionFile,
	} {
		if err := config.Fill(ctx, env, "mysql."+name, field); err != nil {
			return c, err
		}
	}
	return c, nil
}

// send runs a script. The password travels in the environment. In binary mode the client runs none of its own
// commands but DELIMITER and the choice of a character set.
func (c Connection) send(ctx context.Context, env *call.Env, script string, options ...string) (string, error) {
	args := []string{cmp.Or(env.Which("mariadb"), "mysql"), "--no-defaults", "--batch", "--binary-mode", "--default-character-set=utf8mb4"}
	if c.OptionFile != "" {
		args[1] = "--defaults-file=" + c.OptionFile
	}
	// MariaDB's client takes a port to mean TCP, where the library would keep to the socket.
	if c.Server == "localhost" || c.Server == "" && c.OptionFile == "" {
		args = append(args, "--protocol=socket")
	}
	for _, option := range [][2]string{{"host", c.Server}, {"port", c.Port}, {"socket", c.Socket}, {"user", c.Login}, {"database", c.Schema}} {
		if option[1] != "" {
			args = append(args, "--"+option[0]+"="+option[1])
		}
	}
	command := process.Command{Args: append(args, options...), Stdin: strings.NewReader(script)}
	if c.Secret != "" {
		command.Env = []string{"MYSQL_PWD=" + c.Secret}
	}
	output, err := env.Command(ctx, command)
	if err == nil && output.Code != 0 {
		err = clientError(output.Stderr)
	}
	return output.Stdout, err
}

var quotedStatement = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)^.*--------------\n| to use near '.*`)
})

// clientError leaves out the parts of a statement that the client and the server quote, which may hold a password.
func clientError(said string) error {
	return errors.New(cmp.Or(strings.TrimSpace(quotedStatement().ReplaceAllString(said, "")), "the mysql client failed"))
}

func (c Connection) run(ctx context.Context, env *call.Env, script string, options ...string) (string, error) {
	c, err := c.withSettings(ctx, env)
	if err != nil {
		return "", err
	}
	return c.send(ctx, env, script, options...)
}

// ownSession fixes the modes that would change what a quote means, or let GRANT make a user with no password.
const ownSession = "SET SESSION sql_mode = '' /*M! , sql_mode = 'NO_AUTO_CREATE_USER' */;\n" +
	"SET SESSION sql_quote_show_create = 1, sql_mode = IF(@@version LIKE '5.%', 'NO_AUTO_CREATE_USER', @@sql_mode);\n"

func (c Connection) action(env *call.Env, statements ...string) func(context.Context) error {
	return func(ctx context.Context) error {
		_, err := c.run(ctx, env, ownSession+strings.Join(statements, ";\n")+";\n")
		return err
	}
}

type queryKey struct {
	Connection
	query string
}

// rows returns what a query finds.
func (c Connection) rows(ctx context.Context, env *call.Env, query string) ([][]string, error) {
	return call.Observed(env, queryKey{c, query}, func() ([][]string, error) {
		text, err := c.run(ctx, env, ownSession+query+";\n", "--skip-column-names")
		return parseRows(text), err
	})
}

// column returns the first column of what a query finds.
func (c Connection) column(ctx context.Context, env *call.Env, query string) ([]string, error) {
	rows, err := c.rows(ctx, env, query)
	var column []string
	for _, row := range rows {
		column = append(column, row[0])
	}
	return column, err
}

func (c Connection) version(ctx context.Context, env *call.Env) (string, error) {
	version, err := c.column(ctx, env, "SELECT VERSION()")
	return strings.Join(version, ""), err
}

func parseRows(text string) (rows [][]string) {
	unescape := strings.NewReplacer(`\\`, `\`, `\t`, "\t", `\n`, "\n", `\0`, "\x00")
	for line := range strings.Lines(text) {
		row := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		for i := range row {
			row[i] = unescape.Replace(row[i])
		}
		rows = append(rows, row)
	}
	return rows
}

func identifier(name string) string {
	return "`" + strings.ReplaceAll(name, "`", "``") + "`"
}

func literal(text string) string {
	return "'" + strings.NewReplacer(`'`, `''`, `\`, `\\`, "\x00", `\0`, "\r", `\r`, "\n", `\n`).Replace(text) + "'"
}

// account is a user at a host.
type account struct{ user, host string }

func (a account) String() string { return a.user + "@" + a.host }

func (a account) quoted() string { return literal(a.user) + "@" + literal(a.host) }

// credentials returns an account's plugin and what it stores, or nil if there is no such account.
func (c Connection) credentials(ctx context.Context, env *call.Env, who account) ([]string, error) {
	rows, err := c.rows(
		ctx,
		env,
		fmt.Sprintf(
			"SELECT plugin, COALESCE(authentication_string, '') FROM mysql.user WHERE User = %s AND Host = LOWER(%s)",
			literal(who.user),
			literal(who.host),
		),
	)
	if len(rows) == 0 {
		return nil, err
	}
	return rows[0], err
}

// Version returns the server's version.
type Version struct{ Connection }

// Run implements call.Function.
func (a Version) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return a.version(ctx, env)
}
