package mysql

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"brine/internal/call"
	"brine/internal/lang/value"
)

const (
	allPrivileges = "ALL PRIVILEGES"
	grantOption   = "GRANT OPTION"
	quotedName    = "`(?:[^`]|``)*`"
)

var patterns = sync.OnceValue(func() (p struct{ shown, privilege, column, target *regexp.Regexp }) {
	p.shown = regexp.MustCompile("(?s)^GRANT ((?:" + quotedName + "|[^`])+?) ON ((?:" + quotedName + "|[^`])+?) TO (.*)$")
	p.privilege = regexp.MustCompile(`^\s*([A-Za-z][A-Za-z_ ]*)(?:\(((?:` + quotedName + `|[\w$, ])+)\))?\s*(?:,|$)`)
	p.column = regexp.MustCompile(quotedName + `|[\w$]+`)
	p.target = regexp.MustCompile(`^(?i:(FUNCTION |PROCEDURE )|TABLE )?(` + quotedName + `|[\w$]+|\*)\.(` + quotedName + `|[\w$]+|\*)$`)
	return p
})

// privilege is one right, on a column or on the whole target.
type privilege struct{ name, column string }

func (p privilege) String() string {
	if p.column == "" {
		return p.name
	}
	return p.name + " (" + p.column + ")"
}

func requote(name string) string {
	if name == "*" || strings.HasPrefix(name, "`") {
		return name
	}
	return identifier(name)
}

// parsePrivileges reads a list such as "SELECT (a, b), insert". Nothing else passes, since the words go into a statement.
func parsePrivileges(list string) ([]privilege, error) {
	var parsed []privilege
	for rest := list; rest != "" || parsed == nil; {
		match := patterns().privilege.FindStringSubmatch(rest)
		if match == nil {
			return nil, fmt.Errorf("%q is not a list of privileges", list)
		}
		rest = rest[len(match[0]):]
		words := strings.Fields(strings.ToUpper(match[1]))
		if slices.Contains(words, "ON") || slices.Contains(words, "TO") || slices.Contains(words, "FROM") {
			return nil, fmt.Errorf("%q is not a privilege", match[1])
		}
		name := strings.Join(words, " ")
		if name == "ALL" {
			name = allPrivileges
		}
		if match[2] == "" {
			parsed = append(parsed, privilege{name: name})
		}
		for _, column := range patterns().column.FindAllString(match[2], -1) {
			parsed = append(parsed, privilege{name, strings.ToLower(requote(column))})
		}
	}
	return parsed, nil
}

// showGrants returns an account's grants without its password's hash, or nil if there is no such account.
func (c Connection) showGrants(ctx context.Context, env *call.Env, who account) ([]string, error) {
	if credentials, err := c.credentials(ctx, env, who); credentials == nil {
		return nil, err
	}
	lines, err := c.column(ctx, env, "SHOW GRANTS FOR "+who.quoted())
	for i, line := range lines {
		if before, _, found := strings.Cut(line, " IDENTIFIED "); found && strings.Contains(before, " ON *.* TO ") {
			lines[i] = before
			if strings.Contains(line, " WITH "+grantOption) {
				lines[i] += " WITH " + grantOption
			}
		}
	}
	return lines, err
}

// Grant names some privileges of a user.
type Grant struct {
	// Privileges is a list with commas, such as `select,insert` or `all privileges`.
	Privileges string `salt:"grant,required"`
	// Target is `database.table`, where either may be `*`.
	Target string `salt:"database,required"`
	// User has the privileges.
	User string `salt:"user,required"`
	// Host is where the user connects from.
	Host string `salt:"host" default:"localhost"`
	// GrantOption is the right to pass them on.
	GrantOption bool `salt:"grant_option"`
	// Escape, if False, takes `database` as already quoted, and `_` in it as a wildcard.
	Escape bool `salt:"escape" default:"true"`
	Connection
}

// target spells the target as SHOW GRANTS does.
func (g Grant) target() (string, error) {
	dot := strings.LastIndex(g.Target, ".")
	if !g.Escape || dot < 0 {
		match := patterns().target.FindStringSubmatch(g.Target)
		if match == nil {
			return "", fmt.Errorf("database must have the form database.table, which %q has not", g.Target)
		}
		return strings.ToUpper(match[1]) + requote(match[2]) + "." + requote(match[3]), nil
	}
	database, table := g.Target[:dot], g.Target[dot+1:]
	if table == "*" {
		database = strings.ReplaceAll(database, "_", `\_`)
	} else {
		table = identifier(table)
	}
	if database != "*" {
		database = identifier(database)
	}
	return database + "." + table, nil
}

// standing is how a user's privileges on a target compare with those that a state names.
type standing struct {
	who                   account
	target                string
	wanted, held, missing []privilege
}

func (g Grant) look(ctx context.Context, env *call.Env) (s standing, err error) {
	s.who = account{g.User, g.Host}
	if s.target, err = g.target(); err != nil {
		return s, err
	}
	if s.wanted, err = parsePrivileges(g.Privileges); err != nil {
		return s, err
	}
	if g.GrantOption {
		s.wanted = append(s.wanted, privilege{name: grantOption})
	}
	lines, err := g.showGrants(ctx, env, s.who)
	for _, line := range lines {
		if match := patterns().shown.FindStringSubmatch(line); match != nil && match[2] == s.target {
			held, _ := parsePrivileges(match[1])
			s.held = append(s.held, held...)
			if strings.Contains(match[3], " WITH "+grantOption) {
				s.held = append(s.held, privilege{name: grantOption})
			}
		}
	}
	s.missing = slices.DeleteFunc(slices.Clone(s.wanted), s.has)
	return s, err
}

func (s standing) has(wanted privilege) bool {
	holds := func(names ...string) bool {
		return !slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(s.held, privilege{name: name}) })
	}
	switch wanted.name {
	case "USAGE":
		return s.held != nil
	case grantOption:
		return holds(grantOption)
	case allPrivileges:
		// MySQL 8 spells out what ALL stands for on *.*.
		if holds(strings.Split(globalPrivileges, ",")...) {
			return true
		}
	// MariaDB shows these under other names.
	case "REPLICATION CLIENT":
		if holds("BINLOG MONITOR") {
			return true
		}
	case "REPLICATION REPLICA", "REPLICA MONITOR":
		if holds(strings.Replace(wanted.name, "N REPLICA", "N SLAVE", 1)) || wanted.name == "REPLICA MONITOR" && holds("SLAVE MONITOR") {
			return true
		}
	}
	return holds(allPrivileges) || holds(wanted.name) || slices.Contains(s.held, wanted)
}

const globalPrivileges = "SELECT,INSERT,UPDATE,DELETE,CREATE,DROP,RELOAD,SHUTDOWN,PROCESS,FILE,REFERENCES,INDEX,ALTER,SHOW DATABASES,SUPER," +
	"CREATE TEMPORARY TABLES,LOCK TABLES,EXECUTE,REPLICATION SLAVE,REPLICATION CLIENT,CREATE VIEW,SHOW VIEW,CREATE ROUTINE,ALTER ROUTINE," +
	"CREATE USER,EVENT,TRIGGER,CREATE TABLESPACE,CREATE ROLE,DROP ROLE"

// statements grants or revokes each privilege by itself, since ALL may not stand in a list.
func (s standing) statements(verb, preposition string, privileges []privilege) (statements []string) {
	for _, each := range privileges {
		statements = append(statements, fmt.Sprintf("%s %s ON %s %s %s", verb, each, s.target, preposition, s.who.quoted()))
	}
	return statements
}

// GrantAdd gives a user some privileges.
type GrantAdd struct {
	Grant
	// SSLOption lists what the user's connections need: `SSL: True`, `X509: True`, or texts for `SUBJECT`, `ISSUER` and `CIPHER`.
	SSLOption value.Value `salt:"ssl_option"`
}

// Run implements call.Function.
func (a GrantAdd) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return call.Enforce(ctx, env, GrantsPresent{GrantAdd: a})
}

// requirement returns the statement that sets ssl_option, unless the user has it already.
func (a GrantAdd) requirement(ctx context.Context, env *call.Env, who account) ([]string, error) {
	if !value.Truthy(a.SSLOption) {
		return nil, nil
	}
	var clauses, conditions []string
	for _, item := range value.OneOrMany(a.SSLOption) {
		option, ok := item.(*value.Dict)
		if !ok {
			return nil, fmt.Errorf("ssl_option must be a list of dicts, and has %s", value.Repr(item))
		}
		for key, given := range option.All() {
			name := strings.ToUpper(value.Str(key))
			column := map[string]string{"SUBJECT": "x509_subject", "ISSUER": "x509_issuer", "CIPHER": "ssl_cipher"}[name]
			switch kind := map[string]string{"SSL": "ANY", "X509": "X509"}[name]; {
			case column != "":
				clauses = append(clauses, name+" "+literal(value.Str(given)))
				conditions = append(conditions, column+" = "+literal(value.Str(given)))
			case kind == "":
				return nil, fmt.Errorf("ssl_option has no %s", name)
			case value.Truthy(given):
				clauses = append(clauses, name)
				conditions = append(conditions, "ssl_type = "+literal(kind))
			}
		}
	}
	conditions = append(conditions, "User = "+literal(who.user), "Host = LOWER("+literal(who.host)+")")
	found, err := a.rows(ctx, env, "SELECT 1 FROM mysql.user WHERE "+strings.Join(conditions, " AND "))
	if found != nil || clauses == nil {
		return nil, err
	}
	return []string{"ALTER USER " + who.quoted() + " REQUIRE " + strings.Join(clauses, " AND ")}, err
}

// GrantsPresent ensures that a user has some privileges.
type GrantsPresent struct {
	// Name only names the state.
	Name string `salt:"name,required"`
	GrantAdd
	// RevokeFirst, when a privilege is missing, first takes away the user's others on the target.
	RevokeFirst bool `salt:"revoke_first"`
}

// Plan implements call.State.
func (a GrantsPresent) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	now, err := a.look(ctx, env)
	if err != nil {
		return call.CannotLook(err)
	}
	statements, err := a.requirement(ctx, env, now.who)
	if err != nil {
		return call.Plan{}, err
	}
	if a.RevokeFirst && len(now.missing) > 0 {
		statements = append(statements, now.statements("REVOKE", "FROM", now.revocable(now.held))...)
		now.missing = now.wanted
	}
	statements = append(statements, now.statements("GRANT", "TO", now.missing)...)
	subject := fmt.Sprintf("Grant %s on %s to %s", a.Privileges, a.Target, now.who)
	if statements == nil {
		return call.Unchanged(subject + " is already present")
	}
	return call.Pending(
		"MySQL grant "+a.Name+" is set to be created",
		subject+" has been added",
		value.DictOf(a.Name, "Present"),
		a.action(env, statements...),
	)
}

// revocable returns those of some privileges that the user has. USAGE is the lack of any.
func (s standing) revocable(privileges []privilege) []privilege {
	return slices.DeleteFunc(slices.Clone(privileges), func(each privilege) bool {
		if each.name == allPrivileges {
			return !slices.ContainsFunc(s.held, func(held privilege) bool { return held.name != "USAGE" && held.name != grantOption })
		}
		return each.name == "USAGE" || !s.has(each)
	})
}

// GrantsAbsent ensures that a user has none of some privileges on a target.
type GrantsAbsent struct {
	// Name only names the state.
	Name string `salt:"name,required"`
	Grant
}

// Plan implements call.State.
func (a GrantsAbsent) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	now, err := a.look(ctx, env)
	if err != nil {
		return call.CannotLook(err)
	}
	subject, statements := "Grant "+a.Privileges+" on "+a.Target, now.statements("REVOKE", "FROM", now.revocable(now.wanted))
	if statements == nil {
		return call.Unchanged(fmt.Sprintf("%s to %s is not present, so it cannot be revoked", subject, now.who))
	}
	return call.Pending("MySQL grant "+a.Name+" is set to be revoked", fmt.Sprintf("%s for %s has been revoked", subject, now.who),
		value.DictOf(a.Name, "Absent"), a.action(env, statements...))
}

// GrantRevoke takes some privileges from a user.
type GrantRevoke struct{ Grant }

// Run implements call.Function.
func (a GrantRevoke) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return call.Enforce(ctx, env, GrantsAbsent{Grant: a.Grant})
}

// GrantExists reports whether a user has all of some privileges.
type GrantExists struct{ Grant }

// Run implements call.Function.
func (a GrantExists) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	now, err := a.look(ctx, env)
	return len(now.missing) == 0, err
}
