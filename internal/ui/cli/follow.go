package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"brine/internal/job"
	"brine/internal/lang/value"
	"brine/internal/ui/output"
	"brine/internal/ui/report"
)

// view says how to show a job's returns.
type view struct {
	// static prints them all at the end, as one result.
	static, hideMissing bool
	// attended says that the job ends with this command, as one over SSH does.
	attended bool
	// silent prints no returns.
	silent bool
}

// start starts a job. If nothing matches, it says so and gives that exit status.
func (c *console) start(ctx context.Context, client job.Client, request job.Request) (job.Started, error) {
	started, err := client.Start(ctx, request)
	if errors.Is(err, job.ErrNoMatch) {
		return started, c.noMatch()
	}
	return started, err
}

func (c *console) noMatch() error {
	c.note("No minions matched the target. No command was sent, no jid was assigned.")
	return verdict(job.Tally{})
}

// follow prints a job's returns until it has finished.
func (c *console) follow(ctx context.Context, client job.Client, started job.Started, how view) (job.Tally, error) {
	held := map[string]job.Result{}
	var suites report.JUnit
	junit := c.outputter == junitOutputter && !how.silent
	show := func(ended job.Target) error {
		if junit {
			suites.Add(ended)
		}
		if junit || how.silent || how.hideMissing && ended.State != job.StateReturned {
			return nil
		}
		if how.static {
			held[ended.Minion] = ended.StoredResult()
			return nil
		}
		result := ended.Result()
		result.Value = value.DictOf(ended.Minion, result.Value)
		return c.print(result)
	}
	shown, stop := c.showProgress(ctx, client, started)
	tally, err := job.Await(ctx, client, started, func(ended job.Target) error { return shown.above(ended, show) })
	stop()
	if junit {
		for minion, outcome := range tally {
			if outcome == job.Pending { // A report that was cut short must not pass.
				suites.Add(job.Target{Minion: minion, State: job.StatePending})
			}
		}
		err = errors.Join(err, suites.Write(c.to, started.JID))
	} else if how.static && (err == nil || len(held) > 0) {
		err = errors.Join(err, c.print(together(held)))
	}
	if err != nil && !how.attended {
		if ctx.Err() != nil {
			err = errInterrupted
		}
		err = fmt.Errorf("%w\nThe job goes on.\n  To see it:              brine run jobs.lookup_jid %[2]s\n"+
			"  To start it on no more: brine run jobs.cancel %[2]s\n  To end it:              brine exec '*' saltutil.kill_job %[2]s", err, started.JID)
	}
	return tally, err
}

// stopRollout cancels a rollout that Ctrl-C has interrupted, as in Salt. err is what following it gave.
func (c *console) stopRollout(ctx context.Context, request job.Request, started job.Started, err error) error {
	if ctx.Err() == nil || !request.Rollout.Staged() {
		return err
	}
	withdrawn, cancelErr := c.client.Cancel(context.WithoutCancel(ctx), started.JID)
	if cancelErr != nil {
		return errors.Join(err, fmt.Errorf("cannot stop the rollout: %w", cancelErr))
	}
	return fmt.Errorf("interrupted: %d minions will not start the job %s, and those that have it go on", len(withdrawn), started.JID)
}

// conclude says the verdict last, and turns it into the exit status. Success is told only to a terminal.
func (c *console) conclude(tally job.Tally, rollout job.Rollout, started job.Started) error {
	if tally.ExitStatus() == job.ExitSucceeded {
		if c.terminal != nil && len(tally) > 1 {
			fmt.Fprintf(c.stderr, "%s (job %s)\n", describeTally(tally), started.JID)
		}
		return nil
	}
	untouched := slices.DeleteFunc(slices.Sorted(maps.Keys(tally)), func(minion string) bool { return tally[minion] != job.NotStarted })
	if len(untouched) > 0 && rollout.Staged() {
		fmt.Fprintln(c.stderr, output.Printable("Not started on "+report.Name(untouched)))
	}
	if c.terminal != nil {
		fmt.Fprintf(c.stderr, "To see the causes: brine why %s\n", started.JID)
	}
	fmt.Fprintf(c.stderr, "ERROR: %s (job %s)\n", describeTally(tally), started.JID)
	return verdict(tally)
}

// together makes one result of each minion's, in order of id.
func together(results map[string]job.Result) job.Result {
	all := value.NewDict(len(results))
	combined := job.Result{Value: all}
	for _, minion := range slices.Sorted(maps.Keys(results)) {
		result := results[minion]
		all.Set(minion, result.Value)
		combined.Retcode = cmp.Or(combined.Retcode, result.Retcode)
		if result.Outputter != job.NoReturnOutputter {
			combined.Outputter = cmp.Or(combined.Outputter, result.Outputter)
		}
	}
	return combined
}

// verdict turns a job's outcomes into the command's exit status.
func verdict(tally job.Tally) error {
	if status := tally.ExitStatus(); status != job.ExitSucceeded {
		return exitStatus(status)
	}
	return nil
}

// describeTally says in one line what a job came to.
func describeTally(tally job.Tally) string {
	parts := []string{fmt.Sprintf("%d of %d succeeded", tally.Count(job.Succeeded), len(tally))}
	for _, outcome := range report.Outcomes() {
		if count := tally.Count(outcome); count > 0 && outcome != job.Succeeded {
			parts = append(parts, fmt.Sprintf("%d %s", count, outcome))
		}
	}
	return strings.Join(parts, ", ")
}
