package grains

import (
	"net"
	"net/netip"
)

// Link is a network interface with its addresses.
type Link struct {
	net.Interface
	Addresses []LinkAddress
}

// LinkAddress is one address of an interface, with the length of its network.
type LinkAddress struct {
	netip.Prefix
	// Broadcast is not valid if there is none.
	Broadcast netip.Addr
	// Label is an alias such as eth0:1, or the interface's name. Only IPv4 has one.
	Label string
	// Secondary marks an IPv4 address in a network where the interface had one already.
	Secondary bool
}

// Links returns the machine's interfaces. One that has no hardware address is given zeros.
func Links() ([]Link, error) {
	devices, err := net.Interfaces()
	if err != nil {
		return nil, err
	}
	addresses, err := addressesByIndex(devices)
	links := make([]Link, len(devices))
	for i, device := range devices {
		if len(device.HardwareAddr) == 0 {
			device.HardwareAddr = make(net.HardwareAddr, 6)
		}
		links[i] = Link{device, addresses[device.Index]}
	}
	return links, err
}
