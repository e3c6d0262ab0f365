// Package wire lists everything that a master and a minion say to each other.
//
// Masters are upgraded first, and older minions keep working. So a field or a method may be added,
// but none is removed or given a new meaning.
package wire

import (
	"brine/internal/call"
	"brine/internal/fleet/bus"
	"brine/internal/job"
	"brine/internal/lang/value"
)

// Protocol is the version of this list.
const Protocol = 1

const (
	// MaxBody is the size of the largest return from an accepted minion.
	MaxBody = job.MaxReturn + MaxRequest
	// MaxRequest is that of any other request.
	MaxRequest = 8 << 20
	// MaxOwnCalls keeps the record of a minion's own job small, since a listing reads every record.
	MaxOwnCalls = 1 << 20
)

// What a minion asks of its master. Until Enrol has said yes, only AwaitKey is answered,
// which says nothing but that an operator has acted on the pending key.
// No request names its sender: the master knows that from the connection.
const (
	Enrol     bus.Method[Hello, Welcome]        = "enrol"
	AwaitKey  bus.Method[None, None]            = "await"
	Join      bus.Method[Facts, Pillar]         = "join"
	GetPillar bus.Method[PillarQuery, Pillar]   = "pillar"
	GetCalls  bus.Method[string, job.Calls]     = "calls"
	GetTicket bus.Method[None, Ticket]          = "ticket"
	Claim     bus.Method[Run, bool]             = "claim"
	Beat      bus.Method[Run, None]             = "beat"
	Return    bus.Method[Result, None]          = "return"
	Refreshed bus.Method[None, None]            = "refreshed"
	GetTree   bus.Method[TreeQuery, Tree]       = "tree"
	GetHash   bus.Method[FileQuery, TreeEntry]  = "hash"
	GetPart   bus.Method[FileQuery, []byte]     = "part"
	GetBundle bus.Method[BundleQuery, [][]byte] = "bundle"
	GetUpload bus.Method[UploadQuery, []byte]   = "upload"

	Started   bus.Method[Start, None]                 = "started"
	SendEvent bus.Method[Event, None]                 = "event"
	Share     bus.Method[call.MineChange, None]       = "share"
	GetMine   bus.Method[call.MineQuery, *value.Dict] = "mine"
	// Publish and RunRunner start work, so they are never repeated.
	Publish   bus.Method[job.Request, []job.Target] = "publish"
	RunRunner bus.Method[job.Call, job.Return]      = "runner"
)

// What a master asks of a minion daemon.
const (
	Offer bus.Method[JobOffer, None] = "offer"
	Ping  bus.Method[None, None]     = "ping"
	// Refresh says that `brine call` has changed the machine's grains or pillar.
	Refresh bus.Method[None, None] = "refresh"
)

// None is an empty request or reply.
type None struct{}

// RoleMinion is the role of a key that speaks for one machine.
const RoleMinion = "minion"

// Hello asks to be let in under an id.
type Hello struct {
	Protocol int    `msg:"protocol"`
	ID       string `msg:"id"`
	Role     string `msg:"role"`
	Version  string `msg:"version"`
	// Daemon is set by the one process that takes jobs, and not by `brine call`.
	Daemon bool `msg:"daemon"`
	// Proof shows that the sender holds the key that Salt accepted for this id.
	Proof []byte `msg:"proof"`
}

// Welcome answers a Hello.
type Welcome struct {
	// Refusal says why the sender is not let in. It is empty if it is.
	Refusal string `msg:"refusal"`
	// Pending says that the key waits for an operator.
	Pending bool `msg:"pending"`
	// Settings are the master's settings that govern a minion's state runs.
	Settings *value.Dict `msg:"settings"`
	// Clustered says that the master is of a cluster, any of whose masters takes a job's return.
	Clustered bool `msg:"clustered"`
}

// Ticket is a jid that a master issued to one minion, for a job that the minion starts itself.
type Ticket struct {
	JID  string `msg:"jid"`
	Seal []byte `msg:"seal"`
}

// Facts gives the master a daemon's grains, to store with the pillar that they lead to. The daemon takes jobs from then on.
type Facts struct {
	Grains    job.Packed `msg:"grains"`
	Saltenv   string     `msg:"saltenv"`
	Pillarenv string     `msg:"pillarenv"`
	// KeepPillar says that the daemon holds a pillar, and wants no other if the master has these grains already.
	KeepPillar bool `msg:"keep_pillar"`
}

// PillarQuery asks for the sender's pillar, rendered afresh.
type PillarQuery struct {
	Saltenv   string      `msg:"saltenv"`
	Pillarenv string      `msg:"pillarenv"`
	Override  *value.Dict `msg:"override"`
	// Grains, if set, stand in for the stored ones.
	Grains job.Packed `msg:"grains"`
}

// Pillar is a rendered pillar.
type Pillar struct {
	// Data is empty where KeepPillar was granted.
	Data    job.Packed `msg:"data"`
	Secrets []string   `msg:"secrets"`
}

// JobOffer is sent again and again until the job is claimed or its deadline passes.
type JobOffer struct {
	JID string `msg:"jid"`
	// Calls is left out if it is large; GetCalls has it.
	Calls job.Calls `msg:"calls"`
	// User is for showing. The target is not sent, since it could name other minions.
	User string `msg:"user"`
	// Minion is set for a syndic, to the one behind it that the offer is for.
	Minion string `msg:"minion"`
}

// Run is one run of a job on the sender.
type Run struct {
	JID string `msg:"jid"`
	// Claim is a random text that the minion makes up for this run.
	Claim    string       `msg:"claim"`
	PID      int          `msg:"pid"`
	Progress job.Progress `msg:"progress"`
}

// Result is sent until it is acknowledged, which means that it is committed or can never be.
type Result struct {
	Run    Run        `msg:"run"`
	Return job.Return `msg:"return"`
	// Interrupted says that the minion died holding the run, perhaps before its claim was granted.
	Interrupted bool `msg:"interrupted"`
	// Own is set for a job that the minion started itself.
	Own *OwnJob `msg:"own"`
}

// OwnJob is what the master needs to record a job that it did not send.
type OwnJob struct {
	Seal []byte `msg:"seal"`
	// Calls is a job.Calls, of at most MaxOwnCalls bytes.
	Calls     job.Packed `msg:"calls"`
	Scheduled *Scheduled `msg:"scheduled"`
}

// Scheduled says which job of its schedule a minion ran.
type Scheduled struct {
	Name string `msg:"name"`
	// Metadata is the job's own, if it has any.
	Metadata job.Packed `msg:"metadata"`
}

// Start says how the master is to tell that a daemon has started.
type Start struct {
	// Grains names those that the event has.
	Grains []string `msg:"grains"`
	// AlsoOldTag asks for the same event under the tag minion_start.
	AlsoOldTag bool `msg:"old_tag"`
}

// Event is one that the sender fires.
type Event struct {
	Tag  string     `msg:"tag"`
	Data job.Packed `msg:"data"`
	// Bare shows Data as the event's own, as a beacon's is, and not under the key "data".
	Bare bool `msg:"bare"`
}

// TreeQuery asks for the listing of an environment.
type TreeQuery struct {
	Saltenv string `msg:"saltenv"`
	// Have is the digest of the listing that the sender holds.
	Have string `msg:"have"`
	// JID, if set, accepts any listing that was made after that job was.
	JID string `msg:"jid"`
}

// Tree answers a TreeQuery.
type Tree struct {
	Environments []string `msg:"environments"`
	Digest       string   `msg:"digest"`
	// Entries is a []TreeEntry in order of path. It is left out if the sender has it.
	Entries job.Packed `msg:"entries"`
}

// TreeEntry is a file or a folder.
type TreeEntry struct {
	Path string `msg:"p"`
	Mode uint32 `msg:"m"`
	Size int64  `msg:"s"`
	Link string `msg:"l"`
	// Hash is the SHA-256 of the content. A listing leaves out that of a large file; GetHash has it.
	Hash string `msg:"h"`
}

// FileQuery names a file of the master's file roots, and a place in it.
type FileQuery struct {
	Saltenv string `msg:"saltenv"`
	Path    string `msg:"path"`
	Offset  int64  `msg:"offset"`
}

// BundleQuery names small files of the master's file roots.
type BundleQuery struct {
	Saltenv string   `msg:"saltenv"`
	Paths   []string `msg:"paths"`
}

// UploadQuery names a file that is attached to one of the sender's jobs, and a place in it.
type UploadQuery struct {
	JID    string `msg:"jid"`
	Hash   string `msg:"hash"`
	Offset int64  `msg:"offset"`
}
