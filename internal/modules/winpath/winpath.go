// Package winpath manages the machine's PATH on Windows.
package winpath

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"brine/internal/call"
	"brine/internal/host/process"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
	"brine/internal/modules/reg/winreg"
)

// Register adds this package's functions and states.
func Register(r *call.Registry) {
	call.AddQuery[List](r, "win_path.get_path")
	call.AddQuery[Has](r, "win_path.exists")
	call.AddFunction[Add](r, "win_path.add")
	call.AddFunction[Remove](r, "win_path.remove")
	call.AddFunction[Rehash](r, "win_path.rehash")
	call.AddState[Present](r, "win_path.exists")
	call.AddState[Absent](r, "win_path.absent")
}

func environment() winreg.Key {
	return winreg.Key{Hive: "HKLM", Path: `SYSTEM\CurrentControlSet\Control\Session Manager\Environment`}
}

func split(path string) []string {
	return strings.FieldsFunc(path, func(char rune) bool { return char == ';' })
}

func read() ([]string, error) {
	held, err := environment().Read("Path")
	if held == nil {
		return nil, err
	}
	return split(value.Str(held.Data())), err
}

func tidy(folder string) string {
	// "C:" alone would mean that drive's current folder.
	if trimmed := strings.TrimRight(strings.ReplaceAll(folder, "/", `\`), `\`); !strings.HasSuffix(trimmed, ":") {
		return trimmed
	}
	return folder
}

func is(folder string) func(string) bool {
	return func(other string) bool { return strings.EqualFold(tidy(other), tidy(folder)) }
}

// change plans a new PATH, for the machine and for the commands of this and later jobs.
func change(env *call.Env, comment string, changes *value.Dict, edit func([]string) []string) call.Plan {
	return call.Plan{Comment: comment, Changes: changes, Apply: func(context.Context) (call.Report, error) {
		folders, err := read()
		stored, newErr := winreg.NewValue("Path", winreg.ExpandedText, strings.Join(edit(folders), ";"))
		if err = cmp.Or(err, newErr); err == nil {
			err = environment().Write(stored, false)
		}
		if err != nil {
			return call.Report{}, err
		}
		for _, variables := range []*process.Environ{env.Environ, env.Machine.Environ} {
			own, _ := variables.Lookup("PATH")
			variables.Set("PATH", strings.Join(edit(split(own)), ";"))
		}
		_ = winreg.Broadcast() // Programs that miss it see the change at the next logon.
		return call.Report{Comment: strings.Replace(comment, "would be", "was", 1)}, nil
	}}
}

// Present puts a folder on the machine's PATH.
type Present struct {
	// Name is the folder.
	Name string `salt:"name,required"`
	// Index is its place, from 0, or from -1 for the last. By default it stays where it is, or goes last.
	Index *int `salt:"index"`
}

func (a Present) edit(folders []string) []string {
	others := slices.DeleteFunc(slices.Clone(folders), is(a.Name))
	at := len(others)
	switch {
	case a.Index == nil && len(others) < len(folders):
		return folders
	case a.Index != nil && *a.Index < 0:
		at = max(0, len(others)+1+*a.Index)
	case a.Index != nil:
		at = min(at, *a.Index)
	}
	return slices.Insert(others, at, tidy(a.Name))
}

// Plan implements call.State.
func (a Present) Plan(_ context.Context, env *call.Env) (call.Plan, error) {
	if tidy(a.Name) == "" || strings.Contains(a.Name, ";") {
		return call.Plan{}, fmt.Errorf("%q is not one folder", a.Name)
	}
	folders, err := read()
	have, want := slices.IndexFunc(folders, is(a.Name)), slices.IndexFunc(a.edit(folders), is(a.Name))
	if err != nil || have == want {
		return call.Plan{Comment: a.Name + " already exists in the PATH"}, err
	}
	places := value.DictOf("old", nil, "new", want)
	if have >= 0 {
		places.Set("old", have)
	}
	return change(env, a.Name+" would be put in the PATH", value.DictOf("index", places), a.edit), nil
}

// Absent takes a folder off the machine's PATH.
type Absent struct {
	// Name is the folder.
	Name string `salt:"name,required"`
}

// Plan implements call.State.
func (a Absent) Plan(_ context.Context, env *call.Env) (call.Plan, error) {
	if folders, err := read(); !slices.ContainsFunc(folders, is(a.Name)) {
		return call.Plan{Comment: a.Name + " is not in the PATH"}, err
	}
	edit := func(folders []string) []string { return slices.DeleteFunc(folders, is(a.Name)) }
	return change(env, a.Name+" would be removed from the PATH", value.DictOf("removed", a.Name), edit), nil
}

// List returns the folders of the machine's PATH.
type List struct{}

// Run implements call.Function.
func (List) Run(context.Context, *call.Env) (value.Value, error) {
	folders, err := read()
	return value.ListOf(folders), err
}

// Has reports whether a folder is on the machine's PATH.
type Has struct {
	// Path is the folder.
	Path string `salt:"path,required"`
}

// Run implements call.Function.
func (a Has) Run(context.Context, *call.Env) (value.Value, error) {
	folders, err := read()
	return slices.ContainsFunc(folders, is(a.Path)), err
}

// Add puts a folder on the machine's PATH.
type Add struct {
	Has
	// Index is its place, as for the state win_path.exists.
	Index *int         `salt:"index"`
	_     bind.Ignored `salt:"rehash,keyword"`
}

// Run implements call.Function.
func (a Add) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return call.Enforce(ctx, env, Present{a.Path, a.Index})
}

// Remove takes a folder off the machine's PATH.
type Remove struct {
	Has
	_ bind.Ignored `salt:"rehash,keyword"`
}

// Run implements call.Function.
func (a Remove) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return call.Enforce(ctx, env, Absent{a.Path})
}

// Rehash tells running programs that the environment has changed.
type Rehash struct{}

// Run implements call.Function.
func (Rehash) Run(context.Context, *call.Env) (value.Value, error) {
	return true, winreg.Broadcast()
}
