// Package rsync copies folders with rsync(1).
package rsync

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"brine/internal/call"
	"brine/internal/host/linefile"
	"brine/internal/host/process"
	"brine/internal/host/safefile"
	"brine/internal/job"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// Register adds the rsync module.
func Register(r *call.Registry) {
	call.AddState[Synchronized](r, "rsync.synchronized")
	call.AddFunction[Copy](r, "rsync.rsync")
}

// Options are rsync's own.
type Options struct {
	// Delete removes what the source lacks.
	Delete bool `salt:"delete"`
	// Force removes a folder that is in the way of a file.
	Force bool `salt:"force"`
	// Update skips files that are newer at the destination.
	Update bool `salt:"update"`
	// Passwordfile holds the password for an rsync daemon.
	Passwordfile string `salt:"passwordfile"`
	// Exclude is a pattern to skip, or a list.
	Exclude []string `salt:"exclude"`
	// Excludefrom is a file of such patterns.
	Excludefrom string `salt:"excludefrom"`
	// Dryrun copies nothing.
	Dryrun bool `salt:"dryrun"`
	// Rsh is the remote shell.
	Rsh string `salt:"rsh"`
	// AdditionalOpts is a list of further arguments.
	AdditionalOpts []string `salt:"additional_opts"`
}

func (o Options) command(source, destination string, more ...string) (process.Command, error) {
	if strings.HasPrefix(source, "salt://") {
		return process.Command{}, fmt.Errorf("a salt:// source for rsync %w: use file.recurse", bind.ErrUnsupported)
	} else if err := safefile.Check(destination); errors.Is(err, safefile.ErrPlantedLink) {
		return process.Command{}, err
	}
	var options []string
	for option, wanted := range map[string]bool{
		"--delete": o.Delete, "--force": o.Force, "--update": o.Update, "--dry-run": o.Dryrun, "--rsh=" + o.Rsh: o.Rsh != "",
		"--password-file=" + o.Passwordfile: o.Passwordfile != "", "--exclude-from=" + o.Excludefrom: o.Excludefrom != "",
	} {
		if wanted {
			options = append(options, option)
		}
	}
	slices.Sort(options)
	for _, pattern := range o.Exclude {
		options = append(options, "--exclude="+pattern)
	}
	return process.Command{Args: slices.Concat([]string{"rsync", "-az"}, options, o.AdditionalOpts, more, []string{"--", source, destination})}, nil
}

// Copy runs rsync, and returns its exit code and output.
type Copy struct {
	// Src is what to copy.
	Src string `salt:"src,required"`
	// Dst is where to.
	Dst string `salt:"dst,required"`
	Options
}

// Run implements call.Function.
func (a Copy) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	command, err := a.command(a.Src, a.Dst, "-v")
	if err != nil {
		return nil, err
	}
	output, err := env.Command(ctx, command)
	return job.Result{Value: output.Describe(), Retcode: output.Code}, err
}

// Synchronized ensures that a folder holds a copy of a source.
type Synchronized struct {
	// Name is the folder.
	Name string `salt:"name,required"`
	// Source is a path or a remote address. With a slash at its end, its content is copied and not the folder itself.
	Source string `salt:"source,required"`
	// Prepare makes the folder.
	Prepare bool `salt:"prepare"`
	Options
}

// transfer runs rsync, and returns the changes, or nil for none.
func (a Synchronized) transfer(ctx context.Context, env *call.Env, more ...string) (*value.Dict, error) {
	command, err := a.command(a.Source, a.Name, append(more, "--out-format=>> %i %n")...)
	if err != nil {
		return nil, err
	}
	output, err := env.Succeed(ctx, command)
	var copied, deleted []string
	for _, line := range linefile.Split(output.Stdout) {
		item, isItem := strings.CutPrefix(line, ">> ")
		if kind, name, _ := strings.Cut(item, " "); kind == "*deleting" {
			deleted = append(deleted, strings.TrimLeft(name, " "))
		} else if isItem {
			copied = append(copied, strings.TrimLeft(name, " "))
		}
	}
	if len(copied)+len(deleted) == 0 {
		return nil, err
	}
	list := func(names []string) string {
		return cmp.Or(strings.Join(slices.Sorted(slices.Values(names)), "\n"), "N/A")
	}
	return value.DictOf("copied", list(copied), "deleted", list(deleted)), err
}

// Plan implements call.State.
func (a Synchronized) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	// A source that cannot be read may still be to come.
	changes, err := a.transfer(ctx, env, "--dry-run")
	if errors.Is(err, bind.ErrUnsupported) || err == nil && changes == nil {
		return call.Plan{Comment: a.Name + " is in step with its source"}, err
	} else if a.Dryrun {
		return call.Plan{Comment: "A dry run, which would have changed: " + value.Str(changes)}, err
	}
	return call.Plan{
		Comment: a.Name + " would be synchronized",
		Apply: func(ctx context.Context) (call.Report, error) {
			if a.Prepare {
				if err := safefile.MkdirAll(a.Name, safefile.Meta{}); err != nil {
					return call.Report{}, err
				}
			} else if !a.Force && !safefile.Stat(a.Name).Exists() {
				return call.Report{}, fmt.Errorf("the destination %s was not found", a.Name)
			}
			changes, err := a.transfer(ctx, env)
			return call.Report{Comment: "Synchronized " + a.Name, Changes: changes}, err
		},
	}, nil
}
