package network

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"brine/internal/call"
	"brine/internal/host/linefile"
	"brine/internal/lang/value"
)

// Routes lists the kernel's routes or, as default_route, the default ones. It needs Linux.
type Routes struct {
	// Family keeps to `inet` or `inet6`.
	Family string `salt:"family"`
}

func fromHex(text string) uint64 {
	number, _ := strconv.ParseUint(text, 16, 32)
	return number
}

func address4(text string) string {
	return netip.AddrFrom4([4]byte(binary.NativeEndian.AppendUint32(nil, uint32(fromHex(text))))).String()
}

func address6(text string) string {
	raw, _ := hex.DecodeString(text)
	address, _ := netip.AddrFromSlice(raw)
	return address.String()
}

// routeFlags spells the first three of the kernel's RTF_ bits as route(8) does.
func routeFlags(text string) string {
	flags := ""
	for bit, letter := range "UGH" {
		if fromHex(text)&(1<<bit) != 0 {
			flags += string(letter)
		}
	}
	return flags
}

// Run implements call.Function.
func (a Routes) Run(_ context.Context, env *call.Env) (value.Value, error) {
	if a.Family != "" && a.Family != "inet" && a.Family != "inet6" {
		return nil, fmt.Errorf("family %q is not inet or inet6", a.Family)
	}
	four, err := linefile.Read("/proc/net/route")
	if err != nil || len(four.Lines) == 0 {
		return nil, fmt.Errorf("cannot read the routes in %s", four.Path)
	}
	six, err := linefile.Read("/proc/net/ipv6_route")
	routes := value.NewList()
	add := func(family, destination, gateway, netmask, flags, device string) {
		isDefault := netmask == "0.0.0.0" || destination == "::/0"
		if (a.Family == "" || a.Family == family) && (isDefault || env.Function == "network.routes") && routeFlags(flags) != "" {
			routes.Append(value.DictOf("addr_family", family, "destination", destination, "gateway", gateway,
				"netmask", netmask, "flags", routeFlags(flags), "interface", device))
		}
	}
	for _, line := range four.Lines[1:] {
		if words := strings.Fields(line); len(words) > 7 {
			add("inet", address4(words[1]), address4(words[2]), address4(words[7]), words[3], words[0])
		}
	}
	for _, line := range six.Lines {
		if words := strings.Fields(line); len(words) == 10 {
			add("inet6", fmt.Sprintf("%s/%d", address6(words[0]), fromHex(words[1])), address6(words[4]), "", words[8], words[9])
		}
	}
	return routes, err
}
