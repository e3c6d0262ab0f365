package postgres

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"brine/internal/call"
	"brine/internal/lang/value"
)

// DatabaseOptions describe a database.
type DatabaseOptions struct {
	// Tablespace is its default tablespace.
	Tablespace string `salt:"tablespace"`
	// Encoding is its character set, which cannot change later.
	Encoding string `salt:"encoding"`
	// Collate is its sort order, which cannot change later.
	Collate string `salt:"lc_collate"`
	// Ctype is its classification of characters, which cannot change later.
	Ctype string `salt:"lc_ctype"`
	// Owner is the role that owns it.
	Owner string `salt:"owner"`
	// Template is the database that a new one copies.
	Template string `salt:"template"`
	// OwnerRecurse gives a new owner the schemas, tables, views, sequences and functions too.
	OwnerRecurse bool `salt:"owner_recurse"`
}

// DatabasePresent ensures that a database exists.
type DatabasePresent struct {
	// Name is the database.
	Name string `salt:"name,required"`
	DatabaseOptions
	Server
}

func databaseQuery(name string) string {
	return "SELECT 1 FROM pg_database WHERE " + nameIs("datname", name)
}

// Plan implements call.State.
func (a DatabasePresent) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	type database struct {
		Owner, Tablespace, Collation, Ctype string
		SameEncoding                        bool
	}
	current, err := selectOne[database](ctx, env, a.Server, fmt.Sprintf(`SELECT pg_get_userbyid(datdba) AS owner, spcname AS tablespace,
		datcollate AS collation, datctype AS ctype, encoding = pg_char_to_encoding(%s) AS sameencoding
		FROM pg_database JOIN pg_tablespace t ON t.oid = dattablespace WHERE %s`, literal(a.Encoding), nameIs("datname", a.Name)))
	subject := "Database " + a.Name
	switch {
	case err != nil:
		return cannotLook(err)
	case current == nil:
		return call.Pending(subject+" is set to be created", "The database "+a.Name+" has been created", value.DictOf(a.Name, "Present"),
			a.action(env, "CREATE DATABASE "+identifier(a.Name)+clause("OWNER", a.Owner, identifier)+clause("TEMPLATE", a.Template, identifier)+
				clause("ENCODING", a.Encoding, literal)+clause("LC_COLLATE", a.Collate, literal)+clause("LC_CTYPE", a.Ctype, literal)+
				clause("TABLESPACE", a.Tablespace, identifier)))
	case a.Encoding != "" && !current.SameEncoding || otherLocale(a.Collate, current.Collation) || otherLocale(a.Ctype, current.Ctype):
		return call.Plan{}, fmt.Errorf("the database %s has another encoding or locale, and those cannot be changed", a.Name)
	}
	var statements []string
	alter, newOwner := "ALTER DATABASE "+identifier(a.Name), differs(a.Owner, current.Owner)
	if differs(a.Tablespace, current.Tablespace) {
		statements = append(statements, alter+clause("SET TABLESPACE", a.Tablespace, identifier))
	}
	if newOwner {
		statements = append(statements, alter+clause("OWNER TO", a.Owner, identifier))
	}
	if statements == nil {
		return call.Unchanged(subject + " is already present")
	}
	return call.Pending(subject+" exists, but parameters need to be changed", "Parameters for database "+a.Name+" have been changed",
		value.DictOf(a.Name, "Parameters changed"), func(ctx context.Context) error {
			// The contents come first: after a failure, the next run still has work to see.
			if newOwner && a.OwnerRecurse {
				if _, err := a.in(a.Name).psql(ctx, env, fmt.Sprintf(reownContents, literal(a.Owner))); err != nil {
					return err
				}
			}
			return a.action(env, statements...)(ctx)
		})
}

// reownContents leaves out the members of extensions, and the sequences that follow their tables.
const reownContents = `SELECT format('ALTER %%s %%s OWNER TO %%I', kind, name, %s) FROM (
	SELECT 'SCHEMA', quote_ident(nspname), oid, oid FROM pg_namespace
	UNION ALL SELECT 'TABLE', oid::regclass::text, relnamespace, oid FROM pg_class WHERE relkind IN ('r', 'p', 'v', 'm', 'f', 'S')
	UNION ALL SELECT 'ROUTINE', oid::regprocedure::text, pronamespace, oid FROM pg_proc
) AS object (kind, name, space, id) JOIN pg_namespace n ON n.oid = space
WHERE nspname !~ '^pg_' AND nspname <> 'information_schema' AND NOT EXISTS (
	SELECT 1 FROM pg_depend WHERE objid = id AND (deptype = 'e' OR deptype IN ('a', 'i') AND id IN (SELECT seqrelid FROM pg_sequence))
) \gexec
`

func differs(wanted, held string) bool {
	return wanted != "" && wanted != held
}

// otherLocale takes en_US.UTF-8 and en_US.utf8 for the same, as the C library does.
func otherLocale(wanted, held string) bool {
	plain := func(locale string) string { return strings.ToLower(strings.ReplaceAll(locale, "-", "")) }
	return differs(plain(wanted), plain(held))
}

// DatabaseAbsent ensures that a database does not exist.
type DatabaseAbsent struct {
	// Name is the database.
	Name string `salt:"name,required"`
	Server
}

// Plan implements call.State.
func (a DatabaseAbsent) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	return a.planDrop(ctx, env, "Database", a.Name, databaseQuery(a.Name), "DROP DATABASE "+identifier(a.Name))
}

// SchemaAbsent ensures that a schema does not exist. One that holds anything is an error.
type SchemaAbsent struct {
	// In is the database.
	In string `salt:"dbname,required"`
	// Name is the schema.
	Name string `salt:"name,required"`
	Server
}

func (a SchemaAbsent) query() string {
	return "SELECT pg_get_userbyid(nspowner) AS owner FROM pg_namespace WHERE " + nameIs("nspname", a.Name)
}

// Plan implements call.State.
func (a SchemaAbsent) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	return a.in(a.In).planDrop(ctx, env, "Schema", a.Name, a.query(), "DROP SCHEMA "+identifier(a.Name))
}

// SchemaPresent ensures that a schema exists.
type SchemaPresent struct {
	SchemaAbsent
	// Owner is the role that owns a new schema.
	Owner string `salt:"owner"`
}

// Plan implements call.State.
func (a SchemaPresent) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	say := func(what string) string { return fmt.Sprintf("Schema %s %s in database %s", a.Name, what, a.In) }
	switch found, err := a.in(a.In).exists(ctx, env, a.query()); {
	case err != nil:
		return cannotLook(err)
	case found:
		return call.Unchanged(say("already exists"))
	}
	return call.Pending(say("is set to be created")+".", say("has been created"), value.DictOf(a.Name, "Present"),
		a.in(a.In).action(env, "CREATE SCHEMA "+identifier(a.Name)+clause("AUTHORIZATION", a.Owner, identifier)))
}

// ExtensionOptions describe an extension.
type ExtensionOptions struct {
	// Name is the extension.
	Name string `salt:"name,required"`
	// IfNotExists has no effect: an extension that exists is never created again.
	IfNotExists bool `salt:"if_not_exists"`
	// Schema holds its objects.
	Schema string `salt:"schema"`
	// Version is the version to have.
	Version string `salt:"ext_version"`
	// From is the old-style module that it replaces, before PostgreSQL 13.
	From string `salt:"from_version"`
}

// ExtensionPresent ensures that an extension is installed in `maintenance_db`.
type ExtensionPresent struct {
	ExtensionOptions
	Server
}

func extensionQuery(name string) string {
	return "SELECT extversion AS version, nspname AS schema FROM pg_extension JOIN pg_namespace n ON n.oid = extnamespace WHERE " +
		nameIs("extname", name)
}

// Plan implements call.State.
func (a ExtensionPresent) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	current, err := selectOne[struct{ Version, Schema string }](ctx, env, a.Server, extensionQuery(a.Name))
	if err != nil {
		return cannotLook(err)
	}
	var statements []string
	extension, done := " EXTENSION "+identifier(a.Name), ""
	if current == nil {
		done = "installed"
		statements = append(
			statements,
			"CREATE"+extension+clause("SCHEMA", a.Schema, identifier)+clause("VERSION", a.Version, literal)+clause("FROM", a.From, literal),
		)
	}
	if current != nil && differs(a.Schema, current.Schema) {
		statements = append(statements, "ALTER"+extension+clause("SET SCHEMA", a.Schema, identifier))
	}
	if current != nil && differs(a.Version, current.Version) {
		statements = append(statements, "ALTER"+extension+clause("UPDATE TO", a.Version, literal))
	}
	if statements == nil {
		return call.Unchanged("Extension " + a.Name + " is already present")
	}
	done = cmp.Or(done, "upgraded")
	return call.Pending("Extension "+a.Name+" is set to be "+done, "The extension "+a.Name+" has been "+done,
		value.DictOf(a.Name, strings.ToUpper(done[:1])+done[1:]), a.action(env, statements...))
}

// ExtensionRemoval says how to remove an extension.
type ExtensionRemoval struct {
	// Name is the extension.
	Name string `salt:"name,required"`
	// IfExists has no effect: a missing extension is never an error.
	IfExists bool `salt:"if_exists"`
	// Restrict refuses if anything depends on it, which is the default.
	Restrict bool `salt:"restrict"`
	// Cascade removes what depends on it too.
	Cascade bool `salt:"cascade"`
}

// ExtensionAbsent ensures that an extension is not installed in `maintenance_db`.
type ExtensionAbsent struct {
	ExtensionRemoval
	Server
}

// Plan implements call.State.
func (a ExtensionAbsent) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	statement := "DROP EXTENSION " + identifier(a.Name)
	if a.Cascade && !a.Restrict {
		statement += " CASCADE"
	}
	return a.planDrop(ctx, env, "Extension", a.Name, extensionQuery(a.Name), statement)
}
