cases:
  - state: mysql_user.present
    system: true
    needs: &needs [mariadb-install-db]
    setup: &server |
      rm -rf /run/mysqld; install -d -o mysql /run/mysqld; mkdir /srv/my; mount -t tmpfs tmpfs /srv/my
      options='--no-defaults --user=mysql --datadir=/srv/my --innodb-log-file-size=4M --innodb-buffer-pool-size=16M'
      mariadb-install-db $options --skip-test-db
      mariadbd $options --skip-networking --socket=/run/mysqld/mysqld.sock >/srv/my/log 2>&1 &
      for try in $(seq 1200); do mariadb -e '' 2>/dev/null && break; sleep 0.1; done
      mariadb -e 'CREATE DATABASE old_db; CREATE TABLE old_db.items (id int, note text); CREATE USER old@localhost; GRANT INSERT ON old_db.items TO old@localhost'
      echo 'INSERT INTO items VALUES (7, NULL); SELECT id FROM items;' >$TREE/fill.sql
    args: {name: app, password: s3cret}
    check: MYSQL_PWD=s3cret mariadb -u app -e 'SELECT 1'
  - {state: mysql_user.absent, system: true, needs: *needs, setup: *server, args: {name: old}, check: mariadb -e 'SHOW GRANTS FOR old@localhost' 2>&1 | grep 'no such grant'}
  - {state: mysql_database.present, system: true, needs: *needs, setup: *server, args: {name: app, character_set: utf8}, check: mariadb -e 'SHOW CREATE DATABASE app' | grep utf8}
  - {state: mysql_database.absent, system: true, needs: *needs, setup: *server, args: {name: old_db}, check: mariadb -e 'USE old_db' 2>&1 | grep Unknown}
  - state: mysql_grants.present
    system: true
    needs: *needs
    setup: *server
    args: {name: read, grant: 'select,update', database: old_db.*, user: old}
    check: mariadb -u old -e 'SELECT * FROM old_db.items'
  - state: mysql_grants.absent
    system: true
    needs: *needs
    setup: *server
    args: {name: write, grant: insert, database: old_db.items, user: old}
    check: mariadb -u old -e 'INSERT INTO old_db.items VALUES (1, 1)' 2>&1 | grep denied
  - state: mysql_query.run_file
    system: true
    needs: *needs
    setup: *server
    args: {name: fill, database: old_db, query_file: salt://fill.sql, output: $T/out, overwrite: false}
    check: grep -x id:7 out
not_convergent:
  mysql_query.run: runs on every run, or as mysql_query.run_file does
