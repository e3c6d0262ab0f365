package file

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"brine/internal/call"
	"brine/internal/host/safefile"
	"brine/internal/lang/value"
)

// filesAtOnce is how many files a state works on together. Their waits, for the master and for the disk, then overlap.
const filesAtOnce = 16

// minShare is how many files are worth a goroutine.
const minShare = 4

// part is the plan for one path of a larger state.
type part struct {
	call.Plan
	path string
	err  error
	// independent says that it may be applied beside other such parts.
	independent bool
}

// planPart plans a state or, if something is in its way, to remove that and then apply the state.
func planPart(ctx context.Context, env *call.Env, path string, state call.State, inTheWay bool) part {
	planned := part{path: path}
	if inTheWay {
		planned.Apply = func(ctx context.Context) (call.Report, error) {
			if err := safefile.RemoveAll(path); err != nil {
				return call.Report{}, err
			}
			return execute(ctx, env, state)
		}
	} else if planned.err = context.Cause(ctx); planned.err == nil {
		planned.err = env.Protect(func() (err error) {
			planned.Plan, err = state.Plan(ctx, env)
			return err
		})
	}
	return planned
}

// execute plans a state and applies it.
func execute(ctx context.Context, env *call.Env, state call.State) (call.Report, error) {
	plan, err := state.Plan(ctx, env)
	if err != nil {
		return call.Report{}, err
	}
	return call.Execute(ctx, plan)
}

// applyParts applies the independent parts last, and reports on all in their order.
func applyParts(ctx context.Context, env *call.Env, work []part) (*value.Dict, error) {
	made, faults := make([]*value.Dict, len(work)), make([]error, len(work))
	for _, independent := range []bool{false, true} {
		forEach(len(work), independent, func(i int) {
			if work[i].independent != independent || ctx.Err() != nil {
				return
			}
			faults[i] = errors.Join(work[i].err, env.Protect(func() error {
				report, err := call.Execute(ctx, work[i].Plan)
				made[i] = report.Changes
				return err
			}))
		})
	}
	changes := value.NewDict(len(work))
	for i, part := range work {
		if made[i].Len() > 0 {
			changes.Set(part.path, made[i])
		}
	}
	if ctx.Err() != nil {
		return changes, context.Cause(ctx)
	}
	return changes, errors.Join(faults...)
}

// forEach calls work for each index below count, in order unless it may do several together.
func forEach(count int, together bool, work func(index int)) {
	var taken atomic.Int64
	take := func() {
		for index := int(taken.Add(1)) - 1; index < count; index = int(taken.Add(1)) - 1 {
			work(index)
		}
	}
	var helpers sync.WaitGroup
	if together {
		for range min(filesAtOnce, count/minShare) - 1 {
			helpers.Go(take)
		}
	}
	take()
	helpers.Wait()
}
