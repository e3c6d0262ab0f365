// Command brine is every Brine program in one binary. Called by one of Salt's names, it is that program.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"brine/internal/ui/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second signal ends the process at once.
	context.AfterFunc(ctx, stop)
	app := &cli.App{Registry: modules(), Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
	os.Exit(app.Main(ctx, os.Args))
}
