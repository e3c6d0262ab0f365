// Package repo manages the repositories that the system's package manager installs from.
package repo

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"brine/internal/call"
	"brine/internal/host/linefile"
	"brine/internal/host/safefile"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
	"brine/internal/modules/pkg/manager"
)

// Register adds the pkgrepo states, and the functions of pkg that concern repositories.
func Register(r *call.Registry) {
	call.AddState[Managed](r, "pkgrepo.managed")
	call.AddState[Absent](r, "pkgrepo.absent")
	call.AddFunction[Modify](r, "pkg.mod_repo")
	call.AddFunction[Delete](r, "pkg.del_repo")
	call.AddQuery[Get](r, "pkg.get_repo")
	call.AddQuery[List](r, "pkg.list_repos")
}

// store is where one package manager keeps its repositories.
type store interface {
	list() (*value.Dict, error)
	// get describes a repository, or returns nil.
	get(name string) (*value.Dict, error)
	// put and drop say what to do, and do nothing yet.
	put(wanted Managed) (edit, error)
	drop(name string) (edit, error)
}

// edit is a change to a repository. It is empty if none is needed.
type edit struct {
	// after describes the repository as it would be.
	after *value.Dict
	// files holds new texts by path. An empty one removes the file.
	files map[string]string
	// prepare runs before the files are written, and command afterwards.
	prepare func(context.Context) error
	command []string
}

func (e edit) empty() bool {
	return len(e.files) == 0 && e.prepare == nil && e.command == nil
}

func (e edit) apply(ctx context.Context, env *call.Env) error {
	defer manager.MarkStale(env)
	if e.prepare != nil {
		if err := e.prepare(ctx); err != nil {
			return err
		}
	}
	for path, text := range e.files {
		if err := write(path, text); err != nil {
			return err
		}
	}
	if e.command == nil {
		return nil
	}
	_, err := env.Tool(ctx, e.command...)
	return err
}

// write makes a new file readable by all, as package managers need.
func write(path, text string) error {
	if text == "" {
		return safefile.RemoveAll(path)
	}
	if err := safefile.MkdirAll(filepath.Dir(path), safefile.Meta{Mode: new(safefile.Mode(0o755))}); err != nil {
		return err
	}
	var meta safefile.Meta
	if !safefile.Stat(path).Exists() {
		meta.Mode = new(safefile.Mode(0o644))
	}
	return safefile.Replace(path, strings.NewReader(text), meta)
}

// readLines returns the lines of a file, or none if it is missing.
func readLines(path string) ([]string, error) {
	file, err := linefile.Read(path)
	return file.Lines, err
}

func storeFor(env *call.Env) (store, error) {
	switch kind := manager.Kind(env); kind {
	case "aptpkg":
		return aptStore{env}, nil
	case "yumpkg":
		return iniStore{pattern: "/etc/yum.repos.d/*.repo"}, nil
	case "zypperpkg":
		return iniStore{pattern: "/etc/zypp/repos.d/*.repo", zypper: true}, nil
	case "pacmanpkg":
		return iniStore{pattern: "/etc/pacman.conf", pacman: true}, nil
	case "apkpkg":
		return apkStore{}, nil
	default:
		return nil, fmt.Errorf("managing repositories on %q %w", kind, bind.ErrUnsupported)
	}
}

// Managed ensures that a repository is set up. With dnf, yum, zypper and pacman, every further
// argument, such as `baseurl`, `gpgkey` or `Server`, is a setting of the repository.
type Managed struct {
	// Name is, with apt, the whole line of sources.list; with apk, the address; and otherwise the repository's id.
	Name string `salt:"name,required,alias=repo"`
	// PPA is OWNER/NAME on Launchpad, to add with add-apt-repository in place of `name`.
	PPA string           `salt:"ppa"`
	_   bind.Unsupported `salt:"copr"`
	_   bind.Ignored     `salt:"aptkey"`
	// HumanName is the name to show (dnf, yum, zypper).
	HumanName string `salt:"humanname"`
	// Enabled turns the repository on or off. By default it is on.
	Enabled value.Value `salt:"enabled"`
	// Disabled is the opposite of `enabled`.
	Disabled value.Value `salt:"disabled"`
	// Comments go after the line with apt, and otherwise into a new repository's section.
	Comments []string `salt:"comments"`
	// File is where a new line goes, by default /etc/apt/sources.list (apt).
	File string `salt:"file"`
	// CleanFile leaves nothing else in `file`, which must be given, when the repository changes (apt).
	CleanFile bool `salt:"clean_file"`
	// Dist replaces the line's distribution (apt).
	Dist string `salt:"dist"`
	// Comps replaces the line's components (apt).
	Comps bind.CommaList `salt:"comps"`
	// Architectures replaces the line's architectures (apt).
	Architectures bind.CommaList `salt:"architectures"`
	// SignedBy is the keyring that signs the repository, in place of the line's `signed-by` (apt).
	SignedBy string `salt:"signedby"`
	Key
	// Refresh fetches the lists after a change with apt, as is the default, and with zypper sets `autorefresh`.
	Refresh *bool `salt:"refresh,alias=refresh_db"`
	// GPGAutoImport trusts the repository's key (zypper).
	GPGAutoImport bool             `salt:"gpgautoimport"`
	_             bind.Unsupported `salt:"consolidate ppa_auth basedir"`
	// Settings are the repository's own.
	Settings *value.Dict `salt:",extra"`
}

// isTrue reads a truth value that may be written as in a repository's file.
func isTrue(setting value.Value) bool {
	text := strings.ToLower(value.Str(setting))
	return text == "true" || text == "1" || text == "yes"
}

func (a Managed) enabled() bool {
	if a.Disabled != nil {
		return !isTrue(a.Disabled)
	}
	return a.Enabled == nil || isTrue(a.Enabled)
}

func withPPA(env *call.Env, name, ppa string) string {
	if ppa == "" || env.Grain("os") == "Debian" || manager.Kind(env) != "aptpkg" {
		return name
	}
	return "ppa:" + strings.TrimPrefix(ppa, "ppa:")
}

// Plan implements call.State.
func (a Managed) Plan(_ context.Context, env *call.Env) (call.Plan, error) {
	if a.Enabled != nil && a.Disabled != nil {
		return call.Plan{}, fmt.Errorf("only one of %q and %q is allowed", "enabled", "disabled")
	}
	a.Name = withPPA(env, a.Name, a.PPA)
	repos, err := storeFor(env)
	if err != nil {
		return call.Plan{}, err
	}
	change, err := repos.put(a)
	if err != nil || change.empty() {
		return call.Plan{Comment: "Package repo '" + a.Name + "' already configured"}, err
	}
	before, err := repos.get(a.Name)
	changes := &value.Dict{}
	for _, key := range change.after.Names() {
		if before != nil && key != "file" && !value.Equal(before.At(key), change.after.At(key)) {
			changes.Set(key, value.DictOf("old", before.At(key), "new", change.after.At(key)))
		}
	}
	if changes.Len() == 0 {
		changes.Set("repo", a.Name)
	}
	return call.Plan{
		Comment: "Package repo '" + a.Name + "' would be configured",
		Changes: changes,
		Apply: func(ctx context.Context) (call.Report, error) {
			if err := change.apply(ctx, env); err != nil {
				return call.Report{}, err
			}
			report := call.Report{Comment: "Configured package repo '" + a.Name + "'", Changes: changes}
			if _, isApt := repos.(aptStore); !isApt || a.Refresh != nil && !*a.Refresh {
				return report, nil
			}
			_, err := env.Call(ctx, "pkg.refresh_db", nil, nil)
			return report, err
		},
	}, err
}

// Absent ensures that a repository is not set up.
type Absent struct {
	// Name is, with apt, the whole line of sources.list; with apk, the address; and otherwise the repository's id.
	Name string `salt:"name,required,alias=repo"`
	// PPA is OWNER/NAME on Launchpad, in place of `name`.
	PPA string `salt:"ppa"`
	// KeyID is a key that pkgrepo.managed fetched for it, to remove too (apt).
	KeyID []string         `salt:"keyid"`
	_     bind.Unsupported `salt:"copr keyid_ppa ppa_auth basedir"`
	Extra *value.Dict      `salt:",extra"`
}

// Plan implements call.State.
func (a Absent) Plan(_ context.Context, env *call.Env) (call.Plan, error) {
	a.Name = withPPA(env, a.Name, a.PPA)
	repos, err := storeFor(env)
	if err != nil {
		return call.Plan{}, err
	}
	change, err := repos.drop(a.Name)
	if err != nil || change.empty() {
		return call.Plan{Comment: "Package repo " + a.Name + " is absent"}, err
	}
	return call.Plan{
		Comment: "Package repo '" + a.Name + "' will be removed",
		Apply: func(ctx context.Context) (call.Report, error) {
			if err := change.apply(ctx, env); err != nil {
				return call.Report{}, err
			}
			report := call.Report{Comment: "Removed repo " + a.Name, Changes: value.DictOf("repo", a.Name)}
			if len(a.KeyID) == 0 {
				return report, nil
			}
			keyring := Key{KeyID: a.KeyID}.trustedPath()
			if !safefile.Stat(keyring).Exists() {
				report.Warnings = []string{"The key was not added by Brine, and was left in place"}
				return report, nil
			}
			report.Changes.Set("keyid", strings.Join(a.KeyID, ","))
			return report, safefile.RemoveAll(keyring)
		},
	}, nil
}

// Modify adds or changes a repository, as pkgrepo.managed does, and describes it.
type Modify struct{ Managed }

// Run implements call.Function.
func (a Modify) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	if _, err := call.Ensure(ctx, env, a); err != nil {
		return nil, err
	}
	description, err := Get{Name: a.Name}.Run(ctx, env)
	return value.DictOf(a.Name, description), err
}

// Delete removes a repository, which must exist.
type Delete struct{ Absent }

// Run implements call.Function.
func (a Delete) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	plan, err := a.Plan(ctx, env)
	if err != nil {
		return nil, err
	} else if plan.Apply == nil {
		return nil, fmt.Errorf("the repository %s does not exist", a.Name)
	}
	report, err := call.Execute(ctx, plan)
	return report.Comment, err
}

// Get describes a repository, or returns an empty dict.
type Get struct {
	// Name is as for pkgrepo.managed.
	Name  string      `salt:"repo,required"`
	Extra *value.Dict `salt:",extra"`
}

// Run implements call.Function.
func (a Get) Run(_ context.Context, env *call.Env) (value.Value, error) {
	repos, err := storeFor(env)
	if err != nil {
		return nil, err
	}
	description, err := repos.get(a.Name)
	if description == nil {
		description = &value.Dict{}
	}
	return description, err
}

// List describes every repository. With apt, a stanza of a `.sources` file is given as the lines that it stands for.
type List struct {
	Extra *value.Dict `salt:",extra"`
}

// Run implements call.Function.
func (List) Run(_ context.Context, env *call.Env) (value.Value, error) {
	repos, err := storeFor(env)
	if err != nil {
		return nil, err
	}
	return repos.list()
}
