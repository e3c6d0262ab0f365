package master

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"

	"brine/internal/call"
	"brine/internal/fleet/acl"
	"brine/internal/fleet/keys"
	"brine/internal/fleet/operator"
	"brine/internal/job"
	"brine/internal/lang/value"
)

var errNotListening = errors.New("the master is not running")

// desk is the master as one user may use it. Each method asks the rules first.
type desk struct {
	*lead
	user acl.User
}

func (l *lead) serviceFor(user acl.User) operator.Service {
	return desk{l, user}
}

func (d desk) check(action acl.Action) error {
	err := d.rules.Check(d.user, action)
	if err != nil {
		d.log.Warn("refused an operator", "user", d.user.Recorded(), "error", err)
	}
	return err
}

// enter is for what needs a running master.
func (d desk) enter() error {
	if d.bus == nil {
		return errNotListening
	}
	return d.check(acl.Action{Kind: acl.Enter})
}

func (d desk) Start(ctx context.Context, request job.Request) (job.Started, error) {
	if err := d.enter(); err != nil {
		return job.Started{}, err
	}
	if len(request.Calls) == 0 || len(request.Calls) > maxCalls {
		return job.Started{}, fmt.Errorf("a job runs 1 to %d functions", maxCalls)
	}
	if min(request.Timeout, request.Gather, request.WaitOffline, request.Rollout.Wait) < 0 || request.Subset < 0 {
		return job.Started{}, errors.New("a time or a count is negative")
	}
	request.TargetType = cmp.Or(request.TargetType, "glob")
	record := job.Job{User: d.user.Recorded(), Request: request, Master: d.jobs.master}
	record.Request.Again = ""
	if request.Again != "" && !request.Preview {
		return d.startAgain(ctx, request.Again, record)
	}
	minions, err := d.chooseTargets(ctx, request)
	if err != nil {
		return job.Started{}, err
	}
	if request.Preview {
		return job.Started{Minions: slices.Sorted(slices.Values(minions))}, nil
	}
	return d.jobs.start(ctx, record, minions)
}

// chooseTargets returns a new job's targets in the order of its rollout, if the user may run it on all that match.
func (d desk) chooseTargets(ctx context.Context, request job.Request) ([]string, error) {
	minions, err := d.resolve(ctx, request)
	if err != nil {
		return nil, err
	}
	if err := d.check(acl.Action{Kind: acl.RunJob, Calls: request.Calls, Minions: minions}); err != nil {
		return nil, err
	}
	if len(minions) == 0 {
		return nil, job.ErrNoMatch
	}
	return d.arrange(minions, request.Subset), nil
}

// arrange puts the minions that are connected first, so that those which are away hold up no batch and fill no subset.
func (l *lead) arrange(minions []string, subset int) []string {
	if subset > 0 {
		rand.Shuffle(len(minions), func(i, j int) { minions[i], minions[j] = minions[j], minions[i] })
	}
	var here, away []string
	for _, minion := range minions {
		if l.roster.route(minion) != nil {
			here = append(here, minion)
		} else {
			away = append(away, minion)
		}
	}
	if subset > 0 && len(here) > 0 {
		return here[:min(subset, len(here))]
	}
	return slices.Concat(here, away)[:min(cmp.Or(subset, len(minions)), len(minions))]
}

func (d desk) Follow(ctx context.Context, jid string, each func(job.Target) error) error {
	if err := d.enter(); err != nil {
		return err
	}
	if _, err := job.TimeOf(jid); err != nil {
		return err
	}
	return d.jobs.follow(ctx, jid, func(record *job.Job) error { return d.check(acl.Action{Kind: acl.SeeJob, Owner: record.User}) }, each)
}

func (d desk) Cancel(ctx context.Context, jid string) ([]string, error) {
	if err := d.enter(); err != nil {
		return nil, err
	}
	if _, err := job.TimeOf(jid); err != nil {
		return nil, err
	}
	record, err := d.jobs.ledger.Job(ctx, jid)
	if err == nil {
		err = d.check(acl.Action{Kind: acl.CancelJob, Owner: record.User})
	}
	if err != nil {
		return nil, err
	}
	if running, found := d.running.Load(jid); found {
		running.(*runnerJob).cancel(fmt.Errorf("%w by %q", job.ErrCancelled, d.user.Recorded()))
		return nil, nil
	}
	return d.jobs.cancel(ctx, jid, fmt.Sprintf("Cancelled by %q", d.user.Recorded()))
}

func (d desk) Upload(ctx context.Context, content io.Reader) (string, error) {
	if err := d.enter(); err != nil {
		return "", err
	}
	if err := d.check(acl.Action{Kind: acl.Upload, Calls: job.Calls{{Function: operator.ReceiveFunction}}}); err != nil {
		return "", err
	}
	return d.uploads.add(ctx, content)
}

func (d desk) checkKeys(function string, match ...value.Value) error {
	return d.check(acl.Action{Kind: acl.Keys, Calls: job.Calls{{Function: function, Args: match}}})
}

func (d desk) Keys(context.Context) ([]keys.Key, error) {
	if err := d.checkKeys("key.list_all"); err != nil {
		return nil, err
	}
	return d.keys.List(), nil
}

func (d desk) MoveKeys(ctx context.Context, seen []keys.Key, to keys.Status) ([]keys.Key, error) {
	function := map[keys.Status]string{keys.Accepted: "key.accept", keys.Rejected: "key.reject", "": "key.delete"}[to]
	if len(seen) == 0 {
		return nil, nil
	}
	for _, key := range seen {
		if err := d.checkKeys(function, key.ID); err != nil {
			return nil, err
		}
	}
	// Once a key has changed, its connections must end whatever becomes of the caller.
	ctx = context.WithoutCancel(ctx)
	moved, err := d.keys.Move(ctx, seen, to)
	if err != nil {
		return nil, err
	}
	for _, key := range moved {
		d.log.Info(function, "id", key.ID, "user", d.user.Recorded())
		d.hub.Send("salt/key", value.DictOf("id", key.ID, "act", strings.TrimPrefix(function, "key."), "result", true))
		if key.Status != keys.Denied || to == keys.Accepted {
			err = errors.Join(err, d.ChangeMine(ctx, key.ID, call.MineChange{Clear: true}))
		}
	}
	return moved, errors.Join(d.roster.rekey(ctx, moved), err)
}
