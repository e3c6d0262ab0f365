package sqlstore

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"brine/internal/job"
)

// Dialect holds the words that differ in the schema.
type Dialect struct {
	// Name is the type of text that sorts by its bytes.
	Name string
	Blob string
	// Clustered follows a table that is best stored in the order of its key.
	Clustered string
}

// migrations returns the steps from an empty database to each version of the schema.
// A released step never changes: a new one is added.
func migrations() [][]string {
	return [][]string{{
		`CREATE TABLE brine_jobs (jid {name} PRIMARY KEY, record {blob} NOT NULL) {clustered}`,
		`CREATE TABLE brine_targets (
			jid {name} NOT NULL REFERENCES brine_jobs ON DELETE CASCADE,
			minion {name} NOT NULL,
			state BIGINT NOT NULL DEFAULT 1,
			claim TEXT NOT NULL DEFAULT '',
			reason TEXT NOT NULL DEFAULT '',
			changed BIGINT NOT NULL,
			retcode BIGINT NOT NULL DEFAULT 0,
			outputter TEXT NOT NULL DEFAULT '',
			size BIGINT NOT NULL DEFAULT 0,
			PRIMARY KEY (jid, minion)) {clustered}`,
		`CREATE INDEX brine_open_targets ON brine_targets (jid) WHERE state < 3`,
		`CREATE TABLE brine_returns (
			jid {name} NOT NULL REFERENCES brine_jobs ON DELETE CASCADE,
			minion {name} NOT NULL,
			data {blob},
			PRIMARY KEY (jid, minion))`,
		`CREATE TABLE brine_records (bank {name} NOT NULL, name {name} NOT NULL, data {blob} NOT NULL, PRIMARY KEY (bank, name))`,
	}}
}

// Open brings the database's schema up to date. It closes the database if it fails.
func Open(ctx context.Context, database Database, dialect Dialect) (*Store, error) {
	if err := migrate(ctx, database, dialect); err != nil {
		return nil, errors.Join(err, database.Close())
	}
	return &Store{Database: database}, nil
}

func migrate(ctx context.Context, database Database, dialect Dialect) error {
	if _, err := database.Commit(ctx, statement(`CREATE TABLE IF NOT EXISTS brine_schema (version BIGINT PRIMARY KEY)`)); err != nil {
		return err
	}
	versions, err := collect(ctx, database, statement(`SELECT version FROM brine_schema`), scanOne[int])
	if err != nil {
		return err
	}
	steps := migrations()
	if len(versions) > len(steps) {
		return fmt.Errorf("its format, %d, is from a later release of Brine", len(versions))
	}
	words := strings.NewReplacer("{name}", dialect.Name, "{blob}", dialect.Blob, "{clustered}", dialect.Clustered)
	for version := len(versions); version < len(steps); version++ {
		statements := []Statement{statement(`INSERT INTO brine_schema (version) VALUES ($1)`, int64(version+1))}
		for _, sql := range steps[version] {
			statements = append(statements, statement(words.Replace(sql)))
		}
		// If the version is there already, another master has just made the same step.
		if _, err := database.Commit(ctx, statements...); err != nil && !errors.Is(err, job.ErrExists) {
			return err
		}
	}
	return nil
}
