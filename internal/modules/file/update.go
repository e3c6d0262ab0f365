package file

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"brine/internal/call"
	"brine/internal/host/process"
	"brine/internal/host/safefile"
	"brine/internal/lang/value"
	"brine/internal/modules/fetch"
)

const replacedLink = "Replace symbolic link with regular file"

// update brings one file to a content, an owner and a mode. Every state that writes a whole file plans through it.
type update struct {
	path string
	// content is nil to leave an existing file's content alone.
	content *content
	perms   Perms
	attrs   *string
	dirMode *safefile.Mode
	backup  string
	// download, if set, is dropped from the cache afterwards.
	download *fetch.Source
	checking Checking
	// shownDiff, if set, is reported in place of a diff of the text.
	shownDiff value.Value
	// batch, if set, is that of a state which writes many files in no order.
	batch *safefile.Batch

	follow, makedirs, hideDiff, fromSource bool

	// have and difference are what plan found.
	have       safefile.Info
	difference string
}

func (u *update) plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	if err := u.observe(); err != nil {
		return call.Plan{}, err
	}
	attrsDiffer := false
	if u.attrs != nil && u.have.IsRegular() {
		have, err := readAttrs(ctx, env, u.path)
		if err != nil {
			return call.Plan{}, err
		}
		attrsDiffer = len(attrEdits(have, *u.attrs)) > 0
	}
	if u.have.Exists() && u.difference == "" && u.have.Has(u.perms.Meta) && !attrsDiffer {
		return call.Unchanged("File " + u.path + " is in the correct state")
	}
	switch {
	case u.difference == "":
	case value.Truthy(env.Config.Values.At("obfuscate_templates")):
		u.shownDiff = "<Obfuscated Template>"
	case u.hideDiff:
		u.shownDiff = "<show_changes=False>"
	}
	changes := value.DictOf("newfile", u.path)
	if u.have.Exists() {
		changes = u.changesToExisting()
	}
	if attrsDiffer {
		changes.Set("attrs", *u.attrs)
	}
	// A copy keeps the far more common plan with nothing to do off the heap.
	planned := *u
	apply := func(ctx context.Context) (call.Report, error) { return planned.apply(ctx, env) }
	return call.Plan{
		Comment:    "The file " + u.path + " is set to be changed",
		Changes:    changes,
		Apply:      apply,
		OnlyWrites: !u.have.Exists() || u.difference != "",
	}, nil
}

func (u *update) observe() error {
	var link safefile.Info
	if !u.follow {
		link = safefile.Lstat(u.path)
	}
	if link.IsLink() && u.content == nil {
		u.have = link
		return nil
	}
	file, err := safefile.Open(u.path)
	switch {
	case err == nil:
		defer file.Close()
	case link.IsLink():
		u.have, u.difference = link, replacedLink
		return nil
	case safefile.IsMissing(err):
		return nil
	default:
		return err
	}
	u.have = file.Info
	switch {
	case file.IsDir():
		return fmt.Errorf("%s is a folder", u.path)
	case u.content == nil:
		return nil
	case !file.IsRegular():
		return fmt.Errorf("%s is not a regular file", u.path)
	}
	u.difference, err = u.content.differences(file, u.path)
	if link.IsLink() {
		u.difference = cmp.Or(u.difference, replacedLink)
	}
	return err
}

func (u *update) changesToExisting() *value.Dict {
	changes := &value.Dict{}
	if u.difference != "" {
		changes.Set("diff", cmp.Or(u.shownDiff, value.Value(u.difference)))
	}
	changes.Update(u.perms.Changes(u.have))
	return changes
}

func (u *update) apply(ctx context.Context, env *call.Env) (call.Report, error) {
	report := call.Report{Comment: "File " + u.path + " updated"}
	var err error
	switch {
	case u.perms.Unknown != nil:
		err = u.perms.Unknown
	case !u.have.Exists():
		report.Changes, err = u.create(ctx, env)
		// New Python may replace a function that has been looked up.
		report.OnlyAdded = u.download == nil && !strings.HasSuffix(u.path, ".py")
	case u.difference != "":
		report.Changes, err = u.changesToExisting(), u.rewrite(ctx, env)
	default:
		report.Changes, err = u.changesToExisting(), safefile.SetMeta(u.path, u.follow, u.perms.Meta)
	}
	if u.download != nil {
		err = errors.Join(err, u.download.Forget(env))
	}
	if err != nil {
		return call.Report{}, err
	}
	if u.attrs != nil {
		err = setAttrs(ctx, env, u.path, *u.attrs, report.Changes)
	}
	return report, err
}

func (u *update) rewrite(ctx context.Context, env *call.Env) error {
	meta := u.perms.Meta
	if u.have.IsRegular() {
		meta = meta.Or(u.have.Meta())
	}
	if err := u.checking.run(ctx, env, u.content, meta); err != nil {
		return err
	}
	if mode := cmp.Or(u.backup, env.Config.Text("backup_mode")); (mode == "minion" || mode == "both") && u.have.IsRegular() {
		if err := keepBackup(env, u.path); err != nil {
			return fmt.Errorf("cannot back up %s: %w", u.path, err)
		}
	}
	return safefile.At(u.path, u.follow, func(place *safefile.Place) error { return u.write(env, place, meta) })
}

func (u *update) write(env *call.Env, place *safefile.Place, meta safefile.Meta) error {
	if err := env.Writes.SyncBefore(place); err != nil {
		return err
	}
	return u.content.writeTo(place, meta, cmp.Or(u.batch, env.Writes))
}

func (u *update) create(ctx context.Context, env *call.Env) (*value.Dict, error) {
	changes := value.DictOf("diff", "New file")
	if u.content == nil {
		changes, u.content = value.DictOf("new", "file "+u.path+" created"), textContent("")
	}
	meta := u.perms.forNew(env, 0o666)
	if err := u.checking.run(ctx, env, u.content, meta); err != nil {
		return nil, err
	}
	place, err := safefile.Locate(u.path, u.follow)
	if err != nil {
		if err = u.perms.WithMode(cmp.Or(u.dirMode, searchable(u.perms.Mode))).needParent(env, u.path, u.makedirs); err == nil {
			place, err = safefile.Locate(u.path, u.follow)
		}
		if err != nil {
			return nil, err
		}
	}
	defer place.Close()
	if err := u.write(env, place, meta); err != nil {
		return nil, err
	}
	// Salt reports how the result differs from a private file, and leaves the default mode of `contents` unsaid.
	reported := u.perms
	if u.fromSource && reported.Mode == nil {
		reported.Mode = new(place.Info().Mode)
	}
	changes.Update(reported.Changes(newborn(place.Folder(), 0o600)))
	if selinuxEnforces(env) && env.Which("restorecon") != "" {
		// The file was born under another name, and so with its folder's label.
		_, err = env.Tool(ctx, "restorecon", "--", u.path)
	}
	return changes, err
}

type enforcingKey struct{}

func selinuxEnforces(env *call.Env) bool {
	enforces, _ := call.Existing(env, enforcingKey{}, func() (bool, error) {
		setting, _ := os.ReadFile("/sys/fs/selinux/enforce")
		return string(setting) == "1", nil
	})
	return enforces
}

// Checking holds the arguments that test new content before it is put in place.
type Checking struct {
	// CheckCmd is a command that is given a temporary copy of the new content. If it fails, the file stays as it is.
	CheckCmd Texts `salt:"check_cmd"`
	// TmpDir is the folder for that copy.
	TmpDir string `salt:"tmp_dir"`
	// TmpExt ends the name of that copy.
	TmpExt string `salt:"tmp_ext"`
}

func (c Checking) run(ctx context.Context, env *call.Env, candidate *content, meta safefile.Meta) error {
	if len(c.CheckCmd) == 0 {
		return nil
	}
	from, err := candidate.open()
	if err != nil {
		return err
	}
	defer from.Close()
	trial, err := os.CreateTemp(c.TmpDir, "brine-*"+c.TmpExt)
	if err != nil {
		return err
	}
	defer os.Remove(trial.Name())
	_, err = io.Copy(trial, from)
	if err := errors.Join(err, trial.Close(), safefile.SetMeta(trial.Name(), false, meta)); err != nil {
		return err
	}
	for _, command := range c.CheckCmd {
		line := strings.TrimSpace(command) + " " + process.Quote(trial.Name())
		result, err := env.Call(ctx, "cmd.run", []value.Value{line}, value.DictOf("python_shell", false))
		if err == nil && !result.Succeeded() {
			err = errors.New(value.Str(result.Value))
		}
		if err != nil {
			return fmt.Errorf("check_cmd execution failed\n%w", err)
		}
	}
	return nil
}

// readAttrs returns the letters of a file's chattr attributes.
func readAttrs(ctx context.Context, env *call.Env, path string) (string, error) {
	listing, err := env.Tool(ctx, "lsattr", "-d", "--", path)
	letters, _, _ := strings.Cut(listing, " ")
	return strings.ReplaceAll(letters, "-", ""), err
}

// attrEdits returns chattr's arguments. It leaves out `e`, which only the file system sets.
func attrEdits(have, want string) []string {
	var edits []string
	for _, letter := range strings.ReplaceAll(have+want, "e", "") {
		switch {
		case !strings.ContainsRune(have, letter):
			edits = append(edits, "+"+string(letter))
		case !strings.ContainsRune(want, letter):
			edits = append(edits, "-"+string(letter))
		}
	}
	return edits
}

func setAttrs(ctx context.Context, env *call.Env, path, want string, changes *value.Dict) error {
	have, err := readAttrs(ctx, env, path)
	edits := attrEdits(have, want)
	if err != nil || len(edits) == 0 {
		return err
	}
	if _, err = env.Tool(ctx, append(append([]string{"chattr"}, edits...), path)...); err == nil {
		changes.Set("attrs", value.DictOf("old", have, "new", want))
	}
	return err
}
