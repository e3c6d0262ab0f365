package state

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"brine/internal/call"
	"brine/internal/lang/value"
)

// How often a queued run looks for its turn.
const queuePoll = 20 * time.Millisecond

// conflictError says that another run holds the state lock.
type conflictError struct{ holder string }

func (e *conflictError) Error() string {
	return e.holder + "; queue=True waits for it"
}

// The kernel drops a file lock with its process, so a crash never leaves one behind.
func lockPath(env *call.Env) string {
	return env.Config.StateLock()
}

// acquireLock lets one state run at a time change the machine, across the daemon and `brine call`.
func acquireLock(ctx context.Context, env *call.Env, queue value.Value) (release func(), err error) {
	if err := os.MkdirAll(env.Config.RunDir(), 0o700); err != nil {
		return nil, fmt.Errorf("cannot take the state lock: %w", err)
	}
	lock := flock.New(lockPath(env))
	if value.Truthy(queue) {
		err = waitInLine(ctx, env, lock, queue)
	} else {
		err = takeUnlessRunning(ctx, env, lock)
	}
	if err != nil {
		return nil, err
	}
	note := fmt.Sprintf(`The function "state.*" is running as PID %d and was started at %s with jid %s`,
		os.Getpid(), time.Now().Format("2006, Jan 02 15:04:05.000000"), env.JID)
	// The note only explains a conflict, so a full disk need not stop the run that could fix it.
	_ = os.WriteFile(lockPath(env), []byte(note), 0o600)
	return func() { _ = lock.Unlock() }, nil
}

// takeUnlessRunning waits out those that only look at the lock, as state.running does.
func takeUnlessRunning(ctx context.Context, env *call.Env, lock *flock.Flock) error {
	for ; ctx.Err() == nil; time.Sleep(time.Millisecond) {
		if locked, err := lock.TryLock(); locked || err != nil {
			return err
		}
		if isHeld(lock.Path()) {
			return conflict(env)
		}
	}
	return context.Cause(ctx)
}

func conflict(env *call.Env) error {
	note, _ := os.ReadFile(lockPath(env))
	if len(note) == 0 {
		return &conflictError{"Another state run is starting"}
	}
	return &conflictError{string(note)}
}

// waitInLine takes the lock after the runs that came before. Each waiting run holds a locked file, named by its time.
func waitInLine(ctx context.Context, env *call.Env, lock *flock.Flock, queue value.Value) error {
	folder := filepath.Join(env.Config.RunDir(), "state.queue")
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	ticket := flock.New(filepath.Join(folder, fmt.Sprintf("%020d-%d-%s", time.Now().UnixNano(), os.Getpid(), env.JID)))
	if err := ticket.Lock(); err != nil {
		return err
	}
	defer func() {
		_ = os.Remove(ticket.Path())
		_ = ticket.Unlock()
	}()
	for {
		ahead := ticketsBefore(ticket.Path())
		if limit, limited := queue.(int); limited && ahead >= limit {
			return conflict(env)
		}
		if ahead == 0 {
			if locked, err := lock.TryLock(); locked || err != nil {
				return err
			}
		}
		select {
		case <-time.After(queuePoll):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// ticketsBefore counts the runs ahead in line, and clears away the tickets of those that died.
func ticketsBefore(own string) int {
	entries, _ := os.ReadDir(filepath.Dir(own))
	ahead := 0
	for _, entry := range entries {
		path := filepath.Join(filepath.Dir(own), entry.Name())
		if path >= own {
			break
		}
		if isHeld(path) {
			ahead++
		} else {
			_ = os.Remove(path)
		}
	}
	return ahead
}

func isHeld(path string) bool {
	probe := flock.New(path, flock.SetFlag(os.O_RDONLY))
	defer probe.Close()
	free, err := probe.TryRLock()
	return err == nil && !free
}

// Running describes the state run in progress, if there is one.
type Running struct {
	// Concurrent reports none, as a concurrent run would see it.
	Concurrent bool `salt:"concurrent"`
}

// Run implements call.Function.
func (a Running) Run(_ context.Context, env *call.Env) (value.Value, error) {
	if a.Concurrent || !isHeld(lockPath(env)) {
		return value.NewList(), nil
	}
	return value.NewList(conflict(env).Error()), nil
}
