package daemon

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// Between collections, Go lets the heap double. A master lets it grow by spareHeap, or by leastGCPercent if that is more.
	spareHeap      = 64 << 20
	leastGCPercent = 25
)

// KeepHeapTight collects more often as the heap grows, until ctx ends. Most of a large master's is its connections, which make little garbage.
func KeepHeapTight(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for ticks, percent := time.Tick(time.Second), 100; ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		metrics.Read(live)
		if wanted := max(leastGCPercent, int(100*spareHeap/max(spareHeap, live[0].Value.Uint64()))); wanted != percent {
			percent = wanted
			debug.SetGCPercent(percent)
		}
	}
}
