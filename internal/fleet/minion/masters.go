package minion

import (
	"cmp"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"brine/internal/config"
	"brine/internal/lang/bind"
)

// With several masters, the wait for a handshake doubles from the first to the last with each round in which none answers.
// So a master that has hung costs little, and masters that are all busy are still reached.
const (
	firstHandshakeTime = 4 * time.Second
	lastHandshakeTime  = 64 * time.Second
)

type masterSettings struct {
	Masters     []string `salt:"master"`
	Type        string   `salt:"master_type" default:"str"`
	Random      bool     `salt:"random_master"`
	Shuffle     bool     `salt:"master_shuffle"`
	PublishPort int      `salt:"publish_port" default:"4505"`
	BrinePort   int      `salt:"brine_port"`
}

// masters takes turns among the addresses of a cluster's masters. One goroutine at a time uses it.
type masters struct {
	addresses []string
	tried     int
	// failures counts the tries since a master last answered.
	failures int
}

func readMasters(from *config.Config) (*masters, error) {
	chosen, err := config.Section[masterSettings](from)
	switch {
	case err != nil:
		return nil, err
	case chosen.Type != "str" && chosen.Type != "failover" && chosen.Type != "distributed":
		return nil, from.Errorf("master_type", "the master_type %q %w", chosen.Type, bind.ErrUnsupported)
	case len(chosen.Masters) == 0:
		return nil, from.Errorf("master", "name at least one master")
	}
	listed := &masters{}
	for _, written := range chosen.Masters {
		// A port here is Salt's second one, master_port, for which Brine has no use.
		host, _, err := net.SplitHostPort(written)
		if err != nil {
			host = strings.Trim(written, "[]")
		}
		if address := net.JoinHostPort(host, strconv.Itoa(cmp.Or(chosen.BrinePort, chosen.PublishPort))); !slices.Contains(listed.addresses, address) {
			listed.addresses = append(listed.addresses, address)
		}
	}
	// Each minion has its own order, so a fleet spreads evenly, and again when it loses a master.
	if chosen.Type != "failover" || chosen.Random || chosen.Shuffle {
		all := listed.addresses
		rand.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	}
	return listed, nil
}

func (m *masters) several() bool {
	return len(m.addresses) > 1
}

// next moves on to another master, and says how long to wait for its handshake.
func (m *masters) next() time.Duration {
	m.tried++
	m.failures++
	if !m.several() {
		return lastHandshakeTime
	}
	const lastRound = 4
	return firstHandshakeTime << min((m.failures-1)/len(m.addresses), lastRound)
}

// address is that of the master that was last tried.
func (m *masters) address() string {
	return m.addresses[(m.tried-1)%len(m.addresses)]
}
