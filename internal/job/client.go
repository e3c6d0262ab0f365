package job

import (
	"context"
	"errors"
)

// ErrNoMatch means that a request's target matched no machine, so no job was made.
var ErrNoMatch = errors.New("no minions matched the target; no command was sent and no job id was assigned")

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
