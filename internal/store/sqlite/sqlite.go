// Package sqlite keeps jobs in one SQLite file. It is the default store.
package sqlite

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net/url"
	"os"
	"time"

	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"brine/internal/job"
	"brine/internal/store/sqlstore"
)

// With synchronous=FULL a commit is on the disk before it returns. The limit shrinks the log after a large return.
const pragmas = "_pragma=busy_timeout(10000)&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)&_pragma=foreign_keys(1)" +
	"&_pragma=journal_size_limit(16777216)&_pragma=cache_size(-1000)"

type database struct {
	readers *sql.DB
	// turn is held by the one transaction that may use the rest. It goes straight to the driver, which saves a copy of every argument.
	turn     chan struct{}
	writer   driver.Conn
	prepared map[string]driver.Stmt
	args     []driver.NamedValue
	closed   bool
}

// Open opens the store at path, or makes it, readable by its owner alone.
func Open(ctx context.Context, path string) (*sqlstore.Store, error) {
	store, err := open(ctx, path)
	if err != nil {
		return nil, fmt.Errorf("cannot open the database %s: %w", path, err)
	}
	return store, nil
}

func open(ctx context.Context, path string) (*sqlstore.Store, error) {
	// SQLite gives its other files the mode of this one.
	if file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		file.Close()
	} else if !errors.Is(err, os.ErrExist) {
		return nil, err
	}
	address := (&url.URL{Scheme: "file", Path: path, OmitHost: true, RawQuery: pragmas}).String()
	readers, err := sql.Open("sqlite", address)
	if err != nil {
		return nil, err
	}
	readers.SetMaxOpenConns(4)
	readers.SetConnMaxIdleTime(time.Minute)
	writer, err := readers.Driver().Open(address)
	if err != nil {
		return nil, errors.Join(err, readers.Close())
	}
	opened := &database{readers: readers, turn: make(chan struct{}, 1), writer: writer, prepared: map[string]driver.Stmt{}}
	return sqlstore.Open(ctx, opened, sqlstore.Dialect{Name: "TEXT", Blob: "BLOB", Clustered: "WITHOUT ROWID"})
}

func (d *database) Query(ctx context.Context, query sqlstore.Statement, each func(sqlstore.Row) error) error {
	rows, err := d.readers.QueryContext(ctx, query.SQL, query.Args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := each(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

func (d *database) Commit(ctx context.Context, statements ...sqlstore.Statement) ([]int64, error) {
	select {
	case d.turn <- struct{}{}:
		defer func() { <-d.turn }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if d.closed {
		return nil, sql.ErrConnDone
	}
	counts, err := d.transact(statements)
	if err == nil {
		return counts, nil
	}
	_, _ = d.run(sqlstore.Statement{SQL: "ROLLBACK"}) // After some faults, such as a full disk, SQLite has rolled back already.
	if fault, ok := errors.AsType[*sqlite.Error](err); ok && fault.Code() == codes.SQLITE_CONSTRAINT_PRIMARYKEY {
		return nil, job.ErrExists
	}
	return nil, err
}

func (d *database) transact(statements []sqlstore.Statement) ([]int64, error) {
	_, err := d.run(sqlstore.Statement{SQL: "BEGIN IMMEDIATE"})
	counts := make([]int64, len(statements))
	for i := 0; i < len(statements) && err == nil; i++ {
		counts[i], err = d.run(statements[i])
	}
	if err == nil {
		_, err = d.run(sqlstore.Statement{SQL: "COMMIT"})
	}
	return counts, err
}

// run takes no context: watching one costs a goroutine for each statement, and a local write is not worth abandoning.
func (d *database) run(statement sqlstore.Statement) (int64, error) {
	prepared := d.prepared[statement.SQL]
	if prepared == nil {
		var err error
		if prepared, err = d.writer.Prepare(statement.SQL); err != nil {
			return 0, err
		}
		d.prepared[statement.SQL] = prepared
	}
	d.args = d.args[:0]
	for i, arg := range statement.Args {
		d.args = append(d.args, driver.NamedValue{Ordinal: i + 1, Value: arg})
	}
	defer clear(d.args)
	result, err := prepared.(driver.StmtExecContext).ExecContext(context.Background(), d.args)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

func (d *database) Warnings(context.Context) ([]string, error) {
	return nil, nil
}

func (d *database) Close() error {
	d.turn <- struct{}{}
	defer func() { <-d.turn }()
	if d.closed {
		return nil
	}
	for _, prepared := range d.prepared {
		prepared.Close()
	}
	d.closed = true
	return errors.Join(d.readers.Close(), d.writer.Close())
}
