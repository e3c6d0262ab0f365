package main

import (
	"context"
	"fmt"
	"log/slog"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"brine/internal/call"
	"brine/internal/config"
	"brine/internal/fleet/minion"
	"brine/internal/lang/value"
	"brine/internal/modules/test"
)

// Each minion holds a socket and a lock, and a process may have few open files.
const minionsPerProcess = 3000

func (o options) serveMinions(ctx context.Context) error {
	registry := call.NewRegistry(test.Register)
	serving, ctx := errgroup.WithContext(ctx)
	for number := o.first; number < o.first+o.minions; number++ {
		id := fmt.Sprint("m", number)
		root := filepath.Join(o.minionFolder, id)
		settings := config.New(root, config.Minion, value.DictOf("id", id, "root_dir", root, "master", value.ListOf(o.hosts()), "brine_port", o.port,
			"enable_fqdns_grains", false, "enable_gpu_grains", false, "mine_enabled", false))
		machine, err := call.NewMachine(settings, registry, slog.New(slog.DiscardHandler))
		if err != nil {
			return err
		}
		made, err := minion.New(machine)
		if err != nil {
			return err
		}
		made.WhenIdle = func() {} // The memory is not one minion's to give back.
		serving.Go(func() error { return made.Serve(ctx, func() error { return nil }) })
	}
	return serving.Wait()
}
