package ops

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"

	"brine/internal/job"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// mysqlLogin is how to reach the server. Without it, the login is the current user's, over the local socket.
type mysqlLogin struct {
	Login  string `salt:"mysql_user,keyword"`
	Secret string `salt:"mysql_password,keyword"`
	Server string `salt:"mysql_host,keyword"`
	Port   string `salt:"mysql_port,keyword"`
}

func (l mysqlLogin) connection() []value.Value {
	return []value.Value{"connection_user", l.Login, "connection_pass", l.Secret, "connection_host", l.Server, "connection_port", l.Port}
}

func (l mysqlLogin) state(ctx context.Context, run *Run, function, name string, pairs ...value.Value) error {
	return run.state(ctx, function, name, append(pairs, l.connection()...)...)
}

// MySQLPrivileges gives a user exactly these privileges on a database or table, and revokes any others there.
type MySQLPrivileges struct {
	User        string       `salt:"user,required"`
	Privileges  []string     `salt:"privileges,required"`
	Host        string       `salt:"user_hostname" default:"localhost"`
	Database    string       `salt:"database" default:"*"`
	Table       string       `salt:"table" default:"*"`
	_           bind.Ignored `salt:"flush"`
	GrantOption bool         `salt:"with_grant_option"`
	mysqlLogin
}

// Apply implements Operation.
func (a MySQLPrivileges) Apply(ctx context.Context, run *Run) error {
	target := mysqlName(a.Database) + "." + mysqlName(a.Table)
	wanted := mysqlPrivileges(strings.Join(a.Privileges, ",") + flag(a.GrantOption, ",GRANT OPTION"))
	held, err := a.held(ctx, run, target)
	unwanted := slices.DeleteFunc(held, func(each string) bool {
		return each == "USAGE" || slices.Contains(wanted, each) || each != "GRANT OPTION" && slices.Contains(wanted, "ALL")
	})
	ensure := func(function string, privileges []string) func() error {
		return when(len(privileges) > 0, func() error {
			return a.state(ctx, run, function, a.User,
				"grant", strings.Join(privileges, ","), "database", target, "escape", false, "user", a.User, "host", a.Host)
		})
	}
	return inOrder(func() error { return err }, ensure("mysql_grants.absent", unwanted), ensure("mysql_grants.present", wanted))
}

func (a MySQLPrivileges) held(ctx context.Context, run *Run, target string) ([]string, error) {
	grants, err := run.ask(ctx, job.Call{Function: "mysql.user_grants", Args: []value.Value{a.User, a.Host}, Kwargs: arguments(a.connection())})
	var held []string
	for _, grant := range value.OneOrMany(grants) {
		if list, rest, found := strings.Cut(strings.TrimPrefix(value.Str(grant), "GRANT "), " ON "+target+" TO "); found {
			held = append(held, mysqlPrivileges(list+flag(strings.Contains(rest, " WITH GRANT OPTION"), ",GRANT OPTION"))...)
		}
	}
	return held, err
}

var mysqlPrivilege = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:\([^)]*\)|[^,])+`) })

// mysqlPrivileges splits a list at the commas that are not between a privilege's columns.
func mysqlPrivileges(list string) []string {
	privileges := mysqlPrivilege().FindAllString(strings.ToUpper(list), -1)
	for i, each := range privileges {
		privileges[i] = strings.TrimSuffix(strings.TrimSpace(each), " PRIVILEGES")
	}
	return privileges
}

func mysqlName(name string) string {
	if name == "*" {
		return name
	}
	return "`" + strings.ReplaceAll(name, "`", "``") + "`"
}

func (l mysqlLogin) grant(ctx context.Context, run *Run, privileges []string, database, user, host string) error {
	if user == "" || len(privileges) == 0 {
		return nil
	}
	return MySQLPrivileges{User: user, Privileges: privileges, Host: host, Database: database, Table: "*", mysqlLogin: l}.Apply(ctx, run)
}

// MySQLUser adds or removes an account. The password is set only for a new one, and privileges are those on `*.*`.
type MySQLUser struct {
	Name       string           `salt:"user,required"`
	Present    bool             `salt:"present" default:"true"`
	Host       string           `salt:"user_hostname" default:"localhost"`
	Password   string           `salt:"password"`
	Privileges []string         `salt:"privileges"`
	_          bind.Unsupported `salt:"require require_cipher require_issuer require_subject max_connections max_queries_per_hour max_updates_per_hour max_connections_per_hour"`
	mysqlLogin
}

// Apply implements Operation.
func (a MySQLUser) Apply(ctx context.Context, run *Run) error {
	remove := func(run *Run) error { return a.state(ctx, run, "mysql_user.absent", a.Name, "host", a.Host) }
	if !a.Present {
		return remove(run)
	}
	exists, err := run.predict(remove)
	return inOrder(
		func() error { return err },
		when(!exists, func() error {
			return a.state(ctx, run, "mysql_user.present", a.Name, "host", a.Host, "password", a.Password, "allow_passwordless", a.Password == "")
		}),
		func() error { return a.grant(ctx, run, a.Privileges, "*", a.Name, a.Host) },
	)
}

// MySQLDatabase adds or removes a database, and can give a user privileges on it.
type MySQLDatabase struct {
	Name       string   `salt:"database,required"`
	Present    bool     `salt:"present" default:"true"`
	Collate    string   `salt:"collate"`
	Charset    string   `salt:"charset"`
	User       string   `salt:"user"`
	Host       string   `salt:"user_hostname" default:"localhost"`
	Privileges []string `salt:"user_privileges" default:"ALL"`
	mysqlLogin
}

// Apply implements Operation.
func (a MySQLDatabase) Apply(ctx context.Context, run *Run) error {
	if !a.Present {
		return a.state(ctx, run, "mysql_database.absent", a.Name)
	}
	return inOrder(
		func() error {
			return a.state(ctx, run, "mysql_database.present", a.Name, "collate", a.Collate, "character_set", a.Charset)
		},
		func() error { return a.grant(ctx, run, a.Privileges, a.Name, a.User, a.Host) },
	)
}

// MySQLStatement runs SQL. It always counts as a change.
type MySQLStatement struct {
	SQL      string `salt:"sql,required"`
	Database string `salt:"database"`
	mysqlLogin
}

// Apply implements Operation.
func (a MySQLStatement) Apply(ctx context.Context, run *Run) error {
	return a.state(ctx, run, "mysql_query.run", "sql", "database", cmp.Or(a.Database, "information_schema"), "query", a.SQL)
}
