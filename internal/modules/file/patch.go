package file

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/kballard/go-shellquote"

	"brine/internal/call"
	"brine/internal/host/process"
	"brine/internal/host/safefile"
	"brine/internal/job"
	"brine/internal/lang/value"
	"brine/internal/modules/fetch"
)

// PatchState applies a patch to a file or folder with the `patch` program. A patch that would not apply cleanly changes nothing.
type PatchState struct {
	// Name is the file or folder.
	Name Path `salt:"name,required"`
	// Source is the patch's address, or a list of which the first that exists is used.
	Source fetch.Choices `salt:"source,required"`
	Verification
	Templating
	// Options are further options for `patch`.
	Options string `salt:"options"`
	// RejectFile receives the parts that do not apply.
	RejectFile string `salt:"reject_file"`
	// Strip is how many folders to drop from the paths in the patch, as with -p.
	Strip int `salt:"strip"`
	others
}

// Sources returns the alternative sources, as they were written.
func (a PatchState) Sources() []string {
	return a.Source.Addresses()
}

// Plan implements call.State.
func (a PatchState) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	path, pathErr := a.Name.Absolute()
	options, optionsErr := shellquote.Split(a.Options)
	source, err := a.Choose(ctx, env, a.Source, "")
	if err := errors.Join(pathErr, optionsErr, err); err != nil {
		return call.Plan{}, err
	}
	for _, own := range []string{"-N", "--forward", "-r", "--reject-file", "-o", "--output"} {
		if hasOption(options, own) {
			return call.Plan{}, fmt.Errorf("options must not hold %s", own)
		}
	}
	text, err := source.Render(ctx, env, string(a.Template), fetch.Variables(a.Defaults, a.Context))
	if err != nil {
		return call.Plan{}, err
	}
	run := func(ctx context.Context, more ...string) (process.Output, error) {
		return runPatch(ctx, env, path, a.Strip, text, slices.Concat(options, more))
	}
	trial, err := run(ctx, "--forward", "--dry-run")
	if err != nil {
		return call.Plan{}, err
	}
	if trial.Code == 0 {
		apply := func(ctx context.Context) (call.Report, error) {
			output, err := run(ctx, "--forward")
			if err == nil && output.Code != 0 {
				err = errors.New("the patch failed to apply")
			}
			return call.Report{Comment: "Patch successfully applied", Changes: output.Describe()}, err
		}
		return call.Plan{Comment: "The patch would be applied", Changes: trial.Describe(), Apply: apply}, nil
	}
	if undo, err := run(ctx, "--reverse", "--force", "--dry-run"); err != nil || undo.Code == 0 {
		return call.Plan{Comment: "Patch was already applied"}, err
	}
	unclean := fmt.Errorf("the patch would not apply cleanly, so nothing was changed:\n%s%s", trial.Stdout, trial.Stderr)
	if a.RejectFile == "" || env.Test {
		return call.Plan{}, unclean
	}
	return call.Plan{Apply: func(ctx context.Context) (call.Report, error) {
		_, err := run(ctx, "--forward", "--output", os.DevNull, "--reject-file", a.RejectFile)
		return call.Report{}, errors.Join(unclean, err)
	}}, nil
}

func hasOption(options []string, prefix string) bool {
	return slices.ContainsFunc(options, func(option string) bool { return strings.HasPrefix(option, prefix) })
}

func runPatch(ctx context.Context, env *call.Env, path string, strip int, patch string, options []string) (process.Output, error) {
	if err := safefile.Check(path); err != nil {
		return process.Output{}, err
	}
	args := append([]string{"patch"}, options...)
	if !hasOption(options, "-r") && !hasOption(options, "--reject-file") {
		args = append(args, "--reject-file=-")
	}
	switch target := safefile.Stat(path); {
	case !target.Exists():
		return process.Output{}, fmt.Errorf("%s does not exist", path)
	case !target.IsDir():
		args = append(args, "--", path)
	case hasOption(options, "-p") || hasOption(options, "--strip"):
		args = append(args, "-d", path)
	default:
		args = append(args, "-d", path, "-p"+strconv.Itoa(strip))
	}
	return env.Command(ctx, process.Command{Args: args, Stdin: strings.NewReader(patch)})
}

// Patch applies a patch file with the `patch` program, and returns its pid, retcode, stdout and stderr.
type Patch struct {
	// Original is the file or folder to patch.
	Original Path `salt:"originalfile,required"`
	// PatchFile is the patch.
	PatchFile Path `salt:"patchfile,required"`
	// Options are further options for `patch`.
	Options string `salt:"options"`
	// DryRun changes nothing.
	DryRun bool `salt:"dry_run"`
}

// Run implements call.Function.
func (a Patch) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	options, optionsErr := shellquote.Split(a.Options)
	text, err := safefile.ReadText(string(a.PatchFile))
	if err := errors.Join(optionsErr, err); err != nil {
		return nil, err
	}
	options = append(options, "--forward")
	if a.DryRun {
		options = append(options, "--dry-run")
	}
	output, err := runPatch(ctx, env, string(a.Original), 0, text, options)
	return job.Result{Value: output.Describe(), Retcode: output.Code}, err
}
