package ops

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// AptRepo adds or removes a line of apt's sources.
type AptRepo struct {
	Line    string `salt:"src,required"`
	Present bool   `salt:"present" default:"true"`
	File    string `salt:"filename"`
}

// Apply implements Operation.
func (a AptRepo) Apply(ctx context.Context, run *Run) error {
	if !a.Present {
		return run.state(ctx, "pkgrepo.absent", a.Line)
	}
	return run.state(ctx, "pkgrepo.managed", a.Line, "file", flag(a.File != "", "/etc/apt/sources.list.d/"+a.File+".list"), "refresh", false)
}

// AptPPA adds or removes a Launchpad archive.
type AptPPA struct {
	Name    string `salt:"src,required"`
	Present bool   `salt:"present" default:"true"`
}

// Apply implements Operation.
func (a AptPPA) Apply(ctx context.Context, run *Run) error {
	return run.program(ctx, "apt-add-repository", "-y", flag(!a.Present, "--remove"), a.Name)
}

// AptKey makes apt trust a key, from a URL, a file on the host or a key server.
type AptKey struct {
	Source string   `salt:"src"`
	Server string   `salt:"keyserver"`
	IDs    []string `salt:"keyid"`
}

// Apply implements Operation. Current releases lack apt-key, so the key becomes a file of trusted.gpg.d.
func (a AptKey) Apply(ctx context.Context, run *Run) error {
	if a.Source == "" && (a.Server == "" || len(a.IDs) == 0) {
		return errors.New("give `src`, or `keyserver` and `keyid`")
	}
	keyring := fmt.Sprintf("/etc/apt/trusted.gpg.d/brine-%.8x", sha256.Sum256([]byte(a.Source+strings.Join(a.IDs, " "))))
	if found, err := run.holds(ctx, "sh", "-c", `[ -s "$0.asc" ] || [ -s "$0.gpg" ]`, keyring); found || err != nil {
		return err
	}
	return run.withScratch(ctx, func(scratch string) error {
		gpg := shellquote.Join("gpg", "--batch", "--homedir", path.Dir(scratch))
		fetch := func() error { return run.state(ctx, "file.managed", scratch, "source", a.Source, "skip_verify", true) }
		if a.Source == "" {
			line := fmt.Sprintf(
				"%s --keyserver %s --recv-keys %s && %[1]s --export >%[4]s",
				gpg,
				shellquote.Join(a.Server),
				shellquote.Join(a.IDs...),
				shellquote.Join(scratch),
			)
			fetch = func() error { return run.Command(ctx, line, line) }
		}
		return inOrder(fetch, func() error { return a.install(ctx, run, scratch, keyring) })
	})
}

// install refuses what is no key, such as a server's error page, since a keyring that is there is never fetched again.
func (a AptKey) install(ctx context.Context, run *Run, fetched, keyring string) error {
	const publicKeyPackets = "\x98\x99\x9a\xc6" // The bytes that one can start with, from RFC 4880, 4.2.
	text, _, err := run.readFile(ctx, fetched)
	switch {
	case err != nil:
		return err
	case strings.Contains(text, "BEGIN PGP PUBLIC KEY BLOCK"):
		keyring += ".asc"
	case text != "" && strings.IndexByte(publicKeyPackets, text[0]) >= 0:
		keyring += ".gpg"
	default:
		return errors.New("what was fetched is not an OpenPGP key")
	}
	return run.state(ctx, "file.managed", keyring, "source", fetched, "mode", "644")
}

// AptDeb installs or removes the package in a .deb file, from a URL or on the host.
type AptDeb struct {
	Source  string       `salt:"src,required"`
	Present bool         `salt:"present" default:"true"`
	_       bind.Ignored `salt:"force"`
}

// Apply implements Operation.
func (a AptDeb) Apply(ctx context.Context, run *Run) error {
	// The file must be looked at before anything is known, so fetching it is no change.
	look := &Run{Globals: run.Globals, Host: run.Host}
	if strings.Contains(a.Source, "://") {
		cached, err := look.query(ctx, "cp.cache_file", a.Source)
		a.Source = value.Str(cached)
		if err != nil {
			return err
		}
	}
	fields, err := look.Read(ctx, shellquote.Join("dpkg-deb", "-W", "--showformat", `${Package}\n${Version}\n`, a.Source))
	if err != nil || len(fields) != 2 {
		return cmp.Or(err, errors.New(a.Source+" is not a package"))
	}
	if !a.Present {
		return run.state(ctx, "pkg.removed", fields[0])
	}
	if installed, err := run.query(ctx, "pkg.version", fields[0]); err != nil || installed == fields[1] {
		return err
	}
	return run.state(ctx, "pkg.installed", fields[0], "sources", value.NewList(value.DictOf(fields[0], a.Source)), "reinstall", true, "refresh", false)
}

// RPMRepo adds or removes a repository of dnf or yum. src is the URL of a .repo file, or a name to go with baseurl.
type RPMRepo struct {
	Source      string `salt:"src,required"`
	Present     bool   `salt:"present" default:"true"`
	BaseURL     string `salt:"baseurl"`
	Description string `salt:"description"`
	Enabled     bool   `salt:"enabled" default:"true"`
	Check       bool   `salt:"gpgcheck" default:"true"`
	Key         string `salt:"gpgkey"`
}

// Apply implements Operation.
func (a RPMRepo) Apply(ctx context.Context, run *Run) error {
	file := "/etc/yum.repos.d/" + strings.TrimSuffix(path.Base(a.Source), ".repo") + ".repo"
	switch {
	case !a.Present:
		return run.state(ctx, "file.absent", file)
	case strings.Contains(a.Source, "://"):
		return Download{Source: a.Source, Destination: file}.Apply(ctx, run)
	case a.BaseURL == "":
		return errors.New("give `baseurl`, or the URL of a .repo file as `src`")
	}
	digit := map[bool]int{true: 1}
	text := fmt.Sprintf(
		"[%s]\nname=%s\nbaseurl=%s\nenabled=%d\ngpgcheck=%d\n",
		a.Source,
		cmp.Or(a.Description, a.Source),
		a.BaseURL,
		digit[a.Enabled],
		digit[a.Check],
	)
	return run.state(ctx, "file.managed", file, "contents", text+flag(a.Key != "", "gpgkey="+a.Key+"\n"), "makedirs", true)
}

// RPMKey makes rpm trust a key, from a URL or a file on the host. It always counts as a change.
type RPMKey struct {
	Source string `salt:"src,required"`
}

// Apply implements Operation.
func (a RPMKey) Apply(ctx context.Context, run *Run) error {
	return run.program(ctx, "rpm", "--import", a.Source)
}

// BareRepo makes or removes a bare git repository.
type BareRepo struct {
	Path string `salt:"path,required"`
	ownership
	Present bool `salt:"present" default:"true"`
}

// Apply implements Operation.
func (a BareRepo) Apply(ctx context.Context, run *Run) (err error) {
	if a.Path, err = run.absolute(ctx, a.Path); err != nil {
		return err
	}
	head, err := run.inspect(ctx, path.Join(a.Path, "HEAD"))
	if err == nil && head == nil && a.Present {
		err = run.program(ctx, "git", "init", "--bare", a.Path)
	}
	if err != nil {
		return err
	}
	return Directory{Path: a.Path, Present: a.Present, access: access{ownership: a.ownership}, Recursive: true}.Apply(ctx, run)
}

// GitRepo clones a repository, or brings a clone up to date.
type GitRepo struct {
	Source      string `salt:"src,required"`
	Destination string `salt:"dest,required"`
	Branch      string `salt:"branch"`
	Pull        bool   `salt:"pull" default:"true"`
	Rebase      bool   `salt:"rebase"`
	ownership
	ScanKeys   bool `salt:"ssh_keyscan"`
	Submodules bool `salt:"update_submodules"`
	Recursive  bool `salt:"recursive_submodules"`
}

// Apply implements Operation. A pull counts as a change only if it moved the branch.
func (a GitRepo) Apply(ctx context.Context, run *Run) (err error) {
	if a.Destination, err = run.absolute(ctx, a.Destination); err != nil {
		return err
	}
	// The clone may belong to `user`, and git refuses another's unless told.
	git := func(args ...string) []string {
		return slices.Concat([]string{"git", "-c", "safe.directory=" + a.Destination, "-C", a.Destination}, args)
	}
	head := func() (string, error) {
		output, err := run.Probe(
			ctx,
			"[ -e "+shellquote.Join(a.Destination+"/.git")+" ] && "+shellquote.Join(git("rev-parse", "HEAD", "--abbrev-ref", "HEAD")...),
		)
		return output.Stdout, err
	}
	before, err := head()
	cloned, changedBefore := before != "", run.Changed
	step := func(wanted bool, args ...string) func() error {
		return when(wanted, func() error { return run.program(ctx, args...) })
	}
	switches := cloned && a.Branch != "" && !strings.HasSuffix(before, "\n"+a.Branch+"\n")
	err = inOrder(
		func() error { return err },
		when(a.ScanKeys, func() error { return a.scanKeys(ctx, run) }),
		step(!cloned, "git", "clone", flag(a.Branch != "", "--branch"), a.Branch, "--", a.Source, a.Destination),
		step(switches, git("fetch")...),
		step(switches, git("checkout", a.Branch, "--")...),
		when(cloned && a.Pull, func() error {
			// A tag leaves no branch to pull.
			if now, err := head(); err != nil || strings.HasSuffix(now, "\nHEAD\n") {
				return err
			}
			return run.program(ctx, git("pull", flag(a.Rebase, "--rebase"))...)
		}),
		step(a.Submodules, git("submodule", "update", "--init", flag(a.Recursive, "--recursive"))...),
	)
	if err != nil || run.Dry {
		return err
	}
	after, err := head()
	run.Changed = changedBefore || after != before
	if err != nil || a.ownership == (ownership{}) {
		return err
	}
	return Directory{Path: a.Destination, Present: true, access: access{ownership: a.ownership}, Recursive: true}.Apply(ctx, run)
}

func (a GitRepo) scanKeys(ctx context.Context, run *Run) error {
	_, rest, ok := strings.Cut(a.Source, "@")
	host, _, _ := strings.Cut(strings.ReplaceAll(rest, "/", ":"), ":")
	if !ok || host == "" || strings.HasPrefix(host, "-") {
		return errors.New("ssh_keyscan needs a source of the form user@host:path")
	}
	if known, err := run.holds(ctx, "ssh-keygen", "-F", host); known || err != nil {
		return err
	}
	line := "umask 077; mkdir -p ~/.ssh && ssh-keyscan " + shellquote.Join(host) + " >>~/.ssh/known_hosts"
	return run.Command(ctx, line, line)
}

// GitConfig sets an option of git, for one repository, the user or the system.
type GitConfig struct {
	Key    string `salt:"key,required"`
	Value  string `salt:"value,required"`
	Multi  bool   `salt:"multi_value"`
	Repo   string `salt:"repo"`
	System bool   `salt:"system"`
}

// Apply implements Operation.
func (a GitConfig) Apply(ctx context.Context, run *Run) error {
	command := []string{"git", "config", "--global"}
	if a.Repo != "" {
		command = []string{"git", "-C", a.Repo, "config", "--local"}
	} else if a.System {
		command[2] = "--system"
	}
	output, err := run.Probe(ctx, shellquote.Join(append(command, "--get-all", "--", a.Key)...))
	if have := lines(output.Stdout); err != nil || slices.Contains(have, a.Value) && (a.Multi || len(have) == 1) {
		return err
	}
	action := "--replace-all"
	if a.Multi {
		action = "--add"
	}
	line := shellquote.Join(append(command, action, "--", a.Key, a.Value)...)
	return run.Command(ctx, line, line)
}
