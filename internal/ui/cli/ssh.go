package cli

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"brine/internal/agentless/agent"
	"brine/internal/agentless/ssh"
	"brine/internal/job"
	"brine/internal/lang/value"
)

// sshFlags are the options of `brine ssh`.
type sshFlags struct {
	operatorFlags
	targets   targetFlags
	arguments argumentFlags
	client    ssh.Options
	view      view

	rosterKind, rosterFile              string
	user, password, key, keyPassword    string
	sshOptions                          []string
	raw, sudo, onlyThatKey, askPassword bool
	anyHostKey, noHostKeys, deployKey   bool
	verbose                             bool
}

func (a *App) sshCommand() *cobra.Command {
	var options sshFlags
	command := &cobra.Command{
		Use:   "ssh [options] TARGET FUNCTION [ARGUMENT...]",
		Short: "Run a function over SSH, on the hosts of a roster (salt-ssh)",
		Long: "Run a function over SSH, on the hosts of a roster. They need no minion and no Python.\n" +
			"The exit status is 0 only if every host succeeded, 2 if none matched, and otherwise 1.",
		Example: "  brine ssh 'web*' state.apply\n  brine ssh db1 -r uptime",
		RunE: func(command *cobra.Command, words []string) error {
			return a.runSSH(command.Context(), &options, words)
		},
	}
	options.add(command)
	options.targets.add(command)
	options.arguments.add(command)
	flags := command.Flags()
	flags.BoolVarP(&options.raw, "raw-shell", "r", false, "run a shell line, and upload nothing")
	flags.BoolVarP(&options.view.static, "static", "s", false, "print the returns together, at the end")
	flags.StringVar(&options.rosterKind, "roster", "", "the `kind` of roster; Brine has flat")
	flags.StringVar(&options.rosterFile, "roster-file", "", "the roster's `file` (default: roster, beside the settings)")
	flags.IntVar(&options.client.Parallel, "max-procs", 0, "how many `hosts` work at once (default 25)")
	flags.BoolVarP(&options.client.Wipe, "wipe", "w", false, "remove Brine from each host afterwards")
	flags.BoolVarP(&options.client.Wipe, "rand-thin-dir", "W", false, "the same as --wipe")
	flags.BoolVarP(&options.anyHostKey, "ignore-host-keys", "i", false, "accept any host key")
	flags.BoolVar(&options.noHostKeys, "no-host-keys", false, "accept any host key, and remember none")
	flags.StringVar(&options.user, "user", "", "log in as this `user`, unless the roster says")
	flags.StringVar(&options.password, "passwd", "", "the login's `password`")
	flags.BoolVar(&options.askPassword, "askpass", false, "ask for that password")
	flags.StringVar(&options.key, "priv", "", "the private key's `file`")
	flags.StringVar(&options.keyPassword, "priv-passwd", "", "that key's `passphrase`")
	flags.BoolVar(&options.onlyThatKey, "identities-only", false, "do not try the keys of ssh-agent")
	flags.BoolVar(&options.deployKey, "key-deploy", false, "add that key to each login's authorized_keys")
	flags.BoolVar(&options.sudo, "sudo", false, "run through sudo")
	flags.StringArrayVar(&options.sshOptions, "ssh-option", nil, "one of ssh's own options, as `NAME=VALUE`")
	flags.BoolVarP(&options.verbose, "verbose", "v", false, "print the job's id")
	// There is no Python package to build or to refresh, and every file is there for the asking.
	addIgnored(command, "regen-thin", "refresh-cache", "skip-roster")
	for _, name := range []string{"extra-filerefs", "thin-extra-modules", "min-extra-modules", "python2-bin", "python3-bin"} {
		flags.String(name, "", "")
		flags.Lookup(name).Hidden = true
	}
	addUnsupported(command, "update-roster", "pre-flight", "remote-port-forwards", "scan-ports", "scan-timeout", "jid")
	return command
}

// hostDefaults lays the command line over the settings. A roster's entry wins over both.
func (f *sshFlags) hostDefaults(settings *value.Dict) *value.Dict {
	defaults := &value.Dict{}
	if settings.At("ssh_config_file") == nil && settings.At("ssh_use_home_key") != true {
		if key := filepath.Join(value.Str(settings.At("pki_dir")), "ssh/salt-ssh.rsa"); isFile(key) {
			defaults.Set("priv", key)
		}
	}
	for _, name := range []string{"user", "port", "passwd", "priv", "priv_passwd", "sudo", "sudo_user", "timeout", "identities_only"} {
		if setting := settings.At("ssh_" + name); setting != nil {
			defaults.Set(name, setting)
		}
	}
	defaults.Set("ssh_options", settings.At("ssh_options"))
	defaults.Set("thin_dir", settings.At("thin_dir"))
	fromRoster, _ := settings.At("roster_defaults").(*value.Dict)
	defaults.Update(fromRoster)
	if f.noHostKeys {
		f.sshOptions = append(f.sshOptions, "UserKnownHostsFile="+os.DevNull)
	}
	flags := value.DictOf(
		"user", f.user,
		"passwd", f.password,
		"priv", f.key,
		"priv_passwd", f.keyPassword,
		"sudo", f.sudo,
		"identities_only", f.onlyThatKey,
		"ssh_options", value.ListOf(f.sshOptions),
		"timeout", f.targets.timeout.inSeconds(),
	)
	for name, given := range flags.All() {
		if value.Truthy(given) {
			defaults.Set(name, given)
		}
	}
	return defaults
}

func isFile(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// outliveReader makes a write to a closed pipe an error, and not the end of the process: that would cut every host's work short.
func outliveReader() {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
}

func (a *App) sshClient(ctx context.Context, console *console, options *sshFlags) (client *ssh.Client, err error) {
	settings := console.machine.Config
	if kind := cmp.Or(options.rosterKind, settings.Text("roster"), "flat"); kind != "flat" {
		return nil, usagef("the roster %q is not supported by Brine, which has flat", kind)
	}
	if options.askPassword {
		if options.password, err = askSecret(ctx, "Password: "); err != nil {
			return nil, err
		}
	}
	local, err := localJob(console.machine)
	if err != nil {
		return nil, err
	}
	defaults, path := options.hostDefaults(settings.Values), cmp.Or(options.rosterFile, settings.Text("roster_file"))
	roster, err := ssh.ReadRoster(ctx, console.machine.NewEnv(local), cmp.Or(path, settings.Path("roster")), path != "", defaults)
	if err != nil {
		return nil, err
	}
	if options.deployKey {
		public, err := os.ReadFile(value.Str(defaults.At("priv")) + ".pub")
		if err != nil {
			return nil, fmt.Errorf("--key-deploy needs --priv, with its public key beside it: %w", err)
		}
		options.client.Authorize = string(public)
	}
	if options.anyHostKey || options.noHostKeys || value.Truthy(settings.Values.At("ignore_host_keys")) {
		options.client.HostKeys = "no"
	}
	limit, _ := settings.Values.At("ssh_max_procs").(int)
	options.client.Parallel, options.client.User = cmp.Or(options.client.Parallel, limit, 25), ownUser().Recorded()
	options.client.Wipe = options.client.Wipe || value.Truthy(settings.Values.At("ssh_wipe"))
	return ssh.NewClient(console.machine, roster, options.client)
}

func (a *App) runSSH(ctx context.Context, options *sshFlags, words []string) error {
	if len(words) < 2 {
		return usagef("name a target and a function, as in: '*' test.ping")
	}
	console, err := a.openOwnConsole(&options.operatorFlags)
	if err != nil {
		return err
	}
	client, err := a.sshClient(ctx, console, options)
	if err != nil {
		return err
	}
	outliveReader()
	wanted := job.Call{Function: words[1]}
	wanted.Args, wanted.Kwargs = options.arguments.parse(words[2:])
	if options.raw {
		wanted = job.Call{Function: ssh.RawFunction, Args: []value.Value{strings.Join(words[1:], " ")}}
	}
	started, err := console.start(ctx, client, options.targets.request(words[0], wanted))
	if err != nil {
		return err
	}
	if options.verbose {
		console.note("Executing job with jid %s\n%s\n", started.JID, rule)
	}
	options.view.attended = true
	tally, err := console.follow(ctx, client, started, options.view)
	if err != nil {
		return err
	}
	return console.conclude(tally, job.Rollout{}, started)
}

// agentCommand is what `ssh` and `deploy` start on a host.
func (a *App) agentCommand() *cobra.Command {
	var install string
	command := &cobra.Command{
		Use:    "agent [FOLDER]",
		Hidden: true,
		RunE: func(command *cobra.Command, words []string) error {
			if install != "" {
				return agent.Install(install)
			}
			log := slog.New(slog.NewTextHandler(a.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
			return agent.Serve(command.Context(), a.Registry, cmp.Or(words...), a.Stdin, a.Stdout, log)
		},
	}
	command.Flags().StringVar(&install, "install", "", "")
	return command
}
