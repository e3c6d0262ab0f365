package manager

import (
	"context"
	"encoding/xml"
	"fmt"
	"slices"
	"strings"

	"brine/internal/host/safefile"
	"brine/internal/lang/value"
)

type zypper struct{ rpm }

// Exit codes of zypper that are not failures.
const (
	zypperRebootNeeded  = 102
	zypperRestartNeeded = 103
	zypperNotFound      = 104
	zypperRepoSkipped   = 106
)

func (zypper) command(options Options, args ...[]string) invocation {
	return invocation{
		environment: options.Env,
		fine:        []int{zypperRebootNeeded, zypperRestartNeeded, zypperRepoSkipped},
		args: slices.Concat([]string{"zypper", "--non-interactive", "--no-refresh"},
			when(options.SkipVerify, "--no-gpg-checks"), slices.Concat(args...)),
	}
}

func (z zypper) transact(ctx context.Context, options Options, verb string, args ...[]string) error {
	run := z.command(options, []string{verb, "--auto-agree-with-licenses"},
		options.recommends("--recommends", "--no-recommends"),
		when(options.DownloadOnly, "--download-only"), slices.Concat(args...))
	run.changes = true
	return run.do(ctx, z.env)
}

func (z zypper) Refresh(ctx context.Context, options Options) (value.Value, error) {
	run := z.command(options, []string{"refresh"})
	run.args = slices.DeleteFunc(run.args, func(word string) bool { return word == "--no-refresh" })
	return true, run.do(ctx, z.env)
}

type zypperPackage struct {
	Name         string `xml:"name,attr"`
	Edition      string `xml:"edition,attr"`
	Architecture string `xml:"arch,attr"`
}

// query returns the packages that a search or a list of updates found.
func (z zypper) query(ctx context.Context, options Options, verb string, args ...string) ([]zypperPackage, error) {
	run := z.command(options, []string{"--xmlout", verb, "--type", "package"}, when(options.FromRepo != "", "--repo", options.FromRepo), args)
	run.fine = append(run.fine, zypperNotFound)
	output, err := run.run(ctx, z.env)
	if err != nil {
		return nil, err
	}
	var stream struct {
		Found   []zypperPackage `xml:"search-result>solvable-list>solvable"`
		Updates []zypperPackage `xml:"update-status>update-list>update"`
	}
	if err := xml.Unmarshal([]byte(output), &stream); err != nil {
		return nil, fmt.Errorf("cannot read zypper's answer: %w", err)
	}
	return append(stream.Found, stream.Updates...), nil
}

func (z zypper) Offers(ctx context.Context, names []string, options Options) (map[string]Offer, error) {
	found, err := z.query(ctx, options, "search", append([]string{"--details", "--match-exact", "--"}, names...)...)
	offers := map[string]Offer{}
	for _, each := range found {
		offer(offers, z.qualify(each.Name, each.Architecture), each.Edition, compareRPM)
	}
	return offers, err
}

func (z zypper) Install(ctx context.Context, targets []Target, options Options) error {
	return z.transact(ctx, options, "install",
		when(options.FromRepo != "", "--from", options.FromRepo),
		when(anyDowngrade(targets), "--oldpackage"),
		when(anyReinstall(targets), "--force"),
		[]string{"--"}, spell(targets, "="))
}

func (z zypper) Remove(ctx context.Context, targets []Target, _ bool, options Options) error {
	run := z.command(options, []string{"remove", "--"}, spell(targets, "="))
	run.changes = true
	return run.do(ctx, z.env)
}

func (z zypper) Upgrades(ctx context.Context, options Options) (map[string]string, error) {
	found, err := z.query(ctx, options, "list-updates")
	upgrades := map[string]string{}
	for _, each := range found {
		upgrades[z.qualify(each.Name, each.Architecture)] = each.Edition
	}
	return upgrades, err
}

func (z zypper) Upgrade(ctx context.Context, options Options) error {
	if options.DistUpgrade {
		return z.transact(ctx, options, "dist-upgrade", when(options.FromRepo != "", "--from", options.FromRepo))
	}
	return z.transact(ctx, options, "update", when(options.FromRepo != "", "--repo", options.FromRepo))
}

func (zypper) Holds(context.Context) ([]string, error) {
	text, err := safefile.ReadText("/etc/zypp/locks")
	if safefile.IsMissing(err) {
		return nil, nil
	}
	var held []string
	for _, line := range lines(text) {
		if name, ok := strings.CutPrefix(line, "solvable_name:"); ok {
			held = append(held, strings.TrimSpace(name))
		}
	}
	return held, err
}

func (z zypper) SetHold(ctx context.Context, names []string, held bool) error {
	verb := "removelock"
	if held {
		verb = "addlock"
	}
	return z.command(Options{}, []string{verb, "--"}, names).do(ctx, z.env)
}
