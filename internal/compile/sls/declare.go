package sls

import (
	"slices"
	"strings"

	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

func (h *High) addBlock(entry value.Entry, from *origin) {
	if id, ok := entry.Key.(string); ok && strings.HasPrefix(id, "__") {
		return
	}
	added := h.parseBlock(entry, from)
	if added == nil {
		return
	}
	if earlier := h.byID[added.id]; earlier != nil {
		h.failf(added.offset, "conflicting IDs: %q is declared in SLS '%s:%s' too, at %s; an ID must be unique in a run",
			added.id, earlier.origin.saltenv, earlier.origin.sls, h.places.Locate(earlier.offset))
		return
	}
	h.blocks, h.byID[added.id] = append(h.blocks, added), added
}

func (h *High) addExtends(entry value.Entry, from *origin) {
	extensions, ok := entry.Value.(*value.Dict)
	if !ok {
		h.failf(entry.Offset, "`extend` %w", bind.Mismatch("a dict of state IDs", entry.Value))
	}
	for _, extension := range extensions.Entries() {
		extension.Offset = within(entry.Offset, extension)
		if parsed := h.parseBlock(extension, from); parsed != nil {
			h.extends = append(h.extends, parsed)
		}
	}
}

func (h *High) parseBlock(entry value.Entry, from *origin) *block {
	id, ok := entry.Key.(string)
	if !ok {
		h.failf(entry.Offset, "the ID %s is read as %s; put it in quotes", value.Repr(entry.Key), bind.Describe(entry.Key))
		return nil
	}
	parsed := &block{id: id, origin: from, offset: entry.Offset}
	if short, ok := entry.Value.(string); ok && strings.Contains(short, ".") {
		h.declare(parsed, value.Entry{Key: short, Value: value.Tuple{}, Offset: entry.Offset})
		return parsed
	}
	body, ok := entry.Value.(*value.Dict)
	if !ok {
		h.failf(entry.Offset, "the ID %q %w", id, bind.Mismatch("a state such as `pkg.installed`, or a dict of them", entry.Value))
		return nil
	}
	// Salt numbers the modules written as `pkg:` before those written as `pkg.installed:`.
	for _, dotted := range []bool{false, true} {
		for _, module := range body.Entries() {
			if name := value.Str(module.Key); !strings.HasPrefix(name, "__") && strings.Contains(name, ".") == dotted {
				module.Offset = within(entry.Offset, module)
				h.declare(parsed, module)
			}
		}
	}
	return parsed
}

func (h *High) declare(into *block, entry value.Entry) {
	written := value.Str(entry.Key)
	module, function, _ := strings.Cut(written, ".")
	items, ok := value.Items(entry.Value)
	switch {
	case entry.Value == nil:
		h.failf(entry.Offset, "`%s:` has a trailing colon and no arguments; remove the colon, or write `%s: []`", written, written)
		return
	case !ok:
		h.failf(entry.Offset, "the arguments of `%s` %w", written, bind.Mismatch("a list, each starting with `- `", entry.Value))
		return
	case into.find(module) != nil:
		h.failf(entry.Offset, "the ID %q has more than one `%s` state; give each its own ID", into.id, module)
		return
	}
	declared := &declaration{
		block:      into,
		module:     module,
		function:   function,
		offset:     entry.Offset,
		functionAt: -1,
		args:       make([]value.Entry, 0, len(items)+1),
	}
	for _, item := range items {
		h.addItem(declared, item)
	}
	if declared.functionAt < 0 {
		declared.functionAt = len(declared.args)
	}
	into.declarations = append(into.declarations, declared)
}

func (h *High) addItem(declared *declaration, item value.Value) {
	switch item := item.(type) {
	case *value.Dict:
		for _, arg := range item.Entries() {
			arg.Offset = within(declared.offset, arg)
			declared.args = append(declared.args, arg)
		}
	case string:
		switch {
		case strings.Contains(strings.TrimSpace(item), " "):
			h.failf(declared.offset, "%q is not a function name; an argument needs a colon and a space, as in `- name: value`", item)
		case declared.function != "":
			h.failf(declared.offset, "the state has two functions, %q and %q; an argument needs a colon and a space", declared.function, item)
		default:
			declared.function, declared.functionAt = item, len(declared.args)
		}
	case nil:
	default:
		h.warnf(declared.offset, "an item of the state %q is %s rather than `- name: value`, so it has no effect", declared.block.id, bind.Describe(item))
	}
}

// Verify checks the shape of each declaration.
func (h *High) Verify() {
	for _, block := range h.blocks {
		// A stray `require:` beside a state, rather than among its arguments, does nothing in Salt.
		block.declarations = slices.DeleteFunc(block.declarations, func(declared *declaration) bool {
			stray := declared.function == "" && (declared.module == "require" || declared.module == "watch")
			if stray {
				h.warnf(declared.offset, "`%s` is not among the arguments of a state, so it has no effect", declared.module)
			}
			return stray
		})
		for _, declared := range block.declarations {
			h.verifyDeclaration(declared)
		}
	}
}

func (h *High) verifyDeclaration(declared *declaration) {
	if declared.function == "" {
		h.failf(declared.offset, "the state %q names no function of the module `%s`", declared.block.id, declared.module)
	}
	for _, arg := range declared.args {
		name, _ := arg.Key.(string)
		switch name {
		case "names", "require", "watch", "prereq", "onchanges":
			if _, ok := value.Items(arg.Value); !ok {
				h.failf(arg.Offset, "`%s` %w", name, bind.Mismatch("a list", arg.Value))
				continue
			}
		}
		references := h.verifyRequisite(arg)
		if name == "require" || name == "watch" || name == "onchanges" {
			h.refuseMutual(declared, references)
		}
	}
}

// verifyRequisite returns the references of an argument that is a requisite, and reports those that are malformed.
func (h *High) verifyRequisite(arg value.Entry) []reference {
	name, _ := arg.Key.(string)
	if !isRequisite(name) {
		return nil
	}
	references, err := parseReferences(arg)
	if err != nil {
		h.failf(arg.Offset, "in `%s`: %w", name, err)
	}
	return references
}

// refuseMutual stops the run for two states that name each other. A longer cycle fails only its own states.
func (h *High) refuseMutual(declared *declaration, references []reference) {
	for _, forward := range references {
		other := h.byID[forward.name]
		if other == nil || other.offset > declared.block.offset || other.find(forward.module) == nil {
			continue
		}
		for _, name := range []string{"require", "watch", "onchanges"} {
			if arg := other.find(forward.module).arg(name); arg != nil && names(*arg, declared) {
				path := []string{declared.label(), forward.String(), declared.label()}
				h.failf(forward.offset, "%s", cycleMessage(slices.Compact(path)))
				return
			}
		}
	}
}

func names(arg value.Entry, declared *declaration) bool {
	return slices.ContainsFunc(value.OneOrMany(arg.Value), func(item value.Value) bool {
		dict, _ := item.(*value.Dict)
		return dict.At(declared.module) == declared.block.id
	})
}

func (d *declaration) label() string {
	return d.module + ": " + d.block.id
}

func cycleMessage(path []string) string {
	if len(path) == 1 {
		path = append(path, path[0])
	}
	return "Recursive requisite found: " + strings.Join(path, " -> ")
}
