package cli

import (
	"context"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"brine/internal/fleet/operator"
	"brine/internal/job"
	"brine/internal/lang/json"
	"brine/internal/lang/value"
	"brine/internal/ui/output"
	"brine/internal/ui/report"
)

func (a *App) whyCommand() *cobra.Command {
	var options operatorFlags
	var retry bool
	command := &cobra.Command{
		Use:   "why [options] [JID]",
		Short: "Explain a job's failures, grouped by cause",
		Long: "Explain a job or, without a JID, the latest that did not succeed everywhere.\n" +
			"The exit status is that job's or, with --retry, the new job's.",
		Example: "  brine why\n  brine why 20270102103000123456 --retry",
		Args:    wordCount(0, 1, "name at most one job"),
		RunE: func(command *cobra.Command, words []string) error {
			return a.runWhy(command.Context(), &options, append(words, "")[0], retry)
		},
	}
	options.add(command)
	command.Flags().BoolVar(&retry, "retry", false, "run the job again where it failed or never started, and not where its result is unknown")
	return command
}

func (a *App) runWhy(ctx context.Context, options *operatorFlags, jid string, retry bool) error {
	if retry && jid == "" {
		return usagef("--retry needs the job's id, which `brine why` shows")
	}
	console, err := a.openConsole(options)
	if err != nil {
		return err
	}
	var found *report.Report
	err = console.ask(ctx, func(master operator.Service) (err error) {
		if jid == "" {
			jid, err = latestTrouble(ctx, master)
		}
		if err == nil {
			found, err = report.Read(ctx, master, jid)
		}
		if err != nil || retry {
			return err
		}
		if err := found.AddHistory(ctx, master); err != nil {
			return err
		}
		return console.printReport(ctx, master, found, fmt.Sprintf("%s\nVerdict: %s.", found.Why(), describeTally(found.Tally())))
	})
	switch {
	case err != nil:
		return err
	case retry:
		return console.retry(ctx, found)
	}
	return verdict(found.Tally())
}

// latestTrouble returns the latest job in which some machine ended without success or, if none is recent, the latest job.
func latestTrouble(ctx context.Context, archive operator.Archive) (string, error) {
	const recent = 50
	jobs, err := archive.Jobs(ctx, operator.Search{Limit: recent})
	if err != nil {
		return "", err
	}
	if len(jobs) == 0 {
		return "", errors.New("there are no jobs")
	}
	troubled := slices.IndexFunc(jobs, func(listed operator.Listed) bool {
		counts := report.HeadingOf(listed).Counts
		return counts[job.Failed]+counts[job.NoAnswer]+counts[job.NotStarted] > 0
	})
	return jobs[max(troubled, 0)].Job.JID, nil
}

// printReport prints text for people, and the report itself for a program.
func (c *console) printReport(ctx context.Context, archive operator.Archive, found *report.Report, text string) error {
	switch c.outputter {
	case "", "nested", "highstate":
		_, err := fmt.Fprintln(c.to, output.Printable(text))
		return err
	case junitOutputter:
		var suites report.JUnit
		_, err := archive.Inspect(ctx, operator.Look{JID: found.JID, Data: true}, func(seen operator.Sighting) error {
			suites.Add(seen.Target)
			return nil
		})
		if err != nil {
			return err
		}
		return suites.Write(c.to, found.JID)
	}
	encoded, encodeErr := stdjson.Marshal(found)
	data, err := json.Load(string(encoded), nil)
	if err := errors.Join(encodeErr, err); err != nil {
		return err
	}
	return c.print(job.Result{Value: data})
}

func (c *console) retry(ctx context.Context, found *report.Report) error {
	minions := found.Retryable()
	switch {
	case found.Record.Own:
		return errors.New("only a job that the master sent to minions can be retried; repeat the command that ran this one")
	case !found.Finished:
		return fmt.Errorf("the job %s has not finished", found.JID)
	}
	for _, absent := range found.Missing {
		if absent.Outcome == job.NoAnswer {
			c.note("Left alone, since the result is unknown, on %s", report.Name(absent.Minions))
		}
	}
	if minions == nil {
		c.note("There is nothing to retry.")
		return verdict(found.Tally())
	}
	c.note("Running %s again on %s", found.Command, report.Name(minions))
	request := found.Record.Request
	request.Target, request.TargetType, request.Subset = value.ListOf(minions), "list", 0
	started, err := c.start(ctx, c.client, request)
	if err != nil {
		return err
	}
	tally, err := c.follow(ctx, c.client, started, view{})
	if err = c.stopRollout(ctx, request, started, err); err != nil {
		return err
	}
	return c.conclude(tally, request.Rollout, started)
}
