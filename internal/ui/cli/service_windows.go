package cli

import (
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"brine/internal/config"
	"brine/internal/fleet/daemon"
)

const minionService = daemon.Service("brine-minion")

// asService adds the option with which the service control manager starts a daemon.
func (a *App) asService(command *cobra.Command, options *daemonFlags, run func(ctx context.Context, report func(error)) error) {
	command.Flags().BoolVar(&options.service, "service", false, "")
	command.Flags().Lookup("service").Hidden = true
	inConsole := command.RunE
	command.RunE = func(command *cobra.Command, words []string) error {
		if !options.service {
			return inConsole(command, words)
		}
		options.name, a.Stderr = command.Name(), io.Discard
		return daemon.Serve(command.Context(), string(minionService), func(ctx context.Context, ready func()) error {
			err := run(ctx, func(error) { ready() })
			if err != nil {
				options.logFailure(err)
			}
			return err
		})
	}
}

// logFailure records why a service ended, even if its settings could not be read: it has no terminal.
func (f *daemonFlags) logFailure(failure error) {
	defaults, usual := config.New("", config.Minion, nil), commonFlags{logLevel: "error"}
	usual.logFile = cmp.Or(f.common.logFile, defaults.LogFile())
	_ = os.MkdirAll(filepath.Dir(usual.logFile), 0o755)
	if log, err := usual.logger(io.Discard, defaults); err == nil {
		log.Error("the service has failed", "error", failure)
	}
}

func (a *App) systemCommands() []*cobra.Command {
	group := &cobra.Command{Use: "service", Short: "Install, start, stop or remove the minion's Windows service"}
	add := func(name, short string, act func(context.Context) error) *cobra.Command {
		command := &cobra.Command{Use: name, Short: short, Args: wordCount(0, 0, "this command takes only options")}
		command.RunE = func(command *cobra.Command, _ []string) error { return act(command.Context()) }
		group.AddCommand(command)
		return command
	}
	var dir string
	install := add("install", "Run this program as a minion at each boot", func(context.Context) error { return installService(dir) })
	install.Flags().StringVarP(&dir, "config-dir", "c", "", "the `folder` of the settings")
	add("uninstall", "Stop and remove the service, and keep its data", minionService.Uninstall)
	add("start", "Start the service", minionService.Start)
	add("stop", "Stop the service", minionService.Stop)
	return []*cobra.Command{group}
}

// installService reads the settings first, so that a fault in them is shown here and not in a log.
func installService(dir string) error {
	settings, err := config.Load(dir, config.Minion, nil)
	if err != nil {
		return err
	}
	args := []string{"minion", "--service"}
	if dir != "" {
		args = append(args, "--config-dir", settings.Dir)
	}
	return minionService.Install("Brine minion", args)
}
