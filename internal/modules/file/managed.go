package file

import (
	"context"
	"errors"
	"fmt"

	"brine/internal/call"
	"brine/internal/host/linefile"
	"brine/internal/host/safefile"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
	"brine/internal/modules/fetch"
)

// Managed gives a file its content, from a source, a template or `contents`, and its owner and mode.
// The file is replaced in one step, so a failure leaves the old one whole.
type Managed struct {
	// Name is the file's path.
	Name Path `salt:"name,required"`
	// Source is a salt://, http(s):// or file:// address or a path, or a list of which the first that exists is used.
	Source fetch.Choices `salt:"source"`
	Verification
	// KeepSource keeps a download in the cache.
	KeepSource bool `salt:"keep_source" default:"true"`
	Owner
	// Mode is the octal mode, or `keep` for that of the source.
	Mode keepableMode `salt:"mode"`
	// Attrs are the letters of the file's chattr attributes.
	Attrs *string `salt:"attrs"`
	Templating
	// Makedirs creates the folders above the file.
	Makedirs bool `salt:"makedirs"`
	// DirMode is the mode of those folders. The default is the file's mode with execute bits.
	DirMode *safefile.Mode `salt:"dir_mode"`
	// Replace, if False, leaves the content of an existing file alone.
	Replace bool `salt:"replace" default:"true"`
	// Backup, if `minion`, keeps the replaced content for file.restore_backup.
	Backup string `salt:"backup"`
	// ShowChanges, if False, keeps the diff out of the result.
	ShowChanges bool `salt:"show_changes,alias=show_diff" default:"true"`
	// Create, if False, does nothing when the file does not exist.
	Create bool `salt:"create" default:"true"`
	Inline
	// FollowSymlinks, if False, replaces a link at the path instead of writing through it.
	FollowSymlinks bool `salt:"follow_symlinks" default:"true"`
	Checking
	others
	WindowsOnly
	_ bind.Unsupported `salt:"selinux"`

	batch *safefile.Batch
}

// Sources returns the alternative sources, as they were written.
func (a *Managed) Sources() []string {
	return a.Source.Addresses()
}

// Plan implements call.State.
func (a Managed) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	plan, err := a.plan(ctx, env)
	if a.Extra.Has("file_mode") {
		plan.Warnings = append(plan.Warnings, "The argument 'file_mode' is ignored. Use 'mode'.")
	}
	return plan, err
}

func (a *Managed) plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	path, err := a.Name.Absolute()
	switch inline := a.given(); {
	case err != nil:
		return call.Plan{}, err
	case inline+min(len(a.Source), 1) > 1:
		return call.Plan{}, errors.New("give only one of source, contents, contents_pillar and contents_grains")
	// Another module's state gives a mode to keep a key private, which works on Windows too.
	case onWindows && a.Mode != keepableMode{} && (env.Step == nil || env.Step.Module == "file"):
		return call.Plan{}, errNoModes
	case inline > 0 && a.Mode.keep:
		return call.Plan{}, errors.New("`mode: keep` needs a source")
	}
	target := update{
		path: path, perms: a.Resolve(ctx, env, a.Mode.bits), attrs: a.Attrs, follow: a.FollowSymlinks,
		makedirs: a.Makedirs, dirMode: a.DirMode, backup: a.Backup, hideDiff: !a.ShowChanges, checking: a.Checking, batch: a.batch,
	}
	if err := a.addTo(&target.perms); err != nil {
		return call.Plan{}, err
	}
	if a.given() > 0 {
		if target.content, err = a.content(ctx, env, a.Templating); err != nil {
			return call.Plan{}, err
		}
	}
	exists := (!a.Create || !a.Replace) && safefile.Stat(path).Exists()
	switch {
	case !a.Create && !exists:
		return call.Unchanged("File " + path + " is not present and is not set for creation")
	case !a.Replace && exists:
		target.content = nil
	case len(a.Source) > 0:
		if err := a.fromSource(ctx, env, &target); err != nil {
			return call.Plan{}, fmt.Errorf("cannot manage %s: %w", path, err)
		}
	}
	return target.plan(ctx, env)
}

// fromSource sets the update's content, unless the file already has the digest of a download.
func (a *Managed) fromSource(ctx context.Context, env *call.Env, target *update) error {
	source, err := a.Choose(ctx, env, a.Source, target.path)
	if err != nil {
		return err
	}
	remote := fetch.IsRemote(source.Address)
	if remote && a.Template == "" && source.Hash != "" && !safefile.Lstat(target.path).IsLink() {
		want, err := source.Expected(ctx, env)
		if have, _ := fetch.SumFile(target.path, want.Type); err != nil || have == want {
			return err
		}
	}
	target.fromSource = true
	if remote && !a.KeepSource {
		target.download = new(source)
	}
	if a.Template == "" || a.Mode.keep {
		if target.content, err = fetchContent(ctx, env, source); err != nil {
			return err
		}
		if a.Mode.keep && !remote {
			target.perms.Mode = &target.content.mode
		}
	}
	if a.Template == "" {
		return nil
	}
	text, err := source.Render(ctx, env, string(a.Template), a.variables(env, source.Address))
	target.content = textContent(linefile.Native(text))
	return err
}

func (a *Managed) variables(env *call.Env, source string) *value.Dict {
	var mode, attrs value.Value
	if a.Mode.bits != nil {
		mode = a.Mode.bits.String()
	}
	if a.Attrs != nil {
		attrs = *a.Attrs
	}
	variables := value.NewDict(7 + a.Extra.Len() + a.Defaults.Len() + a.Context.Len())
	variables.Set("name", string(a.Name))
	variables.Set("source", source)
	variables.Set("user", a.User)
	variables.Set("group", a.Group)
	variables.Set("mode", mode)
	variables.Set("attrs", attrs)
	for _, layer := range []*value.Dict{a.Extra, a.Defaults, a.Context} {
		variables.Update(layer)
	}
	if gathered := accumulators(env).forTemplate(string(a.Name)); gathered != nil {
		variables.Set("accumulator", gathered)
	}
	return variables
}
