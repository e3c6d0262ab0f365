package orchestrate

import (
	"context"
	"slices"
	"strings"
	"time"

	"brine/internal/call"
	"brine/internal/job"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// Reach says which minions a step runs on, and which of their failures it bears.
type Reach struct {
	// Target chooses the minions.
	Target value.Value `salt:"tgt,required"`
	// TargetType is the type of the target.
	TargetType string `salt:"tgt_type" default:"glob"`
	// Timeout is how long the minions have to take the job. One that is working is waited for as long as it works.
	Timeout time.Duration `salt:"timeout"`
	// Batch is how many work at once: a count or a percentage.
	Batch string `salt:"batch"`
	// Canary is how many must succeed before the rest start.
	Canary int `salt:"canary"`
	// MaxFailures stops the rollout once more than this count or percentage have failed.
	MaxFailures string `salt:"max_failures"`
	// Subset picks this many of them at random.
	Subset int `salt:"subset"`
	// FailHard stops a batch at the first failure, and the orchestration with it.
	FailHard bool `salt:"failhard"`
	// ExpectMinions fails the step for a minion that does not return.
	ExpectMinions bool `salt:"expect_minions" default:"true"`
	// FailMinions lists the minions that may fail.
	FailMinions bind.CommaList `salt:"fail_minions"`

	_ bind.Ignored     `salt:"orchestration_jid"`
	_ bind.Unsupported `salt:"ssh roster ret ret_config ret_kwargs"`
}

// send runs the step's job to its end.
func (r Reach) send(ctx context.Context, env *call.Env, wanted job.Call) (jid string, targets []job.Target, err error) {
	master, err := masterOf(ctx)
	if err != nil && env.Master == nil && env.Step != nil && env.Step.Function == "state" {
		return "", runHere(ctx, env, wanted), nil
	} else if err != nil {
		return "", nil, err
	}
	failHard := r.FailHard || env.Config.Values.At("failhard") == true
	request := job.Request{
		Calls:      job.Calls{wanted},
		Target:     r.Target,
		TargetType: r.TargetType,
		Timeout:    r.Timeout,
		Subset:     r.Subset,
		Rollout:    job.Rollout{Batch: r.Batch, Canary: r.Canary, MaxFailures: r.MaxFailures, FailHard: failHard},
	}
	step := env.Step
	if env.Test {
		step = nil // A prediction is not the step's job.
	}
	jid, _, err = once(ctx, master.Store(), step, "", func(ctx context.Context) (string, error) {
		started, err := master.Start(ctx, request)
		return started.JID, err
	})
	if err == nil {
		targets, err = job.Collect(ctx, master, jid)
	}
	if cancelErr := passOnCancel(ctx, master, jid); cancelErr != nil {
		err = cancelErr
	}
	return jid, targets, err
}

// overlooks reports whether a target is left out of the step's result. Only one that was away can be:
// not one that went silent, one that a stopped rollout never reached, or a syndic that did not answer.
func (r Reach) overlooks(target job.Target) bool {
	return !r.ExpectMinions && target.WasAway()
}

func (r Reach) excuses(target job.Target) bool {
	return slices.ContainsFunc(r.FailMinions, func(id string) bool { return strings.TrimSpace(id) == target.Minion })
}

// saltError is a comment in Salt's words, which scripts match on.
type saltError string

func (e saltError) Error() string { return string(e) }
