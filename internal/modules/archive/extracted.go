package archive

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"brine/internal/call"
	"brine/internal/host/safefile"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
	"brine/internal/modules/fetch"
	"brine/internal/modules/file"
)

// Extracted unpacks a tar or zip archive into a folder, if any of its files is missing there.
// Nothing is written outside that folder.
type Extracted struct {
	// Name is the folder.
	Name file.Path `salt:"name,required"`
	// Source is the archive's address, or a list of which the first that exists is used.
	Source fetch.Choices `salt:"source,required"`
	file.Verification
	// SourceHashUpdate extracts again when source_hash changes.
	SourceHashUpdate bool `salt:"source_hash_update"`
	// SkipFilesListVerify does nothing if an archive with this source_hash was extracted here before.
	SkipFilesListVerify bool `salt:"skip_files_list_verify"`
	// Password opens a zip. With use_cmd_unzip or options, other users can see it while unzip runs.
	Password string `salt:"password"`
	// Options are options for tar or unzip, such as --strip-components=1.
	Options string `salt:"options"`
	// Force removes what is in the way and is of another kind, such as a file where a folder should be.
	Force bool `salt:"force"`
	// Overwrite extracts on every run.
	Overwrite bool `salt:"overwrite"`
	// Clean removes the archive's top-level files and folders before it is extracted.
	Clean bool `salt:"clean"`
	// CleanParent removes the whole folder before the archive is extracted.
	CleanParent bool `salt:"clean_parent"`
	file.Owner
	// IfMissing is a path whose existence means that there is nothing to do.
	IfMissing file.Path `salt:"if_missing"`
	// Trim limits how many names the changes list: a number, or True for 100.
	Trim trim `salt:"trim_output"`
	// UseUnzip extracts a zip with the unzip program.
	UseUnzip bool `salt:"use_cmd_unzip"`
	// ExtractPerms gives a zip's files the modes that it holds.
	ExtractPerms bool `salt:"extract_perms" default:"true"`
	// EnforceToplevel refuses an archive that does not keep everything in one folder.
	EnforceToplevel bool `salt:"enforce_toplevel" default:"true"`
	// OwnershipOn is the path to give to user and group, in place of the archive's top-level files and folders.
	OwnershipOn file.Path `salt:"enforce_ownership_on"`
	// Format is tar or zip. The default is told from the source's name.
	Format string `salt:"archive_format"`
	// KeepSource keeps a download in the cache.
	KeepSource bool `salt:"keep_source,alias=keep" default:"true"`
	// Extra are ignored.
	Extra *value.Dict `salt:",extra"`

	_ bind.Ignored     `salt:"list_options"`
	_ bind.Unsupported `salt:"excludes"`
}

// trim is the argument trim_output.
type trim int

// Bind implements bind.Binder.
func (t *trim) Bind(arg value.Value) error {
	if arg == true {
		arg = 100
	} else if !value.Truthy(arg) {
		arg = 0
	}
	count, err := bind.Number(arg)
	*t = trim(count)
	return err
}

func (t trim) apply(names []string) *value.List {
	if t > 0 {
		names = names[:min(int(t), len(names))]
	}
	return value.ListOf(names)
}

// Sources returns the alternative sources, as they were written.
func (a Extracted) Sources() []string {
	return a.Source.Addresses()
}

// extraction is an Extracted at work.
type extraction struct {
	Extracted
	archive
	env     *call.Env
	root    string
	source  fetch.Source
	digest  fetch.Sum
	tar     tarOptions
	members []member
	perms   file.Perms
}

// Plan implements call.State.
func (a Extracted) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	root, err := a.Name.Absolute()
	work := &extraction{Extracted: a, env: env, root: filepath.Clean(root), perms: a.Resolve(ctx, env, nil)}
	if err = cmp.Or(err, work.validate()); err != nil {
		return call.Plan{}, err
	}
	if a.IfMissing != "" && safefile.Stat(string(a.IfMissing)).Exists() {
		return call.Unchanged("Path " + string(a.IfMissing) + " exists")
	}
	if err := work.choose(ctx); err != nil {
		return call.Plan{}, err
	}
	name := fetch.Redact(work.source.Address)
	previous, _ := os.ReadFile(work.recordPath())
	if a.SkipFilesListVerify && work.digest.Digest != "" && string(previous) == work.digest.Digest {
		return call.Unchanged("Archive " + name + " has the source_hash that was last extracted")
	}
	plan := call.Plan{Comment: "Archive " + name + " would be extracted to " + work.root}
	if env.Test && fetch.IsRemote(name) && !work.isCached() {
		// A prediction is not worth a download.
		plan.Apply = func(context.Context) (call.Report, error) {
			return call.Report{}, errors.New("the archive was not downloaded")
		}
		return plan, nil
	}
	missing, misfits, err := work.inspect(ctx)
	if err != nil {
		return call.Plan{}, err
	}
	if missing || len(misfits) > 0 || a.Overwrite ||
		a.SourceHashUpdate && len(previous) > 0 && work.digest.Digest != "" && string(previous) != work.digest.Digest {
		plan.Apply = func(ctx context.Context) (call.Report, error) { return work.apply(ctx, misfits) }
		return plan, nil
	}
	return work.planOwnership()
}

func (e *extraction) validate() error {
	switch top := safefile.Stat(e.root); {
	case top.Exists() && !top.IsDir():
		return fmt.Errorf("%s exists and is not a folder", e.root)
	case e.Clean && e.CleanParent:
		return errors.New("give only one of clean and clean_parent")
	case e.CleanParent && e.root == filepath.Dir(e.root):
		return errors.New("clean_parent would remove /")
	case e.SkipFilesListVerify && e.SkipVerify:
		return errors.New("give only one of skip_files_list_verify and skip_verify")
	case e.IfMissing != "" && !filepath.IsAbs(string(e.IfMissing)):
		return errors.New("if_missing must be an absolute path")
	case e.OwnershipOn != "" && !file.IsWithin(e.root, string(e.OwnershipOn)):
		return fmt.Errorf("enforce_ownership_on must be within %s", e.root)
	}
	return nil
}

func (e *extraction) choose(ctx context.Context) (err error) {
	if e.source, err = e.Choose(ctx, e.env, e.Source, ""); err != nil {
		return err
	}
	if e.format, err = formatOf(e.Format, e.source.Address); err != nil {
		return err
	}
	if e.format == "tar" {
		e.tar, err = parseTarOptions(e.Options)
		e.strip = e.tar.strip
	}
	e.password = e.Password
	if e.Password != "" && e.format != "zip" {
		return errors.New("only a zip can have a password")
	}
	if err == nil {
		e.digest, err = e.source.Expected(ctx, e.env)
	}
	return err
}

func (e *extraction) isCached() bool {
	have, err := fetch.SumFile(e.source.CachePath(e.env), cmp.Or(e.digest.Type, "sha256"))
	return err == nil && (e.digest.Digest == "" || have == e.digest)
}

// recordPath is where the digest of the archive that was last extracted is kept.
func (e *extraction) recordPath() string {
	key := sha256.Sum256([]byte(e.root + "\x00" + e.source.Address))
	return filepath.Join(e.env.Config.CacheDir(), "extracted", hex.EncodeToString(key[:16]))
}

// finish records the digest, and drops a download that is not to be kept.
func (e *extraction) finish() error {
	if e.env.Test {
		return nil
	}
	var err error
	if previous, _ := os.ReadFile(e.recordPath()); e.digest.Digest != "" && string(previous) != e.digest.Digest && (e.SourceHashUpdate || e.SkipFilesListVerify) {
		err = errors.Join(os.MkdirAll(filepath.Dir(e.recordPath()), 0o700), safefile.Write(e.recordPath(), []byte(e.digest.Digest), 0o600))
	}
	if !e.KeepSource {
		err = errors.Join(err, e.source.Forget(e.env))
	}
	return err
}

// inspect reads the archive, and returns whether a member is missing, and the paths that are of the wrong kind.
func (e *extraction) inspect(ctx context.Context) (missing bool, misfits []string, err error) {
	fetched, err := e.source.Fetch(ctx, e.env)
	if _, inTree := e.source.InTree(e.env); err == nil && inTree {
		err = e.source.Verify(fetched.Local, e.digest)
	}
	e.path = fetched.Local
	if err == nil {
		e.members, err = e.list(ctx)
	}
	folders, files, _ := topLevel(e.members)
	switch {
	case err != nil:
		return false, nil, err
	case len(e.members) == 0:
		return false, nil, errors.New("the archive has nothing to extract")
	case e.Password == "" && slices.ContainsFunc(e.members, func(entry member) bool { return entry.encrypted }):
		return false, nil, errors.New("the archive needs a password")
	case e.EnforceToplevel && (len(folders) > 1 || len(files) > 0):
		return false, nil, errors.New("the archive does not have a single top-level folder: set enforce_toplevel to False to extract it")
	}
	for _, entry := range withoutDots(e.members) {
		path := filepath.Join(e.root, entry.path)
		switch have := safefile.Lstat(path); {
		case !have.Exists():
			missing = true
		case have.IsDir() != entry.isDir() || have.IsLink() != entry.isLink():
			misfits = append(misfits, e.shown(entry))
		}
	}
	if len(misfits) > 0 && !e.Force && !e.Clean && !e.CleanParent {
		err = fmt.Errorf("these paths are of the wrong kind: %s. Set force to True to remove them", strings.Join(misfits, ", "))
	}
	return missing, misfits, err
}

// shown is a member's path in the changes, where a folder's ends with a slash.
func (e *extraction) shown(entry member) string {
	if entry.isDir() {
		return filepath.Join(e.root, entry.path) + "/"
	}
	return filepath.Join(e.root, entry.path)
}
