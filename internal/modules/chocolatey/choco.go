// Package chocolatey manages Windows software with Chocolatey 1 or 2.
package chocolatey

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"brine/internal/call"
	"brine/internal/host/process"
	"brine/internal/host/safefile"
	"brine/internal/lang/value"
	"brine/internal/modules/pkg/winrepo"
	"brine/internal/modules/reboot"
)

// Register adds the chocolatey module.
func Register(r *call.Registry) {
	call.AddState[Installed](r, "chocolatey.installed")
	call.AddState[Upgraded](r, "chocolatey.upgraded")
	call.AddState[Uninstalled](r, "chocolatey.uninstalled")
	call.AddState[SourcePresent](r, "chocolatey.source_present")
	call.AddState[Bootstrapped](r, "chocolatey.bootstrapped")
	call.AddState[Unbootstrapped](r, "chocolatey.unbootstrapped")

	call.AddFunction[Install](r, "chocolatey.install")
	call.AddFunction[InstallFeature](r, "chocolatey.install_windowsfeatures")
	call.AddFunction[Upgrade](r, "chocolatey.upgrade")
	call.AddFunction[Update](r, "chocolatey.update")
	call.AddFunction[Uninstall](r, "chocolatey.uninstall")
	call.AddFunction[AddSource](r, "chocolatey.add_source")
	call.AddFunction[SwitchSource](r, "chocolatey.enable_source", "chocolatey.disable_source")
	call.AddFunction[Bootstrap](r, "chocolatey.bootstrap")
	call.AddFunction[Unbootstrap](r, "chocolatey.unbootstrap")
	call.AddQuery[List](r, "chocolatey.list")
	call.AddQuery[Version](r, "chocolatey.version")
	call.AddQuery[OwnVersion](r, "chocolatey.chocolatey_version")
	call.AddQuery[ListSources](r, "chocolatey.list_sources")
}

// homes lists the folders that Chocolatey may be in. A service keeps the PATH that it started with, which may be older.
func homes(env *call.Env) []string {
	var folders []string
	if chosen, _ := env.Environ.Lookup("ChocolateyInstall"); filepath.IsAbs(chosen) {
		folders = append(folders, chosen)
	}
	if data, _ := env.Environ.Lookup("ProgramData"); filepath.IsAbs(data) {
		folders = append(folders, filepath.Join(data, "chocolatey"))
	}
	return folders
}

// missing is exec.ErrNotFound, in words that say what to do.
type missing struct{}

func (missing) Error() string { return "choco is not installed: chocolatey.bootstrap installs it" }

func (missing) Unwrap() error { return exec.ErrNotFound }

func locate(env *call.Env) (string, error) {
	if path := env.Which("choco"); path != "" {
		return path, nil
	}
	for _, home := range homes(env) {
		if path := filepath.Join(home, "bin", "choco.exe"); safefile.Stat(path).IsRegular() {
			return path, nil
		}
	}
	return "", cmp.Or[error](needWindows(), missing{})
}

func needWindows() error {
	if runtime.GOOS != "windows" {
		return fmt.Errorf("the chocolatey module %w", call.ErrWindowsOnly)
	}
	return nil
}

// The exit codes, other than 0 and those for a reboot, that are not failures.
const (
	codeNothingToDo  = 2
	codeNotInstalled = 1605
	codeUninstalled  = 1614
)

// said is what a run of choco printed, and what its exit code says of a reboot.
type said struct{ text, reboot string }

func choco(ctx context.Context, env *call.Env, args []string, fine ...int) (said, error) {
	program, err := locate(env)
	if err != nil {
		return said{}, err
	}
	output, err := env.Command(ctx, process.Command{Args: append([]string{program}, args...)})
	if err != nil {
		return said{}, err
	}
	result := said{strings.TrimSpace(output.Stdout), reboot.Asked(output.Code)}
	if result.reboot != "" {
		reboot.Note(env)
	} else if output.Code != 0 && !slices.Contains(fine, output.Code) {
		return result, fmt.Errorf("choco %s exited with %d: %s", args[0], output.Code, strings.TrimSpace(output.Stdout+"\n"+output.Stderr))
	}
	return result, nil
}

// options is a command line. Each value is joined to its option, so that none can be taken for another.
type options []string

func (o options) with(option, text string) options {
	return o.when(text != "", option+"="+text)
}

func (o options) when(wanted bool, option string) options {
	if wanted {
		return append(o, option)
	}
	return o
}

type versionKey struct{}

func ownVersion(ctx context.Context, env *call.Env) (string, error) {
	return call.Observed(env, versionKey{}, func() (string, error) {
		result, err := choco(ctx, env, options{"--version"})
		// A warning about a licence may come first.
		return strings.TrimSpace(result.text[strings.LastIndexByte(result.text, '\n')+1:]), err
	})
}

func isBeforeTwo(ctx context.Context, env *call.Env) (bool, error) {
	version, err := ownVersion(ctx, env)
	release, _, _ := strings.Cut(version, "-")
	return compare(release, "2") < 0, err
}

// compare orders versions as NuGet does: a prerelease comes before its release, and what follows a plus does not count.
func compare(a, b string) int {
	split := func(version string) (release, label string) {
		version, _, _ = strings.Cut(version, "+")
		release, label, _ = strings.Cut(version, "-")
		return release, label
	}
	releaseA, labelA := split(a)
	releaseB, labelB := split(b)
	return cmp.Or(winrepo.Compare(releaseA, releaseB), cmp.Compare(min(len(labelB), 1), min(len(labelA), 1)), winrepo.Compare(labelA, labelB))
}

// rows reads the output of --limit-output, passing over any warnings. A field that holds a bar is in quotes.
func rows(text string, width int) [][]string {
	var table [][]string
	for line := range strings.Lines(text) {
		fields, quoted := []string{""}, false
		for _, char := range strings.TrimRight(line, "\r\n") {
			switch {
			case char == '"':
				quoted = !quoted
			case char == '|' && !quoted:
				fields = append(fields, "")
			default:
				fields[len(fields)-1] += string(char)
			}
		}
		if len(fields) >= width {
			table = append(table, fields)
		}
	}
	return table
}

// packages maps names to versions.
type packages map[string][]string

func (p packages) versionsOf(name string) []string {
	for known, versions := range p {
		if strings.EqualFold(known, name) {
			return versions
		}
	}
	return nil
}

func (p packages) has(name, version string) bool {
	return slices.ContainsFunc(p.versionsOf(name), func(have string) bool { return version == "" || compare(have, version) == 0 })
}

func (p packages) newest(name string) string {
	if versions := p.versionsOf(name); len(versions) > 0 {
		return slices.MaxFunc(versions, compare)
	}
	return ""
}

func (p packages) dict() *value.Dict {
	dict := value.NewDict(len(p))
	for _, name := range slices.Sorted(maps.Keys(p)) {
		dict.Set(name, value.ListOf(p[name]))
	}
	return dict
}

// difference gives "" for what one side lacks.
func difference(before, after *value.Dict) *value.Dict {
	changes := &value.Dict{}
	for _, name := range slices.Concat(before.Names(), after.Names()) {
		if !value.Equal(before.At(name), after.At(name)) {
			changes.Set(name, value.DictOf("old", cmp.Or(before.At(name), value.Value("")), "new", cmp.Or(after.At(name), value.Value(""))))
		}
	}
	return changes
}

// List returns the versions of each package that the sources have, or that is installed.
type List struct {
	// Narrow is a word to search for.
	Narrow string `salt:"narrow"`
	// AllVersions lists more than the newest.
	AllVersions bool `salt:"all_versions"`
	// Prereleases count too.
	Prereleases bool `salt:"pre_versions"`
	// Source is the feed to search, in place of those configured.
	Source string `salt:"source"`
	// LocalOnly lists what is installed.
	LocalOnly bool `salt:"local_only"`
	// Exact takes `narrow` for the whole name.
	Exact bool `salt:"exact"`
}

func (a List) find(ctx context.Context, env *call.Env) (packages, error) {
	old, err := isBeforeTwo(ctx, env)
	if err = cmp.Or(err, call.Operands(a.Narrow)); err != nil {
		return nil, err
	}
	args := options{"search"}.with("--source", a.Source).when(a.AllVersions, "--all-versions")
	if a.LocalOnly {
		// Only Chocolatey 1 can hold several versions of a package, and only it looks further by default.
		args = options{"list"}.when(old, "--local-only").when(old && a.AllVersions, "--all-versions")
	}
	args = args.when(a.Narrow != "", a.Narrow).when(a.Prereleases, "--prerelease").when(a.Exact, "--exact")
	result, err := choco(ctx, env, append(args, "--limit-output"), codeNothingToDo)
	found := packages{}
	for _, row := range rows(result.text, 2) {
		if !strings.Contains(row[0], " ") {
			found[row[0]] = append(found[row[0]], row[1])
		}
	}
	return found, err
}

// Run implements call.Function.
func (a List) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	found, err := a.find(ctx, env)
	return found.dict(), err
}

type installedKey struct{}

// installed asks once for all of a job's states, since choco is slow to start.
func installed(ctx context.Context, env *call.Env) (packages, error) {
	return call.Observed(env, installedKey{}, func() (packages, error) { return List{LocalOnly: true, AllVersions: true}.find(ctx, env) })
}

// Version returns, under a package's name, the versions that are `installed` and, if asked, `available`.
type Version struct {
	// Name is the package.
	Name string `salt:"name,required"`
	// CheckRemote asks the sources too.
	CheckRemote bool `salt:"check_remote"`
	// Source is the feed to ask, in place of those configured.
	Source string `salt:"source"`
	// Prereleases count too.
	Prereleases bool `salt:"pre_versions"`
}

// Run implements call.Function.
func (a Version) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	local, err := installed(ctx, env)
	var remote packages
	if err == nil && a.CheckRemote {
		remote, err = List{Narrow: a.Name, Exact: true, Source: a.Source, Prereleases: a.Prereleases}.find(ctx, env)
	}
	known := &value.Dict{}
	if local.has(a.Name, "") {
		known.Set("installed", value.ListOf(local.versionsOf(a.Name)))
	}
	if remote.has(a.Name, "") {
		known.Set("available", value.ListOf(remote.versionsOf(a.Name)))
	}
	if known.Len() == 0 {
		return known, err
	}
	return value.DictOf(strings.ToLower(a.Name), known), err
}

// OwnVersion returns the version of Chocolatey itself.
type OwnVersion struct {
	// Refresh asks it again within a job.
	Refresh bool `salt:"refresh"`
}

// Run implements call.Function.
func (a OwnVersion) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	if a.Refresh {
		env.Changed()
	}
	return ownVersion(ctx, env)
}
