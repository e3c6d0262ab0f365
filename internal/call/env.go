package call

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"sync"

	"brine/internal/host/process"
	"brine/internal/host/safefile"
	"brine/internal/lang/value"
)

// ErrInert marks something that was not done because the Env may only look.
var ErrInert = errors.New("would run a command or change the machine")

// Job is what one job is given. Masterless, minion and SSH runs differ only here.
type Job struct {
	JID string
	// ID is the machine's name.
	ID      string
	Files   Files
	Pillars Pillars
	// Master is nil for a job that has none.
	Master Master
	// Journal, if set, makes the job's state run durable.
	Journal Journal
	// GrainSource is where Env.Grains comes from.
	GrainSource Grains
	// Progress, if set, is told of each state as it starts. It must be quick.
	Progress func(step *Step, done, total int)
	// Processes, if set, is told of each process group.
	Processes process.Observer
	// Inert refuses every command, and every function that is not read-only.
	Inert bool
}

// Env is the context of one job. It is passed explicitly and never shared between jobs.
// A copy with other options shares the job's data and caches. It holds no retcode.
type Env struct {
	*Machine
	Job

	// Tree reads Files, once for each file.
	Tree *Tree
	// Environ is the environment of the job's commands. Machine.Environ is that of later jobs.
	Environ *process.Environ
	// Saltenv and Pillarenv are empty unless one was chosen.
	Saltenv, Pillarenv string
	// Test is set under test=True, for templates. A state's Plan has no need of it.
	Test bool
	// Function is the name by which the running execution function was called.
	Function string
	// FromTemplate is set for a function that a template called.
	FromTemplate bool
	// FromPython is set for one that the tree's Python called.
	FromPython bool
	// InStateRun is set inside a run that has settled the state lock, so that a run within it does not wait for itself.
	InStateRun bool
	// Step is the state being run, if any.
	Step *Step
	// Required, if set, lists the states that Step requires.
	Required interface{ RequiredSteps() iter.Seq[*Step] }
	// SuccessCodes, if set, replace 0 as the exit codes with which a tool succeeds.
	SuccessCodes []int
	// RunAs and Umask are the state's defaults for its commands and files.
	RunAs string
	Umask *int
	// Writes, if set, holds the files of this run that are in place but may not yet be durable.
	// They are synced before a command, or any other change. See Plan.OnlyWrites.
	Writes *safefile.Batch

	data   *jobData
	shared *jobShared
	depth  int
	// thread differs between an Env and its forks.
	thread      *int
	builtInOnly bool
}

// jobData is what templates may read and change. One goroutine uses it at a time; see Fork.
type jobData struct {
	grains, opts, pillar *value.Dict
	pillarRequest        *PillarRequest
}

// jobShared is common to all copies and forks of an Env.
type jobShared struct {
	mutex                    sync.Mutex
	observed, existing, kept map[any]any
	secrets                  []string
}

// NewEnv returns the context for one job.
func (m *Machine) NewEnv(job Job) *Env {
	env := &Env{
		Machine:   m,
		Job:       job,
		Environ:   process.NewEnviron(m.Environ.List()),
		Saltenv:   cmp.Or(m.Config.Text("saltenv"), m.Config.Text("environment")),
		Pillarenv: m.Config.Text("pillarenv"),
		Test:      value.Truthy(m.Config.Values.At("test")),
		data:      &jobData{},
		shared:    &jobShared{observed: map[any]any{}, existing: map[any]any{}, kept: map[any]any{}},
	}
	env.Tree = env.NewTree(job.Files)
	return env
}

// Fork returns a copy that another goroutine may use.
func (e *Env) Fork() *Env {
	fork := *e
	fork.thread, fork.Writes = new(int), nil
	fork.data = &jobData{pillarRequest: e.data.pillarRequest}
	if e.data.pillar != nil {
		fork.data.pillar = e.data.pillar.Clone()
	}
	return &fork
}

// Thread identifies the goroutine that may use this Env, among those of its job.
func (e *Env) Thread() any {
	return e.thread
}

// WithPillar returns a copy whose pillar is compiled afresh, for the request, when it is first read.
// Its `opts` show the copy's options, so set those before rendering with it.
func (e *Env) WithPillar(request PillarRequest) *Env {
	copied := *e
	copied.Pillarenv = request.Pillarenv
	copied.data = &jobData{grains: e.data.grains, pillarRequest: &request}
	return &copied
}

// Grains returns the job's own copy of the grains. Each is gathered when it is first read.
func (e *Env) Grains() *value.Dict {
	if e.data.grains == nil {
		e.data.grains = value.NewLazyDict(e.GrainSource)
	}
	return e.data.grains
}

// Grain returns one grain as text, or "".
func (e *Env) Grain(name string) string {
	if grain := e.Grains().At(name); grain != nil {
		return value.Str(grain)
	}
	return ""
}

// RefreshGrains gathers the grains again, for this job and later ones.
func (e *Env) RefreshGrains(ctx context.Context) error {
	e.data.grains = nil
	return e.GrainSource.Refresh(ctx)
}

// Pillar returns the job's own copy of the pillar.
func (e *Env) Pillar(ctx context.Context) (*value.Dict, error) {
	if e.data.pillar != nil {
		return e.data.pillar, nil
	}
	var pillar Pillar
	var err error
	if request := e.data.pillarRequest; request != nil {
		pillar, err = e.Pillars.Compile(ctx, e, *request)
	} else {
		pillar, err = e.Pillars.Current(ctx, e)
	}
	if err != nil {
		return nil, err
	}
	e.AddSecrets(pillar.Secrets...)
	e.data.pillar = pillar.Data
	return pillar.Data, nil
}

// SetPillar gives the job a pillar in place of its own. After nil, the next read fetches it again.
func (e *Env) SetPillar(pillar *value.Dict) {
	e.data.pillar = pillar
}

// Opts returns the job's own copy of the settings, as templates see them.
func (e *Env) Opts() *value.Dict {
	if e.data.opts == nil {
		opts := value.NewLazyDict(e.Config.Values)
		opts.Set("id", e.ID)
		opts.Set("test", e.Test)
		for name, chosen := range map[string]string{"saltenv": e.Saltenv, "pillarenv": e.Pillarenv} {
			if chosen != "" {
				opts.Set(name, chosen)
			}
		}
		e.data.opts = opts
	}
	return e.data.opts
}

// SourceEnv is the environment that a salt:// address means when it names none.
func (e *Env) SourceEnv() string {
	if e.Step != nil && e.Step.Saltenv != "" {
		return e.Step.Saltenv
	}
	return cmp.Or(e.Saltenv, "base")
}
