package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
)

const (
	// Go first collects at 4 MiB for each 100 percent. A smaller heap is not worth it in a command that soon ends.
	firstGCPercent  = 1600
	uncollectedHeap = firstGCPercent / 100 * 4 << 20
	laterGCPercent  = 300
)

// favourSpeed spends memory to save time in a command that soon ends. A daemon's memory matters more.
func favourSpeed(command string, args []string) {
	if !slices.Contains([]string{"call", "exec", "why", "plan", "run", "check", "ssh", "deploy", "agent"}, command) || os.Getenv("GOGC") != "" {
		return
	}
	debug.SetGCPercent(firstGCPercent)
	if command == "check" || command == "call" && slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "state.") }) {
		useLargePages(uncollectedHeap * 3 / 4)
	}
	runtime.AddCleanup(new(*int), func(percent int) { debug.SetGCPercent(percent) }, laterGCPercent)
}
