package master

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"brine/internal/fleet/acl"
	"brine/internal/fleet/operator"
	"brine/internal/job"
	"brine/internal/lang/value"
)

const (
	maxListed = 200
	// A search by minion reads each job's targets, so it looks no further back than this many jobs.
	maxOpened = 500
)

func (d desk) Jobs(ctx context.Context, search operator.Search) (found []operator.Listed, err error) {
	if err := d.check(acl.Action{Kind: acl.Enter}); err != nil {
		return nil, err
	}
	opened := 0
	wanted := strings.ToLower(search.Text)
	walkErr := job.Walk(ctx, d.Store(), search.Before, func(record *job.Job) bool {
		if d.rules.Check(d.user, acl.Action{Kind: acl.SeeJob, Owner: record.User}) != nil || !strings.Contains(searchable(record), wanted) {
			return true
		}
		var targets []job.Target
		targets, err = d.Store().Targets(ctx, record.JID)
		if counts := countOutcomes(targets, search.Minion); counts != nil {
			found = append(found, operator.Listed{Job: *record, Counts: counts})
		}
		opened++
		return err == nil && len(found) < min(search.Limit, maxListed) && opened < maxOpened
	})
	if walkErr != nil {
		return nil, walkErr
	}
	return found, err
}

func searchable(record *job.Job) string {
	words := []string{record.JID, record.User, value.Str(record.Request.Target)}
	for _, called := range record.Request.Calls {
		words = append(words, called.Function)
		for _, arg := range called.Args {
			words = append(words, value.Str(arg))
		}
	}
	return strings.ToLower(strings.Join(words, " "))
}

func countOutcomes(targets []job.Target, only string) (counts []operator.Count) {
	for _, target := range targets {
		if only != "" && target.Minion != only {
			continue
		}
		outcome := target.Outcome()
		if i := slices.IndexFunc(counts, func(count operator.Count) bool { return count.Outcome == outcome }); i >= 0 {
			counts[i].Targets++
		} else {
			counts = append(counts, operator.Count{Outcome: outcome, Targets: 1})
		}
	}
	return counts
}

func (d desk) Inspect(ctx context.Context, look operator.Look, each func(operator.Sighting) error) (job.Job, error) {
	if err := d.check(acl.Action{Kind: acl.Enter}); err != nil {
		return job.Job{}, err
	}
	if _, err := job.TimeOf(look.JID); err != nil {
		return job.Job{}, err
	}
	if err := d.awaitRecording(ctx, look.JID); err != nil {
		return job.Job{}, err
	}
	record, err := d.Store().Job(ctx, look.JID)
	if err == nil {
		err = d.check(acl.Action{Kind: acl.SeeJob, Owner: record.User})
	}
	if err != nil {
		return job.Job{}, err
	}
	targets, err := d.Store().Targets(ctx, look.JID)
	if err != nil {
		return job.Job{}, err
	}
	targets = slices.DeleteFunc(targets, func(target job.Target) bool {
		return look.Minion != "" && target.Minion != look.Minion || look.Running && target.State != job.StateRunning
	})
	show := func(target job.Target) error {
		seen := operator.Sighting{Target: target}
		if target.State == job.StateRunning {
			seen.Progress = d.LastBeat(look.JID, target.Minion).Progress
		}
		return each(seen)
	}
	if look.Data {
		return *record, job.WithData(ctx, d.Store(), look.JID, targets, show)
	}
	for _, target := range targets {
		if err := show(target); err != nil {
			return job.Job{}, err
		}
	}
	return *record, nil
}

// Hook is for the API and its users, so that a reactor can trust where such an event came from.
func (d desk) Hook(_ context.Context, path string, data *value.Dict) error {
	const maxPath = 1000
	if err := d.enter(); err != nil {
		return err
	}
	if !d.user.Admin && d.user.Grant == nil {
		return fmt.Errorf("%w: only the API sends a webhook's event", acl.ErrDenied)
	}
	if len(path) > maxPath || strings.ContainsFunc(path, unicode.IsControl) {
		return fmt.Errorf("a webhook's path must be up to %d bytes of printable text", maxPath)
	}
	d.hub.Publish(strings.TrimSuffix(operator.HookPrefix+"/"+path, "/"), len(value.Str(data.At("body"))), data.Clone)
	return nil
}
