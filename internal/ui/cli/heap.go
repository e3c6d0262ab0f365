package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"sync"
)

// Go first collects at this size for each 100 percent of its setting.
const smallestHeap = 4 << 20

// putOffCollection lets the heap reach a size before it is next collected, and sets the percentage for after that.
func putOffCollection(size, laterPercent int) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(100 * size / smallestHeap)
		runtime.AddCleanup(new(*int), func(percent int) { debug.SetGCPercent(percent) }, laterPercent)
	}
}

// favourSpeed spends memory to save time in a command that soon ends. A daemon's memory matters more.
func favourSpeed(command string) {
	const uncollected = 64 << 20
	switch command {
	case "call", "exec", "why", "plan", "check", "ssh", "deploy", "agent":
		putOffCollection(uncollected, 300)
	case "run":
		putOffCollection(uncollected, 30) // A large answer stays packed, and is next to no work for the collector.
	}
}

// releaseMemory returns what gives an idle minion's memory back.
func releaseMemory() func() {
	var releasing sync.Mutex
	var allocated uint64
	return func() {
		// A ping leaves too little to be worth a collection, and a small state run needs none before its end.
		const worthwhile, smallRun = 128 << 10, 6 << 20
		releasing.Lock()
		defer releasing.Unlock()
		var heap runtime.MemStats
		runtime.ReadMemStats(&heap)
		if heap.TotalAlloc-allocated < worthwhile {
			return
		}
		allocated = heap.TotalAlloc
		// With more processors, one spins while another ends the sweep, which on a busy machine costs as much as a state run.
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
		runtime.GC() // What waits in a sync.Pool outlasts one collection.
		debug.FreeOSMemory()
		putOffCollection(smallRun, 100)
	}
}
