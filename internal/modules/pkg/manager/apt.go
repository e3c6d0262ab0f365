package manager

import (
	"context"
	"slices"
	"strings"
	"time"

	"brine/internal/call"
	"brine/internal/host/safefile"
	"brine/internal/lang/value"
)

type apt struct{ env *call.Env }

// get returns a run of apt-get that asks nothing.
func (apt) get(options Options, args ...[]string) invocation {
	conffiles := []string{"-o", "DPkg::Options::=--force-confold", "-o", "DPkg::Options::=--force-confdef"}
	if options.ForceConfNew {
		conffiles = []string{"-o", "DPkg::Options::=--force-confnew"}
	}
	quiet := []string{"DEBIAN_FRONTEND=noninteractive", "APT_LISTBUGS_FRONTEND=none", "APT_LISTCHANGES_FRONTEND=none", "UCF_FORCE_CONFFOLD=1"}
	return invocation{
		changes:     true,
		environment: append(quiet, options.Env...),
		args: slices.Concat([]string{"apt-get", "-q", "-y"}, conffiles,
			options.recommends("--install-recommends", "--no-install-recommends"),
			when(options.FromRepo != "", "-t", options.FromRepo),
			when(options.SkipVerify || options.ForceYes, "--allow-unauthenticated"),
			when(options.ForceYes, "--allow-downgrades", "--allow-remove-essential", "--allow-change-held-packages"),
			when(options.DownloadOnly, "--download-only"),
			slices.Concat(args...)),
	}
}

func (a apt) Refresh(ctx context.Context, options Options) (value.Value, error) {
	fetched := &value.Dict{}
	if time.Since(safefile.Stat("/var/lib/apt/lists").Modified) < time.Duration(options.CacheValidTime)*time.Second {
		return fetched, nil
	}
	update := append([]string{"apt-get", "-q", "update"}, when(options.Strict, "-o", "APT::Update::Error-Mode=any")...)
	output, err := invocation{args: update, environment: options.Env}.run(ctx, a.env)
	for _, line := range lines(output) {
		status, source, _ := strings.Cut(line, " ")
		switch status, _, _ = strings.Cut(status, ":"); status {
		case "Get":
			if size := strings.LastIndex(source, " ["); size >= 0 && strings.HasSuffix(source, "B]") {
				source = source[:size]
			}
			fetched.Set(source, true)
		case "Ign", "Err":
			fetched.Set(source, false)
		case "Hit":
			fetched.Set(source, nil)
		}
	}
	return fetched, err
}

func (a apt) Offers(ctx context.Context, names []string, options Options) (map[string]Offer, error) {
	release := when(options.FromRepo != "", "-o", "APT::Default-Release="+options.FromRepo)
	output, err := a.env.Tool(ctx, slices.Concat([]string{"apt-cache", "-q"}, release, []string{"policy", "--"}, names)...)
	return parseAptPolicy(output), err
}

func parseAptPolicy(output string) map[string]Offer {
	offers, name := map[string]Offer{}, ""
	for _, line := range lines(output) {
		known := offers[name]
		switch fields := strings.Fields(strings.Replace(line, " *** ", "     ", 1)); {
		case line[0] != ' ':
			name = strings.TrimSuffix(line, ":")
		case len(fields) != 2 || fields[1] == "(none)":
		case fields[0] == "Candidate:":
			known.Candidate = fields[1]
			offers[name] = known
		case strings.Trim(fields[1], "-0123456789") == "" && !strings.HasSuffix(fields[0], ":"):
			// A version and its priority. The lines below it have the priority first.
			known.Versions = append(known.Versions, fields[0])
			offers[name] = known
		}
	}
	return offers
}

func (a apt) Install(ctx context.Context, targets []Target, options Options) error {
	return a.get(options,
		when(anyDowngrade(targets), "--allow-downgrades"),
		when(anyReinstall(targets), "--reinstall"),
		when(options.OnlyUpgrade, "--only-upgrade"),
		[]string{"install", "--"}, spell(targets, "=")).do(ctx, a.env)
}

func (a apt) Remove(ctx context.Context, targets []Target, purge bool, options Options) error {
	args := append(when(purge, "--purge"), "remove", "--")
	for _, target := range targets {
		args = append(args, target.Name)
	}
	return a.get(options, args).do(ctx, a.env)
}

func upgradeVerb(options Options) []string {
	if options.DistUpgrade {
		return []string{"dist-upgrade"}
	}
	return []string{"upgrade"}
}

// simulate returns what follows one kind of step, "Inst" or "Remv", in a dry run.
func (a apt) simulate(ctx context.Context, options Options, step string, verb []string) ([]string, error) {
	dryRun := a.get(options, []string{"--simulate"}, verb)
	dryRun.changes = false
	output, err := dryRun.run(ctx, a.env)
	var steps []string
	for _, line := range lines(output) {
		if rest, ok := strings.CutPrefix(line, step+" "); ok {
			steps = append(steps, rest)
		}
	}
	return steps, err
}

func (a apt) Upgrades(ctx context.Context, options Options) (map[string]string, error) {
	steps, err := a.simulate(ctx, options, "Inst", upgradeVerb(options))
	upgrades := map[string]string{}
	for _, step := range steps {
		// NAME [OLD] (NEW ORIGIN [ARCHITECTURE])
		name, _, _ := strings.Cut(step, " ")
		_, offered, _ := strings.Cut(step, "(")
		upgrades[name], _, _ = strings.Cut(offered, " ")
	}
	return upgrades, err
}

func (a apt) Upgrade(ctx context.Context, options Options) error {
	return a.get(options, upgradeVerb(options)).do(ctx, a.env)
}

func (a apt) Unneeded(ctx context.Context) ([]string, error) {
	steps, err := a.simulate(ctx, Options{}, "Remv", []string{"autoremove"})
	for i, step := range steps {
		steps[i], _, _ = strings.Cut(step, " ")
	}
	return steps, err
}

func (a apt) Holds(ctx context.Context) ([]string, error) {
	inventory, err := a.Installed(ctx)
	if err != nil {
		return nil, err
	}
	var held []string
	for name, wanted := range inventory.Selections {
		if wanted == "hold" {
			held = append(held, name)
		}
	}
	slices.Sort(held)
	return held, nil
}

func (a apt) SetHold(ctx context.Context, names []string, held bool) error {
	verb := "unhold"
	if held {
		verb = "hold"
	}
	return invocation{args: append([]string{"apt-mark", verb, "--"}, names...)}.do(ctx, a.env)
}
