package master

import (
	"crypto/ed25519"

	"brine/internal/call"
	"brine/internal/fleet/acl"
	"brine/internal/fleet/bus"
	"brine/internal/fleet/events"
	"brine/internal/fleet/wire"
	"brine/internal/job"
	"brine/internal/lang/value"
)

// clusterProtocol is the version of this list. Masters are upgraded one at a time, so fields may be added under the same version.
const clusterProtocol = 1

// What a master asks of the lead. A number names one of the asker's doors or streams.
const (
	greet       bus.Method[greeting, wire.None]      = "greet"
	takeSeat    bus.Method[standing, wire.None]      = "seat"
	leaveSeat   bus.Method[uint64, wire.None]        = "leave"
	seatGrains  bus.Method[uint64, job.Packed]       = "grains"
	storeFacts  bus.Method[seatFacts, wire.None]     = "facts"
	openDesk    bus.Method[visitor, wire.None]       = "desk"
	askMine     bus.Method[mineReading, *value.Dict] = "mine"
	askAnnounce bus.Method[events.Event, wire.None]  = "announce"
)

// What the lead asks of a master.
const (
	passOffers bus.Method[[]offers, wire.None] = "offers"
	closeDoor  bus.Method[uint64, wire.None]   = "close"
	fetchGit   bus.Method[bool, wire.None]     = "fetch"
)

// passOn carries a minion's request to the lead, or the lead's to a minion.
const passOn bus.Method[passed, []byte] = "pass"

// greeting opens a link.
type greeting struct {
	Protocol int    `msg:"protocol"`
	ID       string `msg:"id"`
	Version  string `msg:"version"`
	Leads    bool   `msg:"leads"`
}

// standing is what a master knows of a connection. It has a Pass if an earlier lead let it in.
type standing struct {
	Number  uint64            `msg:"number"`
	Key     ed25519.PublicKey `msg:"key"`
	Address string            `msg:"address"`
	Pass    *wire.Hello       `msg:"pass"`
	Joined  bool              `msg:"joined"`
}

type passed struct {
	Number uint64 `msg:"number"`
	Method string `msg:"method"`
	Body   []byte `msg:"body"`
}

type seatFacts struct {
	Number uint64 `msg:"number"`
	Facts  facts  `msg:"facts"`
}

// visitor is an operator whom the asker has identified, and the stream that their request will come by.
type visitor struct {
	Number uint64   `msg:"number"`
	User   acl.User `msg:"user"`
}

type mineReading struct {
	Query  call.MineQuery `msg:"query"`
	Reader string         `msg:"reader"`
}

// offers is one offer, for many doors.
type offers struct {
	Offer   wire.JobOffer `msg:"offer"`
	Numbers []uint64      `msg:"numbers"`
}
