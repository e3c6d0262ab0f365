package wire

import (
	"brine/internal/fleet/bus"
	"brine/internal/job"
)

// RoleSyndic is the role of a key that speaks for the minions of another master.
const RoleSyndic = "syndic"

// What a syndic asks of the master above it. It may ask for nothing that a minion does, nor a minion for these.
const (
	JoinSyndic bus.Method[None, None]         = "syndic.join"
	GetRequest bus.Method[Group, job.Request] = "syndic.request"
	// ClaimAll returns the minions whose claims were granted.
	ClaimAll bus.Method[Group, []string] = "syndic.claim"
	BeatAll  bus.Method[Group, None]     = "syndic.beat"
	Relay    bus.Method[Relayed, None]   = "syndic.relay"

	RelayEvent     bus.Method[Event, None]         = "syndic.event"
	GetGroupUpload bus.Method[GroupUpload, []byte] = "syndic.upload"
)

// ListTargets asks a syndic which of its minions a request's target means.
const ListTargets bus.Method[job.Request, []string] = "syndic.targets"

// Group is some minions behind a syndic, which it runs one job on under one claim.
type Group struct {
	JID     string   `msg:"jid"`
	Claim   string   `msg:"claim"`
	Minions []string `msg:"minions"`
}

// Relayed is what came of a job on one of those. It is sent until it is acknowledged.
type Relayed struct {
	JID    string     `msg:"jid"`
	Claim  string     `msg:"claim"`
	Target job.Target `msg:"target"`
}

// GroupUpload names a file that is attached to a group's job, and a place in it.
type GroupUpload struct {
	Group  Group  `msg:"group"`
	Hash   string `msg:"hash"`
	Offset int64  `msg:"offset"`
}
