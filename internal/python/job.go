package python

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"brine/internal/call"
	"brine/internal/compile/sls"
	"brine/internal/config"
	"brine/internal/engine"
	"brine/internal/lang/value"
	"brine/internal/lang/yaml"
)

type settings struct {
	Interpreter string `salt:"python_executable" default:"python3"`
	// LoadLimit is for imports, grains and #!py files, and CallLimit for functions and states.
	LoadLimit time.Duration `salt:"python_load_timeout" default:"60"`
	CallLimit time.Duration `salt:"python_timeout" default:"3600"`
}

// pool holds a job's idle workers. It has more than one only while states run in parallel.
type pool struct {
	mutex sync.Mutex
	idle  []*Worker
}

type (
	poolKey struct{}
	// workerKey marks the context of a request from Python with the worker that waits for its answer.
	workerKey struct{ pool *pool }
)

func (p *pool) take(ctx context.Context, env *call.Env, interpreter string) (*Worker, error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for len(p.idle) > 0 {
		worker := p.idle[len(p.idle)-1]
		p.idle = p.idle[:len(p.idle)-1]
		if worker.Alive() {
			return worker, nil
		}
	}
	worker, err := Start(ctx, env, interpreter)
	if err == nil {
		context.AfterFunc(ctx, func() { p.retire(worker) })
	}
	return worker, err
}

func (p *pool) put(worker *Worker) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.idle = append(p.idle, worker)
}

// retire ends a worker when the work that started it is over.
func (p *pool) retire(worker *Worker) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.idle = slices.DeleteFunc(p.idle, func(other *Worker) bool { return other == worker })
	worker.Close()
}

// ask runs a function of the shim's `salt` side for a job. long chooses the time limit of functions and states.
func ask(ctx context.Context, env *call.Env, function string, long bool, params *value.Dict) (value.Value, error) {
	chosen, err := call.Kept(env, settings{}, func() (settings, error) { return config.Section[settings](env.Config) })
	if err != nil {
		return nil, err
	}
	workers, _ := call.Kept(env, poolKey{}, func() (*pool, error) { return &pool{}, nil })
	worker, nested := ctx.Value(workerKey{workers}).(*Worker)
	// A call from inside Python goes back to the same process, unless a parallel state makes it.
	if !nested || ctx.Value(forkKey{}) != env.Thread() {
		if worker, err = workers.take(ctx, env, chosen.Interpreter); err != nil {
			return nil, err
		}
		defer workers.put(worker)
		ctx = context.WithValue(context.WithValue(ctx, workerKey{workers}, worker), forkKey{}, env.Thread())
	}
	request := Request{Function: "loader." + function, Params: params, Limit: chosen.LoadLimit, Handlers: Handlers(env)}
	if long {
		request.Limit = chosen.CallLimit
	}
	params.Set("job", value.DictOf("folder", syncedFolder(env), "saltenv", env.SourceEnv(), "test", env.Test))
	return worker.Call(ctx, request)
}

type forkKey struct{}

// Handlers are the requests through which the shim's `salt` package reaches a job.
func Handlers(env *call.Env) map[string]Handler {
	host := jobHost{env}
	return map[string]Handler{
		"call": host.call, "state": host.state, "names": host.names, "variable": host.variable, "log": host.log,
		"traverse": func(_ context.Context, params *value.Dict) (value.Value, error) {
			if found, ok := value.Traverse(params.At("data"), value.Str(params.At("key")), value.Str(params.At("delimiter"))); ok {
				return value.NewList(found), nil
			}
			return nil, nil
		},
		"yaml": func(_ context.Context, params *value.Dict) (value.Value, error) {
			return yaml.Load(value.Str(params.At("text")), nil)
		},
	}
}

type jobHost struct {
	env *call.Env
}

func (h jobHost) call(ctx context.Context, params *value.Dict) (value.Value, error) {
	kwargs, _ := params.At("kwargs").(*value.Dict)
	// The shim calls the tree's own functions itself, and asks only for Brine's.
	caller := h.env.BuiltIn()
	caller.FromTemplate, caller.FromPython = false, true
	result, err := caller.Call(ctx, value.Str(params.At("name")), value.OneOrMany(params.At("args")), kwargs)
	return result.Value, err
}

// state runs one state for `__states__`, and returns its result.
func (h jobHost) state(ctx context.Context, params *value.Dict) (value.Value, error) {
	name := value.Str(params.At("name"))
	declaration, err := h.env.FindState(ctx, name)
	if err != nil {
		return nil, err
	}
	module, function, _ := strings.Cut(name, ".")
	low := value.DictOf("state", module, "fun", function, "__env__", h.env.SourceEnv())
	names := declaration.Spec().Names()
	for i, arg := range value.OneOrMany(params.At("args")) {
		if i < len(names) {
			low.Set(names[i], arg)
		}
	}
	kwargs, _ := params.At("kwargs").(*value.Dict)
	for key, arg := range kwargs.All() {
		// A wrapper passes its own **kwargs on, and the engine has acted on their requisites and conditions.
		if name := value.Str(key); !sls.IsGlobal(name) || declaration.Spec().Takes(name) || name == "saltenv" {
			low.Set(key, arg)
		}
	}
	return engine.RunOne(ctx, h.env, low)
}

// names lists the built-in functions or states.
func (h jobHost) names(_ context.Context, params *value.Dict) (value.Value, error) {
	if params.At("kind") == statesKind {
		return value.ListOf(h.env.Registry.States.Names()), nil
	}
	return value.ListOf(h.env.Registry.Functions.Names()), nil
}

// variable returns grains, pillar or opts: all of it, or with a key a dict of just that key.
func (h jobHost) variable(ctx context.Context, params *value.Dict) (value.Value, error) {
	whole, err := h.env.TemplateHost(ctx, h.env.Tree).Variable(ctx, value.Str(params.At("name")))
	key, single := params.At("key").(string)
	if !single {
		return whole, err
	}
	if item, ok := whole.Get(key); ok {
		return value.DictOf(key, item), err
	}
	return &value.Dict{}, err
}

func (h jobHost) log(ctx context.Context, params *value.Dict) (value.Value, error) {
	// Python's levels are 10 to 50, and slog's -4 to 12.
	number, _ := params.At("level").(int)
	h.env.Log.Log(ctx, slog.Level((number-20)*4/10), h.env.Mask(value.Str(params.At("message"))), "jid", h.env.JID)
	return nil, nil
}
