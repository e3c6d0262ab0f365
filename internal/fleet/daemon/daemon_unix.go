//go:build unix

package daemon

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"brine/internal/host/account"
	"brine/internal/host/safefile"
)

const noFollow = syscall.O_NOFOLLOW

// A detached process reports to its parent on this file descriptor: readyWord, or what went wrong.
const (
	reportFD  = 3
	readyWord = "ready"
)

// Detach runs this program again, in a session of its own, and returns once that process has reported.
func Detach(args []string) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	from, to, err := os.Pipe()
	if err != nil {
		return err
	}
	defer from.Close()
	child := &exec.Cmd{Path: program, Args: args, ExtraFiles: []*os.File{to}, SysProcAttr: &syscall.SysProcAttr{Setsid: true}}
	if err := errors.Join(child.Start(), to.Close()); err != nil {
		return err
	}
	switch said, _ := io.ReadAll(from); string(said) {
	case readyWord:
		return child.Process.Release()
	case "":
		return fmt.Errorf("the daemon ended as it started: %w", child.Wait())
	default:
		return errors.New(string(said))
	}
}

// Reporter returns how a detached process tells its parent that it is ready (nil) or has failed. Only the first call counts.
func Reporter() func(error) {
	syscall.CloseOnExec(reportFD)
	parent := os.NewFile(reportFD, "parent")
	return func(err error) {
		said := readyWord
		if err != nil {
			said = err.Error()
		}
		_, _ = parent.WriteString(said) // It is closed after the first.
		parent.Close()
	}
}

// NotifyReady tells systemd, if it waits to be told, that the service has started.
func NotifyReady() {
	if socket := os.Getenv("NOTIFY_SOCKET"); socket != "" {
		if conn, err := net.Dial("unixgram", socket); err == nil {
			_, _ = io.WriteString(conn, "READY=1") // systemd reports a service that never says so.
			conn.Close()
		}
	}
}

// Become makes the whole process the given user, for good, after giving that user its folders, which must exist.
func Become(ctx context.Context, user account.User, folders ...string) error {
	for _, folder := range folders {
		if err := own(folder, user); err != nil {
			return err
		}
	}
	groups, err := account.GroupIDs(ctx, user)
	if err == nil {
		err = syscall.Setgroups(groups)
	}
	if err == nil {
		err = syscall.Setgid(user.GID)
	}
	if err == nil {
		err = syscall.Setuid(user.UID)
	}
	return err
}

// own goes through os.Root, since the user may have planted links in the folder since the last start.
func own(folder string, user account.User) error {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	return fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() && safefile.Lstat(filepath.Join(folder, name)).Links > 1 {
			return err
		}
		return root.Lchown(name, user.UID, user.GID)
	})
}
