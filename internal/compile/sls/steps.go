package sls

import (
	"cmp"
	"slices"

	"brine/internal/call"
	"brine/internal/lang/bind"
	"brine/internal/lang/source"
	"brine/internal/lang/value"
)

// Step is one call of a state function. Salt calls it a low chunk.
type Step struct {
	call.Step
	// Index is the step's place in the sorted list.
	Index int
	// Requisites are set by Link.
	Requisites []Requisite

	origin *origin
	order  float64
	// ordered is the step's `order` once it is a number, as state.show_lowstate shows it.
	ordered value.Value
	// nameRank counts the items of `names` from 1.
	nameRank int
}

// Key is the step's key in the result of a run.
func (s *Step) Key() string {
	return s.Module + "_|-" + s.ID + "_|-" + s.Name + "_|-" + s.Function
}

// Label is how a requisite would name the step.
func (s *Step) Label() string {
	return s.Module + ": " + s.ID
}

// Value returns the step as state.show_lowstate shows it.
func (s *Step) Value() *value.Dict {
	shown := value.DictOf("state", s.Module, "name", s.Args.At("name"))
	s.origin.describe(shown)
	shown.Set("__id__", s.ID)
	shown.Update(s.Args)
	shown.Set("order", s.ordered)
	shown.Set("fun", s.Function)
	return shown
}

// Compile applies extend, the _in requisites, use and exclude, and returns the steps in order.
// The steps must not be run if h.Errors is not empty.
func (h *High) Compile(disabledRequisites []string) []*Step {
	h.ApplyExtends()
	h.Verify()
	h.applyInward(disabledRequisites)
	h.ApplyExcludes()
	steps := h.Steps()
	Link(steps, disabledRequisites)
	return steps
}

// Steps returns the declarations as they stand, a step for each name, in order.
func (h *High) Steps() []*Step {
	steps := make([]*Step, 0, len(h.blocks))
	for _, block := range h.blocks {
		for _, declared := range block.declarations {
			if declared.function != "" { // Verify reports one that has none.
				steps = h.appendSteps(steps, declared)
			}
		}
	}
	sortSteps(steps)
	return steps
}

// names returns each name of a declaration as a key, with its own arguments as the value.
func (d *declaration) names() []value.Entry {
	unique := &value.Dict{}
	if listed := d.arg("names"); listed != nil {
		for _, item := range value.OneOrMany(listed.Value) {
			if dict, ok := item.(*value.Dict); ok && dict.Len() > 0 {
				unique.Set(value.Repr(item), dict.Entries()[0])
			} else {
				unique.Set(value.Repr(item), value.Entry{Key: item})
			}
		}
	}
	if unique.Len() == 0 {
		if name := d.arg("name"); name != nil && value.TypeName(name.Value) == "str" {
			return []value.Entry{{Key: name.Value}}
		}
		return []value.Entry{{Key: d.block.id}}
	}
	names := make([]value.Entry, unique.Len())
	for i, entry := range unique.Entries() {
		names[i] = entry.Value.(value.Entry)
	}
	return names
}

func (h *High) appendSteps(steps []*Step, declared *declaration) []*Step {
	listed := declared.arg("names")
	for rank, name := range declared.names() {
		args := value.NewDict(len(declared.args) + 1)
		args.Put(value.Entry{Key: "name", Offset: declared.offset})
		for _, arg := range declared.args {
			if arg.Key != "names" && arg.Key != "state" {
				args.Put(arg)
			}
		}
		args.Set("name", name.Key)
		step := newStep(declared.module, declared.function, declared.block.id, declared.block.origin)
		if listed != nil && value.Truthy(listed.Value) {
			step.nameRank = rank + 1
			h.addOwnArgs(args, name, listed.Offset)
		}
		step.Args, step.Name = args, value.Str(args.At("name"))
		step.Locator, step.Offset = h.places, declared.offset
		steps = append(steps, step)
	}
	return steps
}

func newStep(module, function, id string, from *origin) *Step {
	return &Step{Step: call.Step{Module: module, Function: function, ID: id, SLS: from.sls, Saltenv: from.saltenv}, origin: from}
}

func (h *High) addOwnArgs(args *value.Dict, name value.Entry, offset int) {
	for _, item := range value.OneOrMany(name.Value) {
		own, ok := item.(*value.Dict)
		if !ok {
			h.failf(offset, "each argument of the name %q %w", name.Key, bind.Mismatch("`name: value`", item))
		}
		for _, arg := range own.Entries() {
			arg.Offset = within(offset, arg)
			h.verifyRequisite(arg)
			args.Put(arg)
		}
	}
}

// FromLow reads one step from its flat form, which has `state`, `fun` and `name` among its arguments.
func FromLow(low *value.Dict) (*Step, error) {
	type flat struct {
		Module   string   `salt:"state,required"`
		Function string   `salt:"fun,required"`
		Name     string   `salt:"name,required"`
		ID       string   `salt:"__id__"`
		SLS      string   `salt:"__sls__"`
		Saltenv  string   `salt:"__env__"`
		From     []string `salt:"__sls_included_from__"`
	}
	fields, err := bind.Known[flat](low)
	if err != nil {
		return nil, err
	}
	step := newStep(fields.Module, fields.Function, cmp.Or(fields.ID, fields.Name), &origin{fields.SLS, fields.Saltenv, fields.From})
	step.Name, step.Args, step.Locator = fields.Name, low.Copy(), nowhere{}
	step.Args.Delete("state")
	step.Args.Delete("fun")
	return step, nil
}

type nowhere struct{}

func (nowhere) Locate(int) source.Position { return source.Position{} }

// sortSteps puts `first` at 0, then numbers, then steps with no order, then negative numbers and `last`.
func sortSteps(steps []*Step) {
	const tail = 1_000_000
	unordered := 1
	for _, step := range steps {
		if order, ok := step.Args.At("order").(int); ok && order >= unordered {
			unordered = order + 100
		}
	}
	for _, step := range steps {
		given := step.Args.At("order")
		switch order := given.(type) {
		case int:
			step.order = float64(order)
		case float64:
			step.order = order
		default:
			switch order {
			case "first":
				step.order = 0
			case "last":
				step.order = float64(unordered + tail)
			default:
				step.order = float64(unordered)
			}
		}
		if step.order < 0 {
			step.order += float64(unordered + tail)
		}
		step.ordered = int(step.order)
		if step.order != float64(int(step.order)) || step.nameRank > 0 {
			step.ordered = step.order + float64(step.nameRank)/10000
		}
	}
	slices.SortStableFunc(steps, func(a, b *Step) int {
		if order := cmp.Or(cmp.Compare(a.order, b.order), a.nameRank-b.nameRank); order != 0 {
			return order
		}
		return cmp.Compare(a.Module+a.Name+a.Function, b.Module+b.Name+b.Function)
	})
}
