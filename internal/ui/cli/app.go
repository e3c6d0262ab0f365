// Package cli is Brine's command line, under its own names and under Salt's.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"brine/internal/call"
	"brine/internal/config"
	"brine/internal/ui/output"
)

// exitUsage is the exit status for a command line that cannot be understood, as in Salt and sysexits.h.
const exitUsage = 64

// exitPyinfraUsage is the same for `brine deploy`.
const exitPyinfraUsage = 2

// App is one run of the program.
type App struct {
	// Registry holds the functions and states that run on a minion.
	Registry       *call.Registry
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// saltNames pairs each of Salt's commands with the subcommand that it means.
var saltNames = [][2]string{
	{"salt-call", "call"}, {"salt", "exec"}, {"salt-run", "run"}, {"salt-key", "key"}, {"salt-cp", "cp"},
	{"salt-master", "master"}, {"salt-minion", "minion"}, {"salt-ssh", "ssh"}, {"salt-syndic", "syndic"},
	{"salt-api", "api"}, {"pyinfra", "deploy"},
}

// saltName returns Salt's name for a subcommand.
func saltName(subcommand string) string {
	if i := slices.IndexFunc(saltNames, func(pair [2]string) bool { return pair[1] == subcommand }); i >= 0 {
		return saltNames[i][0]
	}
	return "brine-" + subcommand
}

func (a *App) commands() []*cobra.Command {
	return []*cobra.Command{
		a.callCommand(),
		a.execCommand(),
		a.whyCommand(),
		a.planCommand(),
		a.runCommand(),
		a.keyCommand(),
		a.cpCommand(),
		a.masterCommand(),
		a.minionCommand(),
		a.syndicCommand(),
		a.apiCommand(),
		a.devCommand(),
		a.checkCommand(),
		a.sshCommand(),
		a.deployCommand(),
		a.agentCommand(),
	}
}

// exitStatus ends a command with a status and no further message.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// usageError is a fault in the command line.
type usageError struct{ error }

func usagef(format string, args ...any) error {
	return usageError{fmt.Errorf(format, args...)}
}

// Root returns the command `brine`, with every subcommand.
func (a *App) Root() *cobra.Command {
	root := &cobra.Command{
		Use:           "brine",
		Short:         "Brine runs Salt's state trees and commands, and gives one true verdict for each machine.",
		Version:       config.Version + " (Salt " + config.SaltVersion + ")",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(a.commands()...)
	root.AddCommand(a.systemCommands()...)
	root.SetIn(a.Stdin)
	root.SetOut(a.Stdout)
	root.SetErr(a.Stderr)
	root.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return usageError{err} })
	return root
}

// Main runs the command line argv, whose first word is the program's name, and returns the exit status.
func (a *App) Main(ctx context.Context, argv []string) int {
	root := a.Root()
	program, args := strings.TrimSuffix(filepath.Base(argv[0]), ".exe"), argv[1:]
	if i := slices.IndexFunc(saltNames, func(pair [2]string) bool { return pair[0] == program }); i >= 0 {
		args = slices.Concat(saltNames[i][1:], args)
	}
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd(args...)
	command, _, err := root.Find(args)
	if err != nil && args[0] != cobra.ShellCompRequestCmd {
		return a.exit(program, usageError{err})
	}
	favourSpeed(command.Name())
	if args, err = a.prepareArgs(command, args); err == nil {
		root.SetArgs(args)
		err = root.ExecuteContext(ctx)
	}
	status := a.exit(program, err)
	if status == exitUsage && command.Name() == "deploy" {
		return exitPyinfraUsage
	}
	return status
}

func (a *App) exit(program string, err error) int {
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	fmt.Fprintf(a.Stderr, "%s: %s\n", program, output.Printable(err.Error()))
	if _, ok := errors.AsType[usageError](err); ok {
		fmt.Fprintln(a.Stderr, "Add --help to see the usage.")
		return exitUsage
	}
	return 1
}
