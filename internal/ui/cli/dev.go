package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"brine/examples"
	"brine/internal/config"
	"brine/internal/fleet/master"
	"brine/internal/fleet/minion"
	"brine/internal/job"
	"brine/internal/lang/json"
	"brine/internal/lang/value"
)

// devFlags are the options of `brine dev`.
type devFlags struct {
	operatorFlags
	stay bool
}

func (a *App) devCommand() *cobra.Command {
	var options devFlags
	command := &cobra.Command{
		Use:   "dev [options] [FOLDER]",
		Short: "Apply a state tree to a scratch fleet on this machine",
		Long: "Start a master and the minions web1, web2 and db1 in a scratch folder, apply the tree, and exit by the verdict.\n" +
			"FOLDER holds salt/ and perhaps pillar/, or is itself a state tree with a top.sls; without it, a built-in example is used.\n" +
			"It needs no root and no settings.\n" +
			"The minions are this machine, as you: a tree that writes only under the grain dev_root leaves nothing behind.",
		Example: "  brine dev examples/webapp --stay",
		Args:    wordCount(0, 1, "name at most one folder, such as examples/webapp"),
		RunE: func(command *cobra.Command, words []string) error {
			return a.runDev(command.Context(), &options, append(words, "")[0])
		},
	}
	options.output.add(command)
	command.Flags().StringVarP(&options.common.logLevel, "log-level", "l", "", "the `level` to log at: quiet, error, warning, info or debug")
	command.Flags().BoolVar(&options.stay, "stay", false, "keep the fleet up afterwards, with its web page, until Ctrl-C")
	return command
}

// devRoots returns the settings that serve a folder's trees.
func devRoots(folder string) (*value.Dict, error) {
	folder, err := filepath.Abs(folder)
	if err != nil {
		return nil, err
	}
	states, _, err := treeFolders(folder)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(filepath.Join(states, "top.sls")); err != nil {
		return nil, fmt.Errorf("%s has no salt/top.sls and no top.sls", folder)
	}
	return value.DictOf("file_roots", value.DictOf("base", value.NewList(states)),
		"pillar_roots", value.DictOf("base", value.NewList(filepath.Join(folder, "pillar")))), nil
}

// writeSettings writes a role's settings into a new folder, which is also its root_dir.
func writeSettings(folder string, role config.Role, settings *value.Dict) error {
	settings.Set("root_dir", folder)
	text, err := json.Dump(settings, json.DumpOptions{Indent: new(2)})
	if err = errors.Join(err, os.MkdirAll(folder, 0o700)); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(folder, string(role)), []byte(text+"\n"), 0o600)
}

func (a *App) runDev(ctx context.Context, options *devFlags, folder string) error {
	scratch, err := os.MkdirTemp("", "brine-dev-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if folder == "" {
		folder, err = filepath.Join(scratch, "webapp"), os.CopyFS(scratch, examples.Trees)
	}
	settings, rootsErr := devRoots(folder)
	if err := errors.Join(err, rootsErr); err != nil {
		return err
	}
	// Other users of this machine can reach the port, so only the three keys made here are accepted.
	settings.Update(value.DictOf("id", "dev", "interface", "127.0.0.1", "brine_port", 0, "pillar_safe_render_error", false))
	settings.Update(devAPISettings())
	options.common.configDir = filepath.Join(scratch, "master")
	if err := writeSettings(options.common.configDir, config.Master, settings); err != nil {
		return err
	}
	console, err := a.openOwnConsole(&options.operatorFlags)
	if err != nil {
		return err
	}
	return withMaster(ctx, console.machine, func(running *master.Master, address string) error {
		var minions sync.WaitGroup
		defer minions.Wait()
		serving, stop := context.WithCancel(ctx)
		defer stop()
		for _, id := range []string{"web1", "web2", "db1"} {
			created, err := a.devMinion(options, scratch, id, address)
			if err == nil {
				err = running.Trust(ctx, id, created.PublicKey())
			}
			if err != nil {
				return err
			}
			minions.Go(func() {
				if err := created.Serve(serving, func() error { return nil }); err != nil {
					console.machine.Log.Error("a minion cannot start", "id", id, "error", err)
				}
			})
		}
		return console.applyDev(ctx, running.As(ownUser()), options, scratch)
	})
}

func (a *App) devMinion(options *devFlags, scratch, id, address string) (*minion.Minion, error) {
	host, port, _ := net.SplitHostPort(address)
	folder, devRoot := filepath.Join(scratch, "minions", id), filepath.Join(scratch, "machines", id)
	written := value.DictOf("id", id, "master", host, "brine_port", port, "enable_fqdns_grains", false, "grains", value.DictOf("dev_root", devRoot))
	if err := errors.Join(writeSettings(folder, config.Minion, written), os.MkdirAll(devRoot, 0o700)); err != nil {
		return nil, err
	}
	settings, err := config.Load(folder, config.Minion, nil)
	if err != nil {
		return nil, err
	}
	machine, err := a.newMachine(&options.common, settings)
	if err != nil {
		return nil, err
	}
	return minion.New(machine)
}

func (c *console) applyDev(ctx context.Context, client job.Client, options *devFlags, scratch string) error {
	started, err := c.start(ctx, client, job.Request{Calls: job.Calls{{Function: "state.apply"}}, Target: "*", Timeout: time.Minute})
	if err != nil {
		return err
	}
	tally, err := c.follow(ctx, client, started, view{static: true})
	if ctx.Err() != nil {
		return errInterrupted
	} else if err != nil {
		return err
	}
	c.note("\nVerdict: %s.", describeTally(tally))
	if options.stay {
		program, _ := os.Executable()
		c.note("\nThe fleet is up, and sees edits to the tree at once. From another terminal:\n\n"+
			"  export SALT_CONFIG_DIR=%s\n  %[2]s exec '*' state.apply\n  %[2]s exec -G 'id:web*' grains.get dev_root\n  %[2]s run jobs.list_jobs\n\n"+
			"Each machine's files are under %s. Ctrl-C stops the fleet and removes them.",
			options.common.configDir, program, filepath.Join(scratch, "machines"))
		if err := c.serveDevPage(ctx); err != nil {
			return err
		}
	}
	return verdict(tally)
}
