//go:build unix

package process

import (
	"context"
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
