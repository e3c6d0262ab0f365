// Package sys has the functions that list and describe what can be called.
package sys

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"brine/docs/reference"
	"brine/internal/call"
	"brine/internal/lang/glob"
	"brine/internal/lang/value"
	"brine/internal/lang/yaml"
)

// Register adds this package's functions.
func Register(r *call.Registry) {
	call.AddQuery[Doc](r, "sys.doc", "sys.state_doc")
	call.AddQuery[ListFunctions](r, "sys.list_functions", "sys.list_state_functions")
	call.AddQuery[ListModules](r, "sys.list_modules", "sys.list_state_modules")
	call.AddQuery[Argspec](r, "sys.argspec", "sys.state_argspec")
	call.AddQuery[Reload](r, "sys.reload_modules", "saltutil.refresh_modules")
}

// selection chooses among execution functions or, if the function's name has "state" in it, among states.
type selection struct {
	// Patterns are modules, functions or globs of them. With none, everything is chosen.
	Patterns []value.Value `salt:",rest"`
}

func (s selection) names(ctx context.Context, env *call.Env) ([]string, call.Catalog, error) {
	catalog, err := env.Catalog(ctx, wantsStates(env))
	return slices.DeleteFunc(catalog.Names(), func(name string) bool {
		return len(s.Patterns) > 0 && !slices.ContainsFunc(s.Patterns, func(item value.Value) bool {
			pattern := strings.TrimSuffix(value.Str(item), ".")
			return glob.Match(pattern, name) || glob.Match(pattern, moduleOf(name))
		})
	}), catalog, err
}

func wantsStates(env *call.Env) bool {
	return strings.Contains(env.Function, "state")
}

func moduleOf(name string) string {
	module, _, _ := strings.Cut(name, ".")
	return module
}

// Doc returns the documentation of functions, or of states.
type Doc struct{ selection }

// Run implements call.Function.
func (a Doc) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	names, catalog, err := a.names(ctx, env)
	docs := value.NewDict(len(names))
	for _, name := range names {
		docs.Set(name, cmp.Or(catalog[name].Doc, Describe(name, wantsStates(env))))
	}
	return docs, err
}

// Describe returns the reference manual's entry for a function or a state, or "".
func Describe(name string, isState bool) string {
	page, _ := reference.Pages.ReadFile(moduleOf(name) + ".md")
	section, functions, _ := strings.Cut(string(page), "\n## Functions\n")
	if !isState {
		section = functions
	}
	for entry := range strings.SplitSeq(section, "\n### ") {
		heading, text, _ := strings.Cut(entry, "\n")
		if slices.Contains(strings.Split(heading, ", "), name) {
			return strings.TrimSpace(text)
		}
	}
	return ""
}

// ListFunctions lists functions, or states.
type ListFunctions struct{ selection }

// Run implements call.Function.
func (a ListFunctions) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	names, _, err := a.names(ctx, env)
	return value.ListOf(names), err
}

// ListModules lists the modules that have functions, or states.
type ListModules struct{ selection }

// Run implements call.Function.
func (a ListModules) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	names, _, err := a.names(ctx, env)
	for i, name := range names {
		names[i] = moduleOf(name)
	}
	slices.Sort(names)
	return value.ListOf(slices.Compact(names)), err
}

// Argspec returns the arguments of functions, or of states, with the defaults of those that are optional.
type Argspec struct{ selection }

// Run implements call.Function.
func (a Argspec) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	names, catalog, err := a.names(ctx, env)
	specs := value.NewDict(len(names))
	for _, name := range names {
		spec, defaults := catalog[name].Spec(), value.NewList()
		for _, param := range spec.Params {
			if param.Default != "" {
				defaults.Append(yaml.ParseArgument(param.Default))
			} else if !param.Required {
				defaults.Append(nil)
			}
		}
		specs.Set(
			name,
			value.DictOf("args", value.ListOf(spec.Names()), "defaults", defaults, "varargs", spec.Rest != nil, "kwargs", spec.Extra != nil),
		)
	}
	return specs, err
}

// Reload returns true. Brine's modules look for their tools each time they are called, so there is nothing to load again.
type Reload struct{}

// Run implements call.Function.
func (Reload) Run(context.Context, *call.Env) (value.Value, error) { return true, nil }
