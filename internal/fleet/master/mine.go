package master

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"brine/internal/call"
	"brine/internal/compile/target"
	"brine/internal/fleet/bus"
	"brine/internal/fleet/wire"
	"brine/internal/host/lock"
	"brine/internal/job"
	"brine/internal/lang/value"
	"brine/internal/store/sqlstore"
)

const (
	mineBank = "mine"
	// maxShared is the size of all that one minion has in the mine.
	maxShared = 4 << 20
)

var errInexactPillar = bus.Refuse("a minion may match on the pillar of others only by exact values")

// mine holds what each minion has shared.
type mine struct {
	store *sqlstore.Store
	// writing is held from reading a minion's entries until their replacements are stored.
	writing lock.Names
	mutex   sync.RWMutex
	entries map[string][]call.MineEntry
}

func loadMine(ctx context.Context, store *sqlstore.Store) (*mine, error) {
	records, err := store.Records(ctx, mineBank)
	loaded := &mine{store: store, entries: make(map[string][]call.MineEntry, len(records))}
	for id, packed := range records {
		loaded.entries[id], _ = job.Unpack[[]call.MineEntry](packed) // The minion sends them again.
	}
	return loaded, err
}

func (m *mine) of(id string) []call.MineEntry {
	m.mutex.RLock()
	defer m.mutex.RUnlock()
	return m.entries[id]
}

func (m *mine) change(ctx context.Context, id string, change call.MineChange) error {
	defer m.writing.Lock(id)()
	held := m.of(id)
	entries, size := mergeEntries(held, change)
	if size > maxShared {
		return bus.Refuse("the mine would hold %d bytes for this minion, and the limit is %d", size, maxShared)
	}
	if slices.EqualFunc(held, entries, sameEntry) {
		return nil
	}
	record := sqlstore.Record{Bank: mineBank, Name: id}
	if len(entries) > 0 {
		var err error
		if record.Data, err = job.Pack(entries); err != nil {
			return err
		}
	}
	if err := m.store.Save(ctx, record); err != nil {
		return fmt.Errorf("the master cannot store the mine: %w", err)
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.entries[id] = entries
	return nil
}

// mergeEntries returns the entries after a change, in order of name, and their size.
func mergeEntries(held []call.MineEntry, change call.MineChange) (entries []call.MineEntry, size int) {
	byName := map[string]call.MineEntry{}
	if !change.Clear {
		for _, entry := range held {
			byName[entry.Name] = entry
		}
	}
	for _, name := range change.Remove {
		delete(byName, name)
	}
	for _, entry := range change.Set {
		byName[entry.Name] = entry
	}
	for _, entry := range byName {
		entries = append(entries, entry)
		size += len(entry.Name) + max(entry.Data.PlainSize(), len(entry.Data)) + len(value.Str(entry.Readers)) + len(entry.ReadersType)
	}
	slices.SortFunc(entries, func(a, b call.MineEntry) int { return strings.Compare(a.Name, b.Name) })
	return entries, size
}

func sameEntry(a, b call.MineEntry) bool {
	return a.Name == b.Name && slices.Equal(a.Data, b.Data) && a.ReadersType == b.ReadersType && value.Equal(a.Readers, b.Readers)
}

func (l *lead) readMine(_ context.Context, query call.MineQuery, reader string) (*value.Dict, error) {
	kind := cmp.Or(query.TargetType, "glob")
	if reader != "" && target.ProbesPillar(kind, query.Target) {
		return nil, errInexactPillar
	}
	ids, err := l.match(kind, query.Target, "")
	if err != nil {
		return nil, bus.Refuse("%v", err)
	}
	found := &value.Dict{}
	for _, name := range query.Names {
		found.Set(name, &value.Dict{})
	}
	for _, id := range ids {
		for _, entry := range l.mine.of(id) {
			byMinion, wanted := found.At(entry.Name).(*value.Dict)
			if !wanted || reader != "" && entry.Readers != nil && !l.isAmong(reader, cmp.Or(entry.ReadersType, "glob"), entry.Readers) {
				continue
			}
			if data, err := job.Unpack[value.Value](entry.Data); err == nil {
				byMinion.Set(id, data)
			}
		}
	}
	return found, nil
}

func (s *session) share(ctx context.Context, change call.MineChange) (wire.None, error) {
	if err := s.roster.spendOnOwnJob(ctx, s.id, 0); err != nil {
		return wire.None{}, err
	}
	return wire.None{}, s.mine.change(ctx, s.id, change)
}

func (s *session) getMine(ctx context.Context, query call.MineQuery) (*value.Dict, error) {
	return s.readMine(ctx, query, s.id)
}
