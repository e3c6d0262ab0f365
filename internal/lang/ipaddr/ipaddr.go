// Package ipaddr reads and classifies IP addresses as Python's ipaddress module does.
package ipaddr

import (
	"encoding/binary"
	"fmt"
	"iter"
	"math/big"
	"math/bits"
	"net/netip"
	"strconv"
	"strings"
)

// Address is an address that may have been written with the length of its network.
type Address struct {
	netip.Addr
	Length    int
	HasLength bool
}

// Parse reads "10.0.0.1", "10.0.0.1/8", "10.0.0.1/255.0.0.0" or the like for IPv6.
func Parse(text string) (Address, error) {
	host, mask, hasMask := strings.Cut(text, "/")
	addr, err := netip.ParseAddr(host)
	address := Address{Addr: addr, Length: addr.BitLen(), HasLength: hasMask}
	if hasMask {
		address.Length = maskLength(mask, addr.Is4())
	}
	if err != nil || address.Length < 0 || address.Length > addr.BitLen() {
		return Address{}, fmt.Errorf("%q is not an IP address or network", text)
	}
	return address, nil
}

// maskLength reads a length, or for IPv4 a mask of the network or of the host. It returns -1 for anything else.
func maskLength(text string, is4 bool) int {
	if length, err := strconv.ParseUint(text, 10, 8); err == nil {
		return int(length)
	}
	if mask, err := netip.ParseAddr(text); err == nil && mask.Is4() && is4 {
		word := binary.BigEndian.Uint32(mask.AsSlice())
		for _, candidate := range []uint32{word, ^word} {
			if ones := bits.OnesCount32(candidate); ones == bits.LeadingZeros32(^candidate) {
				return ones
			}
		}
	}
	return -1
}

// String returns the shortest spelling, with the length if one was written.
func (a Address) String() string {
	if a.HasLength {
		return a.WithLength()
	}
	return a.Addr.String()
}

// WithLength returns address/length.
func (a Address) WithLength() string {
	return a.Addr.String() + "/" + strconv.Itoa(a.Length)
}

// Network returns the network that the address is in.
func (a Address) Network() netip.Prefix {
	return netip.PrefixFrom(a.Addr, a.Length).Masked()
}

// Size counts the addresses of a network.
func Size(network netip.Prefix) *big.Int {
	return new(big.Int).Lsh(big.NewInt(1), uint(network.Addr().BitLen()-network.Bits()))
}

// Last returns the highest address of a network.
func Last(network netip.Prefix) netip.Addr {
	raw := network.Addr().AsSlice()
	for bit := network.Bits(); bit < network.Addr().BitLen(); bit++ {
		raw[bit/8] |= 0x80 >> (bit % 8)
	}
	last, _ := netip.AddrFromSlice(raw)
	return last
}

// Hosts yields the addresses that a machine can have: in a network of more
// than two, not the first, and for IPv4 not the last.
func Hosts(network netip.Prefix) iter.Seq[netip.Addr] {
	return func(yield func(netip.Addr) bool) {
		host := network.Addr()
		roomy := host.BitLen()-network.Bits() > 1
		if roomy {
			host = host.Next()
		}
		for ; network.Contains(host); host = host.Next() {
			if (roomy && host.Is4() && !network.Contains(host.Next())) || !yield(host) {
				return
			}
		}
	}
}

func within(addr netip.Addr, networks string) bool {
	for network := range strings.FieldsSeq(networks) {
		if netip.MustParsePrefix(network).Contains(addr.WithZone("")) {
			return true
		}
	}
	return false
}

// IsPrivate reports whether IANA lists addr as not globally reachable, which covers more than RFC 1918 does.
func IsPrivate(addr netip.Addr) bool {
	const (
		special = `0.0.0.0/8 10.0.0.0/8 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.0.2.0/24 192.168.0.0/16
			198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 240.0.0.0/4
			::/127 64:ff9b:1::/48 100::/64 2001::/23 2001:db8::/32 2002::/16 3fff::/20 fc00::/7 fe80::/10`
		reachable = "192.0.0.9/32 192.0.0.10/32 2001:1::1/128 2001:1::2/128 2001:3::/32 2001:4:112::/48 2001:20::/28 2001:30::/28"
	)
	return within(addr.Unmap(), special) && !within(addr.Unmap(), reachable)
}

// Has reports whether addr has a property that Salt's `options` name, and whether the name is one of those.
func Has(addr netip.Addr, property string) (has, known bool) {
	switch property {
	case "private":
		return IsPrivate(addr), true
	case "global", "public":
		return !IsPrivate(addr), true
	case "loopback", "lo":
		return addr.IsLoopback(), true
	case "multicast":
		return addr.IsMulticast(), true
	case "unspecified":
		return addr.IsUnspecified(), true
	case "link-local", "link_local", "linklocal", "ll":
		return addr.IsLinkLocalUnicast(), true
	case "site-local", "site_local", "sl":
		return within(addr, "fec0::/10"), true
	case "reserved":
		return within(addr, "240.0.0.0/4") || (addr.Is6() && !within(addr, "2000::/3 fc00::/7 fe80::/9 ff00::/8")), true
	}
	return false, false
}
