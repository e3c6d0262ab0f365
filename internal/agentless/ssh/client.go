package ssh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/kballard/go-shellquote"

	"brine/internal/agentless/agent"
	"brine/internal/agentless/record"
	"brine/internal/agentless/remote"
	"brine/internal/call"
	"brine/internal/compile/pillar"
	"brine/internal/compile/roots"
	"brine/internal/compile/target"
	"brine/internal/fleet/files"
	"brine/internal/job"
	"brine/internal/lang/value"
)

// RawFunction is the function of a job that runs one shell line with no agent.
const RawFunction = "ssh._raw"

// Options say how a Client works.
type Options struct {
	// User is who the job is recorded for.
	User string
	// HostKeys, if set, is StrictHostKeyChecking for every host.
	HostKeys string
	// Parallel is how many hosts work at once.
	Parallel int
	// Wipe removes Brine from each host afterwards.
	Wipe bool
	// Authorize is a public key to add to each login's authorized_keys.
	Authorize string
}

// Client implements job.Client for one job over SSH. The job runs while it is followed.
type Client struct {
	Options
	machine *call.Machine
	roster  *Roster
	tree    *roots.Roots
	files   *files.Server
	pillars *pillar.Compiler

	dialer   remote.Dialer
	binaries remote.Binaries
	request  job.Request
	hosts    []Host
	began    time.Time
	record   *record.Record
}

// NewClient returns a Client that serves the trees of a master's settings.
func NewClient(machine *call.Machine, roster *Roster, options Options) (*Client, error) {
	tree, treeErr := roots.New(machine.Config, "file_roots")
	pillars, pillarErr := pillar.New(machine.Config)
	client := &Client{Options: options, machine: machine, roster: roster, tree: tree, files: files.NewServer(tree), pillars: pillars}
	return client, errors.Join(treeErr, pillarErr)
}

// Start implements job.Client.
func (c *Client) Start(ctx context.Context, request job.Request) (job.Started, error) {
	nodegroups, _ := cmp.Or(c.machine.Config.Values.At("ssh_list_nodegroups"), c.machine.Config.Values.At("nodegroups")).(*value.Dict)
	hosts, err := c.roster.Match(request.TargetType, request.Target, target.Options{Nodegroups: nodegroups, Delimiter: request.Delimiter})
	if err != nil {
		return job.Started{}, err
	}
	if len(hosts) == 0 {
		return job.Started{}, job.ErrNoMatch
	}
	ids := make([]string, len(hosts))
	for i, host := range hosts {
		ids[i] = host.ID
	}
	c.binaries.Prepare()
	c.request, c.hosts, c.began = request, hosts, time.Now()
	if c.record, err = record.Create(ctx, c.machine.Config, c.User, request, ids); err != nil {
		return job.Started{}, err
	}
	return c.record.Started, nil
}

// Follow implements job.Client.
func (c *Client) Follow(ctx context.Context, _ string, each func(job.Target) error) error {
	defer c.record.Close()
	var working sync.WaitGroup
	var reporting sync.Mutex
	var storeErr, showErr error
	places := make(chan struct{}, max(c.Parallel, 1))
	for _, host := range c.hosts {
		places <- struct{}{}
		working.Go(func() {
			ended, err := c.runOn(ctx, host)
			<-places
			reporting.Lock()
			defer reporting.Unlock()
			storeErr, showErr = errors.Join(storeErr, err), cmp.Or(showErr, each(ended))
		})
	}
	working.Wait()
	return errors.Join(storeErr, showErr)
}

// runOn takes one host from pending to its end.
func (c *Client) runOn(ctx context.Context, host Host) (job.Target, error) {
	if host.Address == "" {
		return c.record.NotStarted(host.ID, errors.New("it is not in the roster"))
	}
	connection, err := c.dialer.Dial(ctx, host.address(c.HostKeys))
	if err != nil {
		return c.record.NotStarted(host.ID, err)
	}
	defer connection.Close()
	work, err := c.prepare(ctx, host, connection)
	if err == nil {
		err = c.record.Claim(host.ID)
	}
	if err != nil {
		return c.record.NotStarted(host.ID, err)
	}
	defer context.AfterFunc(ctx, func() { _ = connection.Close() })()
	returned, err := work()
	if ctx.Err() != nil && err != nil {
		err = errors.New("interrupted")
	}
	if err != nil {
		return c.record.NoAnswer(host.ID, err)
	}
	return c.record.Finish(host.ID, returned)
}

// prepare does all that can fail before the job starts, and returns what runs it.
func (c *Client) prepare(ctx context.Context, host Host, connection *remote.Connection) (func() (job.Return, error), error) {
	if c.Authorize != "" {
		if err := authorize(ctx, connection, c.Authorize); err != nil {
			return nil, err
		}
	}
	if first := c.request.Calls[0]; first.Function == RawFunction {
		return func() (job.Return, error) {
			output, err := remote.Run(ctx, connection.LoginShell(), value.Str(first.Args[0]), nil)
			shown := value.DictOf("retcode", output.Code, "stdout", output.Stdout, "stderr", output.Stderr)
			return job.NewReturn(job.Verdict(job.Result{Value: shown, Retcode: output.Code}, nil)), err
		}, nil
	}
	serving := &session{Client: c, id: host.ID}
	machine := remote.Machine{Transport: connection, Binaries: &c.binaries, Folder: host.Folder}
	started, err := machine.Start(ctx, host.privilege(), agent.Settings{ID: host.ID, Values: c.settingsFor(host)}, serving.handler())
	if err != nil {
		return nil, err
	}
	serving.agent.Store(started)
	task := agent.Task{JID: c.record.JID, Calls: c.request.Calls}
	if host.Path != "" {
		task.Surroundings.Env = []string{
			"PATH=" + strings.ReplaceAll(host.Path, "$PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"),
		}
	}
	return func() (job.Return, error) {
		defer started.Close()
		returned, err := agent.Run.Call(ctx, started.Link, task)
		if c.Wipe && err == nil {
			if _, err := agent.Wipe.Call(ctx, started.Link, agent.None{}); err != nil {
				c.machine.Log.Warn("cannot remove Brine from a host", "host", host.ID, "error", err)
			}
		}
		if said := started.Said(); said != "" {
			c.machine.Log.Info("a host logged", "host", host.ID, "text", said)
		}
		return returned, err
	}, nil
}

// settingsFor gives a host what it has in place of a minion's settings.
func (c *Client) settingsFor(host Host) *value.Dict {
	settings := c.machine.Config.Shared()
	common, _ := c.machine.Config.Values.At("ssh_minion_opts").(*value.Dict)
	settings.Update(common)
	settings.Update(host.Settings)
	if host.Grains != nil {
		settings.Set("grains", host.Grains)
	}
	return settings
}

func authorize(ctx context.Context, connection *remote.Connection, publicKey string) error {
	script := fmt.Sprintf(
		`umask 077; k=%s; f=~/.ssh/authorized_keys; mkdir -p ~/.ssh && { grep -qxF "$k" "$f" 2>/dev/null || printf '\n%%s\n' "$k" >>"$f"; }`,
		shellquote.Join(strings.TrimSpace(publicKey)),
	)
	output, err := remote.Run(ctx, connection, script, nil)
	if err == nil && output.Code != 0 {
		err = errors.New("cannot deploy the key: " + output.Stderr)
	}
	return err
}
