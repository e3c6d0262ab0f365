package minion

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"brine/internal/call"
	"brine/internal/fleet/bus"
	"brine/internal/fleet/journal"
	"brine/internal/fleet/wire"
	"brine/internal/host/process"
	"brine/internal/job"
	"brine/internal/lang/glob"
)

const (
	// watchInterval is how often a running job is looked after. One that changes nothing and ends sooner is never claimed or journaled.
	watchInterval = 200 * time.Millisecond
	// A job beats this often, and up to every progressInterval if it has moved on.
	beatInterval     = 5 * time.Second
	progressInterval = time.Second
	// signalGrace is how long a job's commands have to act on a signal before they are killed.
	signalGrace = 10 * time.Second
)

var (
	errNotClaimed  = errors.New("the master has withdrawn the job")
	errInterrupted = errors.New("the job was interrupted: the process that ran it ended. It may have made some of its changes")
	errRepeated    = errors.New("this machine has run the job before, and the job store has since lost its result; it was not run again")
)

// task is one run of a job in this process. It implements process.Observer.
type task struct {
	*Minion
	entry    *journal.Entry
	progress atomic.Pointer[job.Progress]
	// journaled says that the entry belongs on the disk.
	journaled atomic.Bool
	// signalled is set once the job's commands have been told to stop. The job ends with them.
	signalled atomic.Pointer[error]
	cancel    context.CancelCauseFunc
	// unwatch ends the heartbeats.
	unwatch func()

	result job.Result
	raised error
	// last is what must wait until the return is safe.
	last func(context.Context) error
}

func (m *Minion) newTask(header journal.Header) *task {
	return &task{Minion: m, entry: m.journal.New(header), unwatch: func() {}}
}

func (t *task) readOnly() bool {
	return !slices.ContainsFunc(t.entry.Calls, func(each job.Call) bool {
		declaration := t.base.Registry.Functions[each.Function]
		return declaration == nil || !declaration.ReadOnly
	})
}

// flush writes the journal. A job goes on without it: what the minion holds in memory is still delivered.
func (t *task) flush(durable bool) bool {
	t.journaled.Store(true)
	err := t.entry.Flush(durable)
	if err != nil {
		t.log.Error("cannot write the journal, so a crash now would lose this job's result", "jid", t.entry.Run.JID, "error", err)
	}
	return err == nil
}

// runOffered claims a job, runs it and delivers its return.
func (m *Minion) runOffered(header journal.Header) {
	offered := m.newTask(header)
	if !offered.readOnly() {
		switch err := offered.claim(m.working); {
		case errors.Is(err, errNotClaimed) || bus.Refused(err):
			offered.entry.Close(true)
			return
		case err != nil:
			m.deliverAdopted(m.sending, offered.entry)
			return
		}
		// Without room to note it, the claim alone guards the job.
		if repeated, _ := m.started.Add(header.Run.JID); repeated {
			offered.result = job.Verdict(job.Result{}, errRepeated)
			offered.finish(m.sending)
			return
		}
	}
	offered.execute(m.working)
	offered.finish(m.sending)
}

// claim journals the run first, so that a crash at any later moment is reported.
func (t *task) claim(ctx context.Context) error {
	var syncing sync.WaitGroup
	defer syncing.Wait()
	answered := make(chan struct{})
	defer close(answered)
	if t.flush(false) {
		syncing.Go(func() { t.flush(true) })
	} else {
		// The master may grant the claim long before its answer arrives, and the disk may have room again by then.
		syncing.Go(func() {
			for t.entry.Flush(true) != nil {
				select {
				case <-answered:
					return
				case <-time.After(watchInterval):
				}
			}
		})
	}
	granted, err := wire.Claim.Ask(ctx, t.untilAnswered, t.entry.Run)
	if err == nil && !granted {
		return errNotClaimed
	}
	return err
}

// execute runs the job's functions under watch, and leaves the verdict in result.
func (t *task) execute(ctx context.Context) {
	ctx, t.cancel = context.WithCancelCause(ctx)
	defer t.cancel(nil)
	t.watch()
	t.run(ctx)
}

func (t *task) run(ctx context.Context) {
	view := t.files.View(t.entry.Run.JID)
	given := call.Job{
		JID: t.entry.Run.JID, ID: t.id, Files: view, Pillars: pillars{t.facts}, GrainSource: t.facts, Processes: t, Master: upstream{t.Minion},
		Progress: func(step *call.Step, done, total int) {
			t.progress.Store(&job.Progress{Step: step.ID, Done: done, Total: total})
		},
	}
	if t.local != nil {
		given.Files, given.Pillars = t.local.Files, t.local.Pillars
	}
	env := t.machine.Load().NewEnv(given)
	view.Attach(env)
	if t.daemon {
		take := env.Postpone()
		defer func() { t.last = take() }()
	}
	defer t.takePlace(ctx)()
	results := make([]job.Result, len(t.entry.Calls))
	for i, each := range t.entry.Calls {
		t.raised = context.Cause(ctx)
		if t.raised == nil && t.daemon {
			t.raised = t.facts.blackout(each.Function)
		}
		if t.raised != nil {
			results[i] = job.Verdict(job.Result{}, t.raised)
			continue
		}
		results[i], t.raised = call.Run(ctx, env, each.Function, each.Args, each.Kwargs)
	}
	t.result = t.entry.Calls.Combine(results)
}

// takePlace waits for the job's turn under process_count_max. The functions that look at and stop other jobs need none.
func (t *task) takePlace(ctx context.Context) (leave func()) {
	exempt := !slices.ContainsFunc(t.entry.Calls, func(each job.Call) bool {
		return !glob.Match("saltutil.*_job*", each.Function) && !glob.Match("saltutil.*running", each.Function)
	})
	if t.places != nil && !exempt {
		select {
		case t.places <- struct{}{}:
			return func() { <-t.places }
		case <-ctx.Done():
		}
	}
	return func() {}
}

// Started implements process.Observer.
func (t *task) Started(group int) {
	t.entry.Started(group)
}

// Ended implements process.Observer.
func (t *task) Ended(group int) {
	t.entry.Ended(group)
	if cause := t.signalled.Load(); cause != nil && len(t.entry.Groups()) == 0 {
		t.cancel(*cause)
	}
}

// watch looks after the job until its return has been delivered.
func (t *task) watch() {
	ctx, cancel := context.WithCancel(context.Background())
	var watching sync.WaitGroup
	watching.Add(1)
	timer := time.AfterFunc(watchInterval, func() {
		defer watching.Done()
		t.lookAfter(ctx)
	})
	t.unwatch = sync.OnceFunc(func() {
		cancel()
		if !timer.Stop() {
			watching.Wait()
		}
	})
}

func (t *task) lookAfter(ctx context.Context) {
	offered := t.entry.Seal == nil
	if !t.journaled.Load() {
		if !offered {
			t.flush(false)
		} else if err := t.claim(ctx); errors.Is(err, errNotClaimed) {
			t.cancel(err)
		}
	}
	var told *job.Progress
	var toldAt time.Time
	for ticks := time.Tick(watchInterval); ; {
		_ = t.entry.Flush(false) // Catches up once a full disk has room again.
		if signal := t.entry.StopAsked(); signal != 0 && t.signalled.Load() == nil {
			t.stop(signal)
		}
		now := t.progress.Load()
		link, _, _ := t.uplink.Current()
		if quiet := time.Since(toldAt); offered && link != nil && (quiet >= beatInterval || quiet >= progressInterval && now != told) {
			beat := t.entry.Run
			if now != nil {
				beat.Progress = *now
				beat.Progress.Step = fmt.Sprintf("%.200s", now.Step)
			}
			_ = wire.Beat.Tell(link, beat) // There will be another.
			told, toldAt = now, time.Now()
		}
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
	}
}

// stop signals the job's commands, and ends the job when they end, so that no later state runs.
func (t *task) stop(signal syscall.Signal) {
	cause := fmt.Errorf("the job was stopped with signal %d", int(signal))
	t.signalled.Store(&cause)
	groups := t.entry.Groups()
	if signal == syscall.SIGKILL || len(groups) == 0 {
		t.cancel(cause)
		return
	}
	for _, group := range groups {
		if !process.SignalGroup(group, signal) {
			t.cancel(cause)
		}
	}
	time.AfterFunc(signalGrace, func() { t.cancel(cause) })
}
