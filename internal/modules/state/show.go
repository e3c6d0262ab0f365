package state

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"brine/internal/call"
	"brine/internal/compile/sls"
	"brine/internal/job"
	"brine/internal/lang/bind"
	"brine/internal/lang/glob"
	"brine/internal/lang/value"
)

// selection is the SLS files that a function shows.
type selection struct {
	// Mods names the SLS files.
	Mods bind.CommaList `salt:"mods,required"`
	lenient
}

// show gives the loaded files to view, and returns its value unless there were faults.
func (a selection) show(ctx context.Context, env *call.Env, view func(*sls.High) value.Value) (value.Value, error) {
	return a.options(env).inspect(ctx, env, "base", func(s *session) (job.Result, error) {
		high := s.load(ctx, a.Mods)
		high.Verify()
		return shown(env, high, view(high)), nil
	})
}

// showTop is show for the highstate, which is compiled first.
func (l lenient) showTop(ctx context.Context, env *call.Env, view func(*sls.High, []*sls.Step) value.Value) (value.Value, error) {
	return l.options(env).inspect(ctx, env, "", func(s *session) (job.Result, error) {
		picks, err := s.picks(ctx, "")
		if err != nil {
			return refusal(env, err), nil
		}
		high := sls.Load(ctx, s.env, picks)
		return shown(env, high, view(high, s.compile(high))), nil
	})
}

func shown(env *call.Env, high *sls.High, data value.Value) job.Result {
	if len(high.Errors) > 0 {
		return refusal(env, high.Errors...)
	}
	return job.Result{Value: data}
}

func lowValue(steps []*sls.Step) value.Value {
	list := value.NewList()
	for _, step := range steps {
		list.Append(step.Value())
	}
	return list
}

// ShowSLS returns the declarations of the named SLS files, and runs nothing.
type ShowSLS struct{ selection }

// Run implements call.Function.
func (a ShowSLS) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return a.show(ctx, env, func(high *sls.High) value.Value { return high.Value() })
}

// ShowLowSLS returns the steps of the named SLS files in order. As in Salt, extend and the _in requisites are not applied.
type ShowLowSLS struct{ selection }

// Run implements call.Function.
func (a ShowLowSLS) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return a.show(ctx, env, func(high *sls.High) value.Value { return lowValue(high.Steps()) })
}

// IDExists reports whether the named SLS files declare every one of some IDs.
type IDExists struct {
	// IDs are the IDs to look for.
	IDs bind.CommaList `salt:"ids,required"`
	selection
}

// Run implements call.Function.
func (a IDExists) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return a.show(ctx, env, func(high *sls.High) value.Value {
		return !slices.ContainsFunc(a.IDs, func(id string) bool { return !high.HasID(id) })
	})
}

// SLSExists reports whether every named SLS file exists.
type SLSExists struct{ selection }

// Run implements call.Function.
func (a SLSExists) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	session, err := a.options(env).open(ctx, env, "base")
	if err != nil {
		return nil, err
	}
	for _, name := range a.Mods {
		if found, err := session.hasSLS(ctx, name); !found {
			return false, err
		}
	}
	return true, nil
}

// hasSLS reports whether a name, or a glob of names, stands for any SLS file.
func (s *session) hasSLS(ctx context.Context, name string) (bool, error) {
	if glob.IsPattern(name) {
		names, err := s.env.Tree.SLSNames(ctx, s.env.Saltenv)
		return err == nil && len(glob.Filter(name, names)) > 0, err
	}
	_, _, err := s.env.Tree.ReadSLS(ctx, s.env.Saltenv, name)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// ShowHighstate returns the declarations of the highstate, and runs nothing.
type ShowHighstate struct{ lenient }

// Run implements call.Function.
func (a ShowHighstate) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return a.showTop(ctx, env, func(high *sls.High, _ []*sls.Step) value.Value { return high.Value() })
}

// ShowLowstate returns the steps of the highstate in order.
type ShowLowstate struct{ lenient }

// Run implements call.Function.
func (a ShowLowstate) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return a.showTop(ctx, env, func(_ *sls.High, steps []*sls.Step) value.Value { return lowValue(steps) })
}

// ShowStates lists the SLS files of the highstate that declare states, in the order that they run.
type ShowStates struct{ lenient }

// Run implements call.Function.
func (a ShowStates) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return a.showTop(ctx, env, func(_ *sls.High, steps []*sls.Step) value.Value {
		files := &value.Dict{}
		for _, step := range steps {
			files.Set(step.SLS, nil)
		}
		return value.NewList(files.Keys()...)
	})
}

// ShowTop returns the SLS files that the top file gives this machine, by environment.
type ShowTop struct{ lenient }

// Run implements call.Function.
func (a ShowTop) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return a.options(env).inspect(ctx, env, "", func(s *session) (job.Result, error) {
		picks, err := s.picks(ctx, "")
		if err != nil {
			return refusal(env, err), nil
		}
		byEnv := &value.Dict{}
		for _, pick := range picks {
			if !byEnv.Has(pick.Saltenv) {
				byEnv.Set(pick.Saltenv, value.NewList())
			}
			byEnv.At(pick.Saltenv).(*value.List).Append(pick.SLS)
		}
		return job.Result{Value: byEnv}, nil
	})
}

// ShowStateUsage lists, for each environment, the SLS files that the top file gives this machine and those that it does not.
type ShowStateUsage struct{ lenient }

// Run implements call.Function.
func (a ShowStateUsage) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	returned, err := ShowTop(a).Run(ctx, env)
	result, _ := returned.(job.Result)
	byEnv, ok := result.Value.(*value.Dict)
	if !ok {
		return returned, err
	}
	envs, err := env.Tree.Environments(ctx)
	usage := &value.Dict{}
	for _, saltenv := range envs {
		names, listErr := env.Tree.SLSNames(ctx, saltenv)
		err = errors.Join(err, listErr)
		used, unused := value.NewList(), value.NewList()
		for _, name := range names {
			if value.Contains(value.OneOrMany(byEnv.At(saltenv)), name) {
				used.Append(name)
			} else {
				unused.Append(name)
			}
		}
		usage.Set(saltenv, value.DictOf("used", used, "unused", unused,
			"count_all", len(names), "count_used", len(used.Items), "count_unused", len(unused.Items)))
	}
	return usage, err
}
