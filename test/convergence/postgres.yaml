cases:
  - state: postgres_cluster.present
    system: true
    needs: [pg_createcluster]
    args: {name: extra, version: 15, port: 5599, data_checksums: true, wal_segsize: 1}
    check: pg_lsclusters | grep 'extra *5599'
  - state: postgres_cluster.absent
    system: true
    needs: [pg_createcluster]
    setup: pg_createcluster 15 extra -- --no-sync
    args: {name: extra, version: 15}
    check: test ! -e /var/lib/postgresql/15/extra
  - state: postgres_user.present
    system: true
    needs: &needs [pg_createcluster]
    setup: &server |
      rm -rf /run/postgresql; install -d -o postgres /run/postgresql /srv/pg; cd /
      bin=$(ls -d /usr/lib/postgresql/*/bin | tail -1)
      runuser -u postgres -- $bin/initdb -D /srv/pg --no-sync --locale=C -E UTF8 --auth-local=trust --auth-host=scram-sha-256
      runuser -u postgres -- $bin/pg_ctl -D /srv/pg -l /srv/pg/log -o -F -w start
      psql -U postgres <<'END'
      CREATE ROLE old; CREATE ROLE gone LOGIN; CREATE DATABASE old; CREATE SCHEMA old; CREATE EXTENSION hstore;
      CREATE TABLE items (id serial); GRANT INSERT ON items TO old;
      END
    args: {name: app, password: s3cret, createdb: true, groups: old}
    check: PGPASSWORD=s3cret psql -h 127.0.0.1 -U app postgres -c 'INSERT INTO items VALUES (1)'
  - {state: postgres_user.absent, system: true, needs: *needs, setup: *server, args: {name: gone}, check: '! psql -U gone postgres -c ""'}
  - {state: postgres_group.present, system: true, needs: *needs, setup: *server, args: {name: staff}, check: psql -U postgres -c 'SET ROLE staff'}
  - {state: postgres_group.absent, system: true, needs: *needs, setup: *server, args: {name: gone}, check: psql -U postgres -c 'BEGIN; CREATE ROLE gone; ROLLBACK'}
  - {state: postgres_database.present, system: true, needs: *needs, setup: *server, args: {name: app, owner: old, encoding: utf-8}, check: psql -U postgres app -c ''}
  - {state: postgres_database.absent, system: true, needs: *needs, setup: *server, args: {name: old}, check: psql -U postgres old -c '' 2>&1 | grep 'not exist'}
  - {state: postgres_schema.present, system: true, needs: *needs, setup: *server, args: {name: app, dbname: old}, check: psql -U postgres old -c 'BEGIN; DROP SCHEMA app; ROLLBACK'}
  - {state: postgres_schema.absent, system: true, needs: *needs, setup: *server, args: {name: old, dbname: postgres}, check: psql -U postgres -c 'BEGIN; CREATE SCHEMA old; ROLLBACK'}
  - {state: postgres_extension.present, system: true, needs: *needs, setup: *server, args: {name: uuid-ossp}, check: psql -U postgres -c 'SELECT uuid_nil()'}
  - {state: postgres_extension.absent, system: true, needs: *needs, setup: *server, args: {name: hstore}, check: psql -U postgres -c 'BEGIN; CREATE EXTENSION hstore; ROLLBACK'}
  - state: postgres_privileges.present
    system: true
    needs: *needs
    setup: *server
    args: {name: old, object_name: items, object_type: table, privileges: [SELECT]}
    check: psql -U postgres -c 'SET ROLE old; TABLE items'
  - state: postgres_privileges.absent
    system: true
    needs: *needs
    setup: *server
    args: {name: old, object_name: ALL, object_type: table, privileges: [ALL]}
    check: psql -U postgres -c 'SET ROLE old; INSERT INTO items VALUES (1)' 2>&1 | grep denied
