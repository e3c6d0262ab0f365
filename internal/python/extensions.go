package python

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"

	"brine/internal/call"
	"brine/internal/job"
	"brine/internal/lang/render"
	"brine/internal/lang/value"
)

// The kinds of custom module. Each is in a folder of the tree named for it, after "_".
const (
	modulesKind = "modules"
	statesKind  = "states"
	grainsKind  = "grains"
	runnersKind = "runners"
	utilsKind   = "utils"
)

// Register lets a minion's registry find a tree's own modules, and adds the functions that fetch them.
func Register(r *call.Registry) {
	r.Extensions = bridge{functions: modulesKind}
	registerSync(r)
}

// RegisterRunners does the same for a master's registry of runners.
func RegisterRunners(r *call.Registry) {
	r.Extensions = bridge{functions: runnersKind}
	registerSync(r)
}

// bridge implements call.Extensions.
type bridge struct {
	// functions is the kind of module that the registry's functions come from.
	functions string
}

func syncedFolder(env *call.Env) string {
	return filepath.Join(env.Config.CacheDir(), "extmods")
}

type candidatesKey struct{ kind string }

var virtualName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`__virtualname__\s*(?::\s*\w+\s*)?=\s*["'](\w+)["']`) })

// candidates returns the names that a kind's files are likely to load under, without running them.
func candidates(ctx context.Context, env *call.Env, kind string) ([]string, error) {
	return call.Existing(env, candidatesKey{kind}, func() ([]string, error) {
		sources, err := readSources(ctx, env, kind)
		var names []string
		for path, text := range sources {
			first, _, _ := strings.Cut(path, "/")
			names = append(names, strings.TrimSuffix(first, ".py"))
			if found := virtualName().FindStringSubmatch(text); found != nil {
				names = append(names, found[1])
			}
		}
		return names, err
	})
}

// readSources reads the synced files of a kind or, for a job that may only look, those in the tree.
func readSources(ctx context.Context, env *call.Env, kind string) (map[string]string, error) {
	if env.Inert {
		return treeSources(ctx, env, kind, []string{env.SourceEnv()})
	}
	return syncedSources(filepath.Join(syncedFolder(env), kind))
}

type loadedKey struct{ kind string }

// loaded is what Python made of a kind's files.
type loaded struct {
	catalog call.Catalog
	// refusals says why each module that did not load did not.
	refusals *value.Dict
}

func load(ctx context.Context, env *call.Env, kind string) (loaded, error) {
	return call.Observed(env, loadedKey{kind}, func() (loaded, error) {
		answer, err := ask(ctx, env, "describe", false, value.DictOf("kind", kind))
		described, _ := answer.(*value.Dict)
		functions, _ := described.At("functions").(*value.Dict)
		found := loaded{catalog: call.Catalog{}}
		found.refusals, _ = described.At("refusals").(*value.Dict)
		for _, name := range functions.Names() {
			declaration := &call.Declaration{Name: name, Type: reflect.TypeFor[function](), Doc: value.Str(functions.At(name))}
			if module, _, _ := strings.Cut(name, "."); kind == statesKind && functions.Has(module+".mod_watch") {
				declaration.Type = reflect.TypeFor[watchingState]()
			} else if kind == statesKind {
				declaration.Type = reflect.TypeFor[state]()
			}
			found.catalog[name] = declaration
		}
		return found, err
	})
}

func (b bridge) kind(states bool) string {
	if states {
		return statesKind
	}
	return b.functions
}

// Find implements call.Extensions. Python starts only for a name that Brine lacks or that a file may replace.
func (b bridge) Find(ctx context.Context, env *call.Env, name string, states, builtIn bool) (*call.Declaration, error) {
	module, _, _ := strings.Cut(name, ".")
	names, err := candidates(ctx, env, b.kind(states))
	likely := slices.Contains(names, module)
	if err != nil || len(names) == 0 || !likely && (builtIn || env.Inert) || builtIn && env.Inert {
		return nil, err
	}
	found, err := load(ctx, env, b.kind(states))
	if reason, refused := found.refusals.Get(module); refused && !builtIn && found.catalog[name] == nil {
		return nil, fmt.Errorf("'%s' %w: %s", name, call.ErrUnknown, value.Str(reason))
	}
	return found.catalog[name], err
}

// Catalog implements call.Extensions.
func (b bridge) Catalog(ctx context.Context, env *call.Env, states bool) (call.Catalog, error) {
	if names, err := candidates(ctx, env, b.kind(states)); err != nil || len(names) == 0 || env.Inert {
		return nil, err
	}
	found, err := load(ctx, env, b.kind(states))
	return found.catalog, err
}

// Grains implements call.Extensions. A function that raises is logged and skipped, as in Salt.
func (bridge) Grains(ctx context.Context, env *call.Env) (*value.Dict, error) {
	if _, err := os.Stat(filepath.Join(syncedFolder(env), grainsKind)); err != nil {
		return nil, nil //nolint:nilerr // No grains were synced.
	}
	answer, err := ask(ctx, env, "grains", false, &value.Dict{})
	gathered, _ := answer.(*value.Dict)
	return gathered, err
}

// Render implements call.Extensions.
func (bridge) Render(ctx context.Context, env *call.Env, input render.Input) (value.Value, error) {
	return ask(ctx, env, "render", false, value.DictOf(
		"name", input.File.Name, "text", input.File.Text, "sls", input.SLS, "saltenv", input.Saltenv, "context", input.Variables))
}

// function is any custom execution function or runner.
type function struct {
	Args   []value.Value `salt:",rest"`
	Kwargs *value.Dict   `salt:",extra"`
}

// Run implements call.Function.
func (f function) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	kind := env.Registry.Extensions.(bridge).functions
	answer, err := ask(ctx, env, "call", true, value.DictOf("kind", kind, "name", env.Function, "args", value.Tuple(f.Args), "kwargs", f.Kwargs))
	returned, _ := answer.(*value.Dict)
	retcode, _ := returned.At("retcode").(int)
	return job.Result{Value: returned.At("value"), Retcode: retcode}, err
}

// state is any custom state. It plans and acts in one function, which reads __opts__["test"], so it is called once a run.
type state struct {
	Name value.Value `salt:"name"`
	Args *value.Dict `salt:",extra"`
}

// Plan implements call.State.
func (s state) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	return s.plan(ctx, env, env.Step.Function)
}

func (s state) plan(ctx context.Context, env *call.Env, function string) (call.Plan, error) {
	apply := func(ctx context.Context) (call.Report, error) {
		report, _, err := s.call(ctx, env, function)
		return report, err
	}
	if !env.Test {
		return call.Plan{Apply: apply}, nil
	}
	report, pending, err := s.call(ctx, env, function)
	plan := call.Plan{Comment: report.Comment, Changes: report.Changes, Warnings: report.Warnings}
	if pending {
		plan.Apply = apply
	}
	return plan, err
}

func (s state) call(ctx context.Context, env *call.Env, function string) (report call.Report, pending bool, err error) {
	step := env.Step
	kwargs := value.DictOf("name", s.Name)
	kwargs.Update(s.Args)
	low := step.Args.Copy()
	low.Update(value.DictOf("state", step.Module, "fun", function, "__id__", step.ID, "__sls__", step.SLS, "__env__", env.SourceEnv()))
	if function != step.Function {
		low.Set("sfun", step.Function)
	}
	answer, err := ask(ctx, env, "state", true, value.DictOf("name", step.Module+"."+function, "kwargs", kwargs, "low", low))
	if err != nil {
		return report, false, err
	}
	returned, _ := answer.(*value.Dict)
	report.Changes, _ = returned.At("changes").(*value.Dict)
	result, hasResult := returned.Get("result")
	if _, isBool := result.(bool); report.Changes == nil || !hasResult || !isBool && result != nil || !returned.Has("comment") {
		return call.Report{}, false, fmt.Errorf(
			"%s.%s must return a dict with `name`, `comment`, a dict of `changes`, and True, False or None as `result`",
			step.Module,
			function,
		)
	}
	report.Comment = strings.Join(texts(returned.At("comment")), "\n")
	report.Warnings = texts(returned.At("warnings"))
	if result == false {
		err = errors.New(report.Comment)
	}
	return report, result == nil, err
}

func texts(items value.Value) []string {
	var all []string
	for _, item := range value.OneOrMany(items) {
		all = append(all, value.Str(item))
	}
	return all
}

// watchingState is a state whose module has mod_watch.
type watchingState struct{ state }

// Watch implements call.Watcher.
func (s watchingState) Watch(ctx context.Context, env *call.Env, _ []string) (call.Plan, error) {
	return s.plan(ctx, env, "mod_watch")
}
