package network

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"brine/internal/call"
	"brine/internal/lang/value"
)

// Connect reports, under `result`, whether a host answers on a port.
type Connect struct {
	// Host is a name or an address.
	Host string `salt:"host,required"`
	// Port is the port.
	Port string `salt:"port,required"`
	// Proto is tcp or udp. Over UDP, the host must reply to a datagram.
	Proto string `salt:"proto" default:"tcp"`
	// Timeout is how many seconds to wait.
	Timeout time.Duration `salt:"timeout" default:"5"`
	// Family keeps to `ipv4` or `ipv6`.
	Family string `salt:"family"`
}

// Run implements call.Function.
func (a Connect) Run(ctx context.Context, _ *call.Env) (value.Value, error) {
	if a.Proto != "tcp" && a.Proto != "udp" {
		return nil, fmt.Errorf("proto %q is not tcp or udp", a.Proto)
	}
	dialer := net.Dialer{Timeout: a.Timeout}
	connection, err := dialer.DialContext(ctx, a.Proto+strings.TrimPrefix(a.Family, "ipv"), net.JoinHostPort(a.Host, a.Port))
	if err == nil {
		defer connection.Close()
		if a.Proto == "udp" {
			_, sendErr := connection.Write([]byte("ping\n"))
			deadlineErr := connection.SetDeadline(time.Now().Add(a.Timeout))
			_, err = connection.Read(make([]byte, 256))
			err = errors.Join(sendErr, deadlineErr, err)
		}
	}
	if err != nil {
		return value.DictOf("result", false, "comment", fmt.Sprintf("Unable to connect to %s on %s port %s: %v", a.Host, a.Proto, a.Port, err)), nil
	}
	address, _, _ := net.SplitHostPort(connection.RemoteAddr().String())
	return value.DictOf("result", true, "comment", fmt.Sprintf("Successfully connected to %s (%s) on %s port %s", a.Host, address, a.Proto, a.Port)), nil
}

// Resolve lists a name's IPv4 (A) or IPv6 (AAAA) addresses, from /etc/hosts or DNS. A server that fails is an error, and not an empty list.
type Resolve struct {
	// Host is the name.
	Host string `salt:"host,required"`
	// Nameserver is a server to ask, in place of the machine's own.
	Nameserver string `salt:"nameserver"`
}

// Run implements call.Function.
func (a Resolve) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	resolver := &net.Resolver{}
	family := "ip4"
	if strings.HasSuffix(strings.ToUpper(env.Function), "AAAA") {
		family = "ip6"
	}
	if server := a.Nameserver; server != "" {
		if _, err := netip.ParseAddrPort(server); err != nil {
			server = net.JoinHostPort(server, "53")
		}
		resolver = &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, server)
		}}
	}
	addresses, err := resolver.LookupNetIP(ctx, family, a.Host)
	_, otherFamily := errors.AsType[*net.AddrError](err)
	if failure, ok := errors.AsType[*net.DNSError](err); otherFamily || ok && failure.IsNotFound {
		err = nil
	}
	listed := value.NewList()
	for _, address := range addresses {
		listed.Append(address.Unmap().String())
	}
	return listed, err
}

// Serial returns a zone's serial number, as YYYYMMDDnn. It is kept in a grain.
type Serial struct {
	// Zone is the zone's name.
	Zone string `salt:"zone"`
	// Update raises the number.
	Update bool `salt:"update"`
}

// Run implements call.Function.
func (a Serial) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	grain := strings.TrimSuffix("dnsserial_"+a.Zone, "_")
	stored := env.Grain(grain)
	serial := time.Now().Format("20060102") + "01"
	if !a.Update {
		if stored != "" {
			return stored, nil
		}
		return serial, nil
	}
	if number, err := strconv.Atoi(stored); err == nil && stored >= serial {
		serial = strconv.Itoa(number + 1)
	}
	_, err := env.Call(ctx, "grains.setval", []value.Value{grain, serial}, nil)
	return serial, err
}
