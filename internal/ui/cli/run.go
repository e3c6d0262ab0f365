package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"brine/internal/call"
	"brine/internal/fleet/master"
	"brine/internal/fleet/operator"
	"brine/internal/fleet/runners"
	"brine/internal/job"
	"brine/internal/lang/value"
)

// runFlags are the options of `brine run`.
type runFlags struct {
	operatorFlags
	arguments       argumentFlags
	async, showDocs bool
}

func (a *App) runCommand() *cobra.Command {
	var options runFlags
	command := &cobra.Command{
		Use:   "run [options] RUNNER [ARGUMENT...]",
		Short: "Run a function on the master (salt-run)",
		Long: "Run a function on the master. With no master running, jobs.* and pillar.* read its data themselves.\n" +
			"The exit status is 0 if the runner succeeded, and otherwise 1.",
		Example: "  brine run jobs.lookup_jid 20270102103000123456\n  brine run manage.down",
		RunE: func(command *cobra.Command, words []string) error {
			return a.runRunner(command.Context(), &options, words)
		},
	}
	options.add(command)
	options.arguments.add(command)
	flags := command.Flags()
	flags.BoolVar(&options.async, "async", false, "print the job's id, and do not wait")
	flags.BoolVarP(&options.showDocs, "doc", "d", false, "list the runners and their arguments")
	flags.VarP(new(seconds), "timeout", "t", "has no effect: a runner is waited for as long as it works")
	addIgnored(command, "skip-grains", "quiet")
	addUnsupported(command, "auth,a", "jid")
	return command
}

func (a *App) runRunner(ctx context.Context, options *runFlags, words []string) error {
	if len(words) == 0 && !options.showDocs {
		return usagef("name a runner, such as jobs.list_jobs; -d lists them")
	}
	console, err := a.openConsole(&options.operatorFlags)
	if err != nil {
		return err
	}
	if options.showDocs {
		return console.listRunners(append(words, "")[0])
	}
	request := job.Call{Function: words[0]}
	request.Args, request.Kwargs = options.arguments.parse(words[1:])
	if request.Function == "state.event" {
		return console.printEvents(ctx, request)
	}
	var jid string
	var returned job.Return
	question := func(service operator.Service) (err error) {
		jid, returned, err = service.Runner(ctx, request, options.async)
		return err
	}
	if module, _, _ := strings.Cut(request.Function, "."); slices.Contains([]string{"jobs", "pillar"}, module) {
		err = console.ask(ctx, question)
	} else {
		err = question(console.client)
	}
	switch {
	case ctx.Err() != nil && jid != "":
		return fmt.Errorf("the runner goes on in the master. To wait for it: brine run state.resume %s. To end it: brine run jobs.cancel %[1]s", jid)
	case errors.Is(err, job.ErrNoMatch):
		return console.noMatch()
	case err != nil:
		return err
	case options.async:
		return console.announce("Executed runner with job ID: %s", job.Started{JID: jid})
	}
	result := runners.ResultOf(request.Function, returned)
	if err := console.print(result); err != nil || result.Succeeded() {
		return err
	}
	return exitStatus(job.ExitFailed)
}

func (c *console) listRunners(prefix string) error {
	catalog := master.Runners().Functions
	listed := &value.Dict{}
	for _, name := range catalog.Names() {
		if strings.HasPrefix(name, prefix) {
			listed.Set(name, strings.Join(catalog[name].Spec().Names(), ", "))
		}
	}
	return c.print(job.Result{Value: listed})
}

// showDocs shows what sys.doc says. A minion has the same functions as this binary.
func (c *console) showDocs(ctx context.Context, words []string) error {
	local, err := localJob(c.machine)
	if err != nil {
		return err
	}
	// The last word names the function, whether or not a target comes first.
	result, err := call.Run(ctx, c.machine.NewEnv(local), "sys.doc", value.ListOf(words[max(len(words)-1, 0):]).Items, nil)
	if err != nil {
		return err
	}
	return c.print(result)
}
