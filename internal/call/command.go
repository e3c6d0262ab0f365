package call

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"brine/internal/host/account"
	"brine/internal/host/process"
)

type accountsKey struct{}

// Accounts returns the machine's users and groups as they are now.
func (e *Env) Accounts() *account.Directory {
	directory, _ := Observed(e, accountsKey{}, func() (*account.Directory, error) { return &account.Directory{}, nil })
	return directory
}

// Exec runs a command as part of this job, in exactly the environment that the command gives.
func (e *Env) Exec(ctx context.Context, command process.Command) (process.Output, error) {
	if e.Inert {
		return process.Output{}, fmt.Errorf("the call %w", ErrInert)
	}
	if err := e.Writes.Sync(); err != nil {
		return process.Output{}, err
	}
	command.Observer = e.Processes
	command.Umask = cmp.Or(command.Umask, e.Umask)
	return process.Run(ctx, command)
}

// Command runs a system tool in the job's environment and the C locale, so that its output can be read.
// command.Env adds to that environment. An exit code other than 0 is not an error.
func (e *Env) Command(ctx context.Context, command process.Command) (process.Output, error) {
	environment := append(e.Environ.List(), "LC_ALL=C", "LANGUAGE=C")
	if user := command.User; user != nil {
		environment = append(environment, "HOME="+user.Home, "USER="+user.Name, "LOGNAME="+user.Name)
	}
	command.Env = append(environment, command.Env...)
	command.Dir = cmp.Or(command.Dir, "/")
	return e.Exec(ctx, command)
}

// Succeed is Command for a tool that must exit with 0. The error holds what the tool said.
func (e *Env) Succeed(ctx context.Context, command process.Command) (process.Output, error) {
	output, err := e.Command(ctx, command)
	if err == nil && !Accepts(e.SuccessCodes, output.Code) {
		said := cmp.Or(strings.TrimSpace(output.Stderr), strings.TrimSpace(output.Stdout), "no output")
		err = fmt.Errorf("%s exited with %d: %s", command.Args[0], output.Code, said)
	}
	return output, err
}

// Accepts reports whether a tool's exit code is a success: one of successCodes or, with none, 0.
func Accepts(successCodes []int, code int) bool {
	return slices.Contains(successCodes, code) || code == 0 && len(successCodes) == 0
}

// Tool runs a system tool that must exit with 0, and returns its standard output.
func (e *Env) Tool(ctx context.Context, args ...string) (string, error) {
	output, err := e.Succeed(ctx, process.Command{Args: args})
	return output.Stdout, err
}

// Which returns the path of a program on the job's PATH, or "".
func (e *Env) Which(program string) string {
	searchPath, _ := e.Environ.Lookup("PATH")
	path, _ := process.LookPath(program, searchPath)
	return path
}
