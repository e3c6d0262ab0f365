// Package mine has the functions through which machines share data.
package mine

import (
	"context"
	"fmt"

	"brine/internal/call"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// Register adds this package's functions.
func Register(r *call.Registry) {
	call.AddQuery[Get](r, "mine.get")
}

// Get returns what the machines that match a target have shared. Without a master there are none.
type Get struct {
	// Target chooses the machines.
	Target value.Value `salt:"tgt,required"`
	// Functions names what they shared.
	Functions bind.CommaList `salt:"fun,required"`
	// TargetType is the type of the target.
	TargetType string `salt:"tgt_type" default:"glob"`
	// ExcludeSelf leaves this machine out.
	ExcludeSelf bool `salt:"exclude_minion"`
}

// Run implements call.Function.
func (Get) Run(_ context.Context, env *call.Env) (value.Value, error) {
	if env.Config.Text("file_client") != "local" {
		return nil, fmt.Errorf("the mine of a master %w", bind.ErrUnsupported)
	}
	return &value.Dict{}, nil
}
