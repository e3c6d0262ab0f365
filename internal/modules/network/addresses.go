package network

import (
	"context"
	"net/netip"
	"strings"

	"brine/internal/call"
	"brine/internal/lang/ipaddr"
	"brine/internal/lang/value"
)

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
	return value.DictOf("network", prefix.Addr().String(), "netmask", netmask(prefix), "broadcast", ipaddr.Last(prefix).String()), nil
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
