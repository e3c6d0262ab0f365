package mysql

import (
	"context"
	"errors"
	"strings"

	"brine/internal/call"
	"brine/internal/lang/value"
)

// DatabaseAbsent ensures that a database does not exist.
type DatabaseAbsent struct {
	// Name is the database.
	Name string `salt:"name,required"`
	Connection
}

// findDatabase returns a database's character set and collation, or nil if there is none.
func (c Connection) findDatabase(ctx context.Context, env *call.Env, name string) ([]string, error) {
	rows, err := c.rows(
		ctx,
		env,
		"SELECT DEFAULT_CHARACTER_SET_NAME, DEFAULT_COLLATION_NAME FROM information_schema.SCHEMATA WHERE SCHEMA_NAME = "+literal(name),
	)
	if len(rows) == 0 {
		return nil, err
	}
	return rows[0], err
}

// Plan implements call.State.
func (a DatabaseAbsent) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	subject := "Database " + a.Name
	switch found, err := a.findDatabase(ctx, env, a.Name); {
	case err != nil:
		return call.CannotLook(err)
	case found == nil:
		return call.Unchanged(subject + " is not present, so it cannot be removed")
	case a.Name == "mysql":
		return call.Plan{}, errors.New("the database mysql holds the accounts, and is never removed")
	}
	return call.Pending(
		subject+" is present and needs to be removed",
		subject+" has been removed",
		value.DictOf(a.Name, "Absent"),
		a.action(env, "DROP DATABASE "+identifier(a.Name)),
	)
}

// Run implements call.Function.
func (a DatabaseAbsent) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return call.Enforce(ctx, env, a)
}

// DatabasePresent ensures that a database exists.
type DatabasePresent struct {
	DatabaseAbsent
	// CharacterSet is the default for its tables.
	CharacterSet string `salt:"character_set"`
	// Collate is their default collation.
	Collate string `salt:"collate"`
}

// Plan implements call.State.
func (a DatabasePresent) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	found, err := a.findDatabase(ctx, env, a.Name)
	subject, statement := "Database "+a.Name, " DATABASE "+identifier(a.Name)
	if a.CharacterSet != "" {
		statement += " CHARACTER SET " + literal(a.CharacterSet)
	}
	if a.Collate != "" {
		statement += " COLLATE " + literal(a.Collate)
	}
	switch {
	case err != nil:
		return call.CannotLook(err)
	case found == nil:
		return call.Pending(
			subject+" is not present and needs to be created",
			"The database "+a.Name+" has been created",
			value.DictOf(a.Name, "Present"),
			a.action(env, "CREATE"+statement),
		)
	case satisfies(found[0], a.CharacterSet) && satisfies(found[1], a.Collate):
		return call.Unchanged(subject + " is already present")
	}
	return call.Pending(
		subject+" is going to be updated",
		subject+" has been updated",
		value.DictOf(a.Name, "Updated"),
		a.action(env, "ALTER"+statement),
	)
}

// satisfies compares character sets or collations. Servers report utf8 as utf8mb3.
func satisfies(held, wanted string) bool {
	plain := func(name string) string { return strings.Replace(strings.ToLower(name), "utf8mb3", "utf8", 1) }
	return wanted == "" || plain(held) == plain(wanted)
}

// Run implements call.Function.
func (a DatabasePresent) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return call.Enforce(ctx, env, a)
}

// DatabaseExists reports whether a database exists.
type DatabaseExists struct {
	// Name is the database.
	Name string `salt:"name,required"`
	Connection
}

// Run implements call.Function.
func (a DatabaseExists) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	found, err := a.findDatabase(ctx, env, a.Name)
	return found != nil, err
}

// DatabaseTables lists a database's tables, or returns False if there is no such database.
type DatabaseTables struct{ DatabaseExists }

// Run implements call.Function.
func (a DatabaseTables) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	if found, err := a.findDatabase(ctx, env, a.Name); found == nil {
		return false, err
	}
	tables, err := a.column(ctx, env, "SHOW TABLES IN "+identifier(a.Name))
	return value.ListOf(tables), err
}

// DatabaseList lists the databases.
type DatabaseList struct{ Connection }

// Run implements call.Function.
func (a DatabaseList) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	names, err := a.column(ctx, env, "SHOW DATABASES")
	return value.ListOf(names), err
}
