// Package postgres keeps jobs in PostgreSQL, in tables of Brine's own beside any of Salt's.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"brine/internal/job"
	"brine/internal/store/sqlstore"
)

// Settings are those of Salt's pgjsonb returner, without their prefix.
type Settings struct {
	// Host may be the folder of a Unix socket.
	Host        string `salt:"host" default:"localhost"`
	Port        int    `salt:"port" default:"5432"`
	User        string `salt:"user" default:"salt"`
	Password    string `salt:"pass" default:"salt"`
	Database    string `salt:"db" default:"salt"`
	SSLMode     string `salt:"sslmode,literal"`
	SSLCert     string `salt:"sslcert"`
	SSLKey      string `salt:"sslkey"`
	SSLRootCert string `salt:"sslrootcert"`
}

func (s Settings) address() string {
	options := url.Values{}
	for name, setting := range map[string]string{
		"host": s.Host, "port": strconv.Itoa(s.Port), "application_name": "brine", "connect_timeout": "5", "pool_max_conns": "8",
		"sslmode": s.SSLMode, "sslcert": s.SSLCert, "sslkey": s.SSLKey, "sslrootcert": s.SSLRootCert,
	} {
		if setting != "" {
			options.Set(name, setting)
		}
	}
	// PostgreSQL's addresses do not read "+" as a space.
	query := strings.ReplaceAll(options.Encode(), "+", "%20")
	return (&url.URL{Scheme: "postgres", User: url.UserPassword(s.User, s.Password), Path: "/" + s.Database, RawQuery: query}).String()
}

type database struct {
	pool *pgxpool.Pool
}

// Open connects, and makes or upgrades the tables.
func Open(ctx context.Context, settings Settings) (*sqlstore.Store, error) {
	var store *sqlstore.Store
	pool, err := pgxpool.New(context.WithoutCancel(ctx), settings.address())
	if err == nil {
		store, err = sqlstore.Open(ctx, database{pool}, sqlstore.Dialect{Name: `TEXT COLLATE "C"`, Blob: "BYTEA"})
	}
	if err != nil {
		return nil, settings.cannotOpen(err)
	}
	return store, nil
}

func (s Settings) cannotOpen(err error) error {
	return fmt.Errorf("cannot open PostgreSQL at %s: %w", net.JoinHostPort(s.Host, strconv.Itoa(s.Port)), err)
}

func (d database) Query(ctx context.Context, query sqlstore.Statement, each func(sqlstore.Row) error) error {
	rows, err := d.pool.Query(ctx, query.SQL, query.Args...)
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

func (d database) Commit(ctx context.Context, statements ...sqlstore.Statement) ([]int64, error) {
	return commit(ctx, d.pool, statements)
}

// batcher is a pool, or one connection.
type batcher interface {
	SendBatch(context.Context, *pgx.Batch) pgx.BatchResults
}

func commit(ctx context.Context, through batcher, statements []sqlstore.Statement) ([]int64, error) {
	counts := make([]int64, len(statements))
	var batch pgx.Batch
	for i, statement := range statements {
		batch.Queue(statement.SQL, statement.Args...).Exec(func(tag pgconn.CommandTag) error {
			counts[i] = tag.RowsAffected()
			return nil
		})
	}
	// A batch is one round trip and one transaction.
	err := through.SendBatch(ctx, &batch).Close()
	const uniqueViolation = "23505"
	if fault, ok := errors.AsType[*pgconn.PgError](err); ok && fault.Code == uniqueViolation {
		return nil, job.ErrExists
	}
	return counts, err
}

func (d database) Warnings(ctx context.Context) ([]string, error) {
	var warnings []string
	query := sqlstore.Statement{SQL: `SELECT name FROM pg_settings WHERE name IN ('fsync', 'synchronous_commit') AND setting = 'off'`}
	err := d.Query(ctx, query, func(row sqlstore.Row) error {
		var name string
		err := row.Scan(&name)
		warnings = append(warnings, "PostgreSQL has "+name+" off, so a crash can lose results that were acknowledged")
		return err
	})
	return warnings, err
}

func (d database) Close() error {
	d.pool.Close()
	return nil
}
