//go:build unix

package process

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"

	"brine/internal/host/account"
)

// KillGroup ends every process of a group. A group that is gone already is no fault.
func KillGroup(group int) {
	_ = syscall.Kill(-group, syscall.SIGKILL)
}

func (c Command) isolate(ctx context.Context, child *exec.Cmd) error {
	// A session of its own is also a process group, and has no terminal to prompt on.
	child.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if c.Umask != nil {
		// The umask belongs to the whole process, so only the child may set it.
		script := fmt.Sprintf(`umask %04o && exec "$@"`, *c.Umask)
		child.Path, child.Args = "/bin/sh", append([]string{"sh", "-c", script, "sh", child.Path}, c.Args[1:]...)
	}
	if c.User == nil && c.Group == nil {
		return nil
	}
	credential := &syscall.Credential{Uid: uint32(os.Geteuid()), Gid: uint32(os.Getegid()), NoSetGroups: c.User == nil || os.Geteuid() != 0}
	if c.User != nil {
		groups, err := account.GroupIDs(ctx, *c.User)
		if err != nil {
			return err
		}
		credential.Uid, credential.Gid = uint32(c.User.UID), uint32(c.User.GID)
		for _, id := range groups {
			credential.Groups = append(credential.Groups, uint32(id))
		}
	}
	if c.Group != nil {
		credential.Gid = uint32(c.Group.GID)
	}
	child.SysProcAttr.Credential = credential
	return nil
}

func exitCode(state *os.ProcessState) int {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return -int(status.Signal())
	}
	return state.ExitCode()
}

// SignalGroup sends a signal to every process of a group, and reports whether this system has signals.
func SignalGroup(group int, signal syscall.Signal) bool {
	_ = syscall.Kill(-group, signal) // It may just have ended.
	return true
}

// Signal sends a signal to one process, and reports whether there was one.
func Signal(pid int, signal syscall.Signal) (bool, error) {
	err := syscall.Kill(pid, signal)
	if errors.Is(err, syscall.ESRCH) {
		return false, nil
	}
	return err == nil, err
}

// family is a command and all that it starts: a process group.
type family int

func start(child *exec.Cmd) (family, error) {
	if err := child.Start(); err != nil {
		return 0, err
	}
	return family(child.Process.Pid), nil
}

func (f family) kill() { KillGroup(int(f)) }

func (family) release() {}

func decode(output string) string { return output }
