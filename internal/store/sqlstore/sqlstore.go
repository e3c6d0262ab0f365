// Package sqlstore is the job store on an SQL database. SQLite and PostgreSQL run the same statements.
package sqlstore

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"brine/internal/job"
)

// Statement is SQL with arguments numbered $1, $2 and so on.
type Statement struct {
	SQL  string
	Args []any
}

// TimeToCommit is how long a database is given for one transaction.
func TimeToCommit(statements []Statement) time.Duration {
	const forAny, forEach = 30 * time.Second, time.Millisecond
	size := 0
	for _, each := range statements {
		for _, arg := range each.Args {
			data, _ := arg.([]byte)
			size += len(data)
		}
	}
	return forAny + forEach*time.Duration(len(statements)) + job.TimeToMove(size)
}

// Row is one row of a query's answer.
type Row interface {
	Scan(into ...any) error
}

// Database is what differs between the databases.
type Database interface {
	// Query calls each for every row. each must not use the database.
	Query(ctx context.Context, query Statement, each func(Row) error) error
	// Commit runs the statements in one durable transaction, and returns how many rows each changed.
	// A duplicate key gives job.ErrExists.
	Commit(ctx context.Context, statements ...Statement) ([]int64, error)
	// Warnings is job.Store's.
	Warnings(ctx context.Context) ([]string, error)
	Close() error
}

// Store implements job.Store.
type Store struct {
	Database

	// saving is held while a group of records is committed, and mutex to join the next.
	saving, mutex sync.Mutex
	gathering     *group
}

func statement(sql string, args ...any) Statement {
	return Statement{SQL: sql, Args: args}
}

// Create implements job.Store.
func (s *Store) Create(ctx context.Context, record *job.Job, minions []string) error {
	packed, err := job.Pack(record)
	if err != nil {
		return err
	}
	statements := make([]Statement, 0, 1+len(minions))
	statements = append(statements, statement(`INSERT INTO brine_jobs (jid, record) VALUES ($1, $2)`, record.JID, []byte(packed)))
	started := record.Started().UnixMicro()
	for _, minion := range minions {
		statements = append(statements, statement(insertTarget, record.JID, minion, started))
	}
	_, err = s.Commit(ctx, statements...)
	return err
}

// The numbers are those of job.State.
const (
	allowed = `jid = $1 AND minion = $2 AND ($3 AND state = 1 OR $4 AND state IN (2, 3) AND claim = $5)`
	// Returned data has a table of its own, so that reading outcomes never reads past it.
	insertData   = `INSERT INTO brine_returns (jid, minion, data) SELECT jid, minion, $6 FROM brine_targets WHERE ` + allowed + ` ON CONFLICT DO NOTHING`
	insertTarget = `INSERT INTO brine_targets (jid, minion, changed) VALUES ($1, $2, $3)`
	updateTarget = `UPDATE brine_targets SET claim = $5, state = $6, reason = $7, changed = $8, retcode = $9, outputter = $10, size = $11 WHERE ` + allowed
	selectTarget = `SELECT minion, state, claim, reason, changed, retcode, outputter, size FROM brine_targets WHERE jid = $1`
)

// Apply implements job.Store.
func (s *Store) Apply(ctx context.Context, changes []job.Change) ([]job.Target, error) {
	statements := make([]Statement, 0, 2*len(changes))
	updates := make([]int, len(changes))
	for i, change := range changes {
		to := change.To
		which := []any{change.JID, to.Minion, change.FromPending, change.FromClaimed, to.Claim}
		with := func(more ...any) []any {
			return slices.Concat(which, more)
		}
		if to.State == job.StateReturned {
			statements = append(statements, Statement{insertData, with([]byte(to.Return.Data))})
		}
		updates[i] = len(statements)
		statements = append(statements, Statement{updateTarget,
			with(int64(to.State), to.Reason, to.Changed.UnixMicro(), int64(to.Return.Retcode), to.Return.Outputter, int64(to.Return.Size))})
	}
	counts, err := s.Commit(ctx, statements...)
	if err != nil {
		return nil, err
	}
	targets := make([]job.Target, len(changes))
	for i, change := range changes {
		if counts[updates[i]] > 0 {
			targets[i] = change.To
			continue
		}
		err := s.Query(ctx, statement(selectTarget+` AND minion = $2`, change.JID, change.To.Minion), func(row Row) (err error) {
			targets[i], err = scanTarget(row)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return targets, nil
}

func scanTarget(row Row) (job.Target, error) {
	var target job.Target
	var changed int64
	err := row.Scan(&target.Minion, &target.State, &target.Claim, &target.Reason, &changed,
		&target.Return.Retcode, &target.Return.Outputter, &target.Return.Size)
	target.Changed = time.UnixMicro(changed).UTC()
	return target, err
}

func scanOne[T any](row Row) (item T, err error) {
	err = row.Scan(&item)
	return item, err
}

func scanJob(row Row) (*job.Job, error) {
	packed, err := scanOne[[]byte](row)
	if err != nil {
		return nil, err
	}
	return job.Unpack[*job.Job](packed)
}

func collect[T any](ctx context.Context, database Database, query Statement, scan func(Row) (T, error)) ([]T, error) {
	var items []T
	err := database.Query(ctx, query, func(row Row) error {
		item, err := scan(row)
		items = append(items, item)
		return err
	})
	return items, err
}

// Job implements job.Store.
func (s *Store) Job(ctx context.Context, jid string) (*job.Job, error) {
	found, err := collect(ctx, s, statement(`SELECT record FROM brine_jobs WHERE jid = $1`, jid), scanJob)
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, job.ErrNotFound
	}
	return found[0], nil
}

// Targets implements job.Store.
func (s *Store) Targets(ctx context.Context, jid string) ([]job.Target, error) {
	return collect(ctx, s, statement(selectTarget+` ORDER BY minion`, jid), scanTarget)
}

// Data implements job.Store.
func (s *Store) Data(ctx context.Context, jid string, minions []string) ([]job.Packed, error) {
	query := statement(`SELECT minion, data FROM brine_returns WHERE jid = $1 AND minion IN (''`, jid)
	for i, minion := range minions {
		query.SQL += fmt.Sprintf(", $%d", i+2)
		query.Args = append(query.Args, minion)
	}
	query.SQL += ")"
	found, err := s.blobs(ctx, query)
	data := make([]job.Packed, len(minions))
	for i, minion := range minions {
		data[i] = found[minion]
	}
	return data, err
}

func (s *Store) blobs(ctx context.Context, query Statement) (map[string]job.Packed, error) {
	found := map[string]job.Packed{}
	err := s.Query(ctx, query, func(row Row) error {
		var name string
		var data []byte
		err := row.Scan(&name, &data)
		found[name] = data
		return err
	})
	return found, err
}

// List implements job.Store.
func (s *Store) List(ctx context.Context, before string, limit int) ([]*job.Job, error) {
	return collect(ctx, s, statement(`SELECT record FROM brine_jobs WHERE jid < $1 ORDER BY jid DESC LIMIT $2`, before, int64(limit)), scanJob)
}

// Unfinished implements job.Store.
func (s *Store) Unfinished(ctx context.Context) ([]string, error) {
	return collect(ctx, s, statement(`SELECT DISTINCT jid FROM brine_targets WHERE state < 3 ORDER BY jid`), scanOne[string])
}

// Prune implements job.Store. It works in small transactions, so that returns are not kept waiting.
func (s *Store) Prune(ctx context.Context, cutoff time.Time) (int, error) {
	const idle = `NOT EXISTS (SELECT 1 FROM brine_targets t WHERE t.jid = brine_jobs.jid AND (t.state < 3 OR t.changed >= $1))`
	const targetsPerCommit = 2000
	pruned, after := 0, ""
	for {
		var statements []Statement
		targets := 0
		err := s.Query(ctx, statement(`SELECT jid, (SELECT count(*) FROM brine_targets t WHERE t.jid = brine_jobs.jid) FROM brine_jobs
			WHERE `+idle+` AND jid > $2 AND jid < $3 ORDER BY jid LIMIT 200`, cutoff.UnixMicro(), after, job.JIDAt(cutoff)), func(row Row) error {
			if targets >= targetsPerCommit {
				return nil
			}
			var count int
			err := row.Scan(&after, &count)
			targets += count
			statements = append(statements, statement(`DELETE FROM brine_jobs WHERE `+idle+` AND jid = $2`, cutoff.UnixMicro(), after))
			return err
		})
		if err != nil || len(statements) == 0 {
			return pruned, err
		}
		counts, err := s.Commit(ctx, statements...)
		if err != nil {
			return pruned, err
		}
		for _, count := range counts {
			pruned += int(count)
		}
	}
}
