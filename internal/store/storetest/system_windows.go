package storetest

import "syscall"

// Windows cannot stop and continue a process with a signal, and refuses these.
const (
	Freeze = syscall.Signal(0)
	Thaw   = syscall.Signal(0)
)

func runAs(int) *syscall.SysProcAttr { return nil }
