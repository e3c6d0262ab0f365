// Package debconf answers the questions that Debian's packages ask.
package debconf

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"brine/internal/call"
	"brine/internal/host/linefile"
	"brine/internal/host/process"
	"brine/internal/lang/value"
	"brine/internal/modules/fetch"
)

// Register adds the debconf module.
func Register(r *call.Registry) {
	call.AddState[SetState](r, "debconf.set")
	call.AddState[SetFileState](r, "debconf.set_file")
	call.AddFunction[Set](r, "debconf.set")
	call.AddFunction[SetFile](r, "debconf.set_file", "debconf.set_template")
	call.AddQuery[GetSelections](r, "debconf.get_selections")
	call.AddQuery[Show](r, "debconf.show")
}

type answer struct{ owner, question, kind, text string }

type selectionsKey struct{}

func selections(ctx context.Context, env *call.Env) ([]answer, error) {
	return call.Observed(env, selectionsKey{}, func() ([]answer, error) {
		output, err := env.Tool(ctx, "debconf-get-selections")
		if err != nil {
			return nil, fmt.Errorf("cannot read debconf's answers, which needs the package debconf-utils: %w", err)
		}
		var answers []answer
		for line := range strings.SplitSeq(output, "\n") {
			if fields := strings.SplitN(line, "\t", 4); len(fields) == 4 && !strings.HasPrefix(line, "#") {
				answers = append(answers, answer{fields[0], fields[1], fields[2], fields[3]})
			}
		}
		return answers, nil
	})
}

// load passes answers as input, since some are passwords.
func load(ctx context.Context, env *call.Env, text string) error {
	_, err := env.Succeed(ctx, process.Command{Args: []string{"debconf-set-selections"}, Stdin: strings.NewReader(text)})
	return err
}

func store(ctx context.Context, env *call.Env, answers ...answer) error {
	var text strings.Builder
	for _, each := range answers {
		line := strings.Join([]string{each.owner, each.question, each.kind, each.text}, " ")
		if strings.Contains(line, "\n") {
			return fmt.Errorf("the answer to %s cannot hold a line break", each.question)
		}
		text.WriteString(line + "\n")
	}
	return load(ctx, env, text.String())
}

// SetState ensures that a package's questions have answers.
type SetState struct {
	// Name is the package.
	Name string `salt:"name,required"`
	// Data gives each question a dict with `type` and `value`.
	Data  *value.Dict `salt:"data,required"`
	Extra *value.Dict `salt:",extra"`
}

// Plan implements call.State.
func (a SetState) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	current, err := selections(ctx, env)
	if err != nil {
		return call.CannotLook(err)
	}
	var pending []answer
	predicted, changes := &value.Dict{}, &value.Dict{}
	for question, entry := range a.Data.All() {
		given, _ := entry.(*value.Dict)
		if !given.Has("type") || !given.Has("value") {
			return call.Plan{}, fmt.Errorf("the answer to %s needs a type and a value", value.Str(question))
		}
		wanted := answer{a.Name, value.Str(question), value.Str(given.At("type")), value.Str(given.At("value"))}
		if wanted.kind == "boolean" {
			wanted.text = fmt.Sprint(value.Truthy(given.At("value")) && !strings.EqualFold(wanted.text, "false"))
		}
		if shown := wanted.text; !slices.Contains(current, wanted) {
			pending = append(pending, wanted)
			if wanted.kind == "password" {
				shown = "(password hidden)"
			}
			predicted.Set(question, "New value: "+shown)
			changes.Set(question, shown)
		}
	}
	if pending == nil {
		return call.Unchanged("All specified answers are already set")
	}
	return call.Plan{
		Comment: "Answers would be set",
		Changes: predicted,
		Apply: func(ctx context.Context) (call.Report, error) {
			if err := store(ctx, env, pending...); err != nil {
				return call.Report{}, err
			}
			return call.Report{Comment: "Answers were set", Changes: changes}, nil
		},
	}, nil
}

// SetFile loads answers from a file, in the form that debconf-set-selections reads.
type SetFile struct {
	// Source is the file's address.
	Source string `salt:"source,required,alias=path"`
	// Template names the engine that renders it, such as `jinja`.
	Template string `salt:"template"`
	// Context holds the template's variables.
	Context *value.Dict `salt:"context"`
	// Defaults holds variables that `context` overrides.
	Defaults *value.Dict `salt:"defaults"`
	// Saltenv is the environment of a salt:// address.
	Saltenv string      `salt:"saltenv"`
	Extra   *value.Dict `salt:",extra"`
}

// Run implements call.Function.
func (a SetFile) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	text, err := fetch.Source{Address: a.Source, Saltenv: a.Saltenv}.Render(ctx, env, a.Template, fetch.Variables(a.Defaults, a.Context))
	if err != nil {
		return nil, err
	}
	return true, load(ctx, env, linefile.Join(linefile.Split(text)))
}

// SetFileState loads answers from a file on every run. It reports no changes.
type SetFileState struct {
	// Name only names the state.
	Name string `salt:"name,required"`
	SetFile
}

// Plan implements call.State.
func (a SetFileState) Plan(_ context.Context, env *call.Env) (call.Plan, error) {
	return call.Plan{
		Comment: "Debconf selections would have been set.",
		Apply: func(ctx context.Context) (call.Report, error) {
			_, err := a.Run(ctx, env)
			return call.Report{Comment: "Debconf selections were set."}, err
		},
	}, nil
}

// Set answers one question.
type Set struct {
	// Package owns the question.
	Package string `salt:"package,required"`
	// Question is its name.
	Question string `salt:"question,required"`
	// Type is its type, such as `string` or `boolean`.
	Type string `salt:"type,required"`
	// Value is the answer.
	Value string `salt:"value,required"`
	// More are further words of the answer.
	More []value.Value `salt:"extra,rest"`
}

// Run implements call.Function.
func (a Set) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	if a.Type == "boolean" {
		a.Value = strings.ToLower(a.Value)
	}
	for _, word := range a.More {
		a.Value += " " + value.Str(word)
	}
	return true, store(ctx, env, answer{a.Package, a.Question, a.Type, a.Value})
}

// GetSelections lists each package's questions, as [question, type, answer].
type GetSelections struct {
	// FetchEmpty includes the questions without an answer.
	FetchEmpty bool `salt:"fetchempty" default:"true"`
}

// Run implements call.Function.
func (a GetSelections) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	answers, err := selections(ctx, env)
	byOwner := &value.Dict{}
	for _, each := range answers {
		if each.text != "" || a.FetchEmpty {
			byOwner.Set(
				each.owner,
				value.NewList(append(value.OneOrMany(byOwner.At(each.owner)), value.NewList(each.question, each.kind, each.text))...),
			)
		}
	}
	return byOwner, err
}

// Show lists one package's questions, as [question, type, answer].
type Show struct {
	// Name is the package.
	Name string `salt:"name,required"`
}

// Run implements call.Function.
func (a Show) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	all, err := GetSelections{FetchEmpty: true}.Run(ctx, env)
	return all.(*value.Dict).At(a.Name), err
}
