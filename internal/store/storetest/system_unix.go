//go:build unix

package storetest

import "syscall"

// The signals that stop and continue a process.
const (
	Freeze = syscall.SIGSTOP
	Thaw   = syscall.SIGCONT
)

func runAs(user int) *syscall.SysProcAttr {
	if user == 0 {
		return nil
	}
	return &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(user), Gid: uint32(user)}}
}
