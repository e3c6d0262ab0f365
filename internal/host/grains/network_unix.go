//go:build unix

package grains

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"brine/internal/lang/value"
)

// FQDN returns the host's canonical name, or its plain name if that cannot be resolved.
func FQDN() string {
	name := uname().node
	for line := range strings.Lines(readText("/etc/hosts")) {
		line, _, _ = strings.Cut(line, "#")
		if words := strings.Fields(line); len(words) > 1 && slices.Contains(words[1:], name) {
			if strings.HasPrefix(words[1], "localhost") {
				return name
			}
			return words[1]
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
	defer cancel()
	if canonical, err := net.DefaultResolver.LookupCNAME(ctx, name); err == nil {
		return strings.TrimSuffix(canonical, ".")
	}
	return name
}

func routing() *value.Dict {
	four := gateway4(readText("/proc/net/route"))
	six := gateway6(readText("/proc/net/ipv6_route"))
	return value.DictOf("dns", resolver(readText("/etc/resolv.conf")),
		"ip4_gw", four, "ip6_gw", six, "ip_gw", value.Truthy(four) || value.Truthy(six))
}

// gateway4 returns the default route's gateway, true if it has none, or false if there is no such route.
func gateway4(table string) value.Value {
	for line := range strings.Lines(table) {
		if words := strings.Fields(line); len(words) > 7 && words[1] == "00000000" && words[7] == "00000000" {
			number, _ := strconv.ParseUint(words[2], 16, 32)
			return gatewayGrain(binary.NativeEndian.AppendUint32(nil, uint32(number)))
		}
	}
	return false
}

func gateway6(table string) value.Value {
	for line := range strings.Lines(table) {
		if words := strings.Fields(line); len(words) == 10 && words[1] == "00" && words[9] != "lo" {
			raw, _ := hex.DecodeString(words[4])
			return gatewayGrain(raw)
		}
	}
	return false
}

func gatewayGrain(raw []byte) value.Value {
	if address, ok := netip.AddrFromSlice(raw); ok && !address.IsUnspecified() {
		return address.String()
	}
	return true
}
