package ops

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"

	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// AnyPackages installs or removes packages with the host's own package manager. A name may be NAME=VERSION.
type AnyPackages struct {
	Names   []string `salt:"packages"`
	Present bool     `salt:"present" default:"true"`
}

// Apply implements Operation.
func (a AnyPackages) Apply(ctx context.Context, run *Run) error {
	return a.ensure(ctx, run, false)
}

func (a AnyPackages) ensure(ctx context.Context, run *Run, latest bool, options ...value.Value) error {
	if len(a.Names) == 0 {
		return nil
	}
	pinned, floating := value.NewList(), value.NewList()
	for _, name := range a.Names {
		if name, version, ok := strings.Cut(name, "="); ok {
			pinned.Append(value.DictOf(name, version))
		} else if latest && a.Present {
			floating.Append(name)
		} else {
			pinned.Append(name)
		}
	}
	if !a.Present {
		return run.state(ctx, "pkg.removed", "packages", "pkgs", pinned)
	}
	options = append(options, "refresh", false)
	return inOrder(
		when(len(pinned.Items) > 0, func() error { return run.state(ctx, "pkg.installed", "packages", append(options, "pkgs", pinned)...) }),
		when(len(floating.Items) > 0, func() error { return run.state(ctx, "pkg.latest", "packages", append(options, "pkgs", floating)...) }),
	)
}

// extraArgs are words for the package manager's own command line.
type extraArgs struct {
	Install   string `salt:"extra_install_args,keyword"`
	Uninstall string `salt:"extra_uninstall_args,keyword"`
}

// ensureWith runs tool itself where there are extra words for it, once the state says that there is work to do.
func (a AnyPackages) ensureWith(ctx context.Context, run *Run, tool string, extra extraArgs, latest bool, options ...value.Value) error {
	verb, words := "install", extra.Install
	if !a.Present {
		verb, words = "remove", extra.Uninstall
	}
	if strings.TrimSpace(words) == "" {
		return a.ensure(ctx, run, latest, options...)
	}
	// The extra words may be what makes a package available, so a failed prediction is work to do.
	needed, err := run.predict(func(dry *Run) error { return a.ensure(ctx, dry, latest, options...) })
	if !needed && err == nil {
		return nil
	}
	line := tool + " " + verb + " -y " + words + " " + shellquote.Join(a.Names...)
	return run.Command(ctx, line, line)
}

// Update fetches the package lists.
type Update struct {
	// CacheTime skips that if it was done this recently.
	CacheTime time.Duration `salt:"cache_time"`
}

// Apply implements Operation.
func (a Update) Apply(ctx context.Context, run *Run) error {
	const stamp = "/var/lib/apt/periodic/update-success-stamp"
	if a.CacheTime <= 0 {
		return run.change(ctx, "pkg.refresh_db")
	}
	found, err := run.inspect(ctx, stamp)
	if updated, _ := found.At("mtime").(int); err != nil || time.Since(time.Unix(int64(updated), 0)) < a.CacheTime {
		return err
	}
	return inOrder(
		func() error { return run.change(ctx, "pkg.refresh_db") },
		func() error { return run.state(ctx, "file.touch", stamp, "makedirs", true) },
	)
}

// Upgrade upgrades every package.
type Upgrade struct {
	AutoRemove bool `salt:"auto_remove"`
}

// Apply implements Operation.
func (a Upgrade) Apply(ctx context.Context, run *Run) error {
	return inOrder(
		func() error {
			return run.state(ctx, "pkg.uptodate", "packages", "dist_upgrade", run.Name == "apt.dist_upgrade")
		},
		when(a.AutoRemove && run.Changed, func() error { return run.change(ctx, "pkg.autoremove") }),
	)
}

func refreshed(ctx context.Context, run *Run, update, upgrade bool, cacheTime time.Duration, then func() error) error {
	return inOrder(
		when(update, func() error { return Update{cacheTime}.Apply(ctx, run) }),
		when(upgrade, func() error { return Upgrade{}.Apply(ctx, run) }),
		then,
	)
}

// AptPackages installs or removes packages with apt.
type AptPackages struct {
	AnyPackages
	Latest       bool          `salt:"latest"`
	Update       bool          `salt:"update"`
	CacheTime    time.Duration `salt:"cache_time"`
	Upgrade      bool          `salt:"upgrade"`
	Force        bool          `salt:"force"`
	NoRecommends bool          `salt:"no_recommends"`
	Downgrades   bool          `salt:"allow_downgrades"`
	extraArgs
}

// Apply implements Operation.
func (a AptPackages) Apply(ctx context.Context, run *Run) error {
	const tool = "DEBIAN_FRONTEND=noninteractive apt-get -o Dpkg::Options::=--force-confdef -o Dpkg::Options::=--force-confold"
	if a.Install != "" || a.Force {
		a.Install += flag(a.NoRecommends, " --no-install-recommends") + flag(a.Downgrades, " --allow-downgrades") + flag(a.Force, " --force-yes")
	}
	return refreshed(ctx, run, a.Update, a.Upgrade, a.CacheTime, func() error {
		return a.ensureWith(ctx, run, tool, a.extraArgs, a.Latest, "install_recommends", !a.NoRecommends)
	})
}

// RPMPackages installs or removes packages with dnf or yum. As in pyinfra, update upgrades every package.
type RPMPackages struct {
	AnyPackages
	Latest bool `salt:"latest"`
	Update bool `salt:"update"`
	Clean  bool `salt:"clean"`
	NoBest bool `salt:"nobest"`
	extraArgs
}

// Apply implements Operation.
func (a RPMPackages) Apply(ctx context.Context, run *Run) error {
	tool, _, _ := strings.Cut(run.Name, ".")
	a.Install += flag(a.NoBest, " --nobest")
	return inOrder(when(a.Clean, func() error { return run.program(ctx, tool, "clean", "all") }), func() error {
		return refreshed(ctx, run, false, a.Update, 0, func() error { return a.ensureWith(ctx, run, tool, a.extraArgs, a.Latest) })
	})
}

// ApkPackages installs or removes packages with apk.
type ApkPackages struct {
	AnyPackages
	Latest  bool `salt:"latest"`
	Update  bool `salt:"update"`
	Upgrade bool `salt:"upgrade"`
}

// Apply implements Operation.
func (a ApkPackages) Apply(ctx context.Context, run *Run) error {
	return refreshed(ctx, run, a.Update, a.Upgrade, 0, func() error { return a.ensure(ctx, run, a.Latest) })
}

// PacmanPackages installs or removes packages with pacman.
type PacmanPackages struct {
	AnyPackages
	Update  bool `salt:"update"`
	Upgrade bool `salt:"upgrade"`
}

// Apply implements Operation.
func (a PacmanPackages) Apply(ctx context.Context, run *Run) error {
	return ApkPackages{a.AnyPackages, false, a.Update, a.Upgrade}.Apply(ctx, run)
}

// BrewPackages installs or removes packages with Homebrew.
type BrewPackages ApkPackages

// Apply implements Operation.
func (a BrewPackages) Apply(ctx context.Context, run *Run) error {
	listed, err := run.Probe(ctx, "brew list -1")
	var absent, installed []string
	for _, name := range a.Names {
		if slices.Contains(lines(listed.Stdout), path.Base(name)) {
			installed = append(installed, name)
		} else {
			absent = append(absent, name)
		}
	}
	brew := func(wanted bool, verb string, names ...string) func() error {
		return when(wanted, func() error { return run.program(ctx, append([]string{"brew", verb}, names...)...) })
	}
	return inOrder(func() error { return err }, brew(a.Update, "update"), brew(a.Upgrade, "upgrade"),
		brew(a.Present && absent != nil, "install", absent...),
		brew(a.Present && a.Latest && installed != nil, "upgrade", installed...),
		brew(!a.Present && installed != nil, "uninstall", installed...))
}

// NpmPackages installs or removes packages with npm, globally unless a folder is named.
type NpmPackages struct {
	AnyPackages
	Latest bool   `salt:"latest"`
	Folder string `salt:"directory"`
}

// Apply implements Operation.
func (a NpmPackages) Apply(ctx context.Context, run *Run) error {
	if a.Present {
		return run.state(ctx, "npm.installed", "packages", "pkgs", value.ListOf(a.Names), "dir", a.Folder, "force_reinstall", a.Latest)
	}
	for _, name := range a.Names {
		if err := run.state(ctx, "npm.removed", name, "dir", a.Folder); err != nil {
			return err
		}
	}
	return nil
}

// Virtualenv makes or removes a Python virtual environment.
type Virtualenv struct {
	Path         string `salt:"path,required"`
	Python       string `salt:"python"`
	Venv         bool   `salt:"venv"`
	SitePackages bool   `salt:"site_packages"`
	Copy         bool   `salt:"always_copy"`
	Present      bool   `salt:"present" default:"true"`
}

// Apply implements Operation.
func (a Virtualenv) Apply(ctx context.Context, run *Run) (err error) {
	if a.Path, err = run.absolute(ctx, a.Path); err != nil {
		return err
	}
	found, err := run.inspect(ctx, path.Join(a.Path, "bin/activate"))
	site := flag(a.SitePackages, "--system-site-packages")
	switch {
	case err != nil || (found != nil) == a.Present:
		return err
	case !a.Present:
		return run.state(ctx, "file.absent", a.Path)
	case a.Venv:
		return run.program(ctx, cmp.Or(a.Python, "python3"), "-m", "venv", site, flag(a.Copy, "--copies"), a.Path)
	}
	return run.program(ctx, "virtualenv", flag(a.Python != "", "-p"), a.Python, site, flag(a.Copy, "--always-copy"), a.Path)
}

// Venv is pip.virtualenv with Python's own venv.
type Venv struct {
	Path         string `salt:"path,required"`
	Python       string `salt:"python"`
	SitePackages bool   `salt:"site_packages"`
	Copy         bool   `salt:"always_copy"`
	Present      bool   `salt:"present" default:"true"`
}

// Apply implements Operation.
func (a Venv) Apply(ctx context.Context, run *Run) error {
	return Virtualenv{a.Path, a.Python, true, a.SitePackages, a.Copy, a.Present}.Apply(ctx, run)
}

// PipPackages installs or removes packages with pip.
type PipPackages struct {
	AnyPackages
	Latest       bool        `salt:"latest"`
	Requirements string      `salt:"requirements"`
	Pip          string      `salt:"pip" default:"pip"`
	Virtualenv   string      `salt:"virtualenv"`
	Options      *value.Dict `salt:"virtualenv_kwargs"`
	Extra        string      `salt:"extra_install_args"`
}

// Apply implements Operation.
func (a PipPackages) Apply(ctx context.Context, run *Run) error {
	if a.Virtualenv != "" {
		options := a.Options.Copy()
		options.Set("path", a.Virtualenv)
		environment, err := bind.Into[Virtualenv](options)
		if err == nil {
			err = environment.Apply(ctx, run)
		}
		if err != nil || run.Dry && run.Changed {
			return err
		}
		a.Pip = path.Join(a.Virtualenv, "bin", a.Pip)
	}
	extra, err := shellquote.Split(a.Extra)
	if err != nil {
		return fmt.Errorf("extra_install_args: %w", err)
	}
	verb := []string{"uninstall", "--yes"}
	if a.Present {
		verb = append([]string{"install", flag(a.Latest, "--upgrade")}, extra...)
	}
	steps := []func() error{
		when(a.Requirements != "", func() error {
			return run.program(ctx, slices.Concat([]string{a.Pip}, verb, []string{"-r", a.Requirements})...)
		}),
		when(a.Present && len(a.Names) > 0, func() error {
			return run.state(ctx, "pip.installed", "packages",
				"pkgs", value.ListOf(a.Names), "bin_env", a.Pip, "upgrade", a.Latest, "extra_args", value.ListOf(extra))
		}),
	}
	for _, name := range a.Names {
		steps = append(steps, when(!a.Present, func() error { return run.state(ctx, "pip.removed", name, "bin_env", a.Pip) }))
	}
	return inOrder(steps...)
}
