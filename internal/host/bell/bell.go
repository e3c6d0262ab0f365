// Package bell lets any process of a machine wake a daemon, which then need not poll for what they change.
package bell

import (
	"context"
	"time"
)

// pollInterval is how often a listener is woken where no bell can be made.
const pollInterval = time.Second

// Listen calls heard soon after each Ring of path, and perhaps at other times, until ctx ends. heard must not wait.
func Listen(ctx context.Context, path string, heard func()) {
	pipe, err := open(path)
	if err != nil {
		go poll(ctx, heard)
		return
	}
	context.AfterFunc(ctx, func() { pipe.Close() })
	go func() {
		for rings := make([]byte, 16); ; heard() {
			if _, err := pipe.Read(rings); err != nil {
				poll(ctx, heard)
				return
			}
		}
	}()
}

func poll(ctx context.Context, heard func()) {
	for ticks := time.Tick(pollInterval); ; heard() {
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
	}
}
