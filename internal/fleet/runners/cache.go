package runners

import (
	"context"

	"brine/internal/call"
	"brine/internal/lang/value"
)

// CachedGrains returns the grains that minions last reported.
type CachedGrains struct {
	// Target chooses the minions.
	Target value.Value `salt:"tgt,required"`
	// TargetType is the type of the target.
	TargetType string `salt:"tgt_type" default:"glob"`
}

// Run implements call.Function.
func (a CachedGrains) Run(ctx context.Context, _ *call.Env) (value.Value, error) {
	master := masterOf(ctx)
	found, err := master.Presence(ctx, a.TargetType, a.Target, 0)
	stored := value.NewDict(len(found))
	for _, minion := range found {
		stored.Set(minion.ID, master.Grains(minion.ID))
	}
	return stored, err
}
