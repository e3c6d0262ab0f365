// Package pillar compiles a machine's pillar from pillar_roots and external pillars.
package pillar

import (
	"cmp"
	"context"
	"errors"

	"brine/internal/call"
	"brine/internal/compile/gitfs"
	"brine/internal/compile/roots"
	"brine/internal/compile/top"
	"brine/internal/config"
	"brine/internal/lang/source"
	"brine/internal/lang/value"
)

// ErrorsKey is where a pillar lists what failed to render.
const ErrorsKey = "_errors"

type settings struct {
	Strategy         string        `salt:"pillar_source_merging_strategy" default:"smart"`
	MergeLists       bool          `salt:"pillar_merge_lists"`
	IncludesOverride bool          `salt:"pillar_includes_override_sls"`
	External         []*value.Dict `salt:"ext_pillar"`
	ExternalFirst    bool          `salt:"ext_pillar_first"`
	Excluded         []string      `salt:"exclude_ext_pillar"`
	SafeErrors       bool          `salt:"pillar_safe_render_error" default:"true"`
	WithOpts         bool          `salt:"pillar_opts"`
	TopFile          string        `salt:"state_top"`
}

// Compiler implements call.Pillars from this machine's own disk. It holds no pillar, and is safe for concurrent use.
// On a master, give it an Env with the minion's ID and grains.
type Compiler struct {
	settings
	roots    *roots.Roots
	external []external
	// Remotes are the repositories of the external pillar git.
	Remotes []*gitfs.Remote
}

// New returns the Compiler for the given settings.
func New(from *config.Config) (*Compiler, error) {
	chosen, err := config.Section[settings](from)
	if err != nil {
		return nil, err
	}
	if _, err := value.Merge(&value.Dict{}, nil, chosen.Strategy, false); err != nil {
		return nil, from.Errorf("pillar_source_merging_strategy", "%w", err)
	}
	compiler := &Compiler{settings: chosen}
	if compiler.roots, err = roots.New(from, "pillar_roots"); err != nil {
		return nil, err
	}
	if compiler.external, err = compiler.externalSources(from); err != nil {
		return nil, from.Errorf("ext_pillar", "%w", err)
	}
	return compiler, nil
}

// Current implements call.Pillars.
func (c *Compiler) Current(ctx context.Context, env *call.Env) (call.Pillar, error) {
	return c.Compile(ctx, env, call.PillarRequest{Saltenv: env.Saltenv, Pillarenv: env.Pillarenv})
}

// Refresh implements call.Pillars. There is nothing held to refresh.
func (c *Compiler) Refresh(context.Context, *call.Env) error {
	return nil
}

// Compile implements call.Pillars. Files that do not render are listed in the pillar, under ErrorsKey.
func (c *Compiler) Compile(ctx context.Context, env *call.Env, request call.PillarRequest) (call.Pillar, error) {
	pillar, problems := c.Render(ctx, env, request)
	if len(problems) > 0 {
		messages := value.NewList()
		for _, problem := range problems {
			messages.Append(c.describe(env, problem))
		}
		pillar.Set(ErrorsKey, messages)
	}
	return call.Pillar{Data: pillar, Secrets: env.Secrets()}, context.Cause(ctx)
}

// describe keeps a master's pillar text from its minions: a quoted line may be another machine's secret.
func (c *Compiler) describe(env *call.Env, problem error) string {
	message := env.Mask(problem.Error())
	if env.Config.Role != config.Master {
		return message
	}
	env.Log.Error("the pillar does not render", "minion", env.ID, "error", message)
	if _, missing := errors.AsType[missingError](problem); missing || !c.SafeErrors {
		return message
	}
	place := cmp.Or(source.PositionOf(problem).String(), "the pillar")
	return place + ": rendering failed. The master's log has the details."
}

// Render compiles a pillar as far as it can, and returns every fault.
func (c *Compiler) Render(ctx context.Context, env *call.Env, request call.PillarRequest) (*value.Dict, []error) {
	ctx, cancel := context.WithCancel(ctx) // Ends any Python that the files start.
	defer cancel()
	// Templates and targets see no pillar, unless external pillars come first.
	env = env.WithPillar(request)
	visible := &Fixed{}
	env.Pillars = visible
	env.SetPillar(&value.Dict{})
	run := &run{Compiler: c, env: env, files: c.roots, tree: env.NewTree(c.roots), rendered: map[renderKey]*value.Dict{}}
	pillar := request.Override.Clone()
	if c.ExternalFirst {
		pillar = run.addExternal(ctx, pillar)
		visible.Data = pillar.Clone()
		env.SetPillar(visible.Data)
	}
	pillarenv := request.Pillarenv
	if c.Strategy == "none" {
		pillarenv = cmp.Or(pillarenv, request.Saltenv, "base")
	}
	picks, err := top.Reader{Env: env, Tree: run.tree, File: c.TopFile}.Pillar(ctx, pillarenv)
	run.fail(err)
	pillar = run.addFiles(ctx, pillar, picks)
	if !c.ExternalFirst && len(c.external) > 0 {
		pillar = run.addExternal(ctx, run.merge(pillar, request.Override.Clone()))
	}
	if c.WithOpts {
		pillar.Set("master", env.Config.Values.Clone())
	}
	return run.merge(pillar, request.Override.Clone()), run.problems
}

// Fixed implements call.Pillars with a pillar that was compiled already.
type Fixed call.Pillar

// Current implements call.Pillars.
func (f *Fixed) Current(ctx context.Context, env *call.Env) (call.Pillar, error) {
	return f.Compile(ctx, env, call.PillarRequest{})
}

// Compile implements call.Pillars.
func (f *Fixed) Compile(_ context.Context, _ *call.Env, request call.PillarRequest) (call.Pillar, error) {
	data := f.Data.Clone()
	value.MergeInto(data, request.Override.Clone(), false)
	return call.Pillar{Data: data, Secrets: f.Secrets}, nil
}

// Refresh implements call.Pillars.
func (*Fixed) Refresh(context.Context, *call.Env) error { return nil }
