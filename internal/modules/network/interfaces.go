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

type linksKey struct{}

func links(env *call.Env) ([]grains.Link, error) {
	return call.Observed(env, linksKey{}, grains.Links)
}

func netmask(prefix netip.Prefix) string {
	mask, _ := netip.AddrFromSlice(net.CIDRMask(prefix.Bits(), prefix.Addr().BitLen()))
	return mask.String()
}

func describe(link grains.Link) *value.Dict {
	described := value.DictOf("up", link.Flags&net.FlagUp != 0, "hwaddr", link.HardwareAddr.String())
	for _, address := range link.Addresses {
		group, details := describeAddress(address)
		if !described.Has(group) {
			described.Set(group, value.NewList())
		}
		described.At(group).(*value.List).Append(details)
	}
	return described
}

// describeAddress also says under which key of its interface the address is listed.
func describeAddress(address grains.LinkAddress) (group string, details *value.Dict) {
	host := address.Addr()
	if host.Is6() {
		scope := "global"
		if host.IsLoopback() {
			scope = "host"
		} else if host.IsLinkLocalUnicast() {
			scope = "link"
		}
		return "inet6", value.DictOf("address", host.String(), "prefixlen", strconv.Itoa(address.Bits()), "scope", scope)
	}
	details = value.DictOf("address", host.String(), "netmask", netmask(address.Prefix), "broadcast", nil, "label", address.Label)
	if address.Broadcast.IsValid() {
		details.Set("broadcast", address.Broadcast.String())
	}
	if address.Secondary {
		details.Set("type", "inet")
		return "secondary", details
	}
	return "inet", details
}

// Interfaces returns each interface with its addresses.
type Interfaces struct{}

// Run implements call.Function.
func (Interfaces) Run(_ context.Context, env *call.Env) (value.Value, error) {
	found, err := links(env)
	described := &value.Dict{}
	for _, each := range found {
		described.Set(each.Name, describe(each))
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
		path := "hwaddr"
		switch env.Function {
		case "network.interface":
			path = "inet"
		case "network.interface_ip":
			path = "inet:0:address"
		}
		details, _ := value.Traverse(describe(each), path, value.Delimiter)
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
		for _, address := range each.Addresses {
			if address.Addr().Is6() == strings.HasSuffix(env.Function, "6") && (s.IncludeLoopback || !address.Addr().IsLoopback()) {
				chosen = append(chosen, address.Prefix)
			}
		}
	}
	slices.SortFunc(chosen, func(a, b netip.Prefix) int { return a.Addr().Compare(b.Addr()) })
	return chosen, err
}

// parseNetwork reads an address alone, or with a prefix length or a netmask.
func parseNetwork(text string) (netip.Prefix, error) {
	address, err := ipaddr.Parse(text)
	return address.Network(), err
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
		otherType := "private"
		if ipaddr.IsPrivate(prefix.Addr()) {
			otherType = "public"
		}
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
	for _, each := range found {
		for _, address := range each.Addresses {
			if !address.Addr().IsLoopback() && within.Contains(address.Addr()) {
				return true, err
			}
		}
	}
	return false, err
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
