// Package kmod loads and unloads kernel modules.
package kmod

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"brine/internal/call"
	"brine/internal/host/linefile"
	"brine/internal/host/safefile"
	"brine/internal/lang/value"
)

// Register adds the kmod module.
func Register(r *call.Registry) {
	call.AddState[Present](r, "kmod.present")
	call.AddState[Absent](r, "kmod.absent")
	call.AddFunction[Present](r, "kmod.load")
	call.AddFunction[Absent](r, "kmod.remove")
	call.AddQuery[List](r, "kmod.mod_list")
	call.AddQuery[Table](r, "kmod.lsmod")
	call.AddQuery[IsLoaded](r, "kmod.is_loaded")
}

// nameIn returns the module of a line that may go on with parameters. The kernel takes - and _ as the same.
func nameIn(line string) string {
	words := strings.Fields(line)
	if len(words) == 0 || strings.IndexAny(words[0], "#;") == 0 {
		return ""
	}
	return strings.ReplaceAll(words[0], "-", "_")
}

type loadedKey struct{}

// loaded returns the columns of lsmod by module.
func loaded(ctx context.Context, env *call.Env) (map[string][]string, error) {
	return call.Observed(env, loadedKey{}, func() (map[string][]string, error) {
		listing, err := env.Tool(ctx, "lsmod")
		modules := map[string][]string{}
		for i, line := range linefile.Split(listing) {
			if words := strings.Fields(line); i > 0 && len(words) >= 3 {
				modules[words[0]] = words
			}
		}
		return modules, err
	})
}

func isBuiltIn(ctx context.Context, env *call.Env, name string) bool {
	said, _ := env.Tool(ctx, "modprobe", "--show-depends", "--", name)
	return strings.HasPrefix(said, "builtin ")
}

func bootList(env *call.Env) (*linefile.File, error) {
	if env.Grains().Has("systemd") {
		return linefile.Read("/etc/modules-load.d/salt_managed.conf")
	}
	return linefile.Read("/etc/modules")
}

// Modules is the arguments of both states.
type Modules struct {
	// Name is the module.
	Name string `salt:"name,required,alias=mod"`
	// Persist also changes the list of modules that are loaded at boot.
	Persist bool `salt:"persist"`
	// Mods is a list of modules, in place of the name.
	Mods []string `salt:"mods,keyword"`
}

// plan calls decide for each module, which edits the boot list and returns the command that is needed, if any.
func (m Modules) plan(
	ctx context.Context,
	env *call.Env,
	done string,
	decide func(module string, isLoaded bool, boot *linefile.File) []string,
) (call.Plan, error) {
	if m.Mods == nil {
		m.Mods = []string{m.Name}
	}
	before, loadedErr := loaded(ctx, env)
	boot, err := bootList(env)
	if err := errors.Join(loadedErr, err, linefile.OneLine(m.Mods...)); err != nil {
		return call.Plan{}, err
	}
	var commands [][]string
	var relisted []string
	for _, module := range m.Mods {
		if nameIn(module) == "" {
			return call.Plan{}, errors.New("a module needs a name")
		}
		listed := slices.Clone(boot.Lines)
		if command := decide(module, before[nameIn(module)] != nil, boot); command != nil {
			commands = append(commands, command)
		}
		if m.Persist && !slices.Equal(listed, boot.Lines) {
			relisted = append(relisted, nameIn(module))
		}
	}
	subject := "Kernel module " + strings.Join(m.Mods, ", ")
	if len(commands)+len(relisted) == 0 {
		return call.Unchanged(subject + " is already " + done)
	}
	return call.Plan{
		Comment: subject + " is set to be " + done,
		Apply: func(ctx context.Context) (call.Report, error) {
			var failed error
			for _, command := range commands {
				_, err := env.Tool(ctx, command...)
				failed = errors.Join(failed, err)
			}
			env.Changed()
			after, err := loaded(ctx, env)
			if err != nil {
				return call.Report{}, errors.Join(failed, err)
			}
			changed := differing(before, after)
			if failed == nil && len(relisted) > 0 {
				if failed = errors.Join(safefile.MkdirAll(filepath.Dir(boot.Path), safefile.Meta{}), boot.Save()); failed == nil {
					changed = append(changed, relisted...)
				}
			}
			report := call.Report{Changes: &value.Dict{}}
			for _, name := range slices.Sorted(slices.Values(changed)) {
				report.Changes.Set(name, done)
			}
			if failed == nil {
				report.Comment = subject + " was " + done
			}
			return report, failed
		},
	}, nil
}

func differing(before, after map[string][]string) []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	return slices.DeleteFunc(names, func(name string) bool { return before[name] != nil && after[name] != nil })
}

func changedModules(ctx context.Context, env *call.Env, state call.State) (value.Value, error) {
	plan, err := state.Plan(ctx, env)
	if err != nil {
		return nil, err
	}
	report, err := call.Execute(ctx, plan)
	return value.ListOf(report.Changes.Names()), err
}

// Present ensures that modules are loaded, or built into the kernel. The function returns those that it loaded.
type Present struct{ Modules }

// Plan implements call.State.
func (a Present) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	return a.plan(ctx, env, "loaded", func(module string, isLoaded bool, boot *linefile.File) []string {
		name := nameIn(module)
		if !slices.ContainsFunc(boot.Lines, func(line string) bool { return nameIn(line) == name }) {
			boot.Set(func(line string) bool { return strings.TrimLeft(line, "# \t") == module }, module)
		}
		if isLoaded || isBuiltIn(ctx, env, name) {
			return nil
		}
		return append([]string{"modprobe", "--"}, strings.Fields(module)...)
	})
}

// Run implements call.Function.
func (a Present) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return changedModules(ctx, env, a)
}

// Absent ensures that modules are not loaded. The function returns those that it removed.
type Absent struct {
	Modules
	// Comment turns a module's line in the boot list into a comment, in place of deleting it.
	Comment bool `salt:"comment" default:"true"`
}

// Plan implements call.State.
func (a Absent) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	return a.plan(ctx, env, "removed", func(module string, isLoaded bool, boot *linefile.File) []string {
		isOurs := func(line string) bool { return nameIn(line) == nameIn(module) }
		if at := slices.IndexFunc(boot.Lines, isOurs); at >= 0 && a.Comment {
			boot.Set(isOurs, "#"+boot.Lines[at])
		}
		boot.Lines = slices.DeleteFunc(boot.Lines, isOurs)
		if !isLoaded {
			return nil
		}
		return []string{"rmmod", "--", nameIn(module)}
	})
}

// Run implements call.Function.
func (a Absent) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return changedModules(ctx, env, a)
}

// List returns the names of the loaded modules.
type List struct {
	// OnlyPersist returns those that are loaded at boot.
	OnlyPersist bool `salt:"only_persist"`
}

// Run implements call.Function.
func (a List) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	if !a.OnlyPersist {
		modules, err := loaded(ctx, env)
		return value.ListOf(slices.Sorted(maps.Keys(modules))), err
	}
	boot, err := bootList(env)
	names := map[string]bool{}
	for _, line := range boot.Lines {
		names[nameIn(line)] = true
	}
	delete(names, "")
	return value.ListOf(slices.Sorted(maps.Keys(names))), err
}

// Table returns each loaded module with its size and users.
type Table struct{}

// Run implements call.Function.
func (Table) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	modules, err := loaded(ctx, env)
	rows := value.NewList()
	for _, name := range slices.Sorted(maps.Keys(modules)) {
		columns := modules[name]
		users := strings.Fields(strings.ReplaceAll(strings.Join(columns[3:], " "), ",", " "))
		rows.Append(value.DictOf("size", columns[1], "module", name, "depcount", columns[2], "deps", value.ListOf(users)))
	}
	return rows, err
}

// IsLoaded reports whether a module is loaded.
type IsLoaded struct {
	// Mod is the module.
	Mod string `salt:"mod,required"`
}

// Run implements call.Function.
func (a IsLoaded) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	modules, err := loaded(ctx, env)
	return modules[nameIn(a.Mod)] != nil, err
}
