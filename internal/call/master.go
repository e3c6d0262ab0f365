package call

import (
	"context"

	"brine/internal/job"
	"brine/internal/lang/value"
)

// Master is what a job can ask of its master, besides files and pillar.
type Master interface {
	SendEvent(ctx context.Context, tag string, data *value.Dict) error
	// Share changes this machine's entries in the mine.
	Share(ctx context.Context, change MineChange) error
	// Mine returns the entries that this machine may read: by name, and then by minion.
	Mine(ctx context.Context, query MineQuery) (*value.Dict, error)
	// Publish runs a job on other minions, and returns each with its outcome.
	Publish(ctx context.Context, request job.Request) ([]job.Target, error)
	// Runner runs a function on the master.
	Runner(ctx context.Context, request job.Call) (job.Return, error)
}

// MineEntry is one thing that a minion shares.
type MineEntry struct {
	Name string     `msg:"name"`
	Data job.Packed `msg:"data"`
	// Readers, if set, is a target of the type ReadersType, for the only minions that may read it.
	Readers     value.Value `msg:"allow_tgt"`
	ReadersType string      `msg:"allow_tgt_type"`
}

// MineChange removes entries, or all of them, and then sets others.
type MineChange struct {
	Clear  bool        `msg:"clear"`
	Remove []string    `msg:"remove"`
	Set    []MineEntry `msg:"set"`
}

// MineQuery asks for the named entries of the minions that a target matches.
type MineQuery struct {
	Target     value.Value `msg:"tgt"`
	TargetType string      `msg:"tgt_type"`
	Names      []string    `msg:"names"`
}

// Journal keeps the results of a run's steps, so that the run can go on after its process has died.
type Journal interface {
	// Begin notes that a step starts. It returns the step's result instead, if an earlier attempt has settled that.
	Begin(ctx context.Context, step *Step, key string) (*StepResult, error)
	End(ctx context.Context, key string, result StepResult) error
}

// StepResult is what a Journal keeps of a step.
type StepResult struct {
	Failed    bool        `msg:"failed"`
	Predicted bool        `msg:"predicted"`
	Comment   string      `msg:"comment"`
	Changes   *value.Dict `msg:"changes"`
	JID       string      `msg:"jid"`
}
