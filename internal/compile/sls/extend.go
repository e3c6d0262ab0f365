package sls

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"brine/internal/lang/glob"
	"brine/internal/lang/source"
	"brine/internal/lang/value"
)

// Exclude drops states from the run. Each item is `id: ID`, `sls: GLOB`, or a glob of SLS names.
func (h *High) Exclude(items value.Value) {
	for _, item := range value.OneOrMany(items) {
		dict, ok := item.(*value.Dict)
		if !ok {
			dict = value.DictOf("sls", item)
		}
		for kind, pattern := range dict.All() {
			if kind == "id" || kind == "sls" {
				h.excludes = append(h.excludes, exclusion{kind == "id", value.Str(pattern)})
			}
		}
	}
}

func (h *High) isExcluded(from *origin) bool {
	return from.sls != "" && slices.ContainsFunc(h.excludes, func(excluded exclusion) bool {
		return !excluded.isID && glob.Match(excluded.pattern, from.sls)
	})
}

// ApplyExcludes removes the excluded states.
func (h *High) ApplyExcludes() {
	if len(h.excludes) == 0 {
		return
	}
	for _, excluded := range h.excludes {
		if excluded.isID {
			delete(h.byID, excluded.pattern)
		}
	}
	for _, block := range h.blocks {
		if h.isExcluded(block.origin) {
			delete(h.byID, block.id)
		}
	}
	h.blocks = slices.DeleteFunc(h.blocks, func(block *block) bool { return h.byID[block.id] == nil })
	h.excludes = nil
}

// ApplyExtends lays each `extend` over the state that it names.
func (h *High) ApplyExtends() {
	finder := finder{High: h}
	for _, extension := range h.extends {
		if len(extension.declarations) == 0 || h.isExcluded(extension.origin) {
			continue
		}
		extended := h.byID[extension.id]
		if extended == nil {
			if named := finder.named(extension.declarations[0].module, extension.id); len(named) == 1 {
				extended = named[0].block
			}
		}
		if extended == nil {
			hint := cmp.Or(source.Suggest(extension.id, h.IDs()), "; is an include missing?")
			h.failf(
				extension.offset,
				"%w",
				&MissingError{extension.id, "Cannot extend ID '" + extension.id + "': no state in this run has it" + hint},
			)
			continue
		}
		for _, addition := range extension.declarations {
			if declared := extended.find(addition.module); declared != nil {
				h.extend(declared, addition)
			} else {
				addition.block, extended.declarations = extended, append(extended.declarations, addition)
			}
		}
	}
	h.extends = nil
}

func (h *High) extend(declared, addition *declaration) {
	if addition.function != "" {
		declared.function = addition.function
	}
	for _, arg := range addition.args {
		name := value.Str(arg.Key)
		if name == "name" {
			declared.args = slices.DeleteFunc(declared.args, func(old value.Entry) bool { return old.Key == "names" })
		}
		old := declared.arg(name)
		_, appends := kindOf(name)
		switch {
		case old == nil:
			declared.args = append(declared.args, arg)
		case appends:
			h.appendReferences(declared, name, h.verifyRequisite(arg)...)
		default:
			*old = arg
		}
	}
}

// appendReferences copies a list before it first grows, since a YAML alias may share it with other states.
func (h *High) appendReferences(declared *declaration, name string, references ...reference) {
	arg := declared.arg(name)
	if arg == nil {
		declared.args = append(declared.args, value.Entry{Key: name, Offset: declared.offset})
		arg = declared.arg(name)
	}
	list, _ := arg.Value.(*value.List)
	if !h.grown[list] {
		list = value.NewList(slices.Clone(value.OneOrMany(arg.Value))...)
		arg.Value, h.grown[list] = list, true
	}
	for _, added := range references {
		list.Append(added.value())
	}
}

// applyInward turns each `require_in` and its kin into the plain requisite on its target, and copies arguments for `use`.
func (h *High) applyInward(disabled []string) {
	finder := finder{High: h}
	var borrowed []borrowing
	for _, block := range h.blocks {
		for _, declared := range block.declarations {
			for _, arg := range declared.args {
				name, _ := arg.Key.(string)
				plain, inward := strings.CutSuffix(name, "_in")
				if (inward || name == "use") && isRequisite(name) && plain != "listen" && !slices.Contains(disabled, name) {
					borrowed = append(borrowed, h.applyOne(&finder, declared, arg)...)
				}
			}
		}
	}
	// Last, so that a state lends only its own arguments.
	for _, loan := range borrowed {
		for _, arg := range loan.args {
			if old := loan.to.arg(value.Str(arg.Key)); old != nil {
				*old = arg
			} else {
				loan.to.args = append(loan.to.args, arg)
			}
		}
	}
}

type borrowing struct {
	to   *declaration
	args []value.Entry
}

func (h *High) applyOne(finder *finder, declared *declaration, arg value.Entry) []borrowing {
	if h.isExcluded(declared.block.origin) {
		return nil
	}
	name := value.Str(arg.Key)
	references, _ := parseReferences(arg) // Verify reports the faults.
	var borrowed []borrowing
	for _, wanted := range references {
		targets := finder.find(wanted)
		if len(targets) == 0 {
			report := h.failf
			if wanted.bare || wanted.module == "sls" || strings.HasPrefix(name, "use") {
				report = h.warnf
			}
			message := fmt.Sprintf("%s: `%s` is not in this run%s", name, wanted, source.Suggest(wanted.name, h.IDs()))
			report(wanted.offset, "%w", &MissingError{wanted.name, message})
		}
		for _, target := range targets {
			switch name {
			case "use":
				borrowed = append(borrowed, lend(target, declared))
			case "use_in":
				borrowed = append(borrowed, lend(declared, target))
			default:
				h.appendReferences(
					target,
					strings.TrimSuffix(name, "_in"),
					reference{module: declared.module, name: declared.block.id, offset: wanted.offset},
				)
			}
		}
	}
	return borrowed
}

func lend(from, to *declaration) borrowing {
	return borrowing{to, slices.DeleteFunc(slices.Clone(from.args), func(arg value.Entry) bool {
		name := value.Str(arg.Key)
		return name == "name" || name == "names" || name == "onfail_stop" || isRequisite(name) || to.arg(name) != nil
	})}
}

// finder looks up declarations. It builds its indexes when they are first needed.
type finder struct {
	*High
	byName, bySLS map[string][]*declaration
}

func (f *finder) index() {
	if f.byName != nil {
		return
	}
	f.byName, f.bySLS = map[string][]*declaration{}, map[string][]*declaration{}
	for _, block := range f.blocks {
		for _, declared := range block.declarations {
			f.bySLS[block.origin.sls] = append(f.bySLS[block.origin.sls], declared)
			for _, name := range declared.names() {
				f.byName[value.Str(name.Key)] = append(f.byName[value.Str(name.Key)], declared)
			}
		}
	}
}

func (f *finder) named(module, name string) []*declaration {
	f.index()
	return slices.DeleteFunc(slices.Clone(f.byName[name]), func(declared *declaration) bool {
		return module != "id" && declared.module != module
	})
}

func (f *finder) find(wanted reference) []*declaration {
	if wanted.module == "sls" {
		f.index()
		return f.bySLS[wanted.name]
	}
	if block := f.byID[wanted.name]; block != nil {
		if declared := block.find(wanted.module); declared != nil {
			return []*declaration{declared}
		}
		if wanted.module == "id" && len(block.declarations) > 0 {
			return block.declarations[:1]
		}
	}
	return f.named(wanted.module, wanted.name)
}
