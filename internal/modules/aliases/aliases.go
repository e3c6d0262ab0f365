// Package aliases manages mail aliases in /etc/aliases, or the file that the option aliases.file names.
package aliases

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"brine/internal/call"
	"brine/internal/host/linefile"
	"brine/internal/lang/value"
)

// Register adds the alias states and the aliases functions.
func Register(r *call.Registry) {
	call.AddState[Present](r, "alias.present")
	call.AddState[Absent](r, "alias.absent")
	call.AddFunction[Present](r, "aliases.set_target")
	call.AddFunction[Absent](r, "aliases.rm_alias")
	call.AddQuery[List](r, "aliases.list_aliases")
	call.AddQuery[GetTarget](r, "aliases.get_target")
	call.AddQuery[HasTarget](r, "aliases.has_target")
}

// read returns the file with each entry as one item of Lines: an indented line continues the one before.
func read(ctx context.Context, env *call.Env) (*linefile.File, error) {
	path, err := env.Option(ctx, "aliases.file", "/etc/aliases")
	if err != nil {
		return &linefile.File{}, err
	}
	file, err := linefile.Read(path)
	var entries []string
	continues := false
	for _, line := range file.Lines {
		if continues && strings.IndexAny(line, " \t") == 0 {
			entries[len(entries)-1] += "\n" + line
			continue
		}
		name, _, _ := parse(line)
		entries = append(entries, line)
		continues = name != ""
	}
	file.Lines = entries
	return file, err
}

func parse(entry string) (name, target, comment string) {
	name, rest, found := strings.Cut(entry, ":")
	if !found || strings.Contains(name, "#") {
		return "", "", ""
	}
	var parts []string
	for line := range strings.SplitSeq(rest, "\n") {
		line, comment = cutComment(line)
		parts = append(parts, strings.TrimSpace(line))
	}
	return strings.TrimSpace(name), strings.TrimSpace(strings.Join(parts, " ")), comment
}

func cutComment(line string) (before, comment string) {
	quoted := false
	for i, char := range line {
		quoted = quoted != (char == '"')
		if char == '#' && !quoted && strings.LastIndexAny(line[:i], " \t") == i-1 {
			return line[:i], " " + line[i:]
		}
	}
	return line, ""
}

// save also rebuilds the mail server's database, if there is a mail server.
func save(env *call.Env, file *linefile.File) func(context.Context) error {
	return func(ctx context.Context) error {
		if err := file.Save(); err != nil || env.Which("newaliases") == "" {
			return err
		}
		if _, err := env.Tool(ctx, "newaliases"); err != nil {
			return fmt.Errorf("%s was written, but %w", file.Path, err)
		}
		return nil
	}
}

// Alias is the first argument of every function here.
type Alias struct {
	// Name is the local address.
	Name string `salt:"name,required,alias=alias"`
}

func (a Alias) matches(entry string) bool {
	name, _, _ := parse(entry)
	return name != "" && name == a.Name
}

func (a Alias) find(file *linefile.File) (target, comment string) {
	if at := slices.IndexFunc(file.Lines, a.matches); at >= 0 {
		_, target, comment = parse(file.Lines[at])
	}
	return target, comment
}

// Forward is an alias and where its mail goes.
type Forward struct {
	Alias
	// Target is one destination or a list.
	Target []string `salt:"target,required"`
}

func (f Forward) target() string { return strings.TrimSpace(strings.Join(f.Target, ", ")) }

// Present ensures that an alias has a target.
type Present struct{ Forward }

// Plan implements call.State.
func (a Present) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	wanted := a.target()
	if wanted == "" || a.Name == "" || strings.ContainsAny(a.Name, ":# \t") {
		return call.Plan{}, errors.New("an alias needs a one-word name and a target")
	} else if err := linefile.OneLine(a.Name, wanted); err != nil {
		return call.Plan{}, err
	}
	file, err := read(ctx, env)
	target, comment := a.find(file)
	if err != nil || target == wanted {
		return call.Plan{Comment: "Alias " + a.Name + " already present"}, err
	}
	file.Set(a.matches, a.Name+": "+wanted+comment)
	subject := a.Name + " -> " + wanted
	return call.Action{
		Would:   "Alias " + subject + " is set to be added",
		Did:     "Set email alias " + subject,
		Changes: value.DictOf("alias", a.Name),
		Do:      save(env, file),
	}.Plan()
}

// Run implements call.Function.
func (a Present) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return call.Enforce(ctx, env, a)
}

// Absent ensures that there is no such alias.
type Absent struct{ Alias }

// Plan implements call.State.
func (a Absent) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	file, err := read(ctx, env)
	if !slices.ContainsFunc(file.Lines, a.matches) {
		return call.Plan{Comment: "Alias " + a.Name + " already absent"}, err
	}
	file.Lines = slices.DeleteFunc(file.Lines, a.matches)
	return call.Action{
		Would:   "Alias " + a.Name + " is set to be removed",
		Did:     "Removed alias " + a.Name,
		Changes: value.DictOf("alias", a.Name),
		Do:      save(env, file),
	}.Plan()
}

// Run implements call.Function.
func (a Absent) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return call.Enforce(ctx, env, a)
}

// List returns the target of each alias.
type List struct{}

// Run implements call.Function.
func (List) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	file, err := read(ctx, env)
	targets := &value.Dict{}
	for _, entry := range file.Lines {
		if name, target, _ := parse(entry); name != "" {
			targets.Set(name, target)
		}
	}
	return targets, err
}

// GetTarget returns the target of an alias, or "".
type GetTarget struct{ Alias }

// Run implements call.Function.
func (a GetTarget) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	file, err := read(ctx, env)
	target, _ := a.find(file)
	return target, err
}

// HasTarget reports whether an alias has a target.
type HasTarget struct{ Forward }

// Run implements call.Function.
func (a HasTarget) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	file, err := read(ctx, env)
	target, _ := a.find(file)
	return target != "" && target == a.target(), err
}
