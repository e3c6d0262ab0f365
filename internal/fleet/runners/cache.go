package runners

import (
	"context"

	"brine/internal/call"
	"brine/internal/lang/value"
)

// Chosen is the arguments that say whose stored data a runner is for.
type Chosen struct {
	// Target chooses the minions.
	Target value.Value `salt:"tgt,required"`
	// TargetType is the type of the target.
	TargetType string `salt:"tgt_type" default:"glob"`
}

// Cached returns what the master holds for minions: their last grains, their last pillar, or their part of the mine.
type Cached struct {
	Chosen
}

// Run implements call.Function.
func (a Cached) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	master := masterOf(ctx)
	read := master.Grains
	switch env.Function {
	case "cache.pillar":
		read = master.StoredPillar
	case "cache.mine":
		read = master.Mine
	}
	found, err := master.Presence(ctx, a.TargetType, a.Target, 0)
	stored := value.NewDict(len(found))
	for _, minion := range found {
		stored.Set(minion.ID, read(minion.ID))
	}
	return stored, err
}

func (a Chosen) changeMine(ctx context.Context, change call.MineChange) (value.Value, error) {
	master := masterOf(ctx)
	found, err := master.Presence(ctx, a.TargetType, a.Target, 0)
	if err != nil {
		return nil, err
	}
	for _, minion := range found {
		if err := master.ChangeMine(ctx, minion.ID, change); err != nil {
			return nil, err
		}
	}
	return true, nil
}

// ClearMine deletes all that minions have in the mine, also if they are down.
type ClearMine struct {
	Chosen
}

// Run implements call.Function.
func (a ClearMine) Run(ctx context.Context, _ *call.Env) (value.Value, error) {
	return a.changeMine(ctx, call.MineChange{Clear: true})
}

// ClearMineEntry deletes one of the things that minions have in the mine.
type ClearMineEntry struct {
	Chosen
	// Name is the entry's.
	Name string `salt:"clear_mine_func_flag,required"`
}

// Run implements call.Function.
func (a ClearMineEntry) Run(ctx context.Context, _ *call.Env) (value.Value, error) {
	return a.changeMine(ctx, call.MineChange{Remove: []string{a.Name}})
}
