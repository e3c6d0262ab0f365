package call

import (
	"context"
	"errors"
	"sync"
)

type lastActionsKey struct{}

type lastActions struct {
	mutex   sync.Mutex
	held    bool
	actions []func(context.Context) error
}

func (e *Env) lastActions() *lastActions {
	last, _ := Kept(e, lastActionsKey{}, func() (*lastActions, error) { return &lastActions{}, nil })
	return last
}

// AfterReturn is for an action that would end this process, such as restarting the minion's own service.
// In a minion daemon it reports true, and runs the action once the job's return is safe on the disk; an
// error can then only be logged. Anywhere else it runs the action now.
func (e *Env) AfterReturn(ctx context.Context, action func(context.Context) error) (postponed bool, err error) {
	last := e.lastActions()
	last.mutex.Lock()
	if postponed = last.held; postponed {
		last.actions = append(last.actions, action)
	}
	last.mutex.Unlock()
	if postponed {
		return true, nil
	}
	return false, action(ctx)
}

// Postpone makes AfterReturn hold actions. It returns a function that hands over those held as one, or nil if there are none.
func (e *Env) Postpone() (take func() func(context.Context) error) {
	last := e.lastActions()
	last.held = true
	return func() func(context.Context) error {
		last.mutex.Lock()
		defer last.mutex.Unlock()
		last.held = false
		if len(last.actions) == 0 {
			return nil
		}
		return func(ctx context.Context) error {
			var problems []error
			for _, action := range last.actions {
				problems = append(problems, e.Protect(func() error { return action(ctx) }))
			}
			return errors.Join(problems...)
		}
	}
}
