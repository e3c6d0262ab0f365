package orchestrate

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"brine/internal/call"
	"brine/internal/job"
	"brine/internal/store/sqlstore"
)

const (
	// indexBank names each orchestration that has a journal.
	indexBank = "orchestrations"
	// stepsBank, with a jid after it, holds that orchestration's entries.
	stepsBank = "orchestration/"
)

// entry is what is known of one step, or of one job that a step started.
type entry struct {
	// JID is noted before the job is stored, and Stored once it has been.
	JID    string `msg:"jid"`
	Stored bool   `msg:"stored"`
	// Ended says that Result is set.
	Ended  bool            `msg:"ended"`
	Result call.StepResult `msg:"result"`
}

// journal makes one orchestration durable. It implements call.Journal.
type journal struct {
	store *sqlstore.Store
	jid   string
	mutex sync.Mutex
	// earlier is what interrupted attempts left.
	earlier map[string]entry
}

func openJournal(ctx context.Context, store *sqlstore.Store, jid string) (*journal, error) {
	opened := &journal{store: store, jid: jid, earlier: map[string]entry{}}
	records, err := store.Records(ctx, stepsBank+jid)
	for name, packed := range records {
		var unpackErr error
		opened.earlier[name], unpackErr = job.Unpack[entry](packed)
		err = errors.Join(err, unpackErr)
	}
	if err == nil {
		err = opened.save(ctx, indexBank, jid, entry{})
	}
	return opened, err
}

func (j *journal) save(ctx context.Context, bank, name string, noted entry) error {
	packed, err := job.Pack(noted)
	if err == nil {
		err = j.store.Save(ctx, sqlstore.Record{Bank: bank, Name: name, Data: packed})
	}
	if err != nil {
		return fmt.Errorf("the orchestration's progress cannot be stored: %w", err)
	}
	return nil
}

// take hands over an earlier entry once, so that a step's `retry` starts a new job.
func (j *journal) take(name string) (entry, bool) {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	noted, found := j.earlier[name]
	delete(j.earlier, name)
	return noted, found
}

func (j *journal) Begin(ctx context.Context, step *call.Step, key string) (*call.StepResult, error) {
	switch noted, begun := j.take(key); {
	case noted.Ended:
		return &noted.Result, nil
	case step.Module == "salt" && step.Function != "wheel":
		// These note their own jobs, and join them.
		return nil, nil
	case begun:
		return &call.StepResult{Failed: true, Comment: "The master stopped during this step, which may have made some of its changes"}, nil
	}
	return nil, j.save(ctx, stepsBank+j.jid, key, entry{})
}

func (j *journal) End(ctx context.Context, key string, result call.StepResult) error {
	return j.save(ctx, stepsBank+j.jid, key, entry{Ended: true, Result: result})
}

type journalKey struct{}

// once returns the id of the job that start makes, or that it made before the orchestration was interrupted.
// part tells apart the jobs of one step.
func once(
	ctx context.Context,
	jobs job.Store,
	step *call.Step,
	part string,
	start func(context.Context) (string, error),
) (jid string, joined bool, err error) {
	kept, durable := ctx.Value(journalKey{}).(*journal)
	if !durable || step == nil {
		jid, err = start(ctx)
		return jid, false, err
	}
	name := fmt.Sprintf("job %q %q %q %q", step.ID, step.Name, step.Function, part)
	if noted, found := kept.take(name); found {
		if _, err := jobs.Job(ctx, noted.JID); !errors.Is(err, job.ErrNotFound) {
			return noted.JID, true, err
		} else if noted.Stored {
			return "", false, fmt.Errorf("this step's job, %s, is no longer in the store, so its result is unknown", noted.JID)
		}
	}
	jid, err = start(job.Foretelling(ctx, func(jid string) error { return kept.save(ctx, stepsBank+kept.jid, name, entry{JID: jid}) }))
	if err == nil && jid != "" {
		_ = kept.save(ctx, stepsBank+kept.jid, name, entry{JID: jid, Stored: true}) // The first note is enough while the job is kept.
	}
	return jid, false, err
}

// Sweep removes the journals of orchestrations that have returned, or that the job store no longer has.
func Sweep(ctx context.Context, store *sqlstore.Store, jobs job.Store) error {
	index, err := store.Records(ctx, indexBank)
	if err != nil {
		return err
	}
	for jid := range index {
		targets, err := jobs.Targets(ctx, jid)
		if err != nil && !errors.Is(err, job.ErrNotFound) {
			return err
		}
		if len(targets) > 0 && targets[0].State != job.StateReturned {
			continue
		}
		if err := store.RemoveBank(ctx, stepsBank+jid); err != nil {
			return err
		}
		if err := store.Save(ctx, sqlstore.Record{Bank: indexBank, Name: jid}); err != nil {
			return err
		}
	}
	return nil
}
