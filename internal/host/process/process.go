// Package process runs other programs, each in a process group that ends with its job.
package process

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"time"

	"brine/internal/host/account"
)

// MaxOutput is the most that is kept of each of a command's output streams.
const MaxOutput = 1 << 30

// ErrTimedOut means that a command ran past its Timeout and was ended.
var ErrTimedOut = errors.New("timed out")

// Observer is told of each process group, so that a minion can end those that a crash leaves behind.
type Observer interface {
	Started(group int)
	Ended(group int)
}

// Command is a program to run.
type Command struct {
	// Args is the program and its arguments. The program is found on the PATH in Env.
	Args []string
	// Line, on Windows, is the whole command line, for a program that does not split it in the usual way,
	// such as cmd.exe or an installer. Args then only names the program.
	Line string
	Dir  string
	// Env is the whole environment. A later entry wins over an earlier one.
	Env   []string
	Stdin io.Reader
	// Stdout, if set, takes the standard output in place of Output.Stdout.
	Stdout io.Writer
	// MergeStderr sends standard error to standard output.
	MergeStderr bool
	// KeepBytes leaves the output in the code page that a Windows program printed it in.
	KeepBytes bool
	// User and Group are who to run as, if not Brine's own user.
	User  *account.User
	Group *account.Group
	Umask *int
	// Timeout, if positive, ends the whole process group.
	Timeout time.Duration
	// Background starts the program and leaves it running, past the end of the job.
	Background bool
	Observer   Observer
}

// Output is what a command did.
type Output struct {
	PID int
	// Code is the exit code, or minus the number of the signal that ended the program.
	Code           int
	Stdout, Stderr string
}

// Run runs the command until it has exited and its output is closed. An exit code other than 0 is
// not an error. After a timeout or cancellation, the output so far comes with the error.
func Run(ctx context.Context, command Command) (Output, error) {
	if err := context.Cause(ctx); err != nil {
		return Output{}, err
	}
	child, err := command.prepare(ctx)
	if err != nil {
		return Output{}, err
	}
	if command.Background {
		if err := child.Start(); err != nil {
			return Output{}, fmt.Errorf("cannot run %s: %w", command.Args[0], err)
		}
		go child.Wait() //nolint:errcheck // Only reaps: nobody waits for a background command.
		return Output{PID: child.Process.Pid}, nil
	}
	if command.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, command.Timeout, fmt.Errorf("%w after %s", ErrTimedOut, command.Timeout))
		defer cancel()
	}
	return command.supervise(ctx, child)
}

func (c Command) prepare(ctx context.Context) (*exec.Cmd, error) {
	if len(c.Args) == 0 {
		return nil, errors.New("the command is empty")
	}
	program, err := LookPath(c.Args[0], Getenv(c.Env, "PATH"))
	if err != nil {
		return nil, err
	}
	// Without WaitDelay, a child's child that holds unread input open would block Wait.
	child := &exec.Cmd{Path: program, Args: c.Args, Dir: c.Dir, Env: append([]string{}, c.Env...), Stdin: c.Stdin, WaitDelay: time.Second}
	return child, c.isolate(ctx, child)
}

func (c Command) supervise(ctx context.Context, child *exec.Cmd) (Output, error) {
	var stdout, stderr limitedBuffer
	outPipe, err := child.StdoutPipe()
	if err != nil {
		return Output{}, err
	}
	errPipe := io.NopCloser(strings.NewReader(""))
	if c.MergeStderr {
		child.Stderr = child.Stdout
	} else if errPipe, err = child.StderrPipe(); err != nil {
		return Output{}, err
	}
	family, err := start(child)
	if err != nil {
		return Output{}, fmt.Errorf("cannot run %s: %w", c.Args[0], err)
	}
	defer family.release()
	group := child.Process.Pid
	if c.Observer != nil {
		c.Observer.Started(group)
		defer c.Observer.Ended(group)
	}
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	stop := context.AfterFunc(ctx, func() {
		family.kill()
		// A process that left the group may still hold the pipes.
		time.AfterFunc(time.Second, func() { _, _ = outPipe.Close(), errPipe.Close() })
	})
	if c.Stdout == nil {
		c.Stdout = &stdout
	}
	drain := func(to io.Writer, from io.Reader) {
		if _, err := io.Copy(to, from); err != nil {
			abort(err)
		}
	}
	var reading sync.WaitGroup
	reading.Go(func() { drain(&stderr, errPipe) })
	drain(c.Stdout, outPipe)
	reading.Wait()
	err = child.Wait()
	if child.ProcessState == nil {
		return Output{}, err
	}
	output := Output{PID: group, Code: exitCode(child.ProcessState), Stdout: stdout.data.String(), Stderr: stderr.data.String()}
	if !c.KeepBytes {
		output.Stdout, output.Stderr = decode(output.Stdout), decode(output.Stderr)
	}
	stop()
	return output, context.Cause(ctx)
}

type limitedBuffer struct {
	data bytes.Buffer
}

func (b *limitedBuffer) Write(chunk []byte) (int, error) {
	if b.data.Len()+len(chunk) > MaxOutput {
		return 0, fmt.Errorf("the command printed more than %d MiB", MaxOutput>>20)
	}
	return b.data.Write(chunk)
}

// Getenv returns the last value of a variable in an environment.
func Getenv(environment []string, name string) string {
	found := ""
	for _, entry := range environment {
		if key, text, _ := strings.Cut(entry, "="); SameName(key, name) {
			found = text
		}
	}
	return found
}

// LookPath finds a program on a search path. Unlike exec.LookPath, it does not use this process's PATH.
func LookPath(program, searchPath string) (string, error) {
	if strings.ContainsAny(program, "/"+string(os.PathSeparator)) {
		// On Windows this adds the extension.
		if runtime.GOOS == "windows" && filepath.IsAbs(program) {
			found, _ := exec.LookPath(program)
			return cmp.Or(found, program), nil
		}
		return program, nil
	}
	for _, folder := range filepath.SplitList(searchPath) {
		if !filepath.IsAbs(folder) {
			continue
		}
		if found, err := exec.LookPath(filepath.Join(folder, program)); err == nil {
			return found, nil
		}
	}
	return "", fmt.Errorf("cannot run %s: %w", program, exec.ErrNotFound)
}
