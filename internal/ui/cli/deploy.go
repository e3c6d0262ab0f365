package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"brine/internal/agentless/deploy"
	"brine/internal/call"
	"brine/internal/compile/pillar"
	"brine/internal/config"
	"brine/internal/host/grains"
	"brine/internal/job"
	"brine/internal/lang/json"
	"brine/internal/lang/value"
	"brine/internal/ui/output"
)

// deployFlags are the options of `brine deploy`.
type deployFlags struct {
	deploy.Options
	folder              string
	data                []string
	askPassword, asJSON bool
}

func (a *App) deployCommand() *cobra.Command {
	options := deployFlags{Options: deploy.Options{Data: &value.Dict{}, Config: &value.Dict{}}}
	command := &cobra.Command{
		Use:   "deploy [options] INVENTORY WHAT...",
		Short: "Run a pyinfra project (pyinfra)",
		Long: "Run a pyinfra project. INVENTORY is a .py file or a list of hosts with commas. WHAT is deploy files, an operation and its\n" +
			"arguments, `exec -- COMMAND`, `fact NAME...` or `debug-inventory`.\n" +
			"The exit status is 0 if no host failed, 2 for a bad option or if --limit matches nothing, and otherwise 1.",
		Example: "  brine deploy inventory.py deploy.py --dry\n  brine deploy -y @local files.directory /srv/app mode=750",
		Version: "pyinfra 3, Brine " + config.Version,
		RunE: func(command *cobra.Command, words []string) error {
			return a.runDeploy(command.Context(), &options, words)
		},
	}
	flags := command.Flags()
	flags.BoolVarP(&options.Yes, "yes", "y", os.Getenv("PYINFRA_YES") != "", "make the changes without asking")
	flags.BoolVar(&options.Dry, "dry", false, "show the likely changes, and make none")
	flags.BoolVar(&options.Diff, "diff", false, "show what differs")
	flags.StringArrayVar(&options.Limits, "limit", nil, "only the hosts in this group, or that match this `glob`")
	flags.BoolVar(&options.Serial, "serial", false, "run the whole deploy on one host at a time")
	flags.BoolVar(&options.NoWait, "no-wait", false, "let each host run ahead of the others")
	flags.StringArrayVar(&options.data, "data", nil, "`KEY=VALUE` for every host's data")
	flags.StringArrayVar(&options.GroupData, "group-data", nil, "one more `folder` of group data")
	flags.StringVar(&options.ConfigFile, "config", "", "the project's config `file` (default config.py)")
	flags.StringVar(&options.folder, "chdir", "", "work from this `folder`")
	flags.CountVarP(&options.Verbosity, "verbose", "v", "show more: what did not change, then commands, then their output")
	flags.BoolVar(&options.ListOperations, "debug-operations", false, "list the operations in order, and run none")
	flags.BoolVar(&options.asJSON, "json", false, "print each host's result as JSON")
	flags.BoolVar(&options.askPassword, "use-sudo-password", false, "ask for sudo's password first")
	flags.BoolVar(&options.askPassword, "same-sudo-password", false, "the same as --use-sudo-password")
	flags.BoolFunc("sudo", "run through sudo", func(string) error { options.Config.Set("SUDO", true); return nil })
	for _, name := range []string{"sudo-user", "su-user", "shell-executable", "parallel", "fail-percent", "retry", "retry-delay"} {
		setting := strings.ToUpper(strings.ReplaceAll(strings.TrimSuffix(name, "-executable"), "-", "_"))
		flags.Func(name, "set config."+setting+" to this `value`", func(text string) error { options.Config.Set(setting, text); return nil })
	}
	for _, name := range []string{"user", "port", "key", "key-password", "password"} {
		key := "ssh_" + strings.ReplaceAll(name, "-", "_")
		set := func(text string) error { options.Data.Set(key, text); return nil }
		flags.Func("ssh-"+name, "set every host's "+key+" to this `value`", set)
		flags.Func(name, "", set)
		flags.Lookup(name).Hidden = true
	}
	addIgnored(command, "debug", "debug-all", "debug-facts", "quiet")
	return command
}

// printable passes on what hosts and their commands said, without their control characters.
type printable struct{ io.Writer }

func (p printable) Write(text []byte) (int, error) {
	_, err := io.WriteString(p.Writer, output.Printable(string(text)))
	return len(text), err
}

// deployEnv uses the master's settings, for its job store, if this user can read them.
func (a *App) deployEnv() (*call.Env, error) {
	settings, err := config.Read("", config.Master, nil)
	if errors.Is(err, os.ErrPermission) {
		settings, err = config.New("", config.Master, nil), nil
	}
	if err != nil {
		return nil, err
	}
	// A pyinfra template is plain Jinja, with none of Salt's functions.
	machine, err := call.NewMachine(settings, call.NewRegistry(), slog.New(slog.NewTextHandler(a.Stderr, nil)))
	if err != nil {
		return nil, err
	}
	return machine.NewEnv(call.Job{Pillars: &pillar.Fixed{}, GrainSource: grains.Fixed{Dict: &value.Dict{}}}), nil
}

func (a *App) runDeploy(ctx context.Context, options *deployFlags, words []string) (err error) {
	if len(words) < 2 {
		return usagef("name an inventory and what to run, as in: inventory.py deploy.py")
	}
	if options.folder != "" {
		if err := os.Chdir(options.folder); err != nil { //nolint:forbidigo // Before any job has started.
			return usageError{err}
		}
	}
	for _, pair := range options.data {
		key, text, ok := strings.Cut(pair, "=")
		if !ok {
			return usagef("--data takes KEY=VALUE")
		}
		options.Data.Set(key, value.DictOf("__typed__", text))
	}
	options.Inventory, options.What, options.User = words[0], words[1:], ownUser().Recorded()
	options.Stdout, options.Stderr, options.Ask = a.Stdout, printable{a.Stderr}, a.prompter().ask
	if options.asJSON {
		options.Stdout = options.Stderr
	}
	if options.askPassword {
		password, err := askSecret(ctx, "sudo password: ")
		if err != nil {
			return err
		}
		options.Config.Set("SUDO_PASSWORD", password)
	}
	env, err := a.deployEnv()
	if err != nil {
		return err
	}
	outliveReader()
	outcome, err := deploy.Run(ctx, env, options.Options)
	if errors.Is(err, job.ErrNoMatch) {
		fmt.Fprintln(a.Stderr, "No hosts matched.")
		return verdict(job.Tally{})
	}
	if err != nil || outcome.JID == "" {
		return err
	}
	return a.reportDeploy(outcome, options.asJSON)
}

func (a *App) reportDeploy(outcome deploy.Outcome, asJSON bool) error {
	tally, results := job.Tally{}, map[string]job.Result{}
	for _, target := range outcome.Targets {
		tally[target.Minion], results[target.Minion] = target.Outcome(), target.StoredResult()
	}
	if asJSON {
		text, err := json.Dump(together(results).Value, json.DumpOptions{Indent: new(4)})
		if _, printErr := fmt.Fprintln(a.Stdout, text); err != nil || printErr != nil {
			return errors.Join(err, printErr)
		}
	}
	fmt.Fprintf(a.Stderr, "%s (job %s)\n", describeTally(tally), outcome.JID)
	return verdict(tally)
}
