package pip

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"brine/internal/call"
	"brine/internal/host/process"
	"brine/internal/host/safefile"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
	"brine/internal/modules/fetch"
)

// Install installs packages, and returns what pip said.
type Install struct {
	// Pkgs is a list of requirements, or one text with commas, in which `;` stands for a comma.
	Pkgs value.Value `salt:"pkgs"`
	// Requirements are files of requirements: paths, or salt:// addresses.
	Requirements bind.CommaList `salt:"requirements"`
	Place
	// Editable are projects to install in development mode.
	Editable bind.CommaList `salt:"editable"`
	// FindLinks are further places to look for packages.
	FindLinks bind.CommaList `salt:"find_links"`
	// NoIndex looks nowhere else.
	NoIndex bool `salt:"no_index"`
	// Target is a folder to install into.
	Target string `salt:"target"`
	// Source is the folder for editable checkouts.
	Source string `salt:"source"`
	// Upgrade installs newer versions.
	Upgrade bool `salt:"upgrade"`
	// ForceReinstall installs on every run.
	ForceReinstall bool `salt:"force_reinstall"`
	// IgnoreInstalled installs over what is there.
	IgnoreInstalled bool `salt:"ignore_installed"`
	// ExistsAction is what to do when a path exists: s, i, w or b.
	ExistsAction string `salt:"exists_action"`
	// Log is a file for pip's log.
	Log string `salt:"log"`
	// Timeout is the seconds to wait for a server.
	Timeout string `salt:"timeout"`
	// Cert is a bundle of certificate authorities.
	Cert string `salt:"cert"`
	// TrustedHost lists hosts that need no valid certificate.
	TrustedHost bind.CommaList `salt:"trusted_host"`
	// NoCacheDir turns off pip's cache.
	NoCacheDir bool `salt:"no_cache_dir"`
	// CacheDir is the folder of that cache.
	CacheDir string `salt:"cache_dir"`
	// ExtraArgs lists further words for pip, or OPTION: VALUE.
	ExtraArgs []value.Value `salt:"extra_args"`
	Index
	// Saltenv is the environment of salt:// addresses.
	Saltenv string           `salt:"saltenv"`
	_       bind.Unsupported `salt:"repo mirrors build download download_cache no_install no_download install_options global_options allow_all_external allow_external allow_unverified"`
	Extra   *value.Dict      `salt:",extra"`
}

// Index says where packages come from, and which are taken.
type Index struct {
	// IndexURL replaces the default index.
	IndexURL string `salt:"index_url"`
	// ExtraIndexURL adds indexes.
	ExtraIndexURL bind.CommaList `salt:"extra_index_url"`
	// Proxy is an HTTP proxy.
	Proxy string `salt:"proxy"`
	// PreReleases accepts versions that are not final.
	PreReleases bool `salt:"pre_releases"`
	// NoDeps leaves out dependencies.
	NoDeps bool `salt:"no_deps"`
	// NoBinary lists packages to build from source, or is `:all:`.
	NoBinary bind.CommaList   `salt:"no_binary"`
	_        bind.Unsupported `salt:"use_wheel no_use_wheel process_dependency_links"`
}

func (a Install) packages() []string {
	var packages []string
	if text, ok := a.Pkgs.(string); ok {
		for part := range strings.SplitSeq(text, ",") {
			packages = append(packages, strings.ReplaceAll(strings.TrimSpace(part), ";", ","))
		}
		return packages
	}
	for _, item := range value.OneOrMany(a.Pkgs) {
		packages = append(packages, strings.Join(words(item), " "))
	}
	return packages
}

// words returns a text alone, or a dict's keys and values in turn.
func words(item value.Value) []string {
	dict, ok := item.(*value.Dict)
	if !ok {
		return []string{value.Str(item)}
	}
	var all []string
	for key, text := range dict.All() {
		all = append(all, value.Str(key), value.Str(text))
	}
	return all
}

func (a Install) options() []string {
	var args []string
	add := func(option string, texts ...string) {
		for _, text := range texts {
			if text != "" {
				args = append(args, option+"="+text)
			}
		}
	}
	add("--editable", a.Editable...)
	add("--find-links", a.FindLinks...)
	add("--index-url", a.IndexURL)
	add("--extra-index-url", a.ExtraIndexURL...)
	add("--trusted-host", a.TrustedHost...)
	add("--no-binary", a.NoBinary...)
	add("--target", a.Target)
	add("--src", a.Source)
	add("--exists-action", a.ExistsAction)
	add("--log", a.Log)
	add("--proxy", a.Proxy)
	add("--timeout", a.Timeout)
	add("--cert", a.Cert)
	add("--cache-dir", a.CacheDir)
	for option, set := range map[string]bool{
		"--no-index": a.NoIndex, "--upgrade": a.Upgrade, "--force-reinstall": a.ForceReinstall, "--pre": a.PreReleases,
		"--ignore-installed": a.IgnoreInstalled, "--no-deps": a.NoDeps, "--no-cache-dir": a.NoCacheDir,
	} {
		if set {
			args = append(args, option)
		}
	}
	for _, item := range a.ExtraArgs {
		args = append(args, words(item)...)
	}
	return args
}

// Do runs `pip install`, with further flags.
func (a Install) Do(ctx context.Context, env *call.Env, flags ...string) (process.Output, error) {
	scratch, err := os.MkdirTemp("", "brine-pip-")
	if err != nil {
		return process.Output{}, err
	}
	defer os.RemoveAll(scratch)
	args := slices.Concat([]string{"install"}, flags, a.options())
	for i, path := range a.Requirements {
		if strings.HasPrefix(path, "salt://") {
			if path, err = a.stage(ctx, env, path, filepath.Join(scratch, strconv.Itoa(i)+".txt")); err != nil {
				return process.Output{}, err
			}
		}
		args = append(args, "--requirement="+path)
	}
	return a.run(ctx, env, slices.Concat(args, []string{"--"}, a.packages())...)
}

// stage copies a file of the tree to where only pip's user can read it.
func (a Install) stage(ctx context.Context, env *call.Env, address, path string) (string, error) {
	file, err := fetch.Source{Address: address, Saltenv: a.Saltenv}.Read(ctx, env)
	if err != nil {
		return "", err
	}
	command, err := env.ForUser(ctx, a.User, process.Command{})
	if err == nil {
		err = safefile.Write(path, []byte(file.Text), 0o644)
	}
	if err == nil && command.User != nil {
		err = os.Chown(filepath.Dir(path), command.User.UID, command.User.GID)
	}
	return path, err
}

// Run implements call.Function.
func (a Install) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return report(a.Do(ctx, env))
}

// Needed reports whether installing would do anything. It is true when that cannot be told, as before pip itself is installed.
func (a Install) Needed(ctx context.Context, env *call.Env) bool {
	installed, err := a.Packages(ctx, env, a.Target)
	if err != nil || a.ForceReinstall || a.IgnoreInstalled || len(a.Editable) > 0 {
		return true
	}
	plain := !a.Upgrade && len(a.Requirements) == 0
	for _, requirement := range a.packages() {
		name, rest := splitRequirement(requirement)
		version := versionOf(name, installed)
		if version == "" && !strings.ContainsAny(requirement, "/;") {
			return true
		}
		plain = plain && version != "" && (rest == "" || rest == "=="+version)
	}
	if plain {
		return false
	}
	// Only pip knows the rest.
	output, err := a.Do(ctx, env, "--dry-run")
	return err != nil || strings.Contains(output.Stdout, "Would install ")
}

// Change installs, and returns the packages before and after.
func (a Install) Change(ctx context.Context, env *call.Env) (before, after []string, err error) {
	if before, err = a.Packages(ctx, env, a.Target); err != nil {
		return nil, nil, err
	}
	if _, err = a.Do(ctx, env); err != nil {
		return nil, nil, err
	}
	env.Changed()
	after, err = a.Packages(ctx, env, a.Target)
	return before, after, err
}

// Installed ensures that Python packages are installed.
type Installed struct {
	// Name is a requirement, such as `django >= 5`, unless `pkgs`, `requirements` or `editable` is given.
	Name string `salt:"name,required"`
	Install
}

// Plan implements call.State.
func (a Installed) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	if len(a.Requirements)+len(a.Editable) > 0 {
		a.Pkgs = nil
	} else if !value.Truthy(a.Pkgs) {
		a.Pkgs = value.NewList(a.Name)
	}
	if !a.Needed(ctx, env) {
		return call.Unchanged("All specified packages are already installed")
	}
	return call.Plan{
		Comment: "Python package(s) set to be installed: " + strings.Join(slices.Concat(a.packages(), a.Requirements, a.Editable), ", "),
		Apply: func(ctx context.Context) (call.Report, error) {
			before, after, err := a.Change(ctx, env)
			if err != nil {
				return call.Report{}, err
			}
			return call.Report{Comment: "All packages were successfully installed", Changes: a.changes(before, after)}, nil
		},
	}, nil
}

func (a Installed) changes(before, after []string) *value.Dict {
	changes := &value.Dict{}
	if !a.ForceReinstall && !a.IgnoreInstalled {
		after = Without(after, before)
	}
	if len(a.Requirements) > 0 && len(after) > 0 {
		changes.Set("requirements", true)
	}
	if len(a.Editable) > 0 {
		changes.Set("editable", true)
	}
	for _, requirement := range a.packages() {
		name, _ := splitRequirement(requirement)
		if version := versionOf(name, after); version != "" {
			changes.Set(name+"=="+version, "Installed")
		} else if strings.Contains(name, "/") && len(after) > 0 {
			changes.Set(requirement+"==???", "Installed")
		}
	}
	return changes
}
