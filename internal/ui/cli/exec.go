package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"brine/internal/job"
	"brine/internal/lang/value"
	"brine/internal/lang/yaml"
)

// execFlags are the options of `brine exec`.
type execFlags struct {
	operatorFlags
	targets   targetFlags
	arguments argumentFlags
	view      view

	batch, separator, metadata        string
	maxFailures                       string
	canary                            int
	batchWait                         seconds
	subset, safeLimit, safeSize       int
	async, failHard, verbose, showJID bool
	summary, preview, showDocs        bool
}

func (a *App) execCommand() *cobra.Command {
	var options execFlags
	command := &cobra.Command{
		Use:   "exec [options] TARGET FUNCTION [ARGUMENT...]",
		Short: "Run a function on minions (salt)",
		Long: "Run a function on the minions that TARGET matches.\n" +
			"The exit status is 0 only if every one of them succeeded, 2 if none matched, and otherwise 1.",
		Example: "  brine exec 'web*' state.apply test=True\n  brine exec -G os:Debian --batch-size 10% --failhard pkg.upgrade",
		RunE: func(command *cobra.Command, words []string) error {
			return a.runExec(command.Context(), &options, words)
		},
	}
	command.ValidArgsFunction = a.completeFunction(1)
	options.add(command)
	options.targets.add(command)
	options.arguments.add(command)
	flags := command.Flags()
	flags.BoolVarP(&options.view.static, "static", "s", false, "print the returns together, at the end")
	flags.BoolVar(&options.view.hideMissing, "hide-timeout", false, "do not print the minions that did not return")
	flags.BoolVar(&options.async, "async", false, "print the job's id once it is stored, and do not wait")
	flags.StringVarP(&options.batch, "batch-size", "b", "", "run on this `count` or percentage of the minions at a time")
	flags.StringVar(&options.batch, "batch", "", "the same as --batch-size `count`")
	flags.Var(&options.batchWait, "batch-wait", "pause this long before giving a finished minion's place to the next")
	flags.IntVar(&options.safeLimit, "batch-safe-limit", 0, "use batches if the target matches at least this `count`")
	flags.IntVar(&options.safeSize, "batch-safe-size", 8, "the `count` in those batches")
	flags.BoolVar(&options.failHard, "failhard", false, "stop a rollout at the first minion that fails or goes silent")
	flags.IntVar(&options.canary, "canary", 0, "start the rest only once this `count` of the minions have succeeded")
	flags.StringVar(&options.maxFailures, "max-failures", "", "stop once more than this `count` or percentage have failed (batches default to 10%)")
	flags.IntVar(&options.subset, "subset", 0, "run on this `count` of the minions, picked at random")
	flags.BoolVarP(&options.verbose, "verbose", "v", false, "print the job's id, and name the minions in the summary")
	flags.BoolVar(&options.showJID, "show-jid", false, "print the job's id")
	flags.BoolVar(&options.summary, "summary", false, "print counts of the outcomes")
	flags.BoolVar(&options.preview, "preview-target", false, "list the minions that the target matches, and run nothing")
	flags.BoolVarP(&options.showDocs, "doc", "d", false, "show the documentation of a module or function")
	flags.StringVar(&options.separator, "args-separator", ",", "the `word` between the arguments of several functions")
	flags.StringVar(&options.metadata, "metadata", "", "`YAML` to keep in the job's record")
	flags.BoolP("progress", "p", false, "")
	flags.Lookup("progress").Hidden = true
	addUnsupported(command, "auth,a", "return", "return-config", "return-kwargs", "module-executors", "executor-opts")
	return command
}

// calls reads one function and its arguments, or FUNCTION,FUNCTION and the arguments of each in turn.
func (f *execFlags) calls(words []string) ([]job.Call, error) {
	functions, groups := strings.Split(words[0], ","), [][]string{words[1:]}
	if len(functions) > 1 {
		groups = f.splitArguments(words[1:], len(functions))
	}
	if len(groups) != len(functions) {
		return nil, usagef("there are %d functions and %d sets of arguments; put %q between the sets", len(functions), len(groups), f.separator)
	}
	calls := make([]job.Call, len(functions))
	for i, function := range functions {
		calls[i].Function = function
		calls[i].Args, calls[i].Kwargs = f.arguments.parse(groups[i])
	}
	return calls, nil
}

// splitArguments cuts at each separator that is a word of its own or, if none is, at each one inside a word.
func (f *execFlags) splitArguments(words []string, functions int) [][]string {
	if len(words) == 0 {
		return make([][]string, functions)
	}
	ownWords := slices.Contains(words, f.separator)
	groups := [][]string{nil}
	for _, word := range words {
		pieces := []string{word}
		if !ownWords || word == f.separator {
			pieces = strings.Split(word, f.separator)
		}
		for i, piece := range pieces {
			if i > 0 {
				groups = append(groups, nil)
			}
			if last := len(groups) - 1; piece != "" {
				groups[last] = append(groups[last], piece)
			}
		}
	}
	return groups
}

func (f *execFlags) request(words []string) (job.Request, error) {
	if len(words) < 2 {
		return job.Request{}, usagef("name a target and a function, as in: '*' test.ping")
	}
	calls, err := f.calls(words[1:])
	request := f.targets.request(words[0], calls...)
	request.Subset = f.subset
	request.Rollout = job.Rollout{
		Batch:       f.batch,
		Wait:        time.Duration(f.batchWait),
		FailHard:    f.failHard,
		Canary:      f.canary,
		MaxFailures: f.maxFailures,
	}
	if f.batch == "" && f.safeLimit > 0 {
		request.Rollout.Batch, request.Rollout.Above = strconv.Itoa(f.safeSize), f.safeLimit
	}
	if f.metadata != "" {
		request.Metadata = yaml.ParseArgument(f.metadata)
	}
	return request, err
}

func (a *App) runExec(ctx context.Context, options *execFlags, words []string) error {
	console, err := a.openConsole(&options.operatorFlags)
	if err != nil {
		return err
	}
	if options.async && console.outputter == junitOutputter {
		return usagef("--out=junit needs the results, and --async does not wait for them")
	}
	if options.showDocs {
		return console.showDocs(ctx, words)
	}
	if options.preview && len(words) == 1 {
		words = append(words, "test.ping")
	}
	options.takeSettings(console.machine.Config.Values)
	request, err := options.request(words)
	if err != nil {
		return err
	}
	request.Preview = options.preview
	started, err := console.start(ctx, console.client, request)
	switch {
	case err != nil:
		return err
	case options.preview:
		return console.print(job.Result{Value: value.ListOf(started.Minions)})
	case options.async:
		return console.announce("Executed command with job ID: %s", started)
	case options.verbose:
		console.note("Executing job with jid %s\n%s\n", started.JID, rule)
	case options.showJID:
		console.note("jid: %s", started.JID)
	}
	tally, err := console.follow(ctx, console.client, started, options.view)
	if err = console.stopRollout(ctx, request, started, err); err != nil {
		return err
	}
	if options.summary {
		console.summarize(tally, options.verbose)
	}
	return console.conclude(tally, request.Rollout, started)
}

// takeSettings applies the master's settings that stand for options.
func (f *execFlags) takeSettings(settings *value.Dict) {
	f.summary = f.summary || value.Truthy(settings.At("cli_summary"))
	f.showJID = f.showJID || value.Truthy(settings.At("show_jid"))
	f.failHard = f.failHard || value.Truthy(settings.At("failhard"))
	f.view.hideMissing = f.view.hideMissing || settings.At("show_timeout") == false
	if limit, ok := settings.At("batch_safe_limit").(int); ok && f.safeLimit == 0 {
		f.safeLimit = limit
		if size, ok := settings.At("batch_safe_size").(int); ok {
			f.safeSize = size
		}
	}
}

// announce tells the id of a job that is not waited for.
func (c *console) announce(format string, started job.Started) error {
	_, err := fmt.Fprintf(c.notes, format+"\n", started.JID)
	if !c.forPeople {
		err = c.print(job.Result{Value: value.DictOf("jid", started.JID, "minions", value.ListOf(started.Minions))})
	}
	if err != nil {
		return fmt.Errorf("the job %s has started, but its id cannot be printed: %w", started.JID, err)
	}
	return nil
}

const rule = "-------------------------------------------"

func (c *console) summarize(tally job.Tally, names bool) {
	returned := tally.Count(job.Succeeded, job.Failed)
	c.note("\n\n%s\nSummary\n%[1]s", rule)
	c.note("# of minions targeted: %d", len(tally))
	c.note("# of minions returned: %d", returned)
	c.note("# of minions that did not return: %d", len(tally)-returned)
	c.note("# of minions with errors: %d", tally.Count(job.Failed))
	var failed, missing []string
	for _, minion := range slices.Sorted(maps.Keys(tally)) {
		if outcome := tally[minion]; outcome == job.Failed {
			failed = append(failed, minion)
		} else if outcome != job.Succeeded {
			missing = append(missing, minion)
		}
	}
	if names && missing != nil {
		c.note("Minions which did not return: %s", strings.Join(missing, " "))
	}
	if names && failed != nil {
		c.note("Minions with failures: %s", strings.Join(failed, " "))
	}
	c.note("%s", rule)
}
