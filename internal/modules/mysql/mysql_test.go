package mysql_test

import (
	"strings"
	"testing"

	"brine/internal/call"
	"brine/internal/modules/grains"
	"brine/internal/modules/mysql"
	"brine/internal/modules/statetest"
)

func TestAgainstAServer(t *testing.T) {
	if !statetest.InThrowaway(t) {
		return
	}
	m := statetest.New(t, call.NewRegistry(mysql.Register, grains.Register))
	m.SetupOf("mysql_user.present")
	m.Shell(`mariadb -e "SET GLOBAL sql_mode = 'ANSI_QUOTES,NO_BACKSLASH_ESCAPES'; INSTALL SONAME 'auth_ed25519'"`)

	const odd = "\"a'b`c\\\\ é; -- x\""
	m.Settle("mysql_user.present", "{name: "+odd+", password: "+odd+"}")
	m.Settle("mysql_database.present", "{name: "+odd+"}")
	m.Settle("mysql_grants.present", "{name: g, grant: all, database: \"a'b`c_d.*\", user: "+odd+", grant_option: true}")
	m.Returns("mysql.db_list", "{connection_user: "+odd+", connection_pass: "+odd+"}", "information_schema")

	m.Settle("mysql_user.present", "{name: app, password: first-secret, auth_plugin: ed25519}")
	m.Settle("mysql_user.present", "{name: app, password: other-secret, auth_plugin: ed25519}")
	m.Settle("mysql_user.present", "{name: app, allow_passwordless: true, unix_socket: true}")
	m.Settle("mysql_user.present", "{name: app, allow_passwordless: true}")
	m.Settle("mysql_user.present", "{name: app, password_hash: '*14E65567ABDB5135D0CFD9A70B3032C179A49EE7'}")
	m.Settled("mysql_user.present", "{name: app, password: secret}")
	m.Refuses("mysql_user.present", "{name: app}", "allow_passwordless")
	if said := m.Refuses("mysql_user.present", "{name: new, password: first-secret, auth_plugin: missing}", "ERROR"); strings.Contains(said, "first-secret") {
		t.Errorf("the error shows the password: %s", said)
	}

	m.Settle("mysql_grants.present", "{name: g, grant: 'select (id, NOTE), update(id)', database: old_db.items, user: app}")
	m.Settle("mysql_grants.present", "{name: g, grant: delete, database: old_db.items, user: app, revoke_first: true}")
	m.Returns("mysql.grant_exists", "{grant: select (id), database: old_db.items, user: app}", "False")
	m.Settle(
		"mysql_grants.present",
		"{name: g, grant: 'replication client, replication slave', database: '*.*', user: app, ssl_option: [{SSL: true}]}",
	)
	m.Settle("mysql_grants.present", "{name: g, grant: select, database: '`old%`.*', user: app, escape: false}")
	m.Settle("mysql_grants.absent", "{name: g, grant: all privileges, database: '*.*', user: app}")
	m.Returns("mysql.user_grants", "{user: app}", "['GRANT USAGE ON *.* TO `app`@`localhost`', ")
	m.Refuses("mysql_grants.present", "{name: g, grant: 'select; drop', database: a.b, user: app}", "not a list of privileges")
	m.Refuses("mysql_grants.present", "{name: g, grant: select, database: old_db.*, user: nobody}", "ERROR")
	m.Returns("mysql.user_exists", "{user: nobody}", "False")

	m.Settle("mysql_database.present", "{name: old_db, character_set: utf8mb4, collate: utf8mb4_bin}")
	m.Returns("mysql.query", "{database: old_db, query: 'INSERT INTO items VALUES (1, NULL), (2, CHAR(9));'}", "'rows affected': 2")
	m.Returns("mysql.query", "{database: old_db, query: SELECT * FROM items}", `'columns': ['id', 'note'], 'results': [['1', None], ['2', '\t']]`)
	m.Returns("mysql.db_tables", "{name: old_db}", "['items']")
	m.Settle("mysql_query.run", "{name: q, database: old_db, query: SELECT 1, output: grain, grain: seen, key: one, overwrite: false}")
}
