package sqlstore

import (
	"context"

	"brine/internal/job"
)

// Record is one named piece of what a master knows besides jobs, such as a minion's key or grains.
type Record struct {
	Bank, Name string
	// Data is nil to remove the record.
	Data job.Packed
}

// Records returns a whole bank, by name.
func (s *Store) Records(ctx context.Context, bank string) (map[string]job.Packed, error) {
	return s.blobs(ctx, statement(`SELECT name, data FROM brine_records WHERE bank = $1`, bank))
}

// Record returns one record's data, or nil if there is none.
func (s *Store) Record(ctx context.Context, bank, name string) (job.Packed, error) {
	found, err := s.blobs(ctx, statement(`SELECT name, data FROM brine_records WHERE bank = $1 AND name = $2`, bank, name))
	return found[name], err
}

// AllRecords returns the records of every bank.
func (s *Store) AllRecords(ctx context.Context) ([]Record, error) {
	return collect(ctx, s, statement(`SELECT bank, name, data FROM brine_records`), func(row Row) (record Record, err error) {
		err = row.Scan(&record.Bank, &record.Name, (*[]byte)(&record.Data))
		return record, err
	})
}

// RemoveBank removes all of a bank's records.
func (s *Store) RemoveBank(ctx context.Context, bank string) error {
	_, err := s.Commit(ctx, statement(`DELETE FROM brine_records WHERE bank = $1`, bank))
	return err
}

// group is the saves that gather while an earlier group is committed.
type group struct {
	statements []Statement
	done       chan struct{}
	err        error
}

// Save writes or removes records, all or none. Saves at the same time share a commit, which is awaited even if ctx ends.
func (s *Store) Save(ctx context.Context, records ...Record) error {
	if len(records) == 0 || ctx.Err() != nil {
		return context.Cause(ctx)
	}
	statements := make([]Statement, len(records))
	for i, record := range records {
		if record.Data == nil {
			statements[i] = statement(`DELETE FROM brine_records WHERE bank = $1 AND name = $2`, record.Bank, record.Name)
			continue
		}
		statements[i] = statement(`INSERT INTO brine_records (bank, name, data) VALUES ($1, $2, $3)
			ON CONFLICT (bank, name) DO UPDATE SET data = excluded.data`, record.Bank, record.Name, []byte(record.Data))
	}
	s.mutex.Lock()
	if s.gathering == nil {
		s.gathering = &group{done: make(chan struct{})}
		go s.commitGathered(context.WithoutCancel(ctx))
	}
	joined := s.gathering
	joined.statements = append(joined.statements, statements...)
	s.mutex.Unlock()
	<-joined.done
	return joined.err
}

func (s *Store) commitGathered(ctx context.Context) {
	s.saving.Lock()
	defer s.saving.Unlock()
	s.mutex.Lock()
	gathered := s.gathering
	s.gathering = nil
	s.mutex.Unlock()
	ctx, cancel := context.WithTimeout(ctx, TimeToCommit(gathered.statements))
	defer cancel()
	_, gathered.err = s.Commit(ctx, gathered.statements...)
	close(gathered.done)
}
