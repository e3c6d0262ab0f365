//go:build unix

package grains

import (
	"cmp"
	"runtime"
	"slices"
	"strings"

	"brine/internal/lang/value"
)

// distribution is Salt's spelling of one ID of os-release.
type distribution struct {
	id, name, family string
}

var distributions = []distribution{
	{"debian", "Debian", "Debian"},
	{"ubuntu", "Ubuntu", "Debian"},
	{"raspbian", "Raspbian", "Debian"},
	{"devuan", "Devuan", "Debian"},
	{"kali", "Kali", "Debian"},
	{"linuxmint", "Mint", "Debian"},
	{"pop", "Pop", "Debian"},
	{"rhel", "RedHat", "RedHat"},
	{"centos", "CentOS", "RedHat"},
	{"fedora", "Fedora", "RedHat"},
	{"rocky", "Rocky", "RedHat"},
	{"almalinux", "AlmaLinux", "RedHat"},
	{"ol", "OEL", "RedHat"},
	{"amzn", "Amazon", "RedHat"},
	{"scientific", "ScientificLinux", "RedHat"},
	{"photon", "VMware Photon OS", "RedHat"},
	{"sles", "SUSE", "Suse"},
	{"sles_sap", "SUSE", "Suse"},
	{"sled", "SUSE", "Suse"},
	{"suse", "SUSE", "Suse"},
	{"opensuse", "SUSE", "Suse"},
	{"opensuse-leap", "SUSE", "Suse"},
	{"opensuse-tumbleweed", "SUSE", "Suse"},
	{"alpine", "Alpine", "Alpine"},
	{"arch", "Arch", "Arch"},
	{"archarm", "Arch ARM", "Arch"},
	{"manjaro", "Manjaro", "Arch"},
	{"gentoo", "Gentoo", "Gentoo"},
	{"void", "Void", "Void"},
	{"nixos", "NixOS", "NixOS"},
}

func findDistribution(id string) (distribution, bool) {
	index := slices.IndexFunc(distributions, func(known distribution) bool { return known.id == id })
	if index < 0 {
		return distribution{}, false
	}
	return distributions[index], true
}

func operatingSystem() *value.Dict {
	switch runtime.GOOS {
	case "darwin":
		version := fields(ask("sw_vers"), ":")
		return withRelease(value.DictOf("os", "MacOS", "os_family", "MacOS", "osfullname", version["ProductName"]),
			version["ProductVersion"], version["ProductName"])
	case "freebsd":
		release, _, _ := strings.Cut(cmp.Or(ask("freebsd-version", "-u"), uname().release), "-")
		return withRelease(value.DictOf("os", "FreeBSD", "os_family", "FreeBSD", "osfullname", "FreeBSD"), release, "FreeBSD")
	}
	return linuxGrains(cmp.Or(readText("/etc/os-release"), readText("/usr/lib/os-release")), readText)
}

// linuxGrains reads os-release. read gives the other files in which distributions keep their minor version.
func linuxGrains(osRelease string, read func(path string) string) *value.Dict {
	release := fields(osRelease, "=")
	fullName := cmp.Or(release["NAME"], "Linux")
	system, known := findDistribution(release["ID"])
	if !known {
		system.name = strings.TrimSuffix(strings.TrimSuffix(fullName, " GNU/Linux"), " Linux")
		system.family = system.name
		for like := range strings.FieldsSeq(release["ID_LIKE"]) {
			if parent, ok := findDistribution(like); ok {
				system.family = parent.family
				break
			}
		}
	}
	version := release["VERSION_ID"]
	codename := cmp.Or(release["VERSION_CODENAME"], release["PRETTY_NAME"])
	switch {
	case fullName == "CentOS Stream":
		system.name = fullName
	case system.id == "centos":
		// "CentOS Linux release 7.9.2009 (Core)"
		if _, after, ok := strings.Cut(read("/etc/centos-release"), " release "); ok {
			version, _, _ = strings.Cut(after, " ")
		}
	case system.id == "opensuse-leap":
		fullName = "Leap"
	case system.family == "Arch":
		version = cmp.Or(version, "rolling")
	}
	grains := value.DictOf(
		"os", system.name, "os_family", system.family, "osfullname", fullName, "oscodename", codename,
		"lsb_distrib_id", cmp.Or(release["NAME"], fullName), "lsb_distrib_release", version, "lsb_distrib_codename", codename,
	)
	if description := fields(read("/etc/lsb-release"), "=")["DISTRIB_DESCRIPTION"]; description != "" {
		grains.Set("lsb_distrib_description", description)
	}
	fingerName := fullName
	if system.name == "Debian" || system.name == "Raspbian" {
		fingerName = system.name
	}
	withRelease(grains, version, fingerName)
	if system.name == "Ubuntu" || system.name == "Pop" || system.name == "NixOS" {
		grains.Set("osfinger", fullName+"-"+version)
	}
	return grains
}

func withRelease(grains *value.Dict, version, fingerName string) *value.Dict {
	grains.Set("osrelease", version)
	if version == "" {
		return grains
	}
	parts := VersionParts(version)
	grains.Set("osrelease_info", value.Tuple(parts))
	if major, ok := parts[0].(int); ok {
		grains.Set("osmajorrelease", major)
	}
	grains.Set("osfinger", fingerName+"-"+value.Str(parts[0]))
	return grains
}

func kernel() *value.Dict {
	system := uname()
	ps := "ps -efHww"
	if runtime.GOOS != "linux" {
		ps = "ps auxwww"
	}
	return value.DictOf("kernel", system.name, "kernelrelease", system.release, "kernelversion", system.version,
		"nodename", system.node, "localhost", system.node, "cpuarch", system.machine, "ps", ps)
}

func packageArchitecture() *value.Dict {
	var architecture string
	switch operatingSystem().At("os_family") {
	case "Debian":
		architecture = ask("dpkg", "--print-architecture")
	case "RedHat", "Suse":
		architecture = ask("rpm", "--eval", "%{_host_cpu}")
	}
	return value.DictOf("osarch", cmp.Or(architecture, uname().machine))
}

func boot() *value.Dict {
	params := value.NewList()
	for param := range strings.FieldsSeq(readText("/proc/cmdline")) {
		if name, setting, ok := strings.Cut(param, "="); ok {
			params.Append(value.Tuple{name, strings.Trim(setting, `"`)})
		} else {
			params.Append(value.Tuple{name, nil})
		}
	}
	grains := value.DictOf("init", initSystem(), "efi", exists("/sys/firmware/efi"), "kernelparams", params,
		"transactional", exists("/usr/sbin/transactional-update"))
	if id := cmp.Or(readText("/etc/machine-id"), readText("/var/lib/dbus/machine-id")); id != "" {
		grains.Set("machine_id", id)
	}
	if exists("/etc/selinux/config") || exists("/sys/fs/selinux/enforce") {
		mode := map[string]string{"1": "Enforcing", "0": "Permissive", "": "Disabled"}[readText("/sys/fs/selinux/enforce")]
		grains.Set("selinux", value.DictOf("enabled", mode != "Disabled", "enforced", mode))
	}
	return grains
}

func initSystem() string {
	switch first := readText("/proc/1/comm"); {
	case exists("/run/systemd/system"):
		return "systemd"
	case exists("/run/openrc/softlevel"):
		return "openrc"
	case first == "init":
		return "sysvinit"
	case slices.Contains([]string{"runit", "supervisord", "dumb-init", "tini"}, first):
		return first
	}
	return "unknown"
}

func systemd() *value.Dict {
	// "systemd 252 (252.39-1)", then a line of features.
	first, features, _ := strings.Cut(ask("systemctl", "--version"), "\n")
	words := strings.Fields(first)
	if len(words) < 2 {
		return nil
	}
	return value.DictOf("systemd", value.DictOf("version", words[1], "features", features))
}

// System returns the grains that name the operating system and its kernel.
func System() *value.Dict {
	system := operatingSystem()
	system.Update(kernel())
	return system
}
