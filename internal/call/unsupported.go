package call

import "strings"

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
