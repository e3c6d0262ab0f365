// Package agent is Brine on a machine that has no minion. It is started over SSH or the like, does what the
// other end of its standard input and output asks, and ends with them.
package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"brine/internal/call"
	"brine/internal/config"
	"brine/internal/fleet/bus"
	"brine/internal/fleet/files"
	"brine/internal/fleet/wire"
	"brine/internal/host/process"
	"brine/internal/job"
	"brine/internal/lang/value"
)

// Ready is the line with which an agent starts. Whatever a login script printed comes before it.
const Ready = "brine-agent: ready"

// What a controller asks of an agent. Both are the same build, so there is no version to agree on.
// The agent asks in turn for files and pillar, with the methods of package wire.
const (
	Setup     bus.Method[Settings, Place]     = "setup"
	Run       bus.Method[Task, job.Return]    = "run"
	Shell     bus.Method[Script, Output]      = "shell"
	GetGrains bus.Method[string, *value.Dict] = "grains"
	Wipe      bus.Method[None, None]          = "wipe"
)

// None is an empty request or reply.
type None = wire.None

// Settings tell an agent who it is.
type Settings struct {
	ID string `msg:"id"`
	// Values take the place of a minion's settings file.
	Values *value.Dict `msg:"values"`
	// NoPillar makes the pillar empty, for a controller that has none to give.
	NoPillar bool `msg:"no_pillar"`
}

// Place describes where an agent runs.
type Place struct {
	Folder string `msg:"folder"`
}

// Surroundings are what a task or a script runs in.
type Surroundings struct {
	// Env holds NAME=VALUE entries to add to the environment.
	Env     []string      `msg:"env"`
	Timeout time.Duration `msg:"timeout"`
	// SuccessCodes, if set, are the exit codes with which the tools that a function runs succeed.
	SuccessCodes []int `msg:"codes"`
}

// Task is a job's functions.
type Task struct {
	JID          string       `msg:"jid"`
	Calls        job.Calls    `msg:"calls"`
	Surroundings Surroundings `msg:"in"`
}

// Script is a command to run as it is.
type Script struct {
	Args         []string     `msg:"args"`
	Folder       string       `msg:"folder"`
	Stdin        string       `msg:"stdin"`
	Surroundings Surroundings `msg:"in"`
}

// Output is what a Script did.
type Output struct {
	Code   int    `msg:"code"`
	Stdout string `msg:"stdout"`
	Stderr string `msg:"stderr"`
}

type agent struct {
	registry *call.Registry
	log      *slog.Logger
	// folder holds the binary, and may hold the agent's data.
	folder string
	link   *bus.Link
	// linked is closed once link is set, and working counts the requests that may have processes to end.
	linked  chan struct{}
	working sync.WaitGroup

	id      string
	pillars pillars
	machine *call.Machine
	grains  call.Grains
	files   *files.Cache
}

// Serve answers a controller until it goes away, and then ends whatever is still running.
func Serve(ctx context.Context, registry *call.Registry, folder string, from io.Reader, to io.Writer, log *slog.Logger) error {
	if _, err := fmt.Fprintf(to, "\n%s\n", Ready); err != nil {
		return err
	}
	self := &agent{registry: registry, log: log, folder: folder, linked: make(chan struct{})}
	routes := bus.Routes[*agent]{}
	bus.Route(routes, Setup, (*agent).setup)
	bus.Route(routes, Run, (*agent).run)
	bus.Route(routes, Shell, (*agent).shell)
	bus.Route(routes, Converge, (*agent).converge)
	bus.Route(routes, Inspect, (*agent).inspect)
	bus.Route(routes, GetGrains, (*agent).getGrains)
	bus.Route(routes, Wipe, (*agent).wipe)
	self.link = bus.Stream(from, to, wire.MaxBody, routes.For(self))
	close(self.linked)
	select {
	case <-ctx.Done():
		self.link.Close()
	case <-self.link.Context().Done():
	}
	self.working.Wait()
	return nil
}

func (a *agent) setup(_ context.Context, settings Settings) (Place, error) {
	<-a.linked
	values := settings.Values.Copy()
	values.Update(value.DictOf("id", settings.ID, "__cli", "salt-call", "__master_opts__", value.DictOf("__cli", "salt-ssh")))
	// Each login's data stays beside its binary. A user that sudo made cannot write there, and uses its home.
	if data := a.dataFolder(); a.folder != "" && os.MkdirAll(data, 0o700) == nil {
		values.Set("root_dir", data)
	}
	var err error
	if a.machine, err = call.NewMachine(config.New("/etc/salt", config.Minion, values), a.registry, a.log); err != nil {
		return Place{}, err
	}
	a.id, a.pillars = settings.ID, pillars{link: a.link, none: settings.NoPillar}
	a.files = files.NewCache(
		filepath.Join(a.machine.Config.CacheDir(), "files"),
		func(_ context.Context, try func(*bus.Link) error) error { return try(a.link) },
	)
	a.grains, err = a.machine.NewGrains(a.id)
	folder, _ := os.Getwd()
	return Place{Folder: folder}, err
}

func (a *agent) dataFolder() string {
	return filepath.Join(a.folder, fmt.Sprint("data-", os.Geteuid()))
}

// begin returns the context of one request, and what to call at its end.
func (a *agent) begin(ctx context.Context, jid string, in Surroundings) (context.Context, *call.Env, func()) {
	a.working.Add(1)
	ctx, cancel := context.WithTimeoutCause(ctx, cmp.Or(in.Timeout, math.MaxInt64), fmt.Errorf("%w after %s", process.ErrTimedOut, in.Timeout))
	view := a.files.View(jid)
	env := a.machine.NewEnv(call.Job{JID: jid, ID: a.id, Files: view, Pillars: a.pillars, GrainSource: a.grains})
	view.Attach(env)
	env.SuccessCodes = in.SuccessCodes
	for _, entry := range in.Env {
		name, text, _ := strings.Cut(entry, "=")
		env.Environ.Set(name, text)
	}
	return ctx, env, func() {
		cancel()
		a.working.Done()
	}
}

func (a *agent) run(ctx context.Context, task Task) (job.Return, error) {
	ctx, env, done := a.begin(ctx, task.JID, task.Surroundings)
	defer done()
	results := make([]job.Result, len(task.Calls))
	for i, each := range task.Calls {
		results[i], _ = call.Run(ctx, env, each.Function, each.Args, each.Kwargs) // The result holds the error.
	}
	return job.NewReturn(task.Calls.Combine(results)), nil
}

func (a *agent) shell(ctx context.Context, script Script) (Output, error) {
	ctx, env, done := a.begin(ctx, "", script.Surroundings)
	defer done()
	output, err := env.Exec(
		ctx,
		process.Command{Args: script.Args, Dir: script.Folder, Env: env.Environ.List(), Stdin: strings.NewReader(script.Stdin)},
	)
	return Output{output.Code, output.Stdout, output.Stderr}, err
}

// getGrains returns a dict of the one grain of a name or, for "", of all.
func (a *agent) getGrains(_ context.Context, name string) (*value.Dict, error) {
	if name == "" {
		return value.NewLazyDict(a.grains), nil
	}
	if grain, ok := a.grains.Get(name); ok {
		return value.DictOf(name, grain), nil
	}
	return &value.Dict{}, nil
}

// wipe removes what Brine put in the folder, and then the folder if it is empty.
func (a *agent) wipe(context.Context, None) (None, error) {
	var err error
	for _, path := range append(binariesIn(a.folder), a.dataFolder()) {
		err = cmp.Or(err, os.RemoveAll(path))
	}
	_ = os.Remove(a.folder)
	return None{}, err
}

// pillars implements call.Pillars by asking the controller each time.
type pillars struct {
	none bool
	link *bus.Link
}

func (p pillars) Current(ctx context.Context, env *call.Env) (call.Pillar, error) {
	return p.Compile(ctx, env, call.PillarRequest{Saltenv: env.Saltenv, Pillarenv: env.Pillarenv})
}

func (p pillars) Compile(ctx context.Context, _ *call.Env, request call.PillarRequest) (call.Pillar, error) {
	if p.none {
		return call.Pillar{Data: &value.Dict{}}, nil
	}
	rendered, err := wire.GetPillar.Call(
		ctx,
		p.link,
		wire.PillarQuery{Saltenv: request.Saltenv, Pillarenv: request.Pillarenv, Override: request.Override},
	)
	if err != nil {
		return call.Pillar{}, errors.Join(errors.New("cannot get the pillar"), err)
	}
	data, err := job.Unpack[*value.Dict](rendered.Data)
	return call.Pillar{Data: data, Secrets: rendered.Secrets}, err
}

func (pillars) Refresh(context.Context, *call.Env) error { return nil }
