package postgres_test

import (
	"strings"
	"testing"

	"brine/internal/call"
	"brine/internal/modules/postgres"
	"brine/internal/modules/statetest"
)

func TestAgainstAServer(t *testing.T) {
	if !statetest.InThrowaway(t) {
		return
	}
	m := statetest.New(t, call.NewRegistry(postgres.Register))
	m.SetupOf("postgres_user.present")

	// Quotes, backslashes, line breaks and psql's own notation stay text.
	const odd = `"a'b\"c\\d :x\n\\echo é; --"`
	m.Settle("postgres_user.present", "{name: "+odd+", password: "+odd+", valid_until: '2031-01-01'}")
	m.Settle("postgres_database.present", "{name: "+odd+", owner: "+odd+"}")
	m.Settle("postgres_schema.present", "{name: "+odd+", dbname: "+odd+"}")
	m.Settle(
		"postgres_privileges.present",
		"{name: old, object_type: database, object_name: "+odd+", privileges: [temp, CREATE], grant_option: true}",
	)
	m.Returns(
		"postgres.psql_query",
		"{query: SELECT current_user = current_database() AS same, host: 127.0.0.1, user: "+odd+", password: "+odd+", maintenance_db: "+odd+"}",
		"[{'same': 't'}]",
	)
	m.Refuses("postgres_user.present", `{name: "a\0b"}`, "NUL")
	m.Settle("postgres_user.present", "{name: "+strings.Repeat("long", 20)+"}")

	m.Settle("postgres_user.present", "{name: app, password: first-secret, encrypted: md5}")
	m.Settled("postgres_user.present", "{name: app, password: first-secret, default_password: other}")
	m.Settle("postgres_user.present", "{name: app, password: first-secret, encrypted: scram-sha-256}")
	m.Settle("postgres_user.present", "{name: app, password: false, inherit: false, superuser: true}")
	m.Refuses("postgres_user.present", "{name: half, password: first-secret, groups: missing}", "does not exist")
	m.Returns("postgres.user_exists", "{name: half}", "False")
	m.Shell("! grep first-secret /srv/pg/log")

	m.Shell(`psql -U postgres old -c 'CREATE TABLE t (id serial); CREATE SEQUENCE s; CREATE FUNCTION f(int) RETURNS int RETURN 1'`)
	m.Settle("postgres_privileges.present", "{name: gone, object_type: function, object_name: f(int), privileges: EXECUTE, maintenance_db: old}")
	m.Settle("postgres_privileges.present", "{name: gone, object_type: sequence, object_name: ALL, privileges: ALL, maintenance_db: old}")
	m.Settle("postgres_privileges.absent", "{name: public, object_type: schema, object_name: public, privileges: USAGE, maintenance_db: old}")
	m.Settle("postgres_privileges.present", "{name: gone, object_type: group, object_name: old, grant_option: true}")
	m.Refuses("postgres_privileges.present", "{name: old, object_type: table, object_name: items, privileges: 'SELECT; x'}", "is not a privilege")
	m.Refuses("postgres_privileges.present", "{name: app, object_type: table, object_name: items, privileges: INSERT, db_user: gone}", "ignored")
	m.Settle("postgres_database.present", "{name: old, owner: app, owner_recurse: true}")
	m.Returns("postgres.psql_query", "{query: SELECT count(*) FROM pg_class WHERE relowner = 'app'::regrole, maintenance_db: old}", "'3'")
	m.Refuses("postgres_database.present", "{name: old, encoding: LATIN1}", "cannot be changed")

	m.Returns("postgres.psql_query", `{query: "VALUES (NULL), (E'a\\n\\nb');"}`, `[{'column1': ''}, {'column1': 'a\n\nb'}]`)
	m.Returns("postgres.db_list", "{}", "'old': {'Owner': 'app', 'Encoding': 'UTF8'")
	m.Returns("postgres.user_list", "{}", "'groups': ['old']")
	if plan, err := m.Plan("postgres_extension.present", m.Args("{name: hstore, maintenance_db: later}"), true); err != nil || plan.Apply == nil {
		t.Errorf("a database that is yet to be made gave %v", err)
	}
}
