package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"brine/internal/call"
	"brine/internal/lang/json"
	"brine/internal/lang/value"
)

// RunState runs a command in a shell each time, unless `creates`, `unless` or `onlyif` holds it back.
// It fails if the exit code is not 0.
type RunState struct {
	// Name is the command.
	Name string `salt:"name,required"`
	Options
	Reporting
}

// Reporting says how a command's outcome becomes a state's result.
type Reporting struct {
	// Stateful lets the command say whether it changed anything, with a JSON object or a last line such as
	// `changed=yes comment='text'`. As `[test_name: COMMAND]`, it also names a command to run under test=True.
	Stateful stateful `salt:"stateful"`
	// IgnoreTimeout counts a command that timed out as a success.
	IgnoreTimeout bool `salt:"ignore_timeout"`
}

// Plan implements call.State.
func (a RunState) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	a.PythonShell = new(true)
	plan, err := a.plan(ctx, env, a.Name, func(ctx context.Context, line string) (outcome, error) { return a.run(ctx, env, line) })
	if !a.Stateful.on {
		plan.Changes = value.DictOf("cmd", a.Name)
	}
	if a.Extra.Has("user") {
		plan.Warnings = []string{"The argument 'user' is ignored, as it is by Salt. Use 'runas' to run as another user."}
	}
	return plan, err
}

// Watch implements call.Watcher.
func (a RunState) Watch(ctx context.Context, env *call.Env, _ []string) (call.Plan, error) {
	return a.Plan(ctx, env)
}

// WaitState runs a command only when a state that it watches has changed.
type WaitState struct{ RunState }

// Plan implements call.State.
func (WaitState) Plan(context.Context, *call.Env) (call.Plan, error) {
	return call.Unchanged("")
}

// ScriptState fetches a script and runs it each time, unless `creates`, `unless` or `onlyif` holds it back.
type ScriptState struct {
	// Name is the script's address, if there is no source. Words after its first are the script's arguments.
	Name string `salt:"name,required"`
	// Source is the script's address: salt://, http(s):// or a path.
	Source string `salt:"source"`
	// Args are the script's arguments, as they would be typed or as a list.
	Args value.Value `salt:"args"`
	Options
	Templated
	Reporting
}

// Sources returns the script's address.
func (a ScriptState) Sources() []string {
	return []string{a.script(a.Name).Source}
}

func (a ScriptState) script(name string) Script {
	first, rest, _ := strings.Cut(name, " ")
	script := Script{Source: cmp.Or(a.Source, first), Args: a.Args, Options: a.Options, Templated: a.Templated}
	script.PythonShell = new(true)
	if !value.Truthy(a.Args) && rest != "" {
		script.Args = rest
	}
	return script
}

// Plan implements call.State.
func (a ScriptState) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	return a.plan(ctx, env, a.Name, func(ctx context.Context, name string) (outcome, error) { return a.script(name).execute(ctx, env) })
}

// Watch implements call.Watcher.
func (a ScriptState) Watch(ctx context.Context, env *call.Env, _ []string) (call.Plan, error) {
	return a.Plan(ctx, env)
}

// WaitScriptState runs a script only when a state that it watches has changed.
type WaitScriptState struct{ ScriptState }

// Plan implements call.State.
func (WaitScriptState) Plan(context.Context, *call.Env) (call.Plan, error) {
	return call.Unchanged("")
}

func (r Reporting) plan(ctx context.Context, env *call.Env, name string, run func(context.Context, string) (outcome, error)) (call.Plan, error) {
	plan := call.Plan{Comment: `Command "` + name + `" would have been executed`}
	plan.Apply = func(ctx context.Context) (call.Report, error) { return r.report(ctx, name, run) }
	if !env.Test || r.Stateful.testName == "" {
		return plan, nil
	}
	// The user has vouched that this command only looks.
	report, err := r.report(ctx, r.Stateful.testName, run)
	plan.Comment, plan.Changes = report.Comment, report.Changes
	if report.Changes.Len() == 0 {
		plan.Apply = nil
	}
	return plan, err
}

func (r Reporting) report(ctx context.Context, name string, run func(context.Context, string) (outcome, error)) (call.Report, error) {
	done, err := run(ctx, name)
	if errors.Is(err, errNoScript) {
		return call.Report{Changes: missingScript()}, err
	}
	if err != nil {
		return call.Report{}, err
	}
	if done.timedOut && r.IgnoreTimeout {
		done.Code = 0
	}
	report := call.Report{Comment: `Command "` + name + `" run`, Changes: done.all()}
	if r.Stateful.on {
		err = reinterpret(&report, done)
	}
	if err == nil && done.Code != 0 {
		err = errors.New(report.Comment)
	}
	return report, err
}

type stateful struct {
	on       bool
	testName string
}

// Bind implements bind.Binder.
func (s *stateful) Bind(arg value.Value) error {
	items, _ := value.Items(arg)
	*s = stateful{on: arg == true || len(items) > 0}
	for _, item := range items {
		if option, ok := item.(*value.Dict); ok && option.Has("test_name") {
			s.testName = value.Str(option.At("test_name"))
		}
	}
	return nil
}

// reinterpret takes a stateful command's own word for what it changed.
func reinterpret(report *call.Report, done outcome) error {
	if done.Stdout == "" {
		report.Changes, report.Comment = &value.Dict{}, cmp.Or(done.Stderr, report.Comment)
		return nil
	}
	said, earlier, err := parseStatement(done.Stdout)
	if err != nil {
		return err
	}
	if comment, ok := said.Delete("comment"); ok {
		report.Comment = value.Str(comment)
	}
	all := report.Changes
	report.Changes = &value.Dict{}
	changed := strings.ToLower(value.Str(said.At("changed")))
	switch {
	case !said.Has("changed") || slices.Contains([]string{"false", "no", "0"}, changed):
	case slices.Contains([]string{"true", "yes", "1"}, changed):
		all.Update(said)
		all.Set("stdout", earlier)
		report.Changes = all
	default:
		return fmt.Errorf("a stateful command must say changed=yes or changed=no, not %q", changed)
	}
	return nil
}

// parseStatement reads JSON, or a last line of NAME=VALUE words. It also returns the output before that line.
func parseStatement(output string) (said *value.Dict, earlier string, err error) {
	errForm := errors.New("a stateful command must print a JSON object, or a last line of NAME=VALUE words")
	if data, err := json.Load(output, nil); err == nil {
		if said, ok := data.(*value.Dict); ok {
			return said, "", nil
		}
		return nil, "", errForm
	}
	lastLine := strings.LastIndexByte(strings.TrimRight(output, "\r\n"), '\n')
	words, err := shellquote.Split(output[lastLine+1:])
	if err != nil {
		return nil, "", errForm
	}
	said = &value.Dict{}
	for _, word := range words {
		name, text, ok := strings.Cut(word, "=")
		if !ok {
			return nil, "", errForm
		}
		said.Set(name, text)
	}
	if lastLine < 0 {
		// Salt keeps a lone line, less its last character, and scripts' callers see that.
		return said, output[:len(output)-1], nil
	}
	return said, output[:lastLine], nil
}
