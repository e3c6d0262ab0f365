//go:build unix

package daemon

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
)

// KeepStacks starts this process again, under the same pid and name, with a runtime that does not shrink stacks, which can be
// asked for only at start. It returns if that is so already, or cannot be done.
//
// NATS writes to each connection from a stack of 32 KiB. Go would halve them all at each collection, and hold both
// sizes meanwhile, only to grow them again for the next job.
func KeepStacks() {
	const variable, setting = "GODEBUG", "gcshrinkstackoff="
	given := os.Getenv(variable)
	if strings.Contains(given, setting) {
		return
	}
	path, err := exec.LookPath(os.Args[0])
	if err != nil || !isThisProgram(path) {
		return
	}
	environment := slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, variable+"=") })
	_ = syscall.Exec(path, os.Args, append(environment, variable+"="+strings.TrimPrefix(given+","+setting+"1", ",")))
}

func isThisProgram(path string) bool {
	own, _ := os.Executable()
	this, thisErr := os.Stat(own)
	that, thatErr := os.Stat(path)
	return thisErr == nil && thatErr == nil && os.SameFile(this, that)
}
