// Package deploy runs pyinfra projects. Python evaluates the project's files and records their operations;
// Brine orders those across the hosts and runs them.
package deploy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"brine/internal/agentless/deploy/ops"
	"brine/internal/agentless/record"
	"brine/internal/agentless/remote"
	"brine/internal/call"
	"brine/internal/job"
	"brine/internal/lang/bind"
	"brine/internal/lang/glob"
	"brine/internal/lang/value"
	"brine/internal/python"
)

// Options are those of the command line.
type Options struct {
	Inventory string
	// What is deploy files, an operation with its arguments, or `exec`, `fact` or `debug-inventory` with theirs.
	What       []string
	Limits     []string
	ConfigFile string
	GroupData  []string
	// Data wins over every host's own, and Config over the project's.
	Data, Config *value.Dict

	Yes, Dry, Serial, NoWait, Diff bool
	ListOperations                 bool
	Verbosity                      int
	// User is who the job is recorded for.
	User string

	Stdout, Stderr io.Writer
	// Ask puts a question to the user. secret hides the answer.
	Ask func(ctx context.Context, prompt string, secret bool) (string, error)
}

// Deploy is one run of a project.
type Deploy struct {
	Options
	env               *call.Env
	operations, facts call.Catalog
	dialer            remote.Dialer
	binaries          remote.Binaries

	worker *python.Worker
	// turn is held while Python works, since there is one interpreter for all hosts.
	turn     sync.Mutex
	printing sync.Mutex

	project project
	hosts   []*host
	byName  map[string]*host
	// recorded holds every host's operations, by the number that Python knows them by.
	recorded  []*operation
	executing bool
	failures  atomic.Int32
	ranOnce   sync.Map
	renderers sync.Map
}

// project is what Python found in the inventory and the config.
type project struct {
	Hosts          []*value.Dict `salt:"hosts"`
	FailPercent    *float64      `salt:"fail_percent"`
	Parallel       int           `salt:"parallel"`
	ConnectTimeout float64       `salt:"connect_timeout"`
}

// Outcome is what a deploy came to.
type Outcome struct {
	JID     string
	Targets []job.Target
}

// Run runs a project. An error means that the project itself is at fault, and that no operation ran.
func Run(ctx context.Context, env *call.Env, options Options) (Outcome, error) {
	d := &Deploy{Options: options, env: env, operations: ops.Operations(), facts: ops.Facts(), byName: map[string]*host{}}
	d.binaries.Prepare()
	interpreter := "python3"
	if active := os.Getenv("VIRTUAL_ENV"); active != "" {
		interpreter = filepath.Join(active, "bin", "python")
	}
	var err error
	if d.worker, err = python.Start(ctx, env, interpreter); err != nil {
		return Outcome{}, err
	}
	defer d.worker.Close()
	if err := d.load(ctx); err != nil {
		return Outcome{}, err
	}
	if options.What[0] == "debug-inventory" {
		_, err := d.python(ctx, "show_inventory", "names", value.ListOf(d.names()))
		return Outcome{}, err
	}
	request := job.Request{
		Calls:      job.Calls{{Function: "pyinfra.deploy", Args: value.ListOf(options.What).Items, Kwargs: value.DictOf("dry", options.Dry)}},
		Target:     options.Inventory,
		TargetType: "inventory",
	}
	stored, err := record.Create(ctx, env.Config, options.User, request, d.names())
	if err != nil {
		return Outcome{}, err
	}
	defer stored.Close()
	d.each(d.hosts, 0, func(host *host) { host.connect(ctx, stored) })
	fault := d.run(ctx)
	outcome := Outcome{JID: stored.JID, Targets: make([]job.Target, len(d.hosts))}
	problems := make([]error, len(d.hosts))
	d.each(d.hosts, 0, func(host *host) {
		outcome.Targets[host.index], problems[host.index] = host.finish(ctx, stored, cmp.Or(fault, context.Cause(ctx)))
	})
	return outcome, errors.Join(fault, errors.Join(problems...))
}

func (d *Deploy) load(ctx context.Context) error {
	answer, err := d.python(ctx, "setup", "inventory", d.Inventory, "config_file", d.ConfigFile, "group_data", value.ListOf(d.GroupData),
		"data", d.Data, "overrides", d.Config, "verbosity", d.Verbosity)
	if err != nil {
		return err
	}
	found, _ := answer.(*value.Dict)
	if d.project, err = bind.Known[project](found); err != nil {
		return fmt.Errorf("the config: %w", err)
	}
	for _, described := range d.project.Hosts {
		added, err := newHost(d, described)
		if err != nil {
			return err
		}
		d.byName[added.Name] = added
		within := func(limit string) bool { return slices.Contains(added.Groups, limit) || glob.Match(limit, added.Name) }
		if len(d.Limits) == 0 || slices.ContainsFunc(d.Limits, within) {
			added.index, d.hosts = len(d.hosts), append(d.hosts, added)
		}
	}
	if len(d.hosts) == 0 {
		return job.ErrNoMatch
	}
	return nil
}

func (d *Deploy) names() []string {
	names := make([]string, len(d.hosts))
	for i, host := range d.hosts {
		names[i] = host.Name
	}
	return names
}

// each calls work for the hosts, at most limit at a time. A limit of 0 is the project's.
func (d *Deploy) each(hosts []*host, limit int, work func(*host)) {
	places := make(chan struct{}, max(1, cmp.Or(limit, d.project.Parallel, 200)))
	var working sync.WaitGroup
	for _, host := range hosts {
		places <- struct{}{}
		working.Go(func() {
			defer func() { <-places }()
			work(host)
		})
	}
	working.Wait()
}

func (d *Deploy) active() []*host {
	return slices.DeleteFunc(slices.Clone(d.hosts), func(host *host) bool { return host.failure != nil })
}

// run has pyinfra's two phases: every host's operations are recorded, and only then is any run.
func (d *Deploy) run(ctx context.Context) error {
	for _, host := range d.active() {
		if _, err := d.python(ctx, "prepare", "name", host.Name, "what", value.ListOf(d.What)); err != nil && host.failure == nil {
			return fmt.Errorf("[%s] %w", host.Name, err)
		}
	}
	steps, err := order(d.active())
	if err != nil {
		return err
	}
	if d.ListOperations {
		for _, step := range steps {
			d.say("%s (%s): %d hosts", step[0].Label, step[0].Place, len(step))
		}
		return nil
	}
	if d.Dry || !d.Yes && len(steps) > 0 && d.What[0] != "exec" {
		d.propose(ctx, steps)
		if d.Dry {
			return nil
		}
		if agreed, err := d.confirm(ctx, "Press Enter to make these changes; any other answer makes none: "); err != nil {
			return fmt.Errorf("no change was made: %w; add -y to go on without asking", err)
		} else if !agreed {
			return nil
		}
	}
	d.execute(ctx, steps)
	return nil
}

func (d *Deploy) confirm(ctx context.Context, prompt string) (bool, error) {
	answer, err := d.Ask(ctx, prompt, false)
	return err == nil && strings.TrimSpace(answer) == "", err
}

// say writes a line of progress.
func (d *Deploy) say(format string, args ...any) {
	d.printing.Lock()
	defer d.printing.Unlock()
	fmt.Fprintf(d.Stderr, format+"\n", args...)
}
