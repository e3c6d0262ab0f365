package runners

import (
	"context"
	"time"

	"brine/internal/call"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
	"brine/internal/modules/config"
	"brine/internal/modules/test"
)

// These are execution functions that take other arguments as runners.

// Setting returns one of the master's settings.
type Setting struct {
	// Key is a path such as file_roots:base.
	Key string `salt:"key,required"`
	// Default is returned if it is not set. It is "" unless given.
	Default bind.Optional `salt:"default"`
	// Delimiter separates the keys of the path.
	Delimiter string `salt:"delimiter" default:":"`
}

// Run implements call.Function.
func (a Setting) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	get := config.Get{Key: a.Key, Default: a.Default, Delimiter: a.Delimiter}
	get.OmitGrains, get.OmitPillar, get.OmitMaster = true, true, true
	return get.Run(ctx, env)
}

// Sleep waits, and then returns true.
type Sleep struct {
	// Length is the number of seconds.
	Length time.Duration `salt:"s_time" default:"10"`
}

// Run implements call.Function.
func (a Sleep) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return test.Sleep(a).Run(ctx, env)
}
