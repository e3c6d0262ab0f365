package ops

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"github.com/kballard/go-shellquote"

	"brine/internal/lang/value"
	"brine/internal/lang/yaml"
)

// Grain is a fact that one of the host's grains holds.
type Grain struct{}

// Read implements Fact.
func (Grain) Read(ctx context.Context, run *Run) (value.Value, error) {
	grains := map[string]string{
		"server.Hostname": "nodename", "server.Kernel": "kernel", "server.Os": "kernel", "server.KernelVersion": "kernelrelease",
		"server.OsVersion": "kernelrelease", "server.Arch": "cpuarch", "server.User": "username", "server.Path": "path",
		"hardware.Cpus": "num_cpus", "hardware.Memory": "mem_total",
	}
	return run.query(ctx, "grains.get", grains[run.Name])
}

// Addresses maps each network interface to its first address or, for the names that end in Addrs, to all of them.
type Addresses struct{}

// Read implements Fact.
func (Addresses) Read(ctx context.Context, run *Run) (value.Value, error) {
	found, err := run.query(ctx, "grains.get", "ip"+strings.TrimPrefix(run.Name, "hardware.Ipv")[:1]+"_interfaces")
	interfaces, _ := found.(*value.Dict)
	shown := &value.Dict{}
	for name, addresses := range interfaces.All() {
		if items := value.OneOrMany(addresses); len(items) > 0 && strings.HasSuffix(run.Name, "Addrs") {
			shown.Set(name, addresses)
		} else if len(items) > 0 {
			shown.Set(name, items[0])
		}
	}
	return shown, err
}

func textOrNone(lines []string, err error) (value.Value, error) {
	if len(lines) == 0 {
		return nil, err
	}
	return strings.Join(lines, "\n"), err
}

// Command is what a shell line prints.
type Command struct {
	Line string `salt:"command,required"`
}

// Read implements Fact.
func (c Command) Read(ctx context.Context, run *Run) (value.Value, error) {
	return textOrNone(run.Read(ctx, c.Line))
}

// Which is a program's path, or None.
type Which struct {
	Name string `salt:"command,required"`
}

// Read implements Fact.
func (w Which) Read(ctx context.Context, run *Run) (value.Value, error) {
	return run.query(ctx, "cmd.which", w.Name)
}

// Home is a user's home, by default that of the user who runs the fact.
type Home struct {
	User string `salt:"user"`
}

// Read implements Fact.
func (h Home) Read(ctx context.Context, run *Run) (value.Value, error) {
	if h.User == "" {
		return run.query(ctx, "environ.get", "HOME")
	}
	info, err := run.userInfo(ctx, h.User)
	return info.At("home"), err
}

// Date is the host's time.
type Date struct{}

// Read implements Fact.
func (Date) Read(ctx context.Context, run *Run) (value.Value, error) {
	printed, err := run.Read(ctx, "date +%s")
	seconds, _ := strconv.Atoi(cmp.Or(printed...))
	return value.DictOf(dateKey, seconds, "aware", true), err
}

// Release describes the distribution, in the form that the fact is named for.
type Release struct{}

// Read implements Fact.
func (Release) Read(ctx context.Context, run *Run) (value.Value, error) {
	printed, err := run.Read(ctx, "cat /etc/os-release 2>/dev/null || true")
	fields, lower := &value.Dict{}, &value.Dict{}
	for _, line := range printed {
		if name, text, ok := strings.Cut(line, "="); ok && !strings.HasPrefix(name, "#") {
			fields.Set(name, strings.Trim(text, `"'`))
			lower.Set(strings.ToLower(name), fields.At(name))
		}
	}
	id, _ := fields.At("ID").(string)
	known := map[string]value.Value{"debian": "Debian", "ubuntu": "Ubuntu", "alpine": "Alpine", "centos": "CentOS", "fedora": "Fedora",
		"rhel": "RedHat", "opensuse": "openSUSE", "opensuse-leap": "openSUSE"}
	name := cmp.Or(known[id], fields.At("NAME"))
	switch run.Name {
	case "server.OsRelease":
		return lower, err
	case "server.LinuxName":
		return name, err
	case "server.LsbRelease":
		return value.DictOf("id", name, "description", fields.At("PRETTY_NAME"),
			"release", fields.At("VERSION_ID"), "codename", fields.At("VERSION_CODENAME")), err
	}
	version, _ := fields.At("VERSION_ID").(string)
	numbers := []value.Value{nil, nil}
	for i, part := range strings.SplitN(version, ".", 3) {
		if number, err := strconv.Atoi(part); err == nil && i < len(numbers) {
			numbers[i] = number
		}
	}
	if codename, ok := fields.Get("VERSION_CODENAME"); ok {
		fields.Set("CODENAME", codename)
	}
	return value.DictOf("name", name, "major", numbers[0], "minor", numbers[1], "release_meta", fields), err
}

// Users describes each user.
type Users struct{}

// Read implements Fact.
func (Users) Read(ctx context.Context, run *Run) (value.Value, error) {
	groups, err := run.query(ctx, "group.getent")
	names := map[value.Value]value.Value{}
	for _, item := range value.OneOrMany(groups) {
		group, _ := item.(*value.Dict)
		names[group.At("gid")] = group.At("name")
	}
	all, usersErr := run.query(ctx, "user.getent")
	users := &value.Dict{}
	for _, item := range value.OneOrMany(all) {
		user, _ := item.(*value.Dict)
		primary, others := names[user.At("gid")], value.NewList()
		for _, group := range value.OneOrMany(user.At("groups")) {
			if group != primary {
				others.Append(group)
			}
		}
		users.Set(user.At("name"), value.DictOf("home", user.At("home"), "shell", user.At("shell"), "comment", user.At("fullname"),
			"group", primary, "groups", others, "uid", user.At("uid"), "gid", user.At("gid")))
	}
	return users, cmp.Or(err, usersErr)
}

// Groups lists the groups' names.
type Groups struct{}

// Read implements Fact.
func (Groups) Read(ctx context.Context, run *Run) (value.Value, error) {
	all, err := run.query(ctx, "group.getent")
	names := value.NewList()
	for _, item := range value.OneOrMany(all) {
		group, _ := item.(*value.Dict)
		names.Append(group.At("name"))
	}
	return names, err
}

// Sysctls holds the kernel's parameters, as numbers where they are that.
type Sysctls struct {
	Keys []string `salt:"keys"`
}

// Read implements Fact.
func (s Sysctls) Read(ctx context.Context, run *Run) (value.Value, error) {
	printed, err := run.Read(ctx, "sysctl "+cmp.Or(shellquote.Join(s.Keys...), "-a")+" 2>/dev/null || true")
	parameters := &value.Dict{}
	for _, line := range printed {
		name, text, _ := strings.Cut(line, " = ")
		words := value.NewList()
		for word := range strings.FieldsSeq(text) {
			if number, isNumber := yaml.ParseArgument(word).(int); isNumber {
				words.Append(number)
			} else {
				words.Append(word)
			}
		}
		switch len(words.Items) {
		case 0:
			parameters.Set(name, "")
		case 1:
			parameters.Set(name, words.Items[0])
		default:
			parameters.Set(name, words)
		}
	}
	return parameters, err
}

// Mounts describes each mounted path.
type Mounts struct{}

// Read implements Fact.
func (Mounts) Read(ctx context.Context, run *Run) (value.Value, error) {
	printed, err := run.Read(ctx, "cat /proc/mounts")
	mounts := &value.Dict{}
	for _, line := range printed {
		if fields := strings.Fields(line); len(fields) >= 4 {
			mounts.Set(
				strings.ReplaceAll(fields[1], `\040`, " "),
				value.DictOf("device", fields[0], "type", fields[2], "options", value.ListOf(strings.Split(fields[3], ","))),
			)
		}
	}
	return mounts, err
}

// Packages maps each installed package to its versions. It is empty on a host without that package manager.
type Packages struct{}

// Read implements Fact.
func (Packages) Read(ctx context.Context, run *Run) (value.Value, error) {
	module, _, _ := strings.Cut(run.Name, ".")
	if tool, err := run.query(ctx, "cmd.which", strings.Replace(module, "deb", "dpkg", 1)); tool == nil {
		return &value.Dict{}, err
	}
	return run.query(ctx, "pkg.list_pkgs", true)
}

// Package is the name and version of one installed package, or None.
type Package struct {
	Name string `salt:"package,required,alias=name"`
}

// Read implements Fact.
func (p Package) Read(ctx context.Context, run *Run) (value.Value, error) {
	version, err := run.query(ctx, "pkg.version", p.Name)
	if !value.Truthy(version) {
		return nil, err
	}
	return value.DictOf("name", p.Name, "version", version), err
}

// DebArch is dpkg's name for the host's architecture.
type DebArch struct{}

// Read implements Fact.
func (DebArch) Read(ctx context.Context, run *Run) (value.Value, error) {
	return run.query(ctx, "grains.get", "osarch")
}

// Units maps each systemd unit to whether it is running or, for SystemdEnabled, enabled.
type Units struct {
	manager
	Names []string `salt:"services"`
}

// Read implements Fact.
func (u Units) Read(ctx context.Context, run *Run) (value.Value, error) {
	property, good := "SubState", " running waiting exited listening mounted "
	if run.Name == "systemd.SystemdEnabled" {
		property, good = "UnitFileState", " enabled static "
	}
	if len(u.Names) == 0 {
		u.Names = []string{"*"}
	}
	command := shellquote.Join(u.systemctl(append([]string{"show", "--all", "--property", "Id", "--property", property, "--"}, u.Names...)...)...)
	printed, err := run.Read(ctx, "! command -v systemctl >/dev/null || "+command)
	units := &value.Dict{}
	for record := range strings.SplitSeq(strings.Join(printed, "\n"), "\n\n") {
		fields := map[string]string{}
		for _, line := range lines(record) {
			name, text, _ := strings.Cut(line, "=")
			fields[name] = text
		}
		if fields["Id"] != "" {
			units.Set(fields["Id"], fields[property] != "" && strings.Contains(good, " "+fields[property]+" "))
		}
	}
	return units, err
}
