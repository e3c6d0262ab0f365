// Package state has the functions that compile and run states.
package state

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"brine/internal/call"
	"brine/internal/compile/pillar"
	"brine/internal/compile/sls"
	"brine/internal/compile/top"
	"brine/internal/config"
	"brine/internal/engine"
	"brine/internal/job"
	"brine/internal/lang/bind"
	"brine/internal/lang/source"
	"brine/internal/lang/value"
	pillarmodule "brine/internal/modules/pillar"
)

// Register adds this package's functions.
func Register(r *call.Registry) {
	call.AddFunction[Apply](r, "state.apply")
	call.AddFunction[Test](r, "state.test")
	call.AddFunction[Highstate](r, "state.highstate")
	call.AddFunction[SLS](r, "state.sls")
	call.AddFunction[SLSID](r, "state.sls_id")
	call.AddFunction[Top](r, "state.top")
	call.AddFunction[Single](r, "state.single")
	call.AddFunction[High](r, "state.high")
	call.AddFunction[Low](r, "state.low")
	call.AddFunction[Template](r, "state.template")
	call.AddFunction[TemplateStr](r, "state.template_str")
	call.AddFunction[Package](r, "state.pkg")
	call.AddTemplating[ShowSLS](r, "state.show_sls")
	call.AddTemplating[ShowLowSLS](r, "state.show_low_sls")
	call.AddTemplating[ShowHighstate](r, "state.show_highstate")
	call.AddTemplating[ShowLowstate](r, "state.show_lowstate")
	call.AddTemplating[ShowStates](r, "state.show_states")
	call.AddTemplating[ShowStateUsage](r, "state.show_state_usage")
	call.AddTemplating[ShowTop](r, "state.show_top")
	call.AddTemplating[IDExists](r, "state.id_exists")
	call.AddQuery[SLSExists](r, "state.sls_exists")
	call.AddQuery[Running](r, "state.running")
	call.AddFunction[Disable](r, "state.disable")
	call.AddFunction[Enable](r, "state.enable")
	call.AddQuery[ListDisabled](r, "state.list_disabled")
	call.AddFunction[ClearCache](r, "state.clear_cache")
}

// Options are the keyword arguments that every state function takes.
type Options struct {
	// Test predicts the changes and makes none.
	Test *bool `salt:"test"`
	// Queue waits for a run in progress rather than failing. A number is how many runs may wait.
	Queue value.Value `salt:"queue"`
	// Concurrent runs beside any other run.
	Concurrent bool `salt:"concurrent,keyword"`
	// Saltenv is the environment to take states from.
	Saltenv string `salt:"saltenv,keyword"`
	pillarmodule.Choice
	// Force runs although the pillar failed to render.
	Force bool `salt:"force,keyword"`
	// Mock reports each state as a success without calling it.
	Mock bool `salt:"mock,keyword"`
	// Terse leaves out of the result the states that succeeded without changes.
	Terse bool `salt:"terse,keyword"`
	// SyncModules first fetches the tree's own Python, as a highstate always does.
	SyncModules bool `salt:"sync_mods,keyword"`
	// Events sends each state's result to the master as an event.
	Events bool `salt:"state_events,keyword"`

	_ bind.Ignored     `salt:"orchestration_jid cache_name,keyword"`
	_ bind.Unsupported `salt:"localconfig cache,keyword"`
}

// lenient is Options for a function that, as in Salt, lets unknown keywords pass.
type lenient struct {
	Options
	Unknown *value.Dict `salt:",extra"`
}

type runSettings struct {
	Failhard    bool     `salt:"failhard"`
	Events      bool     `salt:"state_events"`
	StateData   string   `salt:"state_data"`
	TopFile     string   `salt:"state_top"`
	Disabled    []string `salt:"disabled_requisites"`
	LockSaltenv bool     `salt:"lock_saltenv"`
}

// session is one call of a state function, with its own pillar and options.
type session struct {
	env      *call.Env
	options  Options
	settings runSettings
}

// options reads `Test=True` as Salt does, and warns of other unknown keywords, since one may be a mistyped `test`.
func (l lenient) options(env *call.Env) Options {
	for key, setting := range l.Unknown.All() {
		if name := value.Str(key); strings.EqualFold(name, "test") && l.Test == nil {
			l.Test = new(setting == true)
		} else if !strings.HasPrefix(name, "__") {
			env.Log.Warn("a state run has no use for this argument", "argument", name)
		}
	}
	return l.Options
}

// inspect gives work a session that may compile states. defaultEnv is the saltenv when none was chosen.
func (o Options) inspect(ctx context.Context, env *call.Env, defaultEnv string, work func(*session) (job.Result, error)) (value.Value, error) {
	session, err := o.open(ctx, env, defaultEnv)
	if err != nil {
		return nil, err
	}
	data, err := session.env.Pillar(ctx)
	if err != nil {
		return nil, err
	}
	if faults := value.OneOrMany(data.At(pillar.ErrorsKey)); len(faults) > 0 && !o.Force {
		messages := value.NewList("Pillar failed to render with the following messages:")
		messages.Append(faults...)
		return job.Result{Value: messages, Retcode: job.RetcodePillarFailed, Outputter: "highstate"}, nil
	}
	if o.Test == nil && (session.env.Grains().At("test") == true || data.At("test") == true) {
		session.env.Test = true
	}
	return work(session)
}

// execute is inspect for work that runs states, which it does under the state lock.
func (o Options) execute(ctx context.Context, env *call.Env, defaultEnv string, work func(*session) (job.Result, error)) (value.Value, error) {
	if !o.Concurrent && !env.InStateRun {
		queue := o.Queue
		if queue == nil {
			queue = env.Config.Values.At("state_queue")
		}
		release, err := acquireLock(ctx, env, queue)
		if conflict, ok := errors.AsType[*conflictError](err); ok {
			return refusal(env, conflict), nil
		}
		if err != nil {
			return nil, err
		}
		defer release()
	}
	inner := *env
	inner.InStateRun = true
	if custom := env.Registry.Extensions; custom != nil && !env.InStateRun {
		syncing := inner
		syncing.Saltenv = cmp.Or(o.Saltenv, env.Saltenv, defaultEnv)
		if err := custom.Sync(ctx, &syncing, defaultEnv == "" || o.SyncModules); err != nil {
			return nil, err
		}
	}
	return o.inspect(ctx, &inner, defaultEnv, work)
}

func (o Options) open(ctx context.Context, env *call.Env, defaultEnv string) (*session, error) {
	settings, err := config.Section[runSettings](env.Config)
	if err != nil {
		return nil, err
	}
	if settings.LockSaltenv && o.Saltenv != "" && o.Saltenv != env.Saltenv {
		return nil, errors.New("lock_saltenv is set, so saltenv cannot be changed")
	}
	saltenv := cmp.Or(o.Saltenv, env.Saltenv)
	request, err := o.Request(ctx, env, saltenv)
	if err != nil {
		return nil, err
	}
	runEnv := env.WithPillar(request)
	runEnv.Saltenv = cmp.Or(saltenv, defaultEnv)
	runEnv.Step = nil
	runEnv.FromTemplate = false
	if o.Test != nil {
		runEnv.Test = *o.Test
	}
	return &session{env: runEnv, options: o, settings: settings}, nil
}

// refusal is the result of a run that could not start. Salt gives it as a list of messages.
func refusal(env *call.Env, faults ...error) job.Result {
	messages := value.NewList()
	for _, fault := range faults {
		messages.Append(env.Mask(fault.Error()))
	}
	return job.Result{Value: messages, Retcode: job.RetcodeError, Outputter: "highstate"}
}

// load renders the named SLS files.
func (s *session) load(ctx context.Context, names []string) *sls.High {
	picks := make([]top.Pick, len(names))
	for i, name := range names {
		picks[i] = top.Pick{Saltenv: s.env.Saltenv, SLS: name}
	}
	return sls.Load(ctx, s.env, picks)
}

// picks reads a top file, by default the usual one.
func (s *session) picks(ctx context.Context, file string) ([]top.Pick, error) {
	return top.Reader{Env: s.env, Tree: s.env.Tree, File: cmp.Or(file, s.settings.TopFile)}.States(ctx, s.env.Saltenv)
}

// compile returns the steps, unless a file failed to load: what that file lacks would only add false errors.
func (s *session) compile(high *sls.High) []*sls.Step {
	if len(high.Errors) > 0 {
		return nil
	}
	steps := high.Compile(s.settings.Disabled)
	for _, warning := range high.Warnings {
		s.env.Log.Warn(s.env.Mask(source.Brief(warning)))
	}
	return steps
}

// apply compiles and runs every state.
func (s *session) apply(ctx context.Context, high *sls.High) (job.Result, error) {
	steps := s.compile(high)
	if len(high.Errors) > 0 {
		return refusal(s.env, high.Errors...), nil
	}
	return s.run(ctx, steps, steps), nil
}

func (s *session) run(ctx context.Context, steps, wanted []*sls.Step) job.Result {
	return engine.Run(ctx, s.env, steps, wanted, engine.Options{
		Failhard: s.settings.Failhard,
		Mock:     s.options.Mock,
		Events:   s.options.Events || s.settings.Events,
		Terse:    s.options.Terse || s.settings.StateData == "terse",
	})
}
