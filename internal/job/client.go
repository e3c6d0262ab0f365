package job

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
)

// ErrNoMatch means that a request's target matched no machine, so no job was made.
var ErrNoMatch = errors.New("no minions matched the target; no command was sent and no job id was assigned")

// ErrCancelled is the cause that ends a runner which someone has cancelled, as against one whose master is stopping.
var ErrCancelled = errors.New("it was cancelled")

// Started is a job that has been stored.
type Started struct {
	JID     string   `msg:"jid"`
	Minions []string `msg:"minions"`
}

// Client starts and follows jobs, as one user. Everything that runs a job on other machines goes through it.
type Client interface {
	// Start stores a job and sends it out. The job goes on whatever happens to the caller.
	Start(ctx context.Context, request Request) (Started, error)
	// Follow calls each for every target as it stops being waited for, with its return, until the job has finished.
	// Those that ended earlier come first. A target comes again only if a late return replaces no answer.
	Follow(ctx context.Context, jid string, each func(Target) error) error
}

// Await follows a job to its end. A target that was never heard of stays pending in the tally, which is not success.
func Await(ctx context.Context, client Client, started Started, each func(Target) error) (Tally, error) {
	tally := make(Tally, len(started.Minions))
	for _, minion := range started.Minions {
		tally[minion] = Pending
	}
	err := client.Follow(ctx, started.JID, func(target Target) error {
		tally[target.Minion] = target.Outcome()
		return each(target)
	})
	return tally, err
}

// Once returns each, made to pass over what it has been told already. It is for following a job again after a fault.
func Once(each func(Target) error) func(Target) error {
	told := map[string]State{}
	return func(target Target) error {
		if before := told[target.Minion]; before == target.State || before == StateReturned {
			return nil
		}
		told[target.Minion] = target.State
		return each(target)
	}
}

// Collect follows a job to its end, and returns its targets in order of id.
func Collect(ctx context.Context, client Client, jid string) ([]Target, error) {
	latest := map[string]Target{}
	err := client.Follow(ctx, jid, func(target Target) error {
		latest[target.Minion] = target
		return nil
	})
	return slices.SortedFunc(maps.Values(latest), func(a, b Target) int { return strings.Compare(a.Minion, b.Minion) }), err
}

type foretellKey struct{}

// Foretelling returns a context in which a master tells note of a job's id before it stores the job.
// If note fails, no job is made. With a nil note, nobody is told.
func Foretelling(ctx context.Context, note func(jid string) error) context.Context {
	return context.WithValue(ctx, foretellKey{}, note)
}

// Foretell calls the context's note, if it has one.
func Foretell(ctx context.Context, jid string) error {
	if note, _ := ctx.Value(foretellKey{}).(func(string) error); note != nil {
		return note(jid)
	}
	return nil
}
