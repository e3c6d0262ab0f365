// Package functions holds the execution functions that are about the fleet itself.
package functions

import (
	"context"
	"fmt"
	"slices"
	"syscall"
	"time"

	"brine/internal/call"
	"brine/internal/fleet/journal"
	"brine/internal/fleet/operator"
	"brine/internal/lang/glob"
	"brine/internal/lang/value"
)

// Register adds this package's functions.
func Register(r *call.Registry) {
	call.AddQuery[Running](r, "saltutil.running")
	call.AddQuery[IsRunning](r, "saltutil.is_running")
	call.AddQuery[FindJob](r, "saltutil.find_job")
	call.AddFunction[KillJob](r, "saltutil.kill_job")
	call.AddFunction[TermJob](r, "saltutil.term_job")
	call.AddFunction[SignalJob](r, "saltutil.signal_job")
	call.AddFunction[KillAllJobs](r, "saltutil.kill_all_jobs")
	call.AddFunction[TermAllJobs](r, "saltutil.term_all_jobs")
	call.AddQuery[Finger](r, "key.finger")
	call.AddQuery[FingerMaster](r, "key.finger_master")
	call.AddFunction[Receive](r, operator.ReceiveFunction)
}

// others lists the jobs on this machine, but for the one that asks, that keep says to keep.
func others(env *call.Env, keep func(journal.Header) bool) ([]journal.Header, error) {
	running, err := journal.Of(env.Config).Running()
	return slices.DeleteFunc(running, func(held journal.Header) bool { return held.Run.JID == env.JID || !keep(held) }), err
}

func describe(env *call.Env, keep func(journal.Header) bool) (*value.List, error) {
	running, err := others(env, keep)
	described := value.NewList()
	for _, held := range running {
		described.Append(value.DictOf("pid", held.Run.PID, "fun", held.Calls.Function(), "arg", held.Calls.Arguments(),
			"tgt", env.ID, "jid", held.Run.JID, "ret", "", "tgt_type", "glob", "user", held.User))
	}
	return described, err
}

func anyJob(journal.Header) bool { return true }

func withJID(jid string) func(journal.Header) bool {
	return func(held journal.Header) bool { return held.Run.JID == jid }
}

// Running lists the jobs that are running on this machine.
type Running struct{}

// Run implements call.Function.
func (Running) Run(_ context.Context, env *call.Env) (value.Value, error) {
	return describe(env, anyJob)
}

// IsRunning lists the running jobs of a function.
type IsRunning struct {
	// Function is a name or a glob, such as state.*.
	Function string `salt:"fun,required"`
}

// Run implements call.Function.
func (a IsRunning) Run(_ context.Context, env *call.Env) (value.Value, error) {
	return describe(env, func(held journal.Header) bool { return glob.Match(a.Function, value.Str(held.Calls.Function())) })
}

// FindJob describes a job if it is running on this machine, and gives an empty dict if not.
type FindJob struct {
	JID string `salt:"jid,required"`
}

// Run implements call.Function.
func (a FindJob) Run(_ context.Context, env *call.Env) (value.Value, error) {
	found, err := describe(env, withJID(a.JID))
	if len(found.Items) == 0 {
		return &value.Dict{}, err
	}
	return found.Items[0], err
}

// stop asks jobs to stop, and waits until they have. It returns a line for each.
func stop(ctx context.Context, env *call.Env, signal syscall.Signal, keep func(journal.Header) bool) ([]string, error) {
	const patience = 15 * time.Second
	stopping, err := others(env, keep)
	var lines []string
	for i := 0; i < len(stopping) && err == nil; i++ {
		run := stopping[i].Run
		err = journal.Of(env.Config).AskToStop(run.JID, signal)
		lines = append(lines, fmt.Sprintf("Signal %d sent to job %s at pid %d", int(signal), run.JID, run.PID))
	}
	for start := time.Now(); len(stopping) > 0 && err == nil && ctx.Err() == nil; {
		if time.Since(start) > patience {
			return nil, fmt.Errorf("the job %s has not ended %s after the signal", stopping[0].Run.JID, patience)
		}
		time.Sleep(50 * time.Millisecond)
		stopping, err = others(env, func(held journal.Header) bool { return slices.ContainsFunc(stopping, withJID(held.Run.JID)) })
	}
	return lines, err
}

// SignalJob sends a signal to a job's commands, and ends the job when they end, or after 10 seconds. The job fails.
type SignalJob struct {
	JID    string `salt:"jid,required"`
	Signal int    `salt:"sig,required"`
}

// Run implements call.Function.
func (a SignalJob) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	signal := syscall.Signal(a.Signal)
	if !slices.Contains([]syscall.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGKILL, syscall.SIGTERM}, signal) {
		return nil, fmt.Errorf("a job can only be ended, with signal 1, 2, 3, 9 or 15, and not sent signal %d", a.Signal)
	}
	lines, err := stop(ctx, env, signal, withJID(a.JID))
	return append(lines, "")[0], err
}

// KillJob ends a job and its commands at once. The job fails.
type KillJob struct {
	JID string `salt:"jid,required"`
}

// Run implements call.Function.
func (a KillJob) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return SignalJob{a.JID, int(syscall.SIGKILL)}.Run(ctx, env)
}

// TermJob is saltutil.signal_job with SIGTERM.
type TermJob KillJob

// Run implements call.Function.
func (a TermJob) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return SignalJob{a.JID, int(syscall.SIGTERM)}.Run(ctx, env)
}

// KillAllJobs is saltutil.kill_job for every job on this machine.
type KillAllJobs struct{}

// Run implements call.Function.
func (KillAllJobs) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	lines, err := stop(ctx, env, syscall.SIGKILL, anyJob)
	return value.ListOf(lines), err
}

// TermAllJobs is saltutil.term_job for every job on this machine.
type TermAllJobs struct{}

// Run implements call.Function.
func (TermAllJobs) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	lines, err := stop(ctx, env, syscall.SIGTERM, anyJob)
	return value.ListOf(lines), err
}
