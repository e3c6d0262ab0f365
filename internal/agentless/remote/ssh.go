package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/kballard/go-shellquote"
	"github.com/kevinburke/ssh_config"
	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"
	sshagent "golang.org/x/crypto/ssh/agent"
)

// Dialer makes SSH connections, and reads each key and settings file once. It is safe for concurrent use.
type Dialer struct {
	configs    memo[*ssh_config.Config]
	keys       memo[ssh.Signer]
	agents     memo[sshagent.ExtendedAgent]
	knownHosts memo[*knownhosts.HostKeyDB]
	remembered memo[bool]
}

// Connection is one SSH connection. It implements Transport.
type Connection struct {
	client       *ssh.Client
	forwardAgent bool
	// through is the jump host's connection, if there is one.
	through *Connection
}

// Dial connects and logs in.
func (d *Dialer) Dial(ctx context.Context, address Address) (*Connection, error) {
	return d.dial(ctx, address, 0)
}

func (d *Dialer) dial(ctx context.Context, address Address, hops int) (*Connection, error) {
	chosen, err := d.options(address)
	if err != nil {
		return nil, err
	}
	given := address
	if address, err = chosen.resolve(address); err != nil {
		return nil, err
	}
	// A host whose key has changed may be let in, but as with ssh it gets no password and no agent.
	var keyChanged atomic.Bool
	settings := &ssh.ClientConfig{User: address.User}
	if settings.Auth, err = d.authentication(address, chosen, &keyChanged); err != nil {
		return nil, err
	}
	if settings.HostKeyCallback, settings.HostKeyAlgorithms, err = d.verification(address, chosen, &keyChanged); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, address.Timeout, fmt.Errorf("no answer in %s", address.Timeout))
	defer cancel()
	connection, endpoint := &Connection{}, net.JoinHostPort(address.Host, strconv.Itoa(address.Port))
	var socket net.Conn
	switch jumps, command := chosen.get("proxyjump"), chosen.get("proxycommand"); {
	case jumps != "" && !chosen.is("proxyjump", "none"):
		if connection.through, err = d.jump(ctx, jumps, given, hops); err == nil {
			socket, err = connection.through.client.DialContext(ctx, "tcp", endpoint)
		}
	case command != "" && !chosen.is("proxycommand", "none"):
		socket, err = proxy(ctx, chosen.expand(command, address, func(word string) string { return shellquote.Join(word) }))
	default:
		socket, err = (&net.Dialer{}).DialContext(ctx, "tcp", endpoint)
	}
	if err == nil {
		err = connection.handshake(ctx, socket, endpoint, settings)
	}
	if err != nil {
		_ = connection.Close()
		return nil, fmt.Errorf("cannot connect to %s@%s: %w", address.User, endpoint, cmp.Or(context.Cause(ctx), err))
	}
	if keyring := d.agent(chosen); keyring != nil && chosen.is("forwardagent", "yes") && !keyChanged.Load() {
		connection.forwardAgent = sshagent.ForwardToAgent(connection.client, keyring) == nil
	}
	seconds, _ := strconv.Atoi(chosen.get("serveraliveinterval"))
	go connection.watch(time.Duration(cmp.Or(seconds, 15)) * time.Second)
	return connection, nil
}

// jump connects to the last of the jump hosts, through those before it.
func (d *Dialer) jump(ctx context.Context, jumps string, to Address, hops int) (*Connection, error) {
	const maxHops = 10
	if hops > maxHops {
		return nil, errors.New("the jump hosts lead to each other")
	}
	address := Address{ConfigFile: to.ConfigFile, HostKeys: to.HostKeys, KeyPassword: to.KeyPassword}
	if comma := strings.LastIndexByte(jumps, ','); comma >= 0 {
		address.Options, jumps = []string{"ProxyJump=" + jumps[:comma]}, jumps[comma+1:]
	}
	if to.Key != "" {
		address.Options = append(address.Options, "IdentityFile="+to.Key)
	}
	last, err := url.Parse("ssh://" + strings.TrimPrefix(jumps, "ssh://"))
	if err != nil {
		return nil, err
	}
	address.Host, address.User = last.Hostname(), last.User.Username()
	address.Port, _ = strconv.Atoi(last.Port())
	return d.dial(ctx, address, hops+1)
}

// proxy returns a connection to the input and output of a ProxyCommand.
func proxy(ctx context.Context, command string) (net.Conn, error) {
	process, err := Local{}.Start(ctx, "exec "+command, io.Discard)
	if err != nil {
		return nil, err
	}
	ours, theirs := net.Pipe()
	go func() {
		_, _ = io.Copy(process.Stdin, theirs)
		_ = process.Stdin.Close()
	}()
	go func() {
		_, _ = io.Copy(theirs, process.Stdout)
		_ = theirs.Close()
		_, _ = process.Wait()
	}()
	return ours, nil
}

func (c *Connection) handshake(ctx context.Context, socket net.Conn, endpoint string, settings *ssh.ClientConfig) error {
	defer context.AfterFunc(ctx, func() { _ = socket.Close() })()
	conn, channels, requests, err := ssh.NewClientConn(socket, endpoint, settings)
	if err == nil {
		c.client = ssh.NewClient(conn, channels, requests)
	}
	return err
}

// watch closes the connection when the machine has been silent for four intervals, so that nobody waits for ever.
func (c *Connection) watch(interval time.Duration) {
	for {
		time.Sleep(interval)
		silence := time.AfterFunc(3*interval, func() { _ = c.Close() })
		_, _, err := c.client.SendRequest("keepalive@openssh.com", true, nil)
		silence.Stop()
		if err != nil {
			return
		}
	}
}

// Start implements Transport. The login shell, whichever it is, only hands the line to sh.
func (c *Connection) Start(ctx context.Context, command string, stderr io.Writer) (*Process, error) {
	return c.StartInLoginShell(ctx, "exec sh -c '"+strings.ReplaceAll(command, "'", `'\''`)+"'", stderr)
}

// StartInLoginShell gives a line to the user's own shell, as ssh does.
func (c *Connection) StartInLoginShell(_ context.Context, command string, stderr io.Writer) (*Process, error) {
	session, err := c.client.NewSession()
	if err != nil {
		return nil, fmt.Errorf("the connection was lost: %w", err)
	}
	if c.forwardAgent {
		_ = sshagent.RequestAgentForwarding(session) // The server may forbid it.
	}
	session.Stderr = stderr
	stdin, stdinErr := session.StdinPipe()
	stdout, stdoutErr := session.StdoutPipe()
	if err := cmp.Or(stdinErr, stdoutErr); err != nil {
		return nil, err
	}
	return &Process{Stdin: stdin, Stdout: stdout, Wait: func() (int, error) {
		defer session.Close()
		err := session.Wait()
		if exit, ok := errors.AsType[*ssh.ExitError](err); ok {
			return exit.ExitStatus(), nil
		} else if err != nil {
			return 0, errors.New("the connection was lost")
		}
		return 0, nil
	}}, session.Start(command)
}

// LoginShell returns the connection as a Transport whose commands go to the user's own shell.
func (c *Connection) LoginShell() Transport {
	return loginShell{c}
}

type loginShell struct{ *Connection }

func (l loginShell) Start(ctx context.Context, command string, stderr io.Writer) (*Process, error) {
	return l.StartInLoginShell(ctx, command, stderr)
}

// Close implements Transport.
func (c *Connection) Close() error {
	var err error
	if c.client != nil {
		err = c.client.Close()
	}
	if c.through != nil {
		err = cmp.Or(err, c.through.Close())
	}
	return err
}
