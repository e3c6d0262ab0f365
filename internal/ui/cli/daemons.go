package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"brine/internal/call"
	"brine/internal/config"
	"brine/internal/fleet/daemon"
	"brine/internal/fleet/master"
	"brine/internal/fleet/minion"
	"brine/internal/fleet/operator"
	"brine/internal/host/account"
	"brine/internal/lang/bind"
)

// daemonFlags are the options of `brine master` and `brine minion`.
type daemonFlags struct {
	common           commonFlags
	user, pidFile    string
	detach, detached bool
	// service is set under Windows' service control manager.
	service bool
	// name is the command's.
	name string
}

// serveFunc runs a daemon until ctx ends. It calls started once it is sure to run.
type serveFunc func(ctx context.Context, machine *call.Machine, started func() error) error

func (a *App) masterCommand() *cobra.Command {
	return a.daemonCommand(config.Master, "Run a master (salt-master)", serveMaster)
}

func (a *App) minionCommand() *cobra.Command {
	return a.daemonCommand(config.Minion, "Run a minion (salt-minion)", serveMinion)
}

func (a *App) daemonCommand(role config.Role, short string, serve serveFunc) *cobra.Command {
	var options daemonFlags
	command := &cobra.Command{
		Use:   string(role) + " [options]",
		Short: short,
		Args:  wordCount(0, 0, "this command takes only options"),
		RunE: func(command *cobra.Command, _ []string) (err error) {
			if options.name = command.Name(); role == config.Master && options.name != apiCommandName {
				daemon.KeepStacks()
			}
			report := func(error) {}
			if options.detached {
				report = daemon.Reporter()
			} else if options.detach {
				return daemon.Detach(append(os.Args, "--detached"))
			}
			defer func() { report(err) }()
			return a.runDaemon(command.Context(), &options, role, serve, report)
		},
	}
	options.common.add(command)
	flags := command.Flags()
	flags.StringVarP(&options.user, "user", "u", "", "run as this `user`")
	flags.StringVar(&options.pidFile, "pid-file", "", "write the process id to this `file`")
	flags.BoolVarP(&options.detach, "daemon", "d", false, "go on in the background, once started")
	flags.BoolVar(&options.detached, "detached", false, "")
	flags.Lookup("detached").Hidden = true
	a.asService(command, &options, func(ctx context.Context, report func(error)) error {
		return a.runDaemon(ctx, &options, role, serve, report)
	})
	return command
}

func wordCount(least, most int, usage string) cobra.PositionalArgs {
	return func(command *cobra.Command, words []string) error {
		asksVersion := command.Flags().Changed("version") || command.Flags().Changed("versions-report")
		if !asksVersion && (len(words) < least || most >= 0 && len(words) > most) {
			return usagef("%s", usage)
		}
		return nil
	}
}

func (a *App) runDaemon(ctx context.Context, options *daemonFlags, role config.Role, serve serveFunc, report func(error)) error {
	settings, err := options.common.load(role, nil)
	if err != nil {
		return err
	}
	if options.name == apiCommandName {
		settings = apiSettings(settings)
	}
	if err := options.chooseFiles(settings); err != nil {
		return err
	}
	machine, err := a.newMachine(&options.common, settings)
	if err != nil {
		return err
	}
	pidFile, err := daemon.OpenPIDFile(options.pidFile)
	if err != nil {
		return fmt.Errorf("cannot open the pid file: %w", err)
	}
	defer pidFile.Close()
	if err := options.becomeUser(ctx, machine); err != nil {
		return err
	}
	return serve(ctx, machine, func() error {
		if err := pidFile.Write(); err != nil {
			return fmt.Errorf("cannot write the pid file: %w", err)
		}
		daemon.NotifyReady()
		report(nil)
		return nil
	})
}

func (a *App) newMachine(common *commonFlags, settings *config.Config) (*call.Machine, error) {
	log, err := common.logger(a.Stderr, settings)
	if err != nil {
		return nil, err
	}
	return call.NewMachine(settings, a.Registry, log)
}

// chooseFiles settles where the log and the process id go. A daemon in the background has both by default.
func (f *daemonFlags) chooseFiles(settings *config.Config) error {
	if strings.Contains(settings.Text("log_file"), "://") {
		return settings.Errorf("log_file", "a log_file that is an address %w; log to standard error or a file", bind.ErrUnsupported)
	}
	f.common.logFile = cmp.Or(f.common.logFile, settings.UnderRoot("log_file"))
	f.pidFile = cmp.Or(f.pidFile, settings.UnderRoot("pidfile"))
	if f.detached || f.service {
		f.common.logFile = cmp.Or(f.common.logFile, filepath.Join(filepath.Dir(settings.LogFile()), f.name+".log"))
		f.pidFile = cmp.Or(f.pidFile, filepath.Join(settings.RunDir(), f.name+".pid"))
	}
	if f.common.logFile == "" {
		return nil
	}
	return os.MkdirAll(filepath.Dir(f.common.logFile), 0o755)
}

func (f *daemonFlags) becomeUser(ctx context.Context, machine *call.Machine) error {
	settings := machine.Config
	if f.user == "" && settings.Written("user") {
		f.user = settings.Text("user")
	}
	if f.user == "" || runtime.GOOS == "windows" && strings.EqualFold(f.user, "SYSTEM") {
		return nil
	}
	user, err := new(account.Directory).User(ctx, f.user)
	switch {
	case err != nil:
		return settings.Errorf("user", "cannot run as the user %q: %w", f.user, err)
	case user.UID == os.Geteuid():
		return nil
	case os.Geteuid() != 0:
		return settings.Errorf("user", "only root can start a %s that runs as the user %q", settings.Role, f.user)
	}
	settings.KeepSystemFolders()
	for name, text := range map[string]string{"HOME": user.Home, "USER": user.Name, "LOGNAME": user.Name} {
		machine.Environ.Set(name, text)
	}
	folders := []string{settings.StateDir(), settings.CacheDir(), settings.RunDir()}
	for _, folder := range folders {
		err = errors.Join(err, daemon.MakeReachable(folder))
	}
	if err = errors.Join(err, os.Chmod(settings.StateDir(), 0o700), os.Chmod(settings.CacheDir(), 0o700)); err != nil {
		return err
	}
	return daemon.Become(ctx, user, folders...)
}

func serveMaster(ctx context.Context, machine *call.Machine, started func() error) error {
	go daemon.KeepHeapTight(ctx)
	return withMaster(ctx, machine, func(*master.Master, string) error {
		err := started()
		if err == nil {
			<-ctx.Done()
		}
		return err
	})
}

// withMaster runs a master, for minions and operators, until use returns.
func withMaster(ctx context.Context, machine *call.Machine, use func(running *master.Master, address string) error) (err error) {
	if runtime.GOOS == "windows" {
		return errors.New("a master is not available on Windows")
	}
	// A command that found no master may have the data open for a moment.
	const patience = 3 * time.Second
	running, err := master.Open(ctx, machine, patience)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, running.Close()) }()
	address, err := running.Listen(ctx)
	if err != nil {
		return err
	}
	if err := daemon.MakeReachable(machine.Config.RunDir()); err != nil {
		machine.Log.Warn("other users may not be able to reach this master", "error", err)
	}
	socket, err := operator.Listen(operator.SocketPath(machine.Config))
	if err != nil {
		return fmt.Errorf("cannot listen for commands: %w", err)
	}
	serving, stop := context.WithCancel(ctx)
	served := make(chan struct{})
	go func() {
		defer close(served)
		operator.Serve(serving, socket, running.As)
	}()
	defer func() { stop(); <-served }()
	machine.Log.Info("the master is listening", "address", address)
	return use(running, address.String())
}

func serveMinion(ctx context.Context, machine *call.Machine, started func() error) error {
	runtime.MemProfileRate = 0 // The NATS server links the profiler in, and its tables would grow in every minion.
	created, err := minion.New(machine)
	if err != nil {
		return err
	}
	created.WhenIdle = releaseMemory()
	return created.Serve(ctx, started)
}
