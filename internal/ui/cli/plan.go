package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"brine/internal/fleet/operator"
	"brine/internal/job"
	"brine/internal/lang/value"
	"brine/internal/ui/report"
)

// exitDrift is the exit status of a plan that would change something.
const exitDrift = 3

// planFlags are the options of `brine plan`.
type planFlags struct {
	operatorFlags
	targets    targetFlags
	arguments  argumentFlags
	overSSH    bool
	rosterFile string
}

func (a *App) planCommand() *cobra.Command {
	var options planFlags
	command := &cobra.Command{
		Use:   "plan [options] TARGET [SLS] [ARGUMENT...]",
		Short: "Show what state.apply would change, with equal changes folded",
		Long: "Run state.apply with test=True, and show each change once, with the machines that it is for.\n" +
			"The exit status is 0 if nothing would change, 3 if something would, 1 on any failure, and 2 if nothing matched.",
		Example: "  brine plan 'web*'\n  brine plan -G os:Debian nginx saltenv=staging",
		Args:    wordCount(1, -1, "name a target, as in: '*'"),
		RunE: func(command *cobra.Command, words []string) error {
			return a.runPlan(command.Context(), &options, words)
		},
	}
	options.add(command)
	options.targets.add(command)
	options.arguments.add(command)
	command.Flags().BoolVar(&options.overSSH, "ssh", false, "reach the hosts of the roster over SSH, in place of minions")
	command.Flags().StringVar(&options.rosterFile, "roster-file", "", "the roster's `file`; it implies --ssh")
	return command
}

func (a *App) runPlan(ctx context.Context, options *planFlags, words []string) error {
	wanted := job.Call{Function: "state.apply", Kwargs: &value.Dict{}}
	args, keywords := options.arguments.parse(words[1:])
	if len(args) > 1 || keywords.Has("test") {
		return usagef("a plan is always a test, and takes one list of SLS files, with commas, besides keywords")
	}
	wanted.Args = args
	wanted.Kwargs.Update(keywords)
	wanted.Kwargs.Set("test", true)
	console, err := a.openConsole(&options.operatorFlags)
	if err != nil {
		return err
	}
	client, overSSH := job.Client(console.client), options.overSSH || options.rosterFile != ""
	if overSSH {
		if client, err = a.sshClient(ctx, console, &sshFlags{rosterFile: options.rosterFile}); err != nil {
			return err
		}
	}
	started, err := console.start(ctx, client, options.targets.request(words[0], wanted))
	if err != nil {
		return err
	}
	if _, err := console.follow(ctx, client, started, view{silent: true, attended: overSSH}); err != nil {
		return err
	}
	return console.ask(ctx, func(master operator.Service) error { return console.showPlan(ctx, master, started.JID) })
}

func (c *console) showPlan(ctx context.Context, archive operator.Archive, jid string) error {
	found, err := report.Read(ctx, archive, jid)
	if err != nil {
		return err
	}
	drifted := 0
	for _, machine := range found.Machines {
		if machine.Changed {
			drifted++
		}
	}
	text := fmt.Sprintf("%s\nPlan: %d would change; %s (job %s).", found.Plan(), drifted, describeTally(found.Tally()), found.JID)
	if err := c.printReport(ctx, archive, found, strings.TrimSpace(text)); err != nil {
		return err
	}
	if err := verdict(found.Tally()); err != nil || drifted == 0 {
		return err
	}
	return exitStatus(exitDrift)
}
