package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"brine/internal/call"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// Grant names some privileges of a role.
type Grant struct {
	// Name is the role, or `public`.
	Name string `salt:"name,required"`
	// Object is what they are on. `ALL` is every table or sequence of the schema.
	Object string `salt:"object_name,required"`
	// Kind is `table`, `sequence`, `schema`, `tablespace`, `language`, `database`, `function` or `group`.
	Kind string `salt:"object_type,required"`
	// Privileges are such as `SELECT` and `USAGE`, or `ALL`. A group takes none.
	Privileges bind.CommaList `salt:"privileges"`
	// GrantOption lets the role pass them on.
	GrantOption *bool `salt:"grant_option"`
	// Schema is that of a table, sequence or function.
	Schema string `salt:"prepend" default:"public"`
}

// holding is one object, and what the role may do with it.
type holding struct {
	// Object is its name as the server quotes it.
	Object                    string
	Possible, Held, Grantable []string
}

// objectsQuery selects each object's quoted name, access list, owner and letter for acldefault.
func (g Grant) objectsQuery() (string, error) {
	inSchema := func(column string) string {
		return fmt.Sprintf("%s = (SELECT oid FROM pg_namespace WHERE %s)", column, nameIs("nspname", g.Schema))
	}
	simple := func(catalog, prefix, owner, letter string) (string, error) {
		return fmt.Sprintf("SELECT quote_ident(%[2]sname), %[2]sacl, %[3]s, '%[4]s' FROM %[1]s WHERE %[5]s", catalog, prefix, owner, letter, nameIs(prefix+"name", g.Object)), nil
	}
	relations := func(kinds, letter string) (string, error) {
		query := fmt.Sprintf(
			"SELECT oid::regclass::text, relacl, relowner, '%s' FROM pg_class WHERE relkind IN (%s) AND %s",
			letter,
			kinds,
			inSchema("relnamespace"),
		)
		if g.Object != "ALL" {
			query += " AND " + nameIs("relname", g.Object)
		}
		return query, nil
	}
	switch g.Kind {
	case "table":
		return relations("'r', 'p', 'v', 'm', 'f'", "r")
	case "sequence":
		return relations("'S'", "s")
	case "schema":
		return simple("pg_namespace", "nsp", "nspowner", "n")
	case "tablespace":
		return simple("pg_tablespace", "spc", "spcowner", "t")
	case "language":
		return simple("pg_language", "lan", "lanowner", "l")
	case "database":
		return simple("pg_database", "dat", "datdba", "d")
	case "function":
		condition := nameIs("proname", g.Object) + " AND " + inSchema("pronamespace")
		if strings.Contains(g.Object, "(") {
			condition = "oid = to_regprocedure(" + literal(identifier(g.Schema)+"."+g.Object) + ")"
		}
		return "SELECT oid::regprocedure::text, proacl, proowner, 'f' FROM pg_proc WHERE " + condition, nil
	}
	return "", fmt.Errorf("object_type cannot be %q", g.Kind)
}

const membership = "MEMBER"

func (g Grant) holdings(ctx context.Context, env *call.Env, server Server) ([]holding, error) {
	grantee := "(SELECT oid FROM pg_roles WHERE " + nameIs("rolname", g.Name) + ")"
	if g.grantee() == "PUBLIC" {
		grantee = "0"
	}
	if (g.Kind == "group") != (len(g.Privileges) == 0) {
		return nil, errors.New("privileges must be given for every object_type but group")
	}
	if g.Kind == "group" {
		held := fmt.Sprintf("SELECT '%s'::text FROM pg_auth_members WHERE roleid = r.oid AND member = %s", membership, grantee)
		return selectRows[holding](ctx, env, server, fmt.Sprintf(`SELECT quote_ident(rolname) AS object, ARRAY['%s'] AS possible,
			ARRAY(%[2]s) AS held, ARRAY(%[2]s AND admin_option) AS grantable FROM pg_roles r WHERE %[3]s`, membership, held, nameIs("rolname", g.Object)))
	}
	objects, err := g.objectsQuery()
	if err != nil {
		return nil, err
	}
	const initial = `acldefault(letter::"char", owner)`
	held := "SELECT privilege_type FROM aclexplode(coalesce(acl, " + initial + ")) WHERE grantee = " + grantee
	return selectRows[holding](ctx, env, server, fmt.Sprintf(`SELECT object, ARRAY(SELECT DISTINCT privilege_type FROM aclexplode(%s)) AS possible,
		ARRAY(%[2]s) AS held, ARRAY(%[2]s AND is_grantable) AS grantable FROM (%[3]s) AS objects (object, acl, owner, letter)`, initial, held, objects))
}

func (g Grant) grantee() string {
	if strings.EqualFold(g.Name, "public") {
		return "PUBLIC"
	}
	return identifier(g.Name)
}

// wanted returns the privileges in the server's own words, so that none of the user's reach a statement.
func (g Grant) wanted(object holding) ([]string, error) {
	if g.Kind == "group" {
		return object.Possible, nil
	}
	var wanted []string
	for _, privilege := range g.Privileges {
		switch privilege = strings.ToUpper(privilege); {
		case privilege == "ALL":
			return object.Possible, nil
		case privilege == "TEMP" && g.Kind == "database":
			privilege = "TEMPORARY"
		case !slices.Contains(object.Possible, privilege):
			return nil, fmt.Errorf("%s is not a privilege on a %s", privilege, g.Kind)
		}
		wanted = append(wanted, privilege)
	}
	return wanted, nil
}

// statements returns what it takes to give the role the privileges on each object, or to take them away.
func (g Grant) statements(objects []holding, give bool) ([]string, error) {
	var statements []string
	for _, object := range objects {
		wanted, err := g.wanted(object)
		if err != nil {
			return nil, err
		}
		what, option := strings.Join(wanted, ", ")+" ON "+strings.ToUpper(g.Kind)+" "+object.Object, "GRANT OPTION"
		if g.Kind == "group" {
			what, option = object.Object, "ADMIN OPTION"
		}
		count := func(among []string) int {
			return len(slices.DeleteFunc(slices.Clone(wanted), func(privilege string) bool { return !slices.Contains(among, privilege) }))
		}
		switch {
		case !give && count(object.Held) > 0:
			statements = append(statements, "REVOKE "+what+" FROM "+g.grantee())
		case give && g.GrantOption != nil && *g.GrantOption && count(object.Grantable) < len(wanted):
			statements = append(statements, "GRANT "+what+" TO "+g.grantee()+" WITH "+option)
		case give && count(object.Held) < len(wanted):
			statements = append(statements, "GRANT "+what+" TO "+g.grantee())
		}
	}
	return statements, nil
}

func (g Grant) plan(ctx context.Context, env *call.Env, server Server, give bool) (call.Plan, error) {
	objects, err := g.holdings(ctx, env, server)
	if err != nil {
		return cannotLook(err)
	}
	statements, err := g.statements(objects, give)
	switch {
	case err != nil:
		return call.Plan{}, err
	case give && len(objects) == 0 && g.Object != "ALL":
		return call.Blocked(fmt.Errorf("the %s %s does not exist", g.Kind, g.Object))
	case statements == nil && give:
		return call.Unchanged("The requested privilege(s) are already set")
	case statements == nil:
		return call.Unchanged("The requested privilege(s) are not set so cannot be revoked")
	}
	subject, done, change := "The privilege(s): "+strings.Join(g.Privileges, ","), "granted to "+g.Name, "Present"
	if g.Kind == "group" {
		subject += g.Object
	}
	if !give {
		done, change = "revoked from "+g.Name, "Absent"
	}
	return call.Pending(subject+" are set to be "+done, subject+" have been "+done, value.DictOf(g.Name, change), func(ctx context.Context) error {
		if err := server.action(env, statements...)(ctx); err != nil {
			return err
		}
		// A role that lacks the right to grant or revoke gets only a warning.
		env.Changed()
		objects, err := g.holdings(ctx, env, server)
		if left, _ := g.statements(objects, give); left != nil {
			return fmt.Errorf("the server ignored %s: connect as the role that may do that", left[0])
		}
		return err
	})
}

// PrivilegesPresent ensures that a role has some privileges. It takes none away.
type PrivilegesPresent struct {
	Grant
	Server
}

// Plan implements call.State.
func (a PrivilegesPresent) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	return a.plan(ctx, env, a.Server, true)
}

// PrivilegesAbsent ensures that a role has none of some privileges.
type PrivilegesAbsent struct {
	Grant
	Server
}

// Plan implements call.State.
func (a PrivilegesAbsent) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	return a.plan(ctx, env, a.Server, false)
}
