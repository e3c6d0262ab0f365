package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/user"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"brine/internal/call"
	"brine/internal/config"
	"brine/internal/fleet/acl"
	"brine/internal/fleet/master"
	"brine/internal/fleet/operator"
	"brine/internal/ui/output"
)

// operatorFlags are the options of each command that talks to the master on this machine.
type operatorFlags struct {
	common commonFlags
	output outputFlags
}

func (f *operatorFlags) add(command *cobra.Command) {
	f.common.add(command)
	f.output.add(command)
	// The kernel says who is asking, so there is nothing to log in with.
	addUnsupported(command, "eauth", "external-auth", "username", "password")
}

// console is what such a command works with.
type console struct {
	*printer
	machine *call.Machine
	client  *operator.Client
	// notes takes what is not a result. That is standard error wherever a program may be reading the results.
	notes     io.Writer
	forPeople bool
	stderr    io.Writer
	// terminal is standard error, if a person is watching it and no pipe is.
	terminal *os.File
}

// openConsole is for a command that has the master do its work.
func (a *App) openConsole(options *operatorFlags) (*console, error) {
	settings, err := config.LoadForOperator(options.common.configDir)
	if err != nil {
		return nil, err
	}
	return a.newConsole(options, settings)
}

// openOwnConsole is for a command that does a master's work itself, and so needs every setting.
func (a *App) openOwnConsole(options *operatorFlags) (*console, error) {
	settings, err := options.common.load(config.Master, nil)
	if err != nil {
		return nil, err
	}
	return a.newConsole(options, settings)
}

func (a *App) newConsole(options *operatorFlags, settings *config.Config) (*console, error) {
	machine, machineErr := a.newMachine(&options.common, settings)
	printer, err := options.output.printer(a.Stdout, settings)
	if err := errors.Join(machineErr, err); err != nil {
		return nil, err
	}
	opened := &console{printer: printer, machine: machine, notes: a.Stderr, stderr: a.Stderr,
		client: &operator.Client{Sockets: operator.SocketsFor(settings), Patience: 2 * time.Second, Log: machine.Log}}
	if slices.Contains([]string{"", "nested", "highstate", "key"}, printer.outputter) {
		opened.notes, opened.forPeople = a.Stdout, true
	}
	if isTerminal(a.Stderr) && isTerminal(a.Stdout) && os.Getenv("TERM") != "dumb" {
		opened.terminal = a.Stderr.(*os.File)
	}
	return opened, nil
}

func (c *console) note(format string, args ...any) {
	fmt.Fprintln(c.notes, output.Printable(fmt.Sprintf(format, args...)))
}

// ask puts a question to the master or, if none is running, to its data.
func (c *console) ask(ctx context.Context, question func(operator.Service) error) error {
	hurried := *c.client
	hurried.Patience = 0
	for start := time.Now(); ; time.Sleep(20 * time.Millisecond) {
		err := question(&hurried)
		if !errors.Is(err, operator.ErrNoMaster) {
			return err
		}
		opened, openErr := master.Consult(ctx, c.machine)
		if openErr == nil {
			return errors.Join(question(opened.As(ownUser())), opened.Close())
		}
		// Whoever has the data is a master that is starting, or another command.
		if !errors.Is(openErr, master.ErrRunning) || time.Since(start) > time.Minute || ctx.Err() != nil {
			return errors.Join(err, openErr)
		}
	}
}

// ownUser is this process's user, as an admin of a master that this process has open.
func ownUser() acl.User {
	own := acl.User{Name: strconv.Itoa(os.Geteuid()), Admin: true, Sudoer: os.Getenv("SUDO_USER")}
	if found, err := user.Current(); err == nil {
		own.Name = found.Username
	}
	return own
}
