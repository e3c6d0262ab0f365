package deploy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"brine/internal/agentless/deploy/ops"
	"brine/internal/lang/value"
)

// operation is one call of an operation, for one host.
type operation struct {
	// Function is Brine's operation, unless the project's own Generator or a callback gives the commands.
	Function  string `salt:"function"`
	Generator *int   `salt:"generator"`
	Condition *int   `salt:"condition"`
	RetryTest *int   `salt:"retry_until"`
	Label     string `salt:"label"`
	// Key is the same for every host that reaches the call by the same Lines. Place is its file:line.
	Key   string `salt:"key"`
	Lines []int  `salt:"lines"`
	Place string `salt:"place"`

	host    *host
	globals ops.Globals
	bound   ops.Operation

	// ran is set once the operation has had its turn, and predicted once that has been foreseen.
	ran, predicted *ops.Run
	failure        error
	began          time.Time
	took           time.Duration
}

var errStopped = errors.New("the deploy was stopped before its end, because other hosts failed")

// propose shows what each step is likely to change, as the hosts are now.
func (d *Deploy) propose(ctx context.Context, steps []step) {
	d.each(d.active(), 0, func(host *host) {
		for _, operation := range host.operations {
			d.predict(ctx, operation)
		}
	})
	d.say("Proposed changes:")
	for _, step := range steps {
		var changing []string
		for _, operation := range step {
			if operation.predicted != nil && operation.predicted.Changed {
				changing = append(changing, operation.host.Name)
			}
		}
		conditional := ""
		if step[0].Condition != nil {
			conditional = ", if its condition holds"
		}
		d.say("  %s: %d of %d hosts%s %v", step[0].Label, len(changing), len(step), conditional, changing[:min(len(changing), 10)])
		for _, operation := range step {
			d.showNotes(operation.host, operation.predicted)
		}
	}
}

// predict takes a failure as a change, since an earlier operation may yet provide what is missing.
func (d *Deploy) predict(ctx context.Context, operation *operation) *ops.Run {
	if operation.predicted == nil {
		run, err := d.attempt(ctx, operation, true)
		if err != nil {
			run.Changed, run.Notes = true, append(run.Notes, "cannot be predicted: "+err.Error())
		}
		operation.predicted = run
	}
	return operation.predicted
}

func (d *Deploy) execute(ctx context.Context, steps []step) {
	d.executing = true
	switch {
	case d.Serial:
		d.executeApart(ctx, 1)
	case d.NoWait:
		d.executeApart(ctx, 0)
	default:
		d.executeInStep(ctx, steps)
	}
}

// executeApart lets each host run all its operations by itself, limit hosts at a time.
func (d *Deploy) executeApart(ctx context.Context, limit int) {
	d.each(d.active(), limit, func(host *host) {
		for _, operation := range host.operations {
			if d.tooManyFailed() {
				host.fail(errStopped)
			}
			d.perform(ctx, operation)
		}
	})
}

// executeInStep has every host finish a step before any starts the next.
func (d *Deploy) executeInStep(ctx context.Context, steps []step) {
	for _, step := range steps {
		activeBefore := len(d.active())
		if d.tooManyFailed() {
			d.stopAll()
		}
		d.performStep(ctx, step)
		if left := len(d.active()); !d.Yes && left > 0 && left < activeBefore {
			// Without an answer the others stop, which fails them.
			if agreed, _ := d.confirm(ctx, "Some hosts failed. Press Enter to go on with the others: "); !agreed {
				d.stopAll()
			}
		}
	}
}

func (d *Deploy) performStep(ctx context.Context, step step) {
	byHost := make(map[*host]*operation, len(step))
	hosts := make([]*host, len(step))
	for i, operation := range step {
		byHost[operation.host], hosts[i] = operation, operation.host
	}
	limit := step[0].globals.Parallel
	if step[0].globals.Serial {
		limit = 1
	}
	for batch := range slices.Chunk(hosts, max(1, cmp.Or(limit, len(hosts)))) {
		d.each(batch, 0, func(host *host) { d.perform(ctx, byHost[host]) })
	}
}

func (d *Deploy) stopAll() {
	for _, host := range d.active() {
		if slices.ContainsFunc(host.operations, func(operation *operation) bool { return operation.ran == nil }) {
			host.fail(errStopped)
		}
	}
}

func (d *Deploy) tooManyFailed() bool {
	return d.project.FailPercent != nil && 100*float64(d.failures.Load()) > *d.project.FailPercent*float64(len(d.hosts))
}

// perform gives an operation its turn. A failure that is not ignored takes its host out of the deploy.
func (d *Deploy) perform(ctx context.Context, operation *operation) {
	host := operation.host
	if host.failure != nil || ctx.Err() != nil {
		return
	}
	operation.began = time.Now()
	run := &ops.Run{}
	wanted, err := d.isWanted(ctx, operation)
	if wanted {
		run, err = d.attemptWithRetries(ctx, operation)
	}
	operation.ran, operation.failure, operation.took = run, err, time.Since(operation.began)
	host.finished = append(host.finished, operation)
	switch {
	case err == nil && run.Changed:
		d.say("[%s] %s: changed", host.Name, operation.Label)
	case err == nil:
		if d.Verbosity > 0 {
			d.say("[%s] %s: no change", host.Name, operation.Label)
		}
	case operation.globals.IgnoreErrors && !errors.Is(err, ops.ErrLost):
		d.say("[%s] %s: failed, which is ignored: %v", host.Name, operation.Label, err)
	default:
		host.fail(fmt.Errorf("%s: %s: %w", operation.Place, operation.Label, err))
	}
	d.showNotes(host, run)
}

func (d *Deploy) showNotes(host *host, run *ops.Run) {
	if run == nil {
		return
	}
	var shown []string
	if d.Diff || d.Verbosity > 1 {
		shown = run.Notes
	}
	if d.Verbosity > 2 || d.What[0] == "exec" {
		shown = slices.Concat(shown, run.Stdout, run.Stderr)
	}
	for _, line := range shown {
		d.say("[%s] %s", host.Name, strings.TrimRight(line, "\n"))
	}
}

func (d *Deploy) isWanted(ctx context.Context, operation *operation) (bool, error) {
	if operation.Condition != nil {
		holds, err := d.python(ctx, "invoke", "name", operation.host.Name, "reference", *operation.Condition)
		if err != nil || holds != true {
			return false, err
		}
	}
	if operation.globals.RunOnce {
		_, taken := d.ranOnce.LoadOrStore(operation.Key, true)
		return !taken, nil
	}
	return true, nil
}

func (d *Deploy) attemptWithRetries(ctx context.Context, operation *operation) (*ops.Run, error) {
	for retries := operation.globals.Retries; ; retries-- {
		run, err := d.attempt(ctx, operation, false)
		if retries <= 0 || errors.Is(err, ops.ErrLost) {
			return run, err
		}
		if err == nil {
			if again, err := d.asksForRetry(ctx, operation, run); !again {
				return run, err
			}
		}
		select {
		case <-time.After(operation.globals.RetryDelay):
		case <-ctx.Done():
			return run, err
		}
	}
}

// asksForRetry puts a run that succeeded to the operation's _retry_until, if it has one.
func (d *Deploy) asksForRetry(ctx context.Context, operation *operation, run *ops.Run) (bool, error) {
	if operation.RetryTest == nil {
		return false, nil
	}
	output := value.DictOf(
		"stdout_lines", value.ListOf(run.Stdout),
		"stderr_lines", value.ListOf(run.Stderr),
		"executed", run.Changed,
		"host", operation.host.Name,
	)
	again, err := d.python(ctx, "invoke", "name", operation.host.Name, "reference", *operation.RetryTest, "args", value.NewList(output))
	return value.Truthy(again), err
}

type dryKey struct{}

func (d *Deploy) attempt(ctx context.Context, operation *operation, dry bool) (*ops.Run, error) {
	run := &ops.Run{Globals: operation.globals, Host: operation.host, Name: operation.Function, Dry: dry}
	if dry {
		ctx = context.WithValue(ctx, dryKey{}, true)
	}
	err := d.env.Protect(func() error {
		if operation.Generator != nil {
			return d.generate(ctx, operation, run)
		}
		return operation.bound.Apply(ctx, run)
	})
	return run, errors.Join(run.Passed, err)
}

// generate runs what the project's own operation yields, a command at a time, so that Python is free for other hosts meanwhile.
func (d *Deploy) generate(ctx context.Context, operation *operation, run *ops.Run) error {
	for start := true; ; start = false {
		answer, err := d.python(ctx, "advance", "name", operation.host.Name, "reference", *operation.Generator, "start", start, "dry", run.Dry)
		yielded, _ := answer.(*value.Dict)
		if err != nil || yielded == nil {
			return err
		}
		// A command may have a privilege of its own.
		run.Globals = operation.globals
		if own, ok := yielded.At("globals").(*value.Dict); ok {
			if run.Globals, err = bindGlobals(own); err != nil {
				return err
			}
		}
		switch {
		case yielded.Has("shell"):
			err = run.Command(ctx, value.Str(yielded.At("shell")), value.Str(yielded.At("shown")))
		case yielded.Has("function"):
			var inner ops.Operation
			run.Name = value.Str(yielded.At("function"))
			if inner, err = bindCall[ops.Operation](d.operations, yielded); err == nil {
				err = inner.Apply(ctx, run)
			}
		default: // Python has run a function, or in a dry run would have.
			run.Changed = true
		}
		if err != nil {
			return err
		}
	}
}
