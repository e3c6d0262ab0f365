package manager

import (
	"context"
	"errors"
	"slices"
	"strings"

	"brine/internal/lang/value"
)

// dnf drives dnf, or yum where that is all there is.
type dnf struct{ rpm }

func (d dnf) isYum() bool { return d.env.Which("dnf") == "" }

func (d dnf) command(options Options, args ...string) invocation {
	words := []string{"dnf", "--quiet", "--assumeyes"}
	if d.isYum() {
		words[0] = "yum"
	}
	if options.FromRepo != "" {
		options.DisableRepo, options.EnableRepo = []string{"*"}, []string{options.FromRepo}
	}
	for _, repository := range options.DisableRepo {
		words = append(words, "--disablerepo="+repository)
	}
	for _, repository := range options.EnableRepo {
		words = append(words, "--enablerepo="+repository)
	}
	for _, setting := range slices.Concat(options.SetOpt, options.recommends("install_weak_deps=True", "install_weak_deps=False")) {
		words = append(words, "--setopt="+setting)
	}
	return invocation{environment: options.Env, args: slices.Concat(words,
		when(options.DisableExcludes != "", "--disableexcludes="+options.DisableExcludes),
		when(options.SkipVerify, "--nogpgcheck"), args)}
}

func (d dnf) transact(ctx context.Context, options Options, verb string, targets []Target) error {
	for i, target := range targets {
		// A name with a foreign architecture is spelled NAME-VERSION.ARCHITECTURE.
		if name, ok := strings.CutSuffix(target.Name, ".i686"); ok && target.Version != "" {
			targets[i].Name, targets[i].Version = name, target.Version+".i686"
		}
	}
	run := d.command(options, slices.Concat([]string{verb}, when(options.DownloadOnly, "--downloadonly"), spell(targets, "-"))...)
	run.changes = true
	return run.do(ctx, d.env)
}

func (d dnf) Refresh(ctx context.Context, options Options) (value.Value, error) {
	if err := d.command(options, "clean", "expire-cache").do(ctx, d.env); err != nil {
		return nil, err
	}
	return true, d.command(options, "makecache").do(ctx, d.env)
}

// list reads a table of NAME.ARCHITECTURE, VERSION and REPOSITORY, whose rows may be wrapped.
func (d dnf) list(ctx context.Context, options Options, args ...string) (map[string]Offer, error) {
	output, err := d.command(options, append([]string{"list"}, args...)...).run(ctx, d.env)
	if err != nil && strings.Contains(strings.ToLower(err.Error()), "no matching packages") {
		err = nil
	}
	var cells []string
	inTable := false
	for _, line := range lines(output) {
		words := strings.Fields(line)
		if len(words) == 2 && line[0] != ' ' && slices.Contains([]string{"packages", "upgrades"}, strings.ToLower(words[1])) {
			inTable = true
		} else if inTable {
			cells = append(cells, words...)
		}
	}
	offers := map[string]Offer{}
	for row := range slices.Chunk(cells, 3) {
		if dot := strings.LastIndexByte(row[0], '.'); dot > 0 && len(row) == 3 {
			offer(offers, d.qualify(row[0][:dot], row[0][dot+1:]), strings.TrimPrefix(row[1], "0:"), compareRPM)
		}
	}
	return offers, err
}

func (d dnf) Offers(ctx context.Context, names []string, options Options) (map[string]Offer, error) {
	return d.list(ctx, options, append([]string{"--showduplicates"}, names...)...)
}

func (d dnf) Install(ctx context.Context, targets []Target, options Options) error {
	byVerb := map[string][]Target{}
	for _, target := range targets {
		verb := "install"
		if target.Reinstall {
			verb = "reinstall"
		} else if target.Downgrade && d.isYum() {
			verb = "downgrade"
		}
		byVerb[verb] = append(byVerb[verb], target)
	}
	for _, verb := range []string{"install", "downgrade", "reinstall"} {
		if len(byVerb[verb]) > 0 {
			if err := d.transact(ctx, options, verb, byVerb[verb]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d dnf) Remove(ctx context.Context, targets []Target, _ bool, options Options) error {
	return d.transact(ctx, options, "remove", slices.Clone(targets))
}

func (d dnf) Upgrades(ctx context.Context, options Options) (map[string]string, error) {
	scope := "--upgrades"
	if d.isYum() {
		scope = "updates"
	}
	offers, err := d.list(ctx, options, scope)
	upgrades := map[string]string{}
	for name, offered := range offers {
		upgrades[name] = offered.Candidate
	}
	return upgrades, err
}

func (d dnf) Upgrade(ctx context.Context, options Options) error {
	return d.transact(ctx, options, "upgrade", nil)
}

func (d dnf) Unneeded(ctx context.Context) ([]string, error) {
	output, err := d.command(Options{}, "repoquery", "--unneeded", "--queryformat", "%{name}\n").run(ctx, d.env)
	return lines(output), err
}

var errNoVersionlock = errors.New("holding packages needs the versionlock plugin of dnf or yum")

func (d dnf) Holds(ctx context.Context) ([]string, error) {
	output, err := d.command(Options{}, "versionlock", "list").run(ctx, d.env)
	if err != nil {
		return nil, errors.Join(errNoVersionlock, err)
	}
	var held []string
	for _, line := range lines(output) {
		// dnf 5 names the package, dnf 4 prints NAME-EPOCH:VERSION-RELEASE.*, and yum EPOCH:NAME-VERSION-RELEASE.*
		if name, ok := strings.CutPrefix(line, "Package name: "); ok {
			held = append(held, name)
		} else if parts := strings.Split(line, "-"); len(parts) >= 3 && strings.HasSuffix(line, ".*") && line[0] != '!' {
			held = append(held, WithoutEpoch(strings.Join(parts[:len(parts)-2], "-")))
		}
	}
	return held, nil
}

func (d dnf) SetHold(ctx context.Context, names []string, held bool) error {
	args := []string{"versionlock", "delete"}
	if held {
		args[1] = "add"
	}
	for _, name := range names {
		if !held && d.isYum() {
			name = "*:" + name + "-[0-9]*"
		}
		args = append(args, name)
	}
	return d.command(Options{}, args...).do(ctx, d.env)
}
