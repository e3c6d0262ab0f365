//go:build !windows

package cli

import (
	"context"

	"github.com/spf13/cobra"
)

// asService adds nothing: service managers here run a daemon as it is.
func (*App) asService(*cobra.Command, *daemonFlags, func(context.Context, func(error)) error) {}

func (*App) systemCommands() []*cobra.Command { return nil }
