package cli

import (
	"runtime"
	"runtime/debug"

	"golang.org/x/sys/unix"
)

// useLargePages spares the next size bytes of the heap their page faults, which are otherwise a sixth of a state run.
// The advice stays with the addresses after the collector has freed them. It costs a millisecond.
func useLargePages(size int) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	_ = unix.Madvise(make([]byte, size), unix.MADV_HUGEPAGE) // It is only advice.
	onOneProcessor(runtime.GC)
}
