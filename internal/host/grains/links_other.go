//go:build !linux

package grains

import (
	"net"
	"net/netip"

	"brine/internal/lang/ipaddr"
)

func addressesByIndex(devices []net.Interface) (map[int][]LinkAddress, error) {
	found := map[int][]LinkAddress{}
	for _, device := range devices {
		// An interface that has just gone has no addresses.
		listed, _ := device.Addrs()
		for _, each := range listed {
			prefix, err := netip.ParsePrefix(each.String())
			if err != nil {
				continue
			}
			address := LinkAddress{Prefix: prefix, Label: device.Name}
			if device.Flags&net.FlagBroadcast != 0 && prefix.Addr().Is4() && prefix.Bits() < 31 {
				address.Broadcast = ipaddr.Last(prefix)
			}
			found[device.Index] = append(found[device.Index], address)
		}
	}
	return found, nil
}
