package grains

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"net"
	"net/netip"
	"syscall"

	"golang.org/x/sys/unix"
)

// addressesByIndex asks the kernel once. net.Interface.Addrs would fetch every address again for each interface.
func addressesByIndex([]net.Interface) (map[int][]LinkAddress, error) {
	table, err := syscall.NetlinkRIB(syscall.RTM_GETADDR, syscall.AF_UNSPEC)
	if err != nil {
		return nil, fmt.Errorf("cannot list the machine's addresses: %w", err)
	}
	messages, err := syscall.ParseNetlinkMessage(table)
	if err != nil {
		return nil, err
	}
	found := map[int][]LinkAddress{}
	for _, message := range messages {
		if message.Header.Type != syscall.RTM_NEWADDR {
			continue
		}
		var header syscall.IfAddrmsg
		if err := binary.Read(bytes.NewReader(message.Data), binary.NativeEndian, &header); err != nil {
			return nil, err
		}
		attributes, err := syscall.ParseNetlinkRouteAttr(&message)
		if err != nil {
			return nil, err
		}
		if address := linkAddress(header, attributes); address.IsValid() {
			found[int(header.Index)] = append(found[int(header.Index)], address)
		}
	}
	return found, nil
}

func linkAddress(header syscall.IfAddrmsg, attributes []syscall.NetlinkRouteAttr) LinkAddress {
	address := LinkAddress{Secondary: header.Family == syscall.AF_INET && header.Flags&syscall.IFA_F_SECONDARY != 0}
	// On a link to a single peer, IFA_ADDRESS is the peer's.
	var local, localOrPeer netip.Addr
	for _, attribute := range attributes {
		switch attribute.Attr.Type {
		case syscall.IFA_LOCAL:
			local, _ = netip.AddrFromSlice(attribute.Value)
		case syscall.IFA_ADDRESS:
			localOrPeer, _ = netip.AddrFromSlice(attribute.Value)
		case syscall.IFA_BROADCAST:
			address.Broadcast, _ = netip.AddrFromSlice(attribute.Value)
		case syscall.IFA_LABEL:
			address.Label = unix.ByteSliceToString(attribute.Value)
		}
	}
	address.Prefix = netip.PrefixFrom(cmp.Or(local, localOrPeer), int(header.Prefixlen))
	return address
}
