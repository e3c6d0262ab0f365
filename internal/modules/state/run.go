package state

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"brine/internal/call"
	"brine/internal/compile/sls"
	"brine/internal/compile/top"
	"brine/internal/engine"
	"brine/internal/job"
	"brine/internal/lang/bind"
	"brine/internal/lang/source"
	"brine/internal/lang/value"
)

// exclusions is the `exclude` argument: a list of `id:` and `sls:` items, or SLS names with commas.
type exclusions struct{ items value.Value }

// Bind implements bind.Binder.
func (e *exclusions) Bind(arg value.Value) error {
	e.items = arg
	if value.TypeName(arg) != "str" {
		return nil
	}
	var names bind.CommaList
	err := names.Bind(arg)
	e.items = value.ListOf(names)
	return err
}

// Apply runs the named SLS files or, with none, the highstate.
type Apply struct {
	// Mods names the SLS files.
	Mods bind.CommaList `salt:"mods"`
	Highstate
}

// Run implements call.Function.
func (a Apply) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	if len(a.Mods) == 0 {
		return a.Highstate.Run(ctx, env)
	}
	return SLS{Mods: a.Mods, Exclude: a.Exclude, lenient: a.lenient}.Run(ctx, env)
}

// Test is state.apply with test=True.
type Test struct{ Apply }

// Run implements call.Function.
func (a Test) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	a.Test = new(true)
	return a.Apply.Run(ctx, env)
}

// Highstate runs the SLS files that the top file gives this machine.
type Highstate struct {
	lenient
	// Exclude lists SLS names, or `id:` and `sls:` items, to leave out.
	Exclude exclusions `salt:"exclude,keyword"`
	// Whitelist runs only these of the top file's SLS files.
	Whitelist bind.CommaList `salt:"whitelist,keyword"`
}

// Run implements call.Function.
func (a Highstate) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	if refuseDisabled(env, []string{"highstate"}) != nil {
		notice := "Salt highstate run is disabled. To re-enable, run state.enable highstate"
		return job.Result{Value: value.DictOf("name", notice, "result", "False", "comment", "Disabled"), Retcode: job.RetcodeError}, nil
	}
	return Top{Highstate: a}.Run(ctx, env)
}

// Top runs the highstate of another top file.
type Top struct {
	// File is the top file's path in the tree.
	File string `salt:"topfn,required"`
	Highstate
}

// Run implements call.Function.
func (a Top) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return a.options(env).execute(ctx, env, "", func(s *session) (job.Result, error) {
		picks, err := s.picks(ctx, a.File)
		if err != nil {
			return refusal(env, err), nil
		}
		if len(picks) == 0 {
			return noStates(), nil
		}
		if len(a.Whitelist) > 0 {
			picks = slices.DeleteFunc(picks, func(pick top.Pick) bool { return !slices.Contains(a.Whitelist, pick.SLS) })
		}
		high := sls.Load(ctx, s.env, picks)
		high.Exclude(a.Exclude.items)
		return s.apply(ctx, high)
	})
}

// noStates is the result for a machine that the top file does not name.
func noStates() job.Result {
	placeholder := engine.Placeholder("No States", "No Top file or master_tops data matches found. No top file gives this machine any SLS.", 0)
	return job.Result{Value: value.DictOf("no_|-states_|-states_|-None", placeholder), Retcode: job.RetcodeStateFailed, Outputter: "highstate"}
}

// SLS runs the named SLS files.
type SLS struct {
	// Mods names the SLS files. A name may be a glob.
	Mods bind.CommaList `salt:"mods,required"`
	lenient
	// Exclude lists SLS names, or `id:` and `sls:` items, to leave out.
	Exclude exclusions `salt:"exclude,keyword"`
}

// Run implements call.Function.
func (a SLS) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return a.options(env).execute(ctx, env, "base", func(s *session) (job.Result, error) {
		if len(a.Mods) == 0 {
			return refusal(env, errors.New("no SLS is named")), nil
		}
		if refused := refuseDisabled(env, a.Mods); refused != nil {
			return refusal(env, refused...), nil
		}
		high := s.load(ctx, a.Mods)
		high.Exclude(a.Exclude.items)
		return s.apply(ctx, high)
	})
}

// SLSID runs one ID of the named SLS files, after the states that it requires.
type SLSID struct {
	// ID is the state to run.
	ID string `salt:"id_,required"`
	// Mods names the SLS files.
	Mods bind.CommaList `salt:"mods,required"`
	lenient
}

// Run implements call.Function.
func (a SLSID) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return a.options(env).execute(ctx, env, "base", func(s *session) (job.Result, error) {
		high := s.load(ctx, a.Mods)
		steps := s.compile(high)
		if len(high.Errors) > 0 {
			return refusal(env, high.Errors...), nil
		}
		wanted := slices.DeleteFunc(slices.Clone(steps), func(step *sls.Step) bool { return step.ID != a.ID })
		if len(wanted) == 0 {
			hint := source.Suggest(a.ID, high.IDs())
			return job.Result{}, fmt.Errorf("no state has the ID %q in the SLS %s%s", a.ID, strings.Join(a.Mods, ", "), hint)
		}
		return s.run(ctx, steps, wanted), nil
	})
}

// Single runs one state that the command line declares.
type Single struct {
	// Function is the state function, such as pkg.installed.
	Function string `salt:"fun,required"`
	// Name is the state's name and ID.
	Name value.Value `salt:"name,required"`
	Options
	// Args are the state's other arguments.
	Args *value.Dict `salt:",extra"`
}

// Run implements call.Function.
func (a Single) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	module, function, _ := strings.Cut(a.Function, ".")
	low := value.DictOf("state", module, "fun", function, "name", a.Name)
	low.Update(a.Args)
	// `force` is an argument of the run, and of many states.
	if declaration := env.Registry.States[a.Function]; a.Force && declaration != nil && declaration.Spec().Takes("force") {
		low.Set("force", true)
	}
	return a.runLow(ctx, env, low)
}

// runLow runs a single step. A fault in its declaration is an error of the call, not a failed state.
func (o Options) runLow(ctx context.Context, env *call.Env, low *value.Dict) (value.Value, error) {
	return o.execute(ctx, env, "base", func(s *session) (job.Result, error) {
		step, err := sls.FromLow(low)
		if err == nil {
			err = engine.Declared(ctx, s.env, step)
		}
		if err != nil {
			return refusal(env, err), nil
		}
		steps := []*sls.Step{step}
		return s.run(ctx, steps, steps), nil
	})
}

// Low runs one state in its flat form, and returns its result with no key around it.
type Low struct {
	// Data holds `state`, `fun`, `name` and the state's arguments.
	Data *value.Dict `salt:"data,required"`
	lenient
}

// Run implements call.Function.
func (a Low) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	returned, err := a.options(env).runLow(ctx, env, a.Data)
	result, _ := returned.(job.Result)
	if results, ok := result.Value.(*value.Dict); ok && results.Len() == 1 {
		return job.Result{Value: results.Entries()[0].Value, Retcode: result.Retcode}, err
	}
	return returned, err
}

// High runs declarations that are given as data.
type High struct {
	// Data maps each ID to its states, as a rendered SLS does.
	Data *value.Dict `salt:"data,required"`
	lenient
}

// Run implements call.Function.
func (a High) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return a.options(env).execute(ctx, env, "base", func(s *session) (job.Result, error) {
		return s.apply(ctx, sls.FromData(a.Data))
	})
}

// Template runs an SLS file from this machine's own disk.
type Template struct {
	// Path is the file. ".sls" is added if it is missing.
	Path string `salt:"tem,required"`
	lenient
}

// Run implements call.Function.
func (a Template) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	path := strings.TrimSuffix(a.Path, ".sls") + ".sls"
	text, err := os.ReadFile(path)
	if err != nil {
		return refusal(env, err), nil
	}
	return a.runFile(ctx, env, &source.File{Name: path, Text: string(text)})
}

func (l lenient) runFile(ctx context.Context, env *call.Env, file *source.File) (value.Value, error) {
	return l.options(env).execute(ctx, env, "base", func(s *session) (job.Result, error) {
		return s.apply(ctx, sls.LoadFile(ctx, s.env, file))
	})
}

// TemplateStr runs an SLS that is given as text.
type TemplateStr struct {
	// Text is the SLS.
	Text string `salt:"tem,required"`
	lenient
}

// Run implements call.Function.
func (a TemplateStr) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return a.runFile(ctx, env, &source.File{Name: "<template>", Text: a.Text})
}
