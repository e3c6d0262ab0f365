package cli

import (
	"context"
	"errors"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"brine/internal/call"
	"brine/internal/compile/pillar"
	"brine/internal/compile/roots"
	"brine/internal/config"
	"brine/internal/fleet/minion"
	"brine/internal/host/grains"
	"brine/internal/job"
	"brine/internal/lang/value"
	"brine/internal/ui/report"
)

// callFlags are the options of `brine call`.
type callFlags struct {
	common    commonFlags
	output    outputFlags
	arguments argumentFlags
	machine   machineFlags

	master                         string
	local, passthrough             bool
	showGrains, showDocs, metadata bool
	noReturnEvent                  bool
	timeout                        int
}

func (a *App) callCommand() *cobra.Command {
	var options callFlags
	command := &cobra.Command{
		Use:   "call [options] FUNCTION [ARGUMENT...]",
		Short: "Run a function on this machine (salt-call)",
		Long: "Run a function on this machine. With --local, files and pillar come from its own disk; otherwise from its master.\n" +
			"The exit status is 0 for success and 1 for failure, or the retcode itself with --retcode-passthrough.",
		Example: "  brine call --local state.apply web test=True",
		RunE: func(command *cobra.Command, words []string) error {
			return a.runCall(command.Context(), &options, words)
		},
	}
	command.ValidArgsFunction = a.completeFunction(0)
	options.common.add(command)
	options.output.add(command)
	options.arguments.add(command)
	options.machine.add(command)
	flags := command.Flags()
	flags.BoolVar(&options.local, "local", false, "run without a master")
	flags.StringVar(&options.master, "master", "", "the `address` of the master")
	flags.BoolVar(&options.passthrough, "retcode-passthrough", false, "exit with the function's retcode")
	flags.BoolVarP(&options.showGrains, "grains", "g", false, "show the grains")
	flags.BoolVarP(&options.showDocs, "doc", "d", false, "show the documentation of a module or function")
	flags.BoolVar(&options.metadata, "metadata", false, "show the retcode and the function beside the return")
	flags.BoolVar(&options.noReturnEvent, "no-return-event", false, "do not record the job on the master")
	flags.IntVarP(&options.timeout, "timeout", "t", 60, "how many `seconds` to wait for the master")
	// Grains are gathered only when they are read, and never cached.
	addIgnored(command, "skip-grains", "refresh-grains-cache")
	addUnsupported(command, "module-dirs,m", "states-dir", "return", "proxyid", "module-executors", "executor-opts", "set-metadata", "cachedir")
	return command
}

// machineFlags say which machine a local run is, and where its trees are.
type machineFlags struct {
	id                     string
	fileRoots, pillarRoots []string
}

func (f *machineFlags) add(command *cobra.Command) {
	command.Flags().StringVar(&f.id, "id", "", "act as the minion with this `name`")
	command.Flags().StringArrayVar(&f.fileRoots, "file-root", nil, "take states from this `folder`")
	command.Flags().StringArrayVar(&f.pillarRoots, "pillar-root", nil, "take pillar from this `folder`")
}

// overrides returns the settings that the options replace.
func (f *machineFlags) overrides() (*value.Dict, error) {
	overrides := &value.Dict{}
	if f.id != "" {
		overrides.Set("id", f.id)
	}
	for setting, folders := range map[string][]string{"file_roots": f.fileRoots, "pillar_roots": f.pillarRoots} {
		absolute := value.NewList()
		for _, folder := range folders {
			path, err := filepath.Abs(folder)
			if err != nil {
				return nil, err
			}
			absolute.Append(path)
			overrides.Set(setting, value.DictOf("base", absolute))
		}
	}
	return overrides, nil
}

func (f *callFlags) settings() (*config.Config, error) {
	overrides, err := f.machine.overrides()
	if err != nil {
		return nil, err
	}
	overrides.Set("__cli", "salt-call")
	if f.local {
		overrides.Set("file_client", "local")
		overrides.Set("local", true)
	}
	if f.noReturnEvent {
		overrides.Set("pub_ret", false)
	}
	if f.master != "" {
		overrides.Set("master", f.master)
	}
	return f.common.load(config.Minion, overrides)
}

func (a *App) runCall(ctx context.Context, options *callFlags, words []string) error {
	switch {
	case options.showGrains:
		words, options.local = []string{"grains.items"}, true
	case options.showDocs:
		words, options.local = append([]string{"sys.doc"}, words...), true
	case len(words) == 0:
		return usagef("name a function to run, such as test.ping")
	}
	settings, err := options.settings()
	if err != nil {
		return err
	}
	log, logErr := options.common.logger(a.Stderr, settings)
	printer, printerErr := options.output.printer(a.Stdout, settings)
	if err := errors.Join(logErr, printerErr); err != nil {
		return err
	}
	machine, err := call.NewMachine(settings, a.Registry, log)
	if err != nil {
		return err
	}
	args, kwargs := options.arguments.parse(words[1:])
	if settings.Text("file_client") != "local" {
		return options.callWithMaster(ctx, machine, printer, job.Call{Function: words[0], Args: args, Kwargs: kwargs})
	}
	local, err := localJob(machine)
	if err != nil {
		return err
	}
	result, err := call.Run(ctx, machine.NewEnv(local), words[0], args, kwargs)
	if err != nil {
		return err
	}
	return options.finish(printer, words[0], local, result)
}

// callWithMaster runs a function with the master's files and pillar, and has the master record it.
func (f *callFlags) callWithMaster(ctx context.Context, machine *call.Machine, printer *printer, wanted job.Call) error {
	caller, err := minion.New(machine)
	if err != nil {
		return err
	}
	ran, result, err := caller.Call(ctx, wanted, time.Duration(max(f.timeout, 1))*time.Second)
	if err != nil {
		return err
	}
	return f.finish(printer, wanted.Function, ran, result)
}

// localJob is a job whose files and pillar come from this machine's own disk.
func localJob(machine *call.Machine) (call.Job, error) {
	settings := machine.Config
	id := grains.MinionID(settings)
	facts, grainsErr := machine.NewGrains(id)
	files, filesErr := roots.New(settings, "file_roots")
	pillars, pillarErr := pillar.New(settings)
	local := call.Job{JID: job.JIDAt(time.Now()), ID: id, Files: files, Pillars: pillars, GrainSource: facts}
	return local, errors.Join(grainsErr, filesErr, pillarErr)
}

// finish prints the result and turns its verdict into the exit status.
func (f *callFlags) finish(printer *printer, function string, ran call.Job, result job.Result) error {
	show := printer.print
	if printer.outputter == junitOutputter {
		var suites report.JUnit
		suites.Add(job.Target{Minion: ran.ID, State: job.StateReturned, Return: job.NewReturn(result)})
		show = func(job.Result) error { return suites.Write(printer.to, ran.JID) }
	}
	if f.metadata {
		result.Value = value.DictOf(
			"fun", function,
			"id", ran.ID,
			"jid", ran.JID,
			"return", result.Value,
			"retcode", result.Retcode,
			"success", result.Succeeded(),
		)
		result.Outputter = "nested"
	}
	result.Value = value.DictOf("local", result.Value)
	if err := show(result); err != nil || result.Succeeded() {
		return err
	}
	// An exit status is one byte, and a failure must not wrap round to 0.
	if status := result.Retcode & 0xff; f.passthrough && status != 0 {
		return exitStatus(status)
	}
	return exitStatus(1)
}
