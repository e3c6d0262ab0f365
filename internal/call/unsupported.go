package call

import (
	"runtime"
	"slices"
	"strings"
)

// unsupportedFamily names the group of Salt's modules that a function is in, if Brine leaves that group out.
func unsupportedFamily(function string) string {
	module, _, _ := strings.Cut(function, ".")
	prefix, _, _ := strings.Cut(module, "_")
	switch prefix {
	case "boto", "boto3", "aws", "s3", "azurearm", "cloud", "glance", "keystone", "libcloud", "neutron", "nova", "vsphere":
		return "cloud vendors'"
	case "vault":
		return "Vault"
	case "zfs", "zpool":
		return "ZFS"
	case "sysrc", "pkgng", "ports", "jail", "pf", "freebsd", "openbsd":
		return "BSD"
	case "mac", "macpackage", "macdefaults", "keychain", "assistive", "xattr":
		return "macOS"
	}
	return ""
}

// lacksOnThisSystem reports whether this is Windows, and a function is one that needs Unix.
func lacksOnThisSystem(function string) bool {
	if runtime.GOOS != "windows" {
		return false
	}
	module, name, _ := strings.Cut(function, ".")
	among := func(names string) bool { return slices.Contains(strings.Fields(names), name) }
	switch module {
	case "acl", "alias", "aliases", "alternatives", "apache_conf", "apache_module", "apache_site", "blockdev", "cron", "debconf", "disk",
		"firewalld", "iptables", "kmod", "locale", "mount", "rsync", "selinux", "ssh_auth", "sysctl":
		return true
	case "file":
		return among("chattr chgrp get_mode gid_to_group group_to_gid lsattr mknod set_mode uid_to_user user_to_uid")
	case "network":
		return among("routes default_route")
	case "ps":
		return !among("num_cpus kill_pid disk_usage")
	case "status":
		return !among("nproc time")
	case "timezone":
		return !among("get_zonecode get_offset")
	}
	return false
}
