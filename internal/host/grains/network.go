package grains

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"

	"brine/internal/lang/value"
)

func hostNames() *value.Dict {
	fqdn := FQDN()
	host, domain, _ := strings.Cut(fqdn, ".")
	return value.DictOf("fqdn", fqdn, "host", host, "domain", domain)
}

func hostAddresses() *value.Dict {
	ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
	defer cancel()
	addresses, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", FQDN())
	four, six := byFamily(addresses)
	return value.DictOf("fqdn_ip4", four, "fqdn_ip6", six)
}

func byFamily(addresses []netip.Addr) (four, six *value.List) {
	four, six = value.NewList(), value.NewList()
	for _, address := range addresses {
		address = address.Unmap()
		if address.Is4() {
			four.Append(address.String())
		} else {
			six.Append(address.String())
		}
	}
	return four, six
}

func (l Link) hosts() []netip.Addr {
	hosts := make([]netip.Addr, len(l.Addresses))
	for i, address := range l.Addresses {
		hosts[i] = address.Addr()
	}
	return hosts
}

func interfaces() *value.Dict {
	both, fours, sixes, hardware := &value.Dict{}, &value.Dict{}, &value.Dict{}, &value.Dict{}
	var all []netip.Addr
	links, _ := Links()
	for _, device := range links {
		addresses := device.hosts()
		all = append(all, addresses...)
		four, six := byFamily(addresses)
		fours.Set(device.Name, four)
		sixes.Set(device.Name, six)
		both.Set(device.Name, value.NewList(slices.Concat(four.Items, six.Items)...))
		hardware.Set(device.Name, device.HardwareAddr.String())
	}
	slices.SortFunc(all, netip.Addr.Compare)
	four, six := byFamily(slices.Compact(all))
	return value.DictOf("ipv4", four, "ipv6", six, "ip_interfaces", both,
		"ip4_interfaces", fours, "ip6_interfaces", sixes, "hwaddr_interfaces", hardware)
}

func reverseNames(enabled bool) *value.Dict {
	if !enabled {
		return value.DictOf("fqdns", value.NewList())
	}
	ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
	defer cancel()
	links, _ := Links()
	var addresses []netip.Addr
	for _, link := range links {
		addresses = append(addresses, link.hosts()...)
	}
	addresses = slices.DeleteFunc(addresses, func(address netip.Addr) bool { return !address.IsGlobalUnicast() })
	answers := make([][]string, len(addresses))
	var asking sync.WaitGroup
	for i, address := range addresses {
		asking.Go(func() { answers[i], _ = net.DefaultResolver.LookupAddr(ctx, address.String()) })
	}
	asking.Wait()
	names := slices.Concat(answers...)
	for i, name := range names {
		names[i] = strings.TrimSuffix(name, ".")
	}
	slices.Sort(names)
	return value.DictOf("fqdns", value.ListOf(slices.Compact(names)))
}

func resolver(text string) *value.Dict {
	var servers []netip.Addr
	all := value.NewList()
	settings := map[string][]string{}
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		words := strings.Fields(line)
		if len(words) < 2 {
			continue
		}
		settings[words[0]] = append(settings[words[0]], words[1:]...)
		if address, err := netip.ParseAddr(words[1]); err == nil && words[0] == "nameserver" {
			servers = append(servers, address)
			all.Append(address.String())
		}
	}
	four, six := byFamily(servers)
	return value.DictOf("nameservers", all, "ip4_nameservers", four, "ip6_nameservers", six,
		"sortlist", value.ListOf(settings["sortlist"]), "domain", strings.Join(settings["domain"], " "),
		"search", value.ListOf(settings["search"]), "options", value.ListOf(settings["options"]))
}
