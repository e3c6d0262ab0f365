package overlay

import (
	"context"

	"brine/internal/call"
	"brine/internal/lang/value"
)

// View is a machine's entries as a job finds them.
type View struct {
	Changes Changes
	// All has the changes laid over the settings and the pillar.
	All *value.Dict
	// FromPillar is nil if the pillar has none.
	FromPillar *value.Dict
}

// Look returns the entries under a key of a job's settings and pillar, with the file's changes.
func (f File) Look(ctx context.Context, env *call.Env, key string) (View, error) {
	pillar, err := env.Pillar(ctx)
	if err != nil {
		return View{}, err
	}
	changes, err := f.Read()
	seen := View{Changes: changes, All: changes.Over(env.Config, key, pillar)}
	seen.FromPillar, _ = pillar.At(key).(*value.Dict)
	return seen, err
}
