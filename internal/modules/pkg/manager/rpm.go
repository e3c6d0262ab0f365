package manager

import (
	"cmp"
	"context"
	"slices"
	"strings"

	rpmversion "github.com/knqyf263/go-rpm-version"

	"brine/internal/call"
	"brine/internal/lang/value"
)

// rpm is the part that dnf, yum and zypper share.
type rpm struct{ env *call.Env }

const rpmFullVersion = "%|EPOCH?{%{EPOCH}:}|%{VERSION}-%{RELEASE}"

// qualify adds a foreign architecture to a name.
func (r rpm) qualify(name, architecture string) string {
	if architecture == "noarch" || architecture == r.architecture() {
		return name
	}
	return name + "." + architecture
}

func (r rpm) architecture() string {
	if native := r.env.Grain("cpuarch"); native != "armv7l" {
		return native
	}
	return "armv7hl"
}

func (r rpm) Installed(ctx context.Context) (*Inventory, error) {
	return call.Observed(r.env, databaseKey{"rpm"}, func() (*Inventory, error) {
		output, err := r.env.Tool(ctx, "rpm", "--query", "--all", "--nodigest", "--nosignature",
			"--queryformat", "%{NAME} %{ARCH} "+rpmFullVersion+"[ %{PROVIDENAME}]\n")
		inventory := newInventory()
		inventory.NativeSuffixes = []string{".noarch", "." + r.architecture()}
		for _, line := range lines(output) {
			// Signing keys are listed as packages of no architecture.
			if fields := strings.Fields(line); len(fields) >= 3 && fields[1] != "(none)" {
				inventory.add(r.qualify(fields[0], fields[1]), strings.TrimPrefix(fields[2], "0:"), fields[3:])
			}
		}
		for _, versions := range inventory.Versions {
			slices.SortFunc(versions, compareRPM)
		}
		return inventory, err
	})
}

func (rpm) Compare(a, b string) int { return compareRPM(a, b) }

// compareRPM compares releases only if both versions have one, as rpm and pacman do for a dependency.
func compareRPM(a, b string) int {
	if !strings.Contains(a, "-") || !strings.Contains(b, "-") {
		a, _, _ = strings.Cut(a, "-")
		b, _, _ = strings.Cut(b, "-")
	}
	return cmp.Compare(rpmversion.NewVersion(a).Compare(rpmversion.NewVersion(b)), 0)
}

func (rpm) FileSuffix() string { return ".rpm" }

func (r rpm) FileVersion(ctx context.Context, path string) (string, error) {
	output, err := r.env.Tool(ctx, "rpm", "--query", "--package", "--nosignature", "--queryformat", rpmFullVersion, "--", path)
	return strings.TrimPrefix(output, "0:"), err
}

func (r rpm) Files(ctx context.Context, name string) ([]string, error) {
	output, err := r.env.Tool(ctx, "rpm", "--query", "--queryformat", "[%{FILENAMES}\n]", "--", name)
	return lines(output), err
}

func (r rpm) Owner(ctx context.Context, path string) (string, error) {
	query := []string{"rpm", "--query", "--file", "--queryformat", "%{NAME}\n", "--", path}
	output, err := invocation{args: query, fine: []int{1}}.run(ctx, r.env)
	// For a path without an owner, rpm prints a sentence.
	if owner, _, _ := strings.Cut(output, "\n"); !strings.Contains(owner, " ") {
		return owner, err
	}
	return "", err
}

func (r rpm) Describe(ctx context.Context, name string) (*value.Dict, error) {
	keys := []string{"version", "release", "epoch", "arch", "vendor", "packager", "group", "license", "url", "source", "size", "summary", "description"}
	const format = "%{VERSION}\n%{RELEASE}\n%{EPOCH}\n%{ARCH}\n%{VENDOR}\n%{PACKAGER}\n%{GROUP}\n%{LICENSE}\n%{URL}\n" +
		"%{SOURCERPM}\n%{SIZE}\n%{SUMMARY}\n%{DESCRIPTION}"
	return describe(ctx, r.env, keys, "rpm", "--query", "--queryformat", format, "--", name)
}
