package manager

import (
	"cmp"
	"context"
	"slices"
	"strings"

	apkversion "github.com/knqyf263/go-apk-version"

	"brine/internal/call"
	"brine/internal/lang/value"
)

type apk struct{ env *call.Env }

func (a apk) transact(ctx context.Context, options Options, verb string, args ...[]string) error {
	words := slices.Concat([]string{"apk", verb},
		when(options.FromRepo != "", "--repository", options.FromRepo),
		when(options.SkipVerify, "--allow-untrusted"), slices.Concat(args...))
	return invocation{args: words, environment: options.Env}.do(ctx, a.env)
}

func (a apk) Installed(context.Context) (*Inventory, error) {
	return readDatabase(a.env, "/lib/apk/db/installed", parseApkDatabase)
}

func parseApkDatabase(text string) *Inventory {
	inventory := newInventory()
	for paragraph := range strings.SplitSeq(text, "\n\n") {
		var name, version, provides string
		for line := range strings.SplitSeq(paragraph, "\n") {
			switch field, text, _ := strings.Cut(line, ":"); field {
			case "P":
				name = text
			case "V":
				version = text
			case "p":
				provides = text
			}
		}
		if name != "" {
			inventory.add(name, version, strings.Fields(provides))
		}
	}
	return inventory
}

func (apk) Compare(a, b string) int {
	return cmp.Compare(apkversion.Version(a).Compare(apkversion.Version(b)), 0)
}

func (a apk) Refresh(ctx context.Context, options Options) (value.Value, error) {
	return true, a.transact(ctx, options, "update")
}

func (a apk) Offers(ctx context.Context, names []string, options Options) (map[string]Offer, error) {
	output, err := a.env.Tool(ctx, slices.Concat([]string{"apk", "policy"}, when(options.FromRepo != "", "--repository", options.FromRepo), names)...)
	offers, name := map[string]Offer{}, ""
	for _, line := range lines(output) {
		// "NAME policy:", then "  VERSION:" above the places that have it.
		if heading, ok := strings.CutSuffix(line, " policy:"); ok {
			name = heading
		} else if version, ok := strings.CutSuffix(line, ":"); ok && !strings.HasPrefix(line, "   ") {
			offer(offers, name, strings.TrimSpace(version), a.Compare)
		}
	}
	return offers, err
}

func (a apk) Install(ctx context.Context, targets []Target, options Options) error {
	targets = slices.Clone(targets)
	upgrade := false
	var again []string
	for i, target := range targets {
		// apk would keep a version as a pin, and so block later upgrades.
		if target.Newest {
			targets[i].Version, upgrade = "", true
		}
		if target.Reinstall {
			again = append(again, target.Name)
		}
	}
	if err := a.transact(ctx, options, "add", when(upgrade, "--upgrade"), spell(targets, "=")); err != nil || again == nil {
		return err
	}
	return a.transact(ctx, options, "fix", []string{"--reinstall"}, again)
}

func (a apk) Remove(ctx context.Context, targets []Target, purge bool, options Options) error {
	args := when(purge, "--purge")
	for _, target := range targets {
		args = append(args, target.Name)
	}
	return a.transact(ctx, options, "del", args)
}

// apkName returns the name in NAME-VERSION-rRELEASE.
func apkName(full string) string {
	parts := strings.Split(full, "-")
	return strings.Join(parts[:max(len(parts)-2, 0)], "-")
}

func (a apk) Upgrades(ctx context.Context, _ Options) (map[string]string, error) {
	output, err := a.env.Tool(ctx, "apk", "version", "--limit", "<")
	upgrades := map[string]string{}
	for _, line := range lines(output) {
		if fields := strings.Fields(line); len(fields) >= 3 && fields[1] == "<" {
			upgrades[apkName(fields[0])] = fields[2]
		}
	}
	return upgrades, err
}

func (a apk) Upgrade(ctx context.Context, options Options) error {
	return a.transact(ctx, options, "upgrade")
}

func (a apk) Files(ctx context.Context, name string) ([]string, error) {
	output, err := a.env.Tool(ctx, "apk", "info", "--quiet", "--contents", name)
	paths := lines(output)
	for i, path := range paths {
		paths[i] = "/" + path
	}
	return paths, err
}

func (a apk) Owner(ctx context.Context, path string) (string, error) {
	output, err := invocation{args: []string{"apk", "info", "--who-owns", "--", path}, fine: []int{1}}.run(ctx, a.env)
	_, owner, _ := strings.Cut(strings.TrimSpace(output), " is owned by ")
	return apkName(owner), err
}

func (apk) FileSuffix() string { return ".apk" }
