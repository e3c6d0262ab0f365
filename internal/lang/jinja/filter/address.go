package filter

import (
	"encoding/hex"
	"net/netip"
	"strings"

	"brine/internal/lang/ipaddr"
	"brine/internal/lang/jinja/py"
	"brine/internal/lang/value"
)

func addressFilters() py.Table {
	return py.Table{
		"is_ip": addressTest(0), "is_ipv4": addressTest(4), "is_ipv6": addressTest(6),
		"ipaddr": addressPicker(0), "ipv4": addressPicker(4), "ipv6": addressPicker(6),
		"ip_host":       addressMapper(func(_ *py.Call, address ipaddr.Address) Value { return address.WithLength() }),
		"network_size":  addressMapper(func(_ *py.Call, address ipaddr.Address) Value { return value.FromBig(ipaddr.Size(address.Network())) }),
		"network_hosts": addressMapper(networkHosts),
		"ipwrap":        wrapAddresses, "filter_by_networks": filterByNetworks, "mac_str_to_bytes": py.Converter(macBytes),
	}
}

// matchAddress returns v as an address, if it is one of the version (0 for either) that has every listed property.
func matchAddress(v Value, version int, options string) (ipaddr.Address, bool) {
	text := value.Str(v)
	if number, ok := v.(int); ok && number >= 0 && number>>32 == 0 {
		text = netip.AddrFrom4([4]byte{byte(number >> 24), byte(number >> 16), byte(number >> 8), byte(number)}).String()
	}
	address, err := ipaddr.Parse(text)
	if err != nil || (version != 0 && address.Is4() != (version == 4)) {
		return address, false
	}
	for option := range strings.SplitSeq(options, ",") {
		if has, known := ipaddr.Has(address.Addr, strings.TrimSpace(option)); known && !has {
			return address, false
		}
	}
	return address, true
}

func addressTest(version int) py.Func {
	return func(c *py.Call) Value {
		_, ok := matchAddress(c.Self, version, c.TextOr("options", ""))
		return ok
	}
}

// pickAddresses returns the addresses in one text or in a sequence, those of IPv4 first.
func pickAddresses(v Value, version int, options string) (picked []ipaddr.Address, isSequence bool) {
	items := []Value{v}
	isSequence = is[*value.List](v) || is[value.Tuple](v) || is[*py.Generator](v)
	if isSequence {
		items = py.Items(v)
	} else if !py.IsText(v) {
		return nil, false
	}
	for _, wanted := range []int{4, 6} {
		for _, item := range items {
			if address, ok := matchAddress(item, wanted, options); ok && (version == 0 || version == wanted) {
				picked = append(picked, address)
			}
		}
	}
	return picked, isSequence
}

func addressPicker(version int) py.Func {
	return func(c *py.Call) Value {
		picked, isSequence := pickAddresses(c.Self, version, c.TextOr("options", ""))
		return listOrOnly(mapItems(picked, ipaddr.Address.String), isSequence)
	}
}

func addressMapper(convert func(*py.Call, ipaddr.Address) Value) py.Func {
	return func(c *py.Call) Value {
		options := c.TextOr("options", "")
		picked, isSequence := pickAddresses(c.Self, c.IntOr("version", 0), options)
		return listOrOnly(mapItems(picked, func(address ipaddr.Address) Value { return convert(c, address) }), isSequence && len(picked) > 0)
	}
}

func listOrOnly(list *value.List, asList bool) Value {
	switch {
	case asList:
		return list
	case len(list.Items) == 0:
		return nil
	}
	return list.Items[0]
}

func networkHosts(c *py.Call, address ipaddr.Address) Value {
	hosts := value.NewList()
	for host := range ipaddr.Hosts(address.Network()) {
		hosts.Append(host.String())
		py.CheckItems(len(hosts.Items))
		c.Step(1)
	}
	return hosts
}

func wrapAddresses(c *py.Call) Value {
	wrap := func(v Value) Value {
		if address, ok := matchAddress(v, 6, ""); ok {
			return "[" + address.String() + "]"
		}
		return v
	}
	if items, ok := value.Items(c.Self); ok {
		return mapItems(items, wrap)
	}
	return wrap(c.Self)
}

func filterByNetworks(c *py.Call) Value {
	given := c.Value("networks")
	if given == nil {
		return c.Self
	}
	var networks []netip.Prefix
	for _, item := range py.Items(given) {
		networks = append(networks, py.Must(ipaddr.Parse(c.NeedText(item))).Network())
	}
	pick := func(addresses Value) Value {
		picked := value.NewList()
		for _, item := range py.Items(addresses) {
			c.Step(len(networks))
			address := py.Must(netip.ParseAddr(c.NeedText(item))).WithZone("")
			for _, network := range networks {
				if network.Contains(address) {
					picked.Append(item)
				}
			}
		}
		return picked
	}
	byInterface, ok := c.Self.(*value.Dict)
	if !ok {
		return pick(c.Self)
	}
	picked := value.NewDict(byInterface.Len())
	for name, addresses := range byInterface.All() {
		picked.Set(name, pick(addresses))
	}
	return picked
}

func macBytes(text string) value.Bytes {
	digits := text
	if len(text) == len("00:00:00:00:00:00") {
		digits = strings.ReplaceAll(text, text[2:3], "")
	}
	data, err := hex.DecodeString(digits)
	if err != nil || len(data) != 6 {
		py.Fail("%q is not a MAC address", text)
	}
	return value.Bytes(data)
}
