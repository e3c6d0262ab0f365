package manager

import (
	"context"
	"slices"
	"strings"

	"brine/internal/call"
	"brine/internal/lang/value"
)

type pacman struct{ env *call.Env }

func (p pacman) transact(ctx context.Context, options Options, args ...[]string) error {
	words := slices.Concat([]string{"pacman", "--noconfirm"}, when(options.DownloadOnly, "--downloadonly"), slices.Concat(args...))
	return invocation{args: words, environment: options.Env, changes: true}.do(ctx, p.env)
}

// query returns the lines of a query. pacman exits with 1 when nothing matches.
func (p pacman) query(ctx context.Context, args ...string) ([]string, error) {
	output, err := invocation{args: append([]string{"pacman", "--query"}, args...), fine: []int{1}}.run(ctx, p.env)
	return lines(output), err
}

func (p pacman) Installed(ctx context.Context) (*Inventory, error) {
	return call.Observed(p.env, databaseKey{"pacman"}, func() (*Inventory, error) {
		rows, err := p.query(ctx, "--info")
		inventory := newInventory()
		var name, version string
		for _, row := range rows {
			switch field, text, _ := strings.Cut(row, ": "); strings.TrimRight(field, " ") {
			case "Name":
				name = text
			case "Version":
				version = text
			case "Provides":
				inventory.add(name, version, strings.Fields(strings.TrimPrefix(text, "None")))
			}
		}
		return inventory, err
	})
}

func (pacman) Compare(a, b string) int {
	return compareRPM(markPrereleases(a), markPrereleases(b))
}

// markPrereleases spells a version for rpm. To pacman, letters straight after a digit come before the bare number.
func markPrereleases(version string) string {
	var marked strings.Builder
	afterDigit := false
	for _, char := range version {
		if afterDigit && (char >= 'a' && char <= 'z' || char >= 'A' && char <= 'Z') {
			marked.WriteByte('~')
		}
		marked.WriteRune(char)
		afterDigit = char >= '0' && char <= '9'
	}
	return marked.String()
}

func (p pacman) Refresh(ctx context.Context, options Options) (value.Value, error) {
	return true, invocation{args: []string{"pacman", "--sync", "--refresh"}, environment: options.Env}.do(ctx, p.env)
}

func (p pacman) Offers(ctx context.Context, names []string, options Options) (map[string]Offer, error) {
	output, err := p.env.Tool(ctx, append([]string{"pacman", "--sync", "--list", "--"}, when(options.FromRepo != "", options.FromRepo)...)...)
	offers := map[string]Offer{}
	// REPOSITORY NAME VERSION. The first repository wins.
	for _, row := range slices.Backward(lines(output)) {
		if fields := strings.Fields(row); len(fields) >= 3 && slices.Contains(names, fields[1]) {
			offers[fields[1]] = Offer{Candidate: fields[2], Versions: fields[2:3]}
		}
	}
	return offers, err
}

func (p pacman) Install(ctx context.Context, targets []Target, options Options) error {
	words, needed := spell(targets, "="), when(!anyReinstall(targets), "--needed")
	if targets[0].File != "" {
		return p.transact(ctx, options, []string{"--upgrade"}, needed, []string{"--"}, words)
	}
	if options.FromRepo != "" {
		for i, word := range words {
			words[i] = options.FromRepo + "/" + word
		}
	}
	// Arch does not support new lists with old packages.
	everything := options.Refreshed
	if options.SysUpgrade != nil {
		everything = *options.SysUpgrade
	}
	return p.transact(ctx, options, []string{"--sync"}, needed, when(everything, "--sysupgrade"), []string{"--"}, words)
}

func (p pacman) Remove(ctx context.Context, targets []Target, purge bool, options Options) error {
	args := slices.Concat([]string{"--remove"}, when(purge, "--recursive", "--nosave"), []string{"--"})
	for _, target := range targets {
		args = append(args, target.Name)
	}
	return p.transact(ctx, options, args)
}

func (p pacman) Upgrades(ctx context.Context, _ Options) (map[string]string, error) {
	rows, err := p.query(ctx, "--upgrades")
	upgrades := map[string]string{}
	for _, row := range rows {
		// NAME OLD -> NEW, and then "[ignored]" if it is.
		if fields := strings.Fields(row); len(fields) == 4 {
			upgrades[fields[0]] = fields[3]
		}
	}
	return upgrades, err
}

func (p pacman) Upgrade(ctx context.Context, options Options) error {
	return p.transact(ctx, options, []string{"--sync", "--sysupgrade"})
}

func (p pacman) Unneeded(ctx context.Context) ([]string, error) {
	return p.query(ctx, "--deps", "--unrequired", "--quiet")
}

func (p pacman) Files(ctx context.Context, name string) ([]string, error) {
	return p.query(ctx, "--list", "--quiet", "--", name)
}

func (p pacman) Owner(ctx context.Context, path string) (string, error) {
	owners, err := p.query(ctx, "--owns", "--quiet", "--", path)
	return strings.Join(owners, ", "), err
}

func (pacman) FileSuffix() string { return "" }

func (p pacman) FileVersion(ctx context.Context, path string) (string, error) {
	output, err := p.env.Tool(ctx, "pacman", "--query", "--file", "--", path)
	_, version, _ := strings.Cut(strings.TrimSpace(output), " ")
	return version, err
}
