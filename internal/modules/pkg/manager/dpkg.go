package manager

import (
	"context"
	"slices"
	"strconv"
	"strings"

	debian "pault.ag/go/debian/version"

	"brine/internal/lang/value"
)

const dpkgStatus = "/var/lib/dpkg/status"

type dpkgEntry struct {
	name, version, architecture, provides string
	wanted, state                         string
}

func parseDpkgEntry(paragraph string) dpkgEntry {
	var entry dpkgEntry
	for line := range strings.SplitSeq(paragraph, "\n") {
		if line == "" || line[0] == ' ' {
			continue
		}
		switch field, text, _ := strings.Cut(line, ": "); field {
		case "Package":
			entry.name = text
		case "Version":
			entry.version = text
		case "Architecture":
			entry.architecture = text
		case "Provides":
			entry.provides = text
		case "Status":
			entry.wanted, _, _ = strings.Cut(text, " ")
			entry.state = text[strings.LastIndexByte(text, ' ')+1:]
		}
	}
	return entry
}

// parseDpkgStatus reads dpkg's status file. dpkg's own entry gives the native architecture.
func parseDpkgStatus(text string) *Inventory {
	inventory := newInventory()
	inventory.Residue, inventory.Selections = map[string][]string{}, make(map[string]string, 1024)
	inventory.Unfinished, inventory.NativeSuffixes = map[string][]string{}, []string{":all"}
	entries := make([]dpkgEntry, 0, 1024)
	native := ""
	for paragraph := range strings.SplitSeq(text, "\n\n") {
		if entry := parseDpkgEntry(paragraph); entry.name != "" {
			entries = append(entries, entry)
			if entry.name == "dpkg" && entry.state != "config-files" {
				native = entry.architecture
				inventory.NativeSuffixes = append(inventory.NativeSuffixes, ":"+native)
			}
		}
	}
	for _, entry := range entries {
		if !slices.Contains([]string{native, "all", ""}, entry.architecture) {
			entry.name += ":" + entry.architecture
		}
		inventory.Selections[entry.name] = entry.wanted
		switch entry.state {
		case "installed", "triggers-awaited", "triggers-pending":
			inventory.add(entry.name, entry.version, strings.Split(entry.provides, ","))
		case "not-installed":
		case "config-files":
			inventory.Residue[entry.name] = []string{entry.version}
		default:
			inventory.Residue[entry.name], inventory.Unfinished[entry.name] = []string{entry.version}, []string{entry.version}
		}
	}
	return inventory
}

func (a apt) Installed(context.Context) (*Inventory, error) {
	return readDatabase(a.env, dpkgStatus, parseDpkgStatus)
}

func (apt) Compare(a, b string) int {
	return debian.Compare(debianVersion(a), debianVersion(b))
}

// debianVersion splits a version. Unlike debian.Parse it takes those that dpkg only warns of, such as "v1".
func debianVersion(text string) debian.Version {
	var version debian.Version
	if epoch, rest, ok := strings.Cut(text, ":"); ok {
		number, _ := strconv.ParseUint(epoch, 10, 31)
		version.Epoch, text = uint(number), rest
	}
	if dash := strings.LastIndexByte(text, '-'); dash >= 0 {
		text, version.Revision = text[:dash], text[dash+1:]
	}
	version.Version = text
	return version
}

func (apt) FileSuffix() string { return ".deb" }

func (a apt) FileVersion(ctx context.Context, path string) (string, error) {
	output, err := a.env.Tool(ctx, "dpkg-deb", "--field", path, "Version")
	return strings.TrimSpace(output), err
}

func (a apt) Files(ctx context.Context, name string) ([]string, error) {
	output, err := a.env.Tool(ctx, "dpkg-query", "--listfiles", "--", name)
	// Other lines tell of diversions.
	return slices.DeleteFunc(lines(output), func(line string) bool { return line[0] != '/' }), err
}

func (a apt) Owner(ctx context.Context, path string) (string, error) {
	output, err := invocation{args: []string{"dpkg-query", "--search", "--", path}, fine: []int{1}}.run(ctx, a.env)
	for _, line := range lines(output) {
		if !strings.HasPrefix(line, "diversion by ") && !strings.HasPrefix(line, "local diversion ") {
			owner, _, _ := strings.Cut(line, ":")
			return owner, err
		}
	}
	return "", err
}

func (a apt) Describe(ctx context.Context, name string) (*value.Dict, error) {
	keys := []string{"name", "version", "architecture", "packager", "group", "vendor", "url", "source", "installed_size", "summary", "description"}
	const format = "${Package}\n${Version}\n${Architecture}\n${Maintainer}\n${Section}\n${Origin}\n${Homepage}\n" +
		"${source:Package}\n${Installed-Size}\n${binary:Summary}\n${Description}"
	return describe(ctx, a.env, keys, "dpkg-query", "--show", "--showformat", format, "--", name)
}
