package cli

import (
	"github.com/spf13/cobra"

	"brine/internal/config"
	"brine/internal/fleet/syndic"
)

func (a *App) syndicCommand() *cobra.Command {
	return a.daemonCommand(config.Syndic, "Join this machine's master to the master above it (salt-syndic)", syndic.Serve)
}
