package job

import (
	"context"
	"errors"
	"time"
)

// The errors that a Store gives for a job.
var (
	ErrExists   = errors.New("a job with that id exists")
	ErrNotFound = errors.New("there is no such job")
)

// Store keeps jobs. What a method has written is durable when it returns. After an error other than
// those above, the write may or may not have happened, so every write is safe to repeat.
type Store interface {
	// Create records a job whose targets are all pending. It never overwrites: it gives ErrExists.
	Create(ctx context.Context, job *Job, minions []string) error
	// Apply makes, in order, each change that its target allows, and returns each target as it then is.
	// A target that does not exist has StateUnknown. Return.Data may be left out. One caller uses it at a time.
	Apply(ctx context.Context, changes []Change) ([]Target, error)
	// Job returns a job's record, or ErrNotFound.
	Job(ctx context.Context, jid string) (*Job, error)
	// Targets returns a job's targets in order of id, without Return.Data.
	Targets(ctx context.Context, jid string) ([]Target, error)
	// Data returns the Return.Data of each of the minions.
	Data(ctx context.Context, jid string, minions []string) ([]Packed, error)
	// List returns up to limit jobs whose jids sort before the given one, newest first.
	List(ctx context.Context, before string, limit int) ([]*Job, error)
	// Unfinished lists, in order, the jobs that have a pending or running target.
	Unfinished(ctx context.Context) ([]string, error)
	// Prune removes the finished jobs in which nothing has happened since the cutoff, and counts them.
	Prune(ctx context.Context, cutoff time.Time) (int, error)
	// Warnings names what is set on the server that could lose a committed job.
	Warnings(ctx context.Context) ([]string, error)
	Close() error
}

// TimeToMove is how long a store is given for this much data: 2 MB a second.
func TimeToMove(bytes int) time.Duration {
	return time.Duration(bytes) * time.Second / (2 << 20)
}

// Change moves one target to a new state, if it is in a state that the change may leave.
// Nothing leaves StateNotStarted or StateReturned.
type Change struct {
	JID string
	To  Target
	// FromPending allows the change to a pending target.
	FromPending bool
	// FromClaimed allows the change to a running or silent target whose claim is To.Claim.
	FromClaimed bool
}

// Claim gives a target to one run of the job. Repeating it gets the same answer until that run returns.
func Claim(jid, minion, claim string) Change {
	return Change{JID: jid, To: Target{Minion: minion, State: StateRunning, Claim: claim}, FromPending: true, FromClaimed: true}
}

// Finish records a run's return. A function that changes nothing may return without having claimed.
func Finish(jid, minion, claim string, returned Return) Change {
	returned.Size = len(returned.Data)
	return Change{JID: jid, To: Target{Minion: minion, State: StateReturned, Claim: claim, Return: returned}, FromPending: true, FromClaimed: true}
}

// Withdraw says that a pending target will never start.
func Withdraw(jid, minion, reason string) Change {
	return Change{JID: jid, To: Target{Minion: minion, State: StateNotStarted, Reason: reason}, FromPending: true}
}

// GiveUp says that a running target has gone silent.
func GiveUp(jid, minion, claim, reason string) Change {
	return Change{JID: jid, To: Target{Minion: minion, State: StateSilent, Claim: claim, Reason: reason}, FromClaimed: true}
}

// WithData calls each for every target, with its Return.Data loaded. It holds only a few at a time.
func WithData(ctx context.Context, store Store, jid string, targets []Target, each func(Target) error) error {
	const pageTargets, pageBytes = 256, 8 << 20
	for len(targets) > 0 {
		var wanted []string
		count := 0
		for size := 0; count < min(len(targets), pageTargets) && size < pageBytes; count++ {
			if target := targets[count]; target.lacksData() {
				wanted = append(wanted, target.Minion)
				size += target.Return.Size
			}
		}
		var data []Packed
		if len(wanted) > 0 {
			var err error
			if data, err = store.Data(ctx, jid, wanted); err != nil {
				return err
			}
		}
		for _, target := range targets[:count] {
			if target.lacksData() {
				target.Return.Data, data = data[0], data[1:]
			}
			if err := each(target); err != nil {
				return err
			}
		}
		targets = targets[count:]
	}
	return nil
}

func (t Target) lacksData() bool {
	return t.State == StateReturned && t.Return.Data == nil
}

// Walk calls each for the jobs whose jids sort before the given one, newest first, until it returns false.
// An empty jid starts at the newest job.
func Walk(ctx context.Context, store Store, before string, each func(*Job) bool) error {
	const firstPage, lastPage, afterEveryJID = 16, 2048, "a"
	if before == "" {
		before = afterEveryJID
	}
	for limit := firstPage; ; limit = min(4*limit, lastPage) {
		page, err := store.List(ctx, before, limit)
		if err != nil || len(page) == 0 {
			return err
		}
		for _, job := range page {
			if !each(job) {
				return nil
			}
			before = job.JID
		}
	}
}
