// Package record keeps an agentless job in the master's job store, whether or not a master is running.
package record

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"brine/internal/config"
	"brine/internal/job"
	"brine/internal/store"
)

// Record is one job in the store. It is safe for concurrent use.
type Record struct {
	job.Started
	store job.Store
	claim string

	// writing admits one writer, who takes along every change that is waiting.
	writing sync.Mutex
	mutex   sync.Mutex
	waiting []*pending
}

type pending struct {
	change job.Change
	target job.Target
	err    error
}

// Create records a job whose targets are all pending.
func Create(ctx context.Context, settings *config.Config, user string, request job.Request, machines []string) (*Record, error) {
	open, err := store.Choose(settings)
	if err = errors.Join(err, os.MkdirAll(settings.StateDir(), 0o700)); err != nil {
		return nil, err
	}
	opened, err := open(ctx)
	if err != nil {
		return nil, fmt.Errorf("nothing was run, because the job store is not working: %w", err)
	}
	entry := &job.Job{User: user, Request: request, Own: true}
	const tries = 100 // Another command may take an id in the same microsecond.
	for range tries {
		entry.JID = job.JIDAt(time.Now())
		if err = opened.Create(ctx, entry, machines); !errors.Is(err, job.ErrExists) {
			break
		}
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("nothing was run, because the job cannot be stored: %w", err), opened.Close())
	}
	return &Record{Started: job.Started{JID: entry.JID, Minions: machines}, store: opened, claim: rand.Text()}, nil
}

// Close closes the store.
func (r *Record) Close() error {
	return r.store.Close()
}

// apply writes even when the user has interrupted the job, since what became of it must still be kept.
func (r *Record) apply(change job.Change) (job.Target, error) {
	own := &pending{change: change}
	r.mutex.Lock()
	r.waiting = append(r.waiting, own)
	r.mutex.Unlock()
	r.writing.Lock()
	defer r.writing.Unlock()
	r.mutex.Lock()
	batch := r.waiting
	r.waiting = nil
	r.mutex.Unlock()
	if len(batch) > 0 {
		changes := make([]job.Change, len(batch))
		for i, each := range batch {
			changes[i] = each.change
		}
		ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
		defer cancel()
		targets, err := r.store.Apply(ctx, changes)
		for i, each := range batch {
			each.err = err
			if err == nil {
				each.target = targets[i]
			}
		}
	}
	return own.target, own.err
}

// Claim marks a machine as running. Nothing may be run there unless it succeeds.
func (r *Record) Claim(machine string) error {
	target, err := r.apply(job.Claim(r.JID, machine, r.claim))
	if err == nil && target.State != job.StateRunning {
		err = errors.New("the job was withdrawn")
	}
	return err
}

// The three ways in which a machine's part ends. Each returns the target to show, even if it could not be stored.

// Finish records a return.
func (r *Record) Finish(machine string, returned job.Return) (job.Target, error) {
	return r.end(job.Finish(r.JID, machine, r.claim, returned))
}

// NotStarted records that nothing was run on a machine.
func (r *Record) NotStarted(machine string, cause error) (job.Target, error) {
	return r.end(job.Withdraw(r.JID, machine, cause.Error()))
}

// NoAnswer records that a machine was lost while it worked, so that its result is unknown.
func (r *Record) NoAnswer(machine string, cause error) (job.Target, error) {
	return r.end(job.GiveUp(r.JID, machine, r.claim, cause.Error()+"; the result is unknown"))
}

func (r *Record) end(change job.Change) (job.Target, error) {
	_, err := r.apply(change)
	if err != nil {
		err = fmt.Errorf("cannot store the result of %s: %w", change.To.Minion, err)
	}
	return change.To, err
}
