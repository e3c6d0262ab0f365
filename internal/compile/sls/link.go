package sls

import (
	"iter"
	"maps"
	"slices"
	"strings"

	"brine/internal/call"
	"brine/internal/lang/glob"
	"brine/internal/lang/source"
)

// Requisite is one reference from a step, and the steps that it matched.
type Requisite struct {
	Kind Kind
	// Targets is empty if the reference matched nothing. It must not be changed.
	Targets []*Step
	// Inward marks a listen_in, whose Targets listen to the step.
	Inward bool

	reference
	index *index
}

// RequiredSteps yields what the step's `require` matched.
func (s *Step) RequiredSteps() iter.Seq[*call.Step] {
	return func(yield func(*call.Step) bool) {
		for _, requisite := range s.Requisites {
			for _, target := range requisite.Targets {
				if requisite.Kind == Require && !yield(&target.Step) {
					return
				}
			}
		}
	}
}

// Missing returns the error for a requisite that matched nothing.
func (r Requisite) Missing(step *Step) error {
	hint := ""
	if others := r.index.match(reference{module: "id", name: r.name}); len(others) > 0 && r.module != "sls" {
		hint = "; did you mean `" + others[0].Module + ": " + r.name + "`?"
	} else if r.index.suggestions++; r.index.suggestions <= maxSuggestions {
		hint = source.Suggest(r.name, r.index.keysOf(r.module))
	}
	return step.Locator.Locate(r.offset).Errorf("%s: `%s` is not in this run%s", r.Kind, r.reference, hint)
}

// Each suggestion reads every ID, so a run with thousands of bad requisites gets only the first few.
const maxSuggestions = 100

// Link numbers the steps and resolves their requisites.
func Link(steps []*Step, disabled []string) {
	lookup := &index{steps: steps, matched: map[[2]string][]*Step{}}
	for i, step := range steps {
		step.Index = i
	}
	for _, step := range steps {
		for _, arg := range step.Args.Entries() {
			name, _ := arg.Key.(string)
			kind, ok := kindOf(name)
			if name == "listen_in" {
				kind, ok = Listen, true
			}
			if !ok || kind == Prerequired || slices.Contains(disabled, name) {
				continue
			}
			references, _ := parseReferences(arg) // Verify reports the faults.
			for _, wanted := range references {
				step.Requisites = append(step.Requisites, Requisite{kind, lookup.match(wanted), name == "listen_in", wanted, lookup})
			}
		}
	}
	for _, step := range steps {
		for _, requisite := range step.Requisites {
			if requisite.Kind != Prereq {
				continue
			}
			for _, target := range requisite.Targets {
				target.Requisites = append(target.Requisites, Requisite{Kind: Prerequired, Targets: []*Step{step}})
			}
		}
	}
	for _, step := range steps {
		slices.SortStableFunc(step.Requisites, func(a, b Requisite) int { return int(a.Kind - b.Kind) })
	}
}

// index finds steps by ID, name and SLS in time that follows the number of matches, not the size of the run.
type index struct {
	steps         []*Step
	byName, bySLS table
	matched       map[[2]string][]*Step
	suggestions   int
}

type table struct {
	steps  map[string][]*Step
	sorted []string
}

func (t *table) add(key string, step *Step) {
	t.steps[key] = append(t.steps[key], step)
}

func (t *table) keys() []string {
	if t.sorted == nil {
		t.sorted = slices.Sorted(maps.Keys(t.steps))
	}
	return t.sorted
}

// match returns the steps under a key, or under the keys that it matches as a glob.
func (t *table) match(pattern string) []*Step {
	found := slices.Clone(t.steps[pattern])
	if !glob.IsPattern(pattern) {
		return found
	}
	prefix := glob.Prefix(pattern)
	first, _ := slices.BinarySearch(t.keys(), prefix)
	for _, key := range t.keys()[first:] {
		if !strings.HasPrefix(key, prefix) {
			break
		}
		if glob.Match(pattern, key) {
			found = append(found, t.steps[key]...)
		}
	}
	return found
}

func (x *index) tableOf(module string) *table {
	if module == "sls" {
		if x.bySLS.steps == nil {
			x.bySLS.steps = map[string][]*Step{}
			for _, step := range x.steps {
				x.bySLS.add(step.SLS, step)
			}
		}
		return &x.bySLS
	}
	if x.byName.steps == nil {
		x.byName.steps = make(map[string][]*Step, 2*len(x.steps))
		for _, step := range x.steps {
			x.byName.add(step.ID, step)
			if step.Name != step.ID {
				x.byName.add(step.Name, step)
			}
		}
	}
	return &x.byName
}

func (x *index) keysOf(module string) []string {
	return x.tableOf(module).keys()
}

func (x *index) match(wanted reference) []*Step {
	key := [2]string{wanted.module, wanted.name}
	if found, ok := x.matched[key]; ok {
		return found
	}
	found := x.tableOf(wanted.module).match(wanted.name)
	switch wanted.module {
	case "id":
	case "sls":
		for _, steps := range x.bySLS.steps {
			if slices.Contains(steps[0].origin.includedFrom, wanted.name) {
				found = append(found, steps...)
			}
		}
	default:
		found = slices.DeleteFunc(found, func(step *Step) bool { return step.Module != wanted.module })
	}
	slices.SortFunc(found, func(a, b *Step) int { return a.Index - b.Index })
	x.matched[key] = slices.Compact(found)
	return x.matched[key]
}

// Cycle returns the error for steps that each wait for the next, and the last for the first.
func Cycle(path []*Step) error {
	labels := make([]string, 0, len(path)+1)
	for _, step := range append(slices.Clone(path), path[0]) {
		labels = append(labels, step.Label())
	}
	return path[0].Position().Errorf("%s", cycleMessage(labels))
}

// Listener returns the extra step that runs a step's watch action at the end of the run.
func (s *Step) Listener() *Step {
	listener := &Step{Step: s.Step, origin: s.origin}
	listener.ID = "listener_" + s.ID
	return listener
}

// Reference returns the module and the name that the requisite was written with.
func (r Requisite) Reference() (module, name string) {
	return r.module, r.name
}
