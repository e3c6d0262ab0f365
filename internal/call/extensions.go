package call

import (
	"context"
	"maps"

	"brine/internal/host/grains"
	"brine/internal/lang/render"
	"brine/internal/lang/value"
)

// Extensions is the code that a tree brings with it. states chooses states over execution functions.
type Extensions interface {
	// Find returns the tree's own function of a name, or nil. builtIn says that Brine has one too.
	Find(ctx context.Context, env *Env, name string, states, builtIn bool) (*Declaration, error)
	// Catalog returns all of the tree's own.
	Catalog(ctx context.Context, env *Env, states bool) (Catalog, error)
	// Sync fetches the code before a state run: always, or only if this machine has none yet.
	Sync(ctx context.Context, env *Env, always bool) error
	// Grains returns the tree's own grains.
	Grains(ctx context.Context, env *Env) (*value.Dict, error)
	// Render runs a file that is written in Python.
	Render(ctx context.Context, env *Env, input render.Input) (value.Value, error)
	// Unsupported returns an error for a Python file of the tree that would never be loaded.
	Unsupported(path string) error
}

// FindFunction returns an execution function. The tree's own wins over Brine's.
func (e *Env) FindFunction(ctx context.Context, name string) (*Declaration, error) {
	if err := e.permit(name); err != nil {
		return nil, err
	}
	return e.find(ctx, e.Registry.Functions, name, false)
}

// FindState does the same for a state function.
func (e *Env) FindState(ctx context.Context, name string) (*Declaration, error) {
	return e.find(ctx, e.Registry.States, name, true)
}

func (e *Env) find(ctx context.Context, builtIn Catalog, name string, states bool) (*Declaration, error) {
	if custom := e.Registry.Extensions; custom != nil && !e.builtInOnly {
		if found, err := custom.Find(ctx, e, name, states, builtIn[name] != nil); found != nil || err != nil {
			return found, err
		}
	}
	return builtIn.Find(name)
}

// BuiltIn returns a copy whose next Call passes over the tree's own functions, so that one of those can wrap Brine's.
func (e *Env) BuiltIn() *Env {
	copied := *e
	copied.builtInOnly = true
	return &copied
}

// Catalog returns every execution function or every state, the tree's own included.
func (e *Env) Catalog(ctx context.Context, states bool) (Catalog, error) {
	all := e.Registry.Functions
	if states {
		all = e.Registry.States
	}
	if e.Registry.Extensions == nil {
		return all, nil
	}
	custom, err := e.Registry.Extensions.Catalog(ctx, e, states)
	if len(custom) > 0 {
		all = maps.Clone(all)
		maps.Copy(all, custom)
	}
	return all, err
}

// NewGrains returns this machine's grains, with those that the tree's own code adds.
func (m *Machine) NewGrains(id string) (*grains.Set, error) {
	if m.Registry.Extensions == nil {
		return grains.New(m.Config, id, nil)
	}
	return grains.New(m.Config, id, func(core value.Source) *value.Dict {
		ctx, cancel := context.WithCancel(context.Background())
		defer cancel()
		env := m.NewEnv(Job{ID: id, GrainSource: grains.Fixed{Dict: value.NewLazyDict(core)}})
		env.SetPillar(&value.Dict{})
		var custom *value.Dict
		if err := env.Protect(func() (err error) {
			custom, err = m.Registry.Extensions.Grains(ctx, env)
			return err
		}); err != nil {
			m.Log.Error("the custom grains are missing", "error", err)
		}
		return custom
	})
}
