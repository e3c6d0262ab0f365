// Package network describes the machine's interfaces and routes, and looks up names.
package network

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"

	"brine/internal/call"
	"brine/internal/host/grains"
	"brine/internal/lang/bind"
	"brine/internal/lang/glob"
	"brine/internal/lang/ipaddr"
	"brine/internal/lang/value"
)

// Register adds the network, dig and dnsutil modules.
func Register(r *call.Registry) {
	call.AddQuery[Interfaces](r, "network.interfaces")
	call.AddQuery[Interface](r, "network.interface", "network.interface_ip", "network.hw_addr", "network.hwaddr")
	call.AddQuery[Addresses](r, "network.ip_addrs", "network.ipaddrs", "network.ip_addrs6", "network.ipaddrs6")
	call.AddQuery[Subnets](r, "network.subnets", "network.subnets6", "network.ip_networks", "network.ip_networks6")
	call.AddQuery[InSubnet](r, "network.in_subnet")
	call.AddQuery[IPInSubnet](r, "network.ip_in_subnet")
	call.AddQuery[CalcNet](r, "network.calc_net")
	call.AddQuery[ConvertCIDR](r, "network.convert_cidr")
	call.AddQuery[Classify](r, "network.is_private", "network.is_loopback")
	call.AddQuery[Hostname](r, "network.get_hostname", "network.get_fqdn")
	call.AddFunction[Rename](r, "network.mod_hostname")
	call.AddQuery[Routes](r, "network.routes", "network.default_route")
	call.AddQuery[Connect](r, "network.connect")
	call.AddQuery[Resolve](r, "dig.A", "dig.AAAA", "dig.a", "dig.aaaa", "dnsutil.A", "dnsutil.AAAA")
	call.AddFunction[Serial](r, "dnsutil.serial")
}

// link is an interface with its addresses.
type link struct {
	net.Interface
	prefixes []netip.Prefix
}

type linksKey struct{}

func links(env *call.Env) ([]link, error) {
	return call.Observed(env, linksKey{}, func() ([]link, error) {
		devices, err := net.Interfaces()
		found := make([]link, len(devices))
		for i, device := range devices {
			if len(device.HardwareAddr) == 0 {
				device.HardwareAddr = make(net.HardwareAddr, 6)
			}
			// An interface that has just gone has no addresses.
			addresses, _ := device.Addrs()
			found[i].Interface = device
			for _, address := range addresses {
				if prefix, err := netip.ParsePrefix(address.String()); err == nil {
					found[i].prefixes = append(found[i].prefixes, prefix)
				}
			}
		}
		return found, err
	})
}

func netmask(prefix netip.Prefix) string {
	mask, _ := netip.AddrFromSlice(net.CIDRMask(prefix.Bits(), prefix.Addr().BitLen()))
	return mask.String()
}

func broadcast(prefix netip.Prefix) string {
	raw := prefix.Addr().AsSlice()
	for i, mask := range net.CIDRMask(prefix.Bits(), prefix.Addr().BitLen()) {
		raw[i] |= ^mask
	}
	last, _ := netip.AddrFromSlice(raw)
	return last.String()
}

func (l link) describe() *value.Dict {
	described := value.DictOf("up", l.Flags&net.FlagUp != 0, "hwaddr", l.HardwareAddr.String())
	for _, prefix := range l.prefixes {
		address, family, scope := prefix.Addr(), "inet6", "global"
		if address.IsLoopback() {
			scope = "host"
		} else if address.IsLinkLocalUnicast() {
			scope = "link"
		}
		details := value.DictOf("address", address.String(), "prefixlen", strconv.Itoa(prefix.Bits()), "scope", scope)
		if address.Is4() {
			family, details = "inet", value.DictOf("address", address.String(), "netmask", netmask(prefix), "broadcast", nil, "label", l.Name)
			if l.Flags&net.FlagBroadcast != 0 && prefix.Bits() < 31 {
				details.Set("broadcast", broadcast(prefix))
			}
		}
		described.Set(family, value.NewList(append(value.OneOrMany(described.At(family)), details)...))
	}
	return described
}

// Interfaces returns each interface with its addresses.
type Interfaces struct{}

// Run implements call.Function.
func (Interfaces) Run(_ context.Context, env *call.Env) (value.Value, error) {
	found, err := links(env)
	described := &value.Dict{}
	for _, each := range found {
		described.Set(each.Name, each.describe())
	}
	return described, err
}

// Interface returns an interface's IPv4 addresses, the first of them (interface_ip), or its hardware address (hw_addr).
type Interface struct {
	// Iface is the interface's name.
	Iface string `salt:"iface,required"`
}

// Run implements call.Function.
func (a Interface) Run(_ context.Context, env *call.Env) (value.Value, error) {
	found, err := links(env)
	var names []string
	for _, each := range found {
		names = append(names, each.Name)
		if each.Name != a.Iface {
			continue
		}
		details, _ := value.Traverse(each.describe(), map[string]string{
			"network.interface": "inet", "network.interface_ip": "inet:0:address", "network.hw_addr": "hwaddr", "network.hwaddr": "hwaddr",
		}[env.Function], value.Delimiter)
		if details == nil {
			return "", nil
		}
		return details, nil
	}
	return fmt.Sprintf(`Interface "%s" not in available interfaces: "%s"`, a.Iface, strings.Join(names, `", "`)), err
}

// Selection chooses among the machine's addresses. A function whose name ends in 6 is for IPv6.
type Selection struct {
	// Interface is a glob of interfaces' names, or a list of them.
	Interface bind.CommaList `salt:"interface,alias=interfaces"`
	// IncludeLoopback includes the loopback addresses.
	IncludeLoopback bool `salt:"include_loopback"`
}

func (s Selection) prefixes(env *call.Env) ([]netip.Prefix, error) {
	found, err := links(env)
	var chosen []netip.Prefix
	for _, each := range found {
		if len(s.Interface) > 0 && !slices.ContainsFunc(s.Interface, func(pattern string) bool { return glob.Match(pattern, each.Name) }) {
			continue
		}
		for _, prefix := range each.prefixes {
			if prefix.Addr().Is6() == strings.HasSuffix(env.Function, "6") && (s.IncludeLoopback || !prefix.Addr().IsLoopback()) {
				chosen = append(chosen, prefix)
			}
		}
	}
	slices.SortFunc(chosen, func(a, b netip.Prefix) int { return a.Addr().Compare(b.Addr()) })
	return chosen, err
}

// parseNetwork reads an address alone, or with a prefix length or a netmask.
func parseNetwork(text string) (netip.Prefix, error) {
	host, mask, _ := strings.Cut(text, "/")
	address, err := netip.ParseAddr(host)
	if err != nil || mask == "" {
		return netip.PrefixFrom(address, address.BitLen()), err
	} else if dotted, err := netip.ParseAddr(mask); err == nil {
		if ones, size := net.IPMask(dotted.AsSlice()).Size(); size > 0 {
			mask = strconv.Itoa(ones)
		}
	}
	prefix, err := netip.ParsePrefix(host + "/" + mask)
	return prefix.Masked(), err
}

// Addresses lists the machine's addresses.
type Addresses struct {
	Selection
	// CIDR keeps to those in a network.
	CIDR string `salt:"cidr"`
	// Type keeps to those that are `public` or `private`.
	Type string `salt:"type"`
}

// Run implements call.Function.
func (a Addresses) Run(_ context.Context, env *call.Env) (value.Value, error) {
	within, err := parseNetwork(a.CIDR)
	if a.CIDR != "" && err != nil {
		return nil, err
	}
	prefixes, err := a.prefixes(env)
	var addresses []string
	for _, prefix := range prefixes {
		otherType := map[bool]string{true: "public", false: "private"}[ipaddr.IsPrivate(prefix.Addr())]
		if (a.CIDR == "" || within.Contains(prefix.Addr())) && a.Type != otherType {
			addresses = append(addresses, prefix.Addr().String())
		}
	}
	return value.ListOf(slices.Compact(addresses)), err
}

// Subnets lists the networks that the machine is in.
type Subnets struct{ Selection }

// Run implements call.Function.
func (a Subnets) Run(_ context.Context, env *call.Env) (value.Value, error) {
	prefixes, err := a.prefixes(env)
	var networks []string
	for _, prefix := range prefixes {
		networks = append(networks, prefix.Masked().String())
	}
	return value.ListOf(slices.Compact(networks)), err
}

// Network is a network's address and size.
type Network struct {
	// CIDR is the network, such as `10.0.0.0/8`.
	CIDR string `salt:"cidr,required"`
}

// InSubnet reports whether the machine has an address in a network.
type InSubnet struct{ Network }

// Run implements call.Function.
func (a InSubnet) Run(_ context.Context, env *call.Env) (value.Value, error) {
	// As in Salt, nothing is in a network that cannot be read.
	within, _ := parseNetwork(a.CIDR)
	found, err := links(env)
	return slices.ContainsFunc(found, func(each link) bool {
		return slices.ContainsFunc(
			each.prefixes,
			func(prefix netip.Prefix) bool { return !prefix.Addr().IsLoopback() && within.Contains(prefix.Addr()) },
		)
	}), err
}

// IPInSubnet reports whether an address is in a network.
type IPInSubnet struct {
	// IPAddr is the address, or a list of which any will do.
	IPAddr []string `salt:"ip_addr,required"`
	Network
}

// Run implements call.Function.
func (a IPInSubnet) Run(context.Context, *call.Env) (value.Value, error) {
	within, _ := parseNetwork(a.CIDR)
	for _, text := range a.IPAddr {
		if address, err := netip.ParseAddr(text); err != nil || within.Contains(address) {
			return true, err
		}
	}
	return false, nil
}

// Address is one IP address.
type Address struct {
	// IPAddr is the address.
	IPAddr string `salt:"ip_addr,required"`
}

// CalcNet returns the network of an address.
type CalcNet struct {
	Address
	// Netmask is a mask or a prefix length, unless the address has one.
	Netmask string `salt:"netmask"`
}

// Run implements call.Function.
func (a CalcNet) Run(context.Context, *call.Env) (value.Value, error) {
	prefix, err := parseNetwork(strings.TrimSuffix(a.IPAddr+"/"+a.Netmask, "/"))
	return prefix.String(), err
}

// ConvertCIDR returns a network's first address, netmask and broadcast address.
type ConvertCIDR struct{ Network }

// Run implements call.Function.
func (a ConvertCIDR) Run(context.Context, *call.Env) (value.Value, error) {
	prefix, err := parseNetwork(a.CIDR)
	if err != nil {
		return nil, err
	}
	return value.DictOf("network", prefix.Addr().String(), "netmask", netmask(prefix), "broadcast", broadcast(prefix)), nil
}

// Classify reports whether an address is private, or is a loopback address.
type Classify struct{ Address }

// Run implements call.Function.
func (a Classify) Run(_ context.Context, env *call.Env) (value.Value, error) {
	address, err := netip.ParseAddr(a.IPAddr)
	if env.Function == "network.is_private" {
		return ipaddr.IsPrivate(address), err
	}
	return address.IsLoopback(), err
}

// Hostname returns the machine's name or, as get_fqdn, its full name.
type Hostname struct{}

// Run implements call.Function.
func (Hostname) Run(_ context.Context, env *call.Env) (value.Value, error) {
	if env.Function == "network.get_fqdn" {
		return grains.FQDN(), nil
	}
	return os.Hostname()
}
