package postgres

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"brine/internal/store/sqlstore"
)

const (
	// leadLock is the number of the advisory lock that the lead holds.
	leadLock = "1651665262"
	// A candidate's connection is named with this and the master's name.
	namePrefix = "brine "

	connectTime = 30 * time.Second
	pollTime    = 5 * time.Second

	holder = `FROM pg_locks JOIN pg_stat_activity USING (pid)
		WHERE locktype = 'advisory' AND classid = 0 AND objid = ` + leadLock + ` AND granted AND datname = current_database()`
	// findLead also ends the connection of a lead that has stopped asking, as a frozen or cut-off one has. One that is sending a large return has longer.
	findLead = `SELECT application_name, CASE
		WHEN wait_event IN ('ClientRead', 'ClientWrite')
			AND state_change < now() - CASE state WHEN 'idle' THEN interval '5 s' ELSE interval '60 s' END
		THEN pg_terminate_backend(pid) ELSE false END ` + holder
)

// ErrDeposed means that a candidate does not lead, or no longer does.
var ErrDeposed = errors.New("only the running master that leads a cluster can change its data")

// Candidate is one master's bid to lead those that share a database. The lead is whoever holds a lock, and it writes only
// through the connection that holds it. So a master that has lost the lead can write nothing more, whatever it believes.
type Candidate struct {
	database
	name string
	ctx  context.Context
	end  context.CancelCauseFunc
	// turn is held by whoever uses conn and leads.
	turn  chan struct{}
	conn  *pgx.Conn
	leads bool
}

// Stand connects a candidate, and makes or upgrades the tables.
func Stand(ctx context.Context, settings Settings, name string) (*Candidate, error) {
	connecting, cancel := context.WithTimeout(ctx, connectTime)
	defer cancel()
	opened, err := Open(connecting, settings)
	if err != nil {
		return nil, err
	}
	shared := opened.Database.(database)
	own := shared.pool.Config().ConnConfig
	own.RuntimeParams["application_name"] = namePrefix + name
	conn, err := pgx.ConnectConfig(connecting, own)
	if err != nil {
		return nil, errors.Join(settings.cannotOpen(err), opened.Close())
	}
	candidate := &Candidate{database: shared, name: name, turn: make(chan struct{}, 1), conn: conn}
	candidate.ctx, candidate.end = context.WithCancelCause(ctx)
	return candidate, nil
}

// Context ends with Stand's, or when the connection is lost: before the write that lost it returns, which may have been made all the same.
func (c *Candidate) Context() context.Context {
	return c.ctx
}

// use lends out the connection. Giving up on a statement would close it, so only the given time ends one.
func (c *Candidate) use(ctx context.Context, patience time.Duration, work func(context.Context) error) error {
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	err := work(ctx)
	if err != nil && c.conn.IsClosed() {
		c.end(fmt.Errorf("lost the connection to PostgreSQL: %w", err))
	}
	return err
}

// Poll takes the lead if nobody has it, and returns the name of the master that does, or "" between two.
// The lead must poll every second or so to stay the lead. After an error, the candidate is of no more use.
func (c *Candidate) Poll(ctx context.Context) (lead string, err error) {
	err = c.use(ctx, pollTime, func(ctx context.Context) (err error) {
		if c.leads {
			_, err = c.conn.Exec(ctx, `SELECT 1`)
		} else {
			err = c.conn.QueryRow(ctx, `SELECT pg_try_advisory_lock(`+leadLock+`)`).Scan(&c.leads)
		}
		if c.leads || err != nil {
			lead = c.name
			return err
		}
		var ended bool
		if err = c.conn.QueryRow(ctx, findLead).Scan(&lead, &ended); ended || errors.Is(err, pgx.ErrNoRows) {
			lead, err = "", nil
		}
		return err
	})
	if err != nil {
		return "", fmt.Errorf("cannot ask PostgreSQL which master leads: %w", err)
	}
	return strings.TrimPrefix(lead, namePrefix), nil
}

// Commit implements sqlstore.Database, for the lead alone.
func (c *Candidate) Commit(ctx context.Context, statements ...sqlstore.Statement) (counts []int64, err error) {
	err = c.use(ctx, sqlstore.TimeToCommit(statements), func(ctx context.Context) (err error) {
		if !c.leads {
			return ErrDeposed
		}
		counts, err = commit(ctx, c.conn, statements)
		return err
	})
	return counts, err
}

// Fenced returns the store as only the lead may write it.
func (c *Candidate) Fenced() *sqlstore.Store {
	return &sqlstore.Store{Database: c}
}

// Unfenced returns the store for writes that any master may make at any time, and that could be slow.
func (c *Candidate) Unfenced() *sqlstore.Store {
	return &sqlstore.Store{Database: c.database}
}

// Close gives up the lead, if the candidate has it.
func (c *Candidate) Close() error {
	c.end(ErrDeposed)
	// Closing the socket ends a statement that is under way, and is safe beside it.
	_ = c.conn.PgConn().Conn().Close()
	// The pool waits for its queries, which a server that is frozen never answers.
	go c.pool.Close()
	return nil
}
