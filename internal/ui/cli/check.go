package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"brine/internal/call"
	"brine/internal/compile/pillar"
	"brine/internal/compile/roots"
	"brine/internal/config"
	"brine/internal/engine/check"
	"brine/internal/fleet/operator"
	"brine/internal/host/grains"
	"brine/internal/job"
	"brine/internal/lang/value"
	"brine/internal/ui/output"
)

type checkFlags struct {
	common  commonFlags
	output  outputFlags
	machine machineFlags

	grains, pillar, minion string
	saltenv, pillarenv     string
}

func (a *App) checkCommand() *cobra.Command {
	var options checkFlags
	command := &cobra.Command{
		Use:   "check [options] [TREE]",
		Short: "Find what is wrong with a state tree, without running anything",
		Long: "Compile a state tree without running a command or changing anything, and report every fault at once.\n" +
			"TREE is a state tree, or a folder with salt/ and pillar/. Without it, the settings say where the trees are.\n" +
			"The exit status is 1 if there are errors. What only a run could settle is listed as undecided.",
		Example: "  brine check /srv/salt --pillar-root /srv/pillar --id web1 --grains web1.yaml",
		RunE: func(command *cobra.Command, words []string) error {
			if len(words) > 1 {
				return usagef("name one tree; --file-root adds more folders to it")
			}
			return a.runCheck(command.Context(), &options, words)
		},
	}
	options.common.add(command)
	options.output.add(command)
	options.machine.add(command)
	flags := command.Flags()
	flags.StringVar(&options.grains, "grains", "", "a YAML or JSON `file` to lay over the grains")
	flags.StringVar(&options.pillar, "pillar", "", "a YAML or JSON `file` to lay over the pillar")
	flags.StringVar(&options.minion, "minion", "", "on a master, use the stored grains of the minion with this `id`")
	flags.StringVar(&options.saltenv, "saltenv", "", "compile the highstate of this `environment`")
	flags.StringVar(&options.pillarenv, "pillarenv", "", "compile the pillar of this `environment`")
	return command
}

// treeFolders finds the state tree in a folder, and the pillar beside it if there is one.
func treeFolders(folder string) (states, pillars string, err error) {
	isFolder := func(path string) bool {
		info, err := os.Stat(path)
		return err == nil && info.IsDir()
	}
	if !isFolder(folder) {
		return "", "", fmt.Errorf("%s is not a folder", folder)
	}
	states, pillars = filepath.Join(folder, "salt"), filepath.Join(folder, "pillar")
	if _, err := os.Stat(filepath.Join(folder, "top.sls")); err == nil || !isFolder(states) {
		return folder, "", nil
	}
	return states, pillars, nil
}

// settings reads the master's settings if this machine has them, since the trees are then its own.
func (f *checkFlags) settings(words []string, report *check.Report) (*config.Config, error) {
	for _, tree := range words {
		states, pillars, err := treeFolders(tree)
		if err != nil {
			return nil, err
		}
		f.machine.fileRoots = append([]string{states}, f.machine.fileRoots...)
		if pillars != "" {
			f.machine.pillarRoots = append(f.machine.pillarRoots, pillars)
		}
	}
	overrides, err := f.machine.overrides()
	if err != nil {
		return nil, err
	}
	overrides.Update(value.DictOf("__cli", "salt-call", "file_client", "local"))
	minion, minionErr := config.Read(f.common.configDir, config.Minion, overrides)
	master, masterErr := config.Read(f.common.configDir, config.Master, overrides)
	if minion == nil || master == nil {
		return nil, cmp.Or(minionErr, masterErr)
	}
	report.Add(check.Error, minionErr, masterErr, errors.Join(minion.Unsupported()...), errors.Join(master.Unsupported()...))
	if f.minion != "" {
		return master, nil
	}
	for _, name := range []string{"file_roots", "pillar_roots", "ext_pillar", "nodegroups", "renderer", "jinja_env", "jinja_sls_env", "state_top"} {
		minion.Inherit(master, name)
	}
	return minion, nil
}

func (a *App) runCheck(ctx context.Context, options *checkFlags, words []string) error {
	report := &check.Report{}
	settings, err := options.settings(words, report)
	if err != nil {
		return err
	}
	printer, err := options.output.printer(a.Stdout, settings)
	if err != nil {
		return err
	}
	report.Add(check.Error, a.checkTree(ctx, options, settings, report))
	if err := context.Cause(ctx); err != nil {
		return err
	}
	if options.output.outputter != "" {
		err = printer.print(job.Result{Value: report.Value()})
	} else {
		_, err = fmt.Fprint(printer.to, output.Printable(report.Text()))
	}
	if err == nil && report.Count(check.Error) > 0 {
		return exitStatus(1)
	}
	return err
}

// checkTree returns only the faults that keep the check from going on.
func (a *App) checkTree(ctx context.Context, options *checkFlags, settings *config.Config, report *check.Report) error {
	machine, err := call.NewMachine(settings, a.Registry, slog.New(slog.DiscardHandler))
	if err != nil {
		return err
	}
	id := cmp.Or(options.minion, grains.MinionID(settings))
	facts, grainsErr := a.checkGrains(ctx, options, settings, id)
	files, filesErr := roots.New(settings, "file_roots")
	override, overrideErr := readGiven(options.pillar)
	if err := errors.Join(grainsErr, filesErr, overrideErr); err != nil {
		return err
	}
	held := &pillar.Fixed{Data: override}
	env := machine.NewEnv(call.Job{ID: id, Files: files, Pillars: held, GrainSource: facts, Inert: true})
	env.Saltenv, env.Pillarenv = cmp.Or(options.saltenv, env.Saltenv), cmp.Or(options.pillarenv, env.Pillarenv)
	var pillarFaults []error
	if compiler, err := pillar.New(settings); err != nil {
		pillarFaults = []error{err}
	} else {
		held.Data, pillarFaults = compiler.Render(ctx, env, call.PillarRequest{Saltenv: env.Saltenv, Pillarenv: env.Pillarenv, Override: override})
	}
	check.Tree(ctx, env, pillarFaults, report)
	return nil
}

func (a *App) checkGrains(ctx context.Context, options *checkFlags, settings *config.Config, id string) (call.Grains, error) {
	given, err := readGiven(options.grains)
	if err != nil {
		return nil, err
	}
	var base value.Source
	if options.minion != "" {
		base, err = a.storedGrains(ctx, options, id)
	} else {
		base, err = grains.New(settings, id, nil)
	}
	if err != nil {
		return nil, err
	}
	facts := value.NewLazyDict(base)
	facts.Update(given)
	return grains.Fixed{Dict: facts}, nil
}

func (a *App) storedGrains(ctx context.Context, options *checkFlags, id string) (*value.Dict, error) {
	console, err := a.openConsole(&operatorFlags{common: options.common})
	if err != nil {
		return nil, err
	}
	var returned job.Return
	err = console.ask(ctx, func(service operator.Service) (err error) {
		_, returned, err = service.Runner(ctx, job.Call{Function: "cache.grains", Args: []value.Value{id, "list"}}, false)
		return err
	})
	if err != nil {
		return nil, err
	}
	byMinion, _ := returned.Result().Value.(*value.Dict)
	stored, _ := byMinion.At(id).(*value.Dict)
	if stored.Len() <= 1 {
		return nil, fmt.Errorf("the master has no grains for the minion %q", id)
	}
	return stored, nil
}

// readGiven reads a file that an option names, which unlike a settings file must exist.
func readGiven(path string) (*value.Dict, error) {
	if path == "" {
		return &value.Dict{}, nil
	}
	_, statErr := os.Stat(path)
	_, data, err := config.ReadDict(path)
	return data, cmp.Or(statErr, err)
}
