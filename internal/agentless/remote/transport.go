// Package remote reaches machines that have no minion, and starts Brine's agent on them.
package remote

import (
	"context"
	"errors"
	"io"
	"os/exec"
	"slices"
	"strings"
)

// Transport runs shell commands on one machine.
type Transport interface {
	// Start starts a line of POSIX shell. What it prints as errors goes to stderr.
	Start(ctx context.Context, command string, stderr io.Writer) (*Process, error)
	Close() error
}

// Process is a command that a Transport started.
type Process struct {
	Stdin  io.WriteCloser
	Stdout io.Reader
	// Wait returns the exit code. An error means that it is not known.
	Wait func() (int, error)
}

// Output is what a command did.
type Output struct {
	Code           int
	Stdout, Stderr string
}

// Run runs a command to its end. stdin may be nil.
func Run(ctx context.Context, transport Transport, command string, stdin io.Reader) (Output, error) {
	const maxOutput = 256 << 20
	stderr := &errorOutput{limit: maxOutput}
	process, err := transport.Start(ctx, command, stderr)
	if err != nil {
		return Output{}, err
	}
	go func() {
		if stdin != nil {
			_, _ = io.Copy(process.Stdin, stdin) // The command's own status says whether it got enough.
		}
		_ = process.Stdin.Close()
	}()
	var stdout strings.Builder
	if size, _ := io.Copy(&stdout, io.LimitReader(process.Stdout, maxOutput+1)); size > maxOutput {
		return Output{}, errors.Join(errors.New("the command printed more than 256 MiB"), transport.Close())
	}
	code, err := process.Wait()
	return Output{code, stdout.String(), stderr.String()}, err
}

// Local runs commands on this machine. Prefix, if set, is a program that runs them elsewhere, such as `docker exec -i NAME`.
type Local struct {
	Prefix []string
}

// Start implements Transport.
func (l Local) Start(_ context.Context, command string, stderr io.Writer) (*Process, error) {
	args := slices.Concat(l.Prefix, []string{"sh", "-c", command})
	child := exec.Command(args[0], args[1:]...)
	child.Stderr = stderr
	stdin, stdinErr := child.StdinPipe()
	stdout, stdoutErr := child.StdoutPipe()
	if err := errors.Join(stdinErr, stdoutErr); err != nil {
		return nil, err
	}
	return &Process{Stdin: stdin, Stdout: stdout, Wait: func() (int, error) {
		err := child.Wait()
		if child.ProcessState != nil {
			return child.ProcessState.ExitCode(), nil
		}
		return 0, err
	}}, child.Start()
}

// Close implements Transport.
func (Local) Close() error { return nil }
