// Package keys decides which key may use which minion id.
package keys

import (
	"bytes"
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"brine/internal/fleet/wire"
	"brine/internal/host/lock"
	"brine/internal/job"
	"brine/internal/store/sqlstore"
)

// Status is what a master thinks of a key. Its texts are Salt's, and are stored.
type Status string

// The statuses. A key is denied when another key has its id.
const (
	Accepted Status = "minions"
	Denied   Status = "minions_denied"
	Pending  Status = "minions_pre"
	Rejected Status = "minions_rejected"
)

const (
	bank = "keys"
	// MaxPending is how many keys may wait for an operator. Anyone who can reach the port can add one.
	MaxPending = 50_000
	maxID      = 255
)

// Key is one key that has asked for an id.
type Key struct {
	ID     string            `msg:"id"`
	Status Status            `msg:"status"`
	Public ed25519.PublicKey `msg:"key"`
	// Role is fixed when the key first asks.
	Role string `msg:"role"`
}

// entry is what is stored for one id.
type entry struct {
	// Holder is the id's accepted, pending or rejected key. Rival is the last key that was denied.
	Holder *Key `msg:"holder"`
	Rival  *Key `msg:"rival"`
	// Settled says that the id has been accepted, rejected or deleted here, so that Salt's key for it counts no more.
	Settled bool `msg:"settled"`
}

// Table holds a master's keys. It is safe for concurrent use.
type Table struct {
	store  *sqlstore.Store
	policy Policy

	// These order changes, and are held while they are saved; mutex is not, so readers never wait for a disk.
	// Move holds all of writing. Ask holds only its id and then its key, so that a fleet's new keys share commits.
	writing        sync.RWMutex
	byID, byPublic lock.Names

	mutex   sync.RWMutex
	entries map[string]entry
	// ids gives the id that each holder's key has.
	ids     map[string]string
	pending int
	// accepted is the sorted ids, or nil after a change.
	accepted, syndics []string
	// moved is closed, and replaced, after each Move.
	moved chan struct{}
}

// Load reads the table.
func Load(ctx context.Context, store *sqlstore.Store, policy Policy) (*Table, error) {
	records, err := store.Records(ctx, bank)
	if err != nil {
		return nil, err
	}
	table := &Table{store: store, policy: policy, entries: make(map[string]entry, len(records)), ids: map[string]string{}, moved: make(chan struct{})}
	for id, packed := range records {
		stored, err := job.Unpack[entry](packed)
		if err != nil {
			return nil, fmt.Errorf("the stored key of %s: %w", id, err)
		}
		table.set(id, stored)
	}
	return table, nil
}

func (t *Table) set(id string, next entry) {
	if old := t.entries[id].Holder; old != nil {
		delete(t.ids, string(old.Public))
		if old.Status == Pending {
			t.pending--
		}
	}
	if holder := next.Holder; holder != nil {
		t.ids[string(holder.Public)] = id
		if holder.Status == Pending {
			t.pending++
		}
	}
	t.entries[id] = next
	t.accepted = nil
}

func (t *Table) save(ctx context.Context, changed map[string]entry) error {
	var records []sqlstore.Record
	for id, next := range changed {
		packed, err := job.Pack(next)
		if err != nil {
			return err
		}
		records = append(records, sqlstore.Record{Bank: bank, Name: id, Data: packed})
	}
	if err := t.store.Save(ctx, records...); err != nil {
		return fmt.Errorf("cannot store keys: %w", err)
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	for id, next := range changed {
		t.set(id, next)
	}
	return nil
}

// CheckID refuses an id that could be taken for a path, a list or a terminal's control sequence.
func CheckID(id string) error {
	odd := func(char rune) bool { return !unicode.IsPrint(char) || strings.ContainsRune(`/\,`, char) }
	if id == "" || id == "." || id == ".." || len(id) > maxID || !utf8.ValidString(id) || strings.ContainsFunc(id, odd) {
		return fmt.Errorf("%.80q cannot be a minion id, which is 1 to %d bytes of printable text without / \\ or a comma", id, maxID)
	}
	return nil
}

// Holds reports whether a key is the accepted one for an id.
func (t *Table) Holds(id string, public ed25519.PublicKey) bool {
	t.mutex.RLock()
	defer t.mutex.RUnlock()
	holder := t.entries[id].Holder
	return holder.is(public) && holder.Status == Accepted
}

func (k *Key) is(public ed25519.PublicKey) bool {
	return k != nil && bytes.Equal(k.Public, public)
}

// Accepted returns the ids of the accepted minions in order. The caller must not change the list.
func (t *Table) Accepted() []string {
	minions, _ := t.byRole()
	return minions
}

// Syndics is Accepted for syndics.
func (t *Table) Syndics() []string {
	_, syndics := t.byRole()
	return syndics
}

func (t *Table) byRole() (minions, syndics []string) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.accepted == nil {
		t.accepted, t.syndics = []string{}, nil
		for id, held := range t.entries {
			switch {
			case held.Holder == nil || held.Holder.Status != Accepted:
			case held.Holder.Role == wire.RoleSyndic:
				t.syndics = append(t.syndics, id)
			default:
				t.accepted = append(t.accepted, id)
			}
		}
		slices.Sort(t.accepted)
		slices.Sort(t.syndics)
	}
	return t.accepted, t.syndics
}

// IsMinion reports whether an id is that of an accepted minion.
func (t *Table) IsMinion(id string) bool {
	t.mutex.RLock()
	defer t.mutex.RUnlock()
	holder := t.entries[id].Holder
	return holder != nil && holder.Status == Accepted && holder.Role != wire.RoleSyndic
}

// List returns every key, in order of id.
func (t *Table) List() []Key {
	t.mutex.RLock()
	defer t.mutex.RUnlock()
	var all []Key
	for _, id := range slices.Sorted(maps.Keys(t.entries)) {
		for _, key := range []*Key{t.entries[id].Holder, t.entries[id].Rival} {
			if key != nil {
				all = append(all, *key)
			}
		}
	}
	return all
}

// ErrRefused marks a key that is turned away without being recorded.
var ErrRefused = errors.New("the master refuses the key")

// Ask records that a key asks for an id, and returns its status. vouched says whether Salt's accepted key for the id stands behind it.
func (t *Table) Ask(ctx context.Context, key Key, vouched func() bool) (Status, error) {
	if err := CheckID(key.ID); err != nil {
		return "", fmt.Errorf("%w: %w", ErrRefused, err)
	}
	t.mutex.RLock()
	holder := t.entries[key.ID].Holder
	t.mutex.RUnlock()
	if holder.is(key.Public) && holder.Role == key.Role && holder.Status != Pending {
		return holder.Status, nil
	}
	t.writing.RLock()
	defer t.writing.RUnlock()
	defer t.byID.Lock(key.ID)()
	defer t.byPublic.Lock(string(key.Public))()
	t.mutex.RLock()
	held := t.entries[key.ID]
	owner := t.ids[string(key.Public)]
	pending := t.pending
	t.mutex.RUnlock()
	if owner != "" && owner != key.ID {
		return "", fmt.Errorf("%w: it belongs to another id", ErrRefused)
	}
	next, err := t.decide(held, &key, pending, vouched)
	if err != nil || next == held {
		return key.Status, err
	}
	return key.Status, t.save(ctx, map[string]entry{key.ID: next})
}

// decide sets the key's status, and returns the id's new entry.
func (t *Table) decide(held entry, key *Key, pending int, vouched func() bool) (entry, error) {
	known := held.Holder.is(key.Public)
	switch {
	case known && held.Holder.Role != key.Role:
		return held, fmt.Errorf("%w: it is the key of a %s", ErrRefused, held.Holder.Role)
	case known && held.Holder.Status != Pending:
		key.Status = held.Holder.Status
		return held, nil
	}
	// Salt's word also displaces a stranger who asked for the id first.
	inherits := !held.Settled && vouched()
	if held.Holder != nil && !known && !inherits {
		key.Status = Denied
		if !held.Rival.is(key.Public) {
			held.Rival = key
		}
		return held, nil
	}
	key.Status = t.policy.judge(key.ID, inherits)
	switch {
	case key.Status != Pending:
		return entry{Holder: key, Settled: true}, nil
	case !known && pending >= MaxPending:
		return held, fmt.Errorf("%w: %d keys are waiting to be accepted already", ErrRefused, MaxPending)
	case !known:
		held.Holder = key
	}
	return held, nil
}

// Move gives keys a new status, or deletes them if it is empty, and returns those that it changed.
// It passes over a key that is no longer as given, so an operator never acts on a key that they did not see.
func (t *Table) Move(ctx context.Context, seen []Key, to Status) ([]Key, error) {
	if to != "" && to != Accepted && to != Rejected {
		return nil, fmt.Errorf("a key cannot be moved to %q", to)
	}
	t.writing.Lock()
	defer t.writing.Unlock()
	changed := map[string]entry{}
	// given is ids for the keys that this call has placed.
	given := map[string]string{}
	var moved []Key
	for _, key := range seen {
		owner := cmp.Or(given[string(key.Public)], t.ids[string(key.Public)], key.ID)
		if to != "" && owner != key.ID {
			continue
		}
		held, ok := changed[key.ID]
		if !ok {
			held = t.entries[key.ID]
		}
		next, stored := held.move(key, to)
		if stored == nil {
			continue
		}
		changed[key.ID] = next
		given[string(key.Public)] = key.ID
		moved = append(moved, *stored)
	}
	err := t.save(ctx, changed)
	t.mutex.Lock()
	defer t.mutex.Unlock()
	close(t.moved)
	t.moved = make(chan struct{})
	return moved, err
}

// move returns the entry once one of its keys has been moved, and that key as it was. The key is nil if it cannot be moved.
func (e entry) move(seen Key, to Status) (entry, *Key) {
	place := &e.Holder
	if seen.Status == Denied {
		place = &e.Rival
	}
	stored := *place
	if !stored.is(seen.Public) || stored.Status != seen.Status {
		return e, nil
	}
	if stored.Status == Denied && to == Rejected && e.Holder != nil {
		return e, nil // Rejecting an impostor must not throw out the id's holder.
	}
	*place = nil
	e.Settled = e.Settled || stored.Status != Denied || to != ""
	if to != "" {
		e.Holder = &Key{ID: stored.ID, Status: to, Public: stored.Public, Role: stored.Role}
	}
	return e, stored
}

// AwaitOperator waits until a key is not pending.
func (t *Table) AwaitOperator(ctx context.Context, public ed25519.PublicKey) error {
	for {
		t.mutex.RLock()
		holder := t.entries[t.ids[string(public)]].Holder
		moved := t.moved
		t.mutex.RUnlock()
		if holder == nil || holder.Status != Pending {
			return nil
		}
		select {
		case <-moved:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
