package master

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"brine/internal/fleet/keys"
	"brine/internal/fleet/wire"
	"brine/internal/job"
	"brine/internal/store/sqlstore"
)

const (
	factsBank  = "facts"
	timeLayout = "2006-01-02 15:04:05 UTC"
)

// facts is what targets are matched against. It stays packed: a fleet's worth of values would be ten times the size.
type facts struct {
	Grains job.Packed `msg:"grains"`
	Pillar job.Packed `msg:"pillar"`
}

// member is what the master knows of one accepted minion.
type member struct {
	facts facts
	// sessions are its open connections. daemon is the one among them that may take jobs, which it does once it has joined.
	sessions []*session
	daemon   *session
	joined   bool
	// behind is the syndic of a minion that belongs to another master.
	behind string
	// away is when the daemon left, if it has been here since the master started.
	away time.Time
	// ownJobs paces the jobs that it records itself, which are the one way that it can make the store grow.
	ownJobs *rate.Limiter
	events  *rate.Limiter
}

// roster knows who is connected, and everyone's facts.
type roster struct {
	store   *sqlstore.Store
	keys    *keys.Table
	started time.Time

	mutex   sync.RWMutex
	members map[string]*member
	daemons int
}

func loadRoster(ctx context.Context, store *sqlstore.Store, table *keys.Table) (*roster, error) {
	records, err := store.Records(ctx, factsBank)
	loaded := &roster{store: store, keys: table, started: time.Now(), members: make(map[string]*member, len(records))}
	for id, packed := range records {
		known, _ := job.Unpack[facts](packed) // The minion sends them again.
		loaded.members[id] = &member{facts: known}
	}
	behind, behindErr := store.Records(ctx, behindBank)
	for id, packed := range behind {
		loaded.member(id).behind, _ = job.Unpack[string](packed) // The next job asks the syndics again.
	}
	return loaded, errors.Join(err, behindErr)
}

// member needs the mutex to be held for writing.
func (r *roster) member(id string) *member {
	if r.members[id] == nil {
		r.members[id] = &member{}
	}
	return r.members[id]
}

func (r *roster) look(id string) member {
	r.mutex.RLock()
	defer r.mutex.RUnlock()
	if found := r.members[id]; found != nil {
		return *found
	}
	return member{}
}

// ready returns the session that takes a minion's jobs, or nil.
func (r *roster) ready(id string) *session {
	if found := r.look(id); found.joined {
		return found.daemon
	}
	return nil
}

// enter adds a session. A daemon's is added only if replaced, which may be nil or have left, is the one that is there.
func (r *roster) enter(entering *session, daemon bool, replaced *session, maxDaemons int) error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	// Checked under the mutex, so that a key which is deleted just now is either seen here or expelled afterwards.
	if !r.keys.Holds(entering.id, entering.public) {
		return errors.New("the key is no longer accepted")
	}
	known := r.member(entering.id)
	if daemon {
		switch {
		case known.daemon != nil && known.daemon != replaced:
			return errors.New("another process with this key has just connected")
		case known.daemon == nil && maxDaemons > 0 && r.daemons >= maxDaemons:
			return fmt.Errorf("the master has its max_minions, %d, already", maxDaemons)
		case known.daemon == nil:
			r.daemons++
		}
		known.daemon = entering
		known.joined = false
	}
	known.sessions = append(known.sessions, entering)
	context.AfterFunc(entering.conn.Context(), func() { r.leave(known, entering) })
	return nil
}

func (r *roster) leave(known *member, leaving *session) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	known.sessions = slices.DeleteFunc(known.sessions, func(other *session) bool { return other == leaving })
	if known.daemon == leaving {
		known.daemon = nil
		known.joined = false
		known.away = time.Now()
		r.daemons--
	}
}

// join stores a daemon's facts, and then lets it take jobs.
func (r *roster) join(ctx context.Context, joining *session, told facts) error {
	if held := r.look(joining.id).facts; !bytes.Equal(held.Grains, told.Grains) || !bytes.Equal(held.Pillar, told.Pillar) {
		packed, err := job.Pack(told)
		if err == nil {
			err = r.store.Save(ctx, sqlstore.Record{Bank: factsBank, Name: joining.id, Data: packed})
		}
		if err != nil {
			return fmt.Errorf("the master cannot store the minion's grains and pillar: %w", err)
		}
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if known := r.members[joining.id]; known != nil && known.daemon == joining {
		known.facts = facts{Grains: bytes.Clone(told.Grains), Pillar: bytes.Clone(told.Pillar)}
		known.joined = true
	}
	return nil
}

// rekey follows a change to the keys of some ids. It cuts off each connection whose key is no longer
// accepted, and forgets the facts that came with that key.
func (r *roster) rekey(ctx context.Context, changed []keys.Key) error {
	var forgotten []sqlstore.Record
	r.mutex.Lock()
	for _, key := range changed {
		known := r.member(key.ID)
		for _, open := range known.sessions {
			if !r.keys.Holds(key.ID, open.public) {
				open.conn.Close()
			}
		}
		if key.Status == keys.Denied && !r.keys.Holds(key.ID, key.Public) {
			continue // The id's holder is as it was.
		}
		if known.facts.Grains != nil {
			forgotten = append(forgotten, sqlstore.Record{Bank: factsBank, Name: key.ID})
		}
		// A minion that was just accepted is about to connect, and is waited for.
		known.facts = facts{}
		known.away = time.Now()
	}
	r.mutex.Unlock()
	return r.store.Save(ctx, forgotten...)
}

// spendOnOwnJob waits until a minion may record one more job of its own: 1 MiB, and at most 16 jobs, a second.
func (r *roster) spendOnOwnJob(ctx context.Context, id string, size int) error {
	const perSecond, leastCost = 1 << 20, 64 << 10
	r.mutex.Lock()
	known := r.member(id)
	if known.ownJobs == nil {
		known.ownJobs = rate.NewLimiter(perSecond, wire.MaxBody)
	}
	r.mutex.Unlock()
	return known.ownJobs.WaitN(ctx, max(size, leastCost))
}

// spendOnEvent waits until a minion may send one more event: 1 MiB, and at most 256 events, a second.
func (r *roster) spendOnEvent(ctx context.Context, id string, size int) error {
	const perSecond, burst, leastCost = 1 << 20, 16 << 20, 4 << 10
	r.mutex.Lock()
	known := r.member(id)
	if known.events == nil {
		known.events = rate.NewLimiter(perSecond, burst)
	}
	r.mutex.Unlock()
	return known.events.WaitN(ctx, max(size, leastCost))
}

// absence says for how long a minion has not been taking jobs, and why. It is 0 if it is.
func (r *roster) absence(id string) (time.Duration, string) {
	if r.keys.IsMinion(id) {
		return r.presence(id)
	}
	if syndic := r.syndicOf(id); syndic != "" {
		away, why := r.presence(syndic)
		return away, "Its syndic, " + syndic + ": " + why
	}
	if _, isSyndic := slices.BinarySearch(r.keys.Syndics(), id); isSyndic {
		return time.Since(time.Time{}), "This syndic did not list its minions, so none of them got the job"
	}
	return time.Since(time.Time{}), job.NoKey
}

// presence is absence for the holder of a key.
func (r *roster) presence(id string) (time.Duration, string) {
	switch found := r.look(id); {
	case found.joined:
		return 0, job.NotReady + "it did not take the job in time"
	case found.daemon != nil:
		return 0, job.NotReady + "its grains and pillar are not stored yet"
	case found.away.IsZero():
		return time.Since(r.started), job.NotConnected + "before the master started, at " + r.started.UTC().Format(timeLayout)
	default:
		return time.Since(found.away), job.NotConnected + found.away.UTC().Format(timeLayout)
	}
}
