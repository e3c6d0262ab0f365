package sls

import (
	"errors"
	"fmt"
	"strings"

	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// Kind is a type of requisite.
type Kind int

// The kinds, in the order in which their targets are run.
const (
	Require Kind = iota
	RequireAny
	Watch
	WatchAny
	Prereq
	Onfail
	OnfailAny
	OnfailAll
	Onchanges
	OnchangesAny
	// Prerequired leads from the target of a prereq back to the state that declared it.
	Prerequired
	Listen
)

var kindNames = [...]string{"require", "require_any", "watch", "watch_any", "prereq", "onfail", "onfail_any", "onfail_all",
	"onchanges", "onchanges_any", "prerequired", "listen"}

func (k Kind) String() string {
	return kindNames[k]
}

func kindOf(name string) (Kind, bool) {
	for kind, known := range kindNames {
		if name == known {
			return Kind(kind), true
		}
	}
	return 0, false
}

// isRequisite reports whether an argument's value refers to other states.
func isRequisite(name string) bool {
	switch name {
	case "require_in", "watch_in", "prereq_in", "onfail_in", "onchanges_in", "listen_in", "use", "use_in":
		return true
	}
	_, ok := kindOf(name)
	return ok
}

// IsGlobal reports whether every state takes an argument, for the compiler or the engine to act on.
func IsGlobal(name string) bool {
	switch name {
	case "order", "unless", "onlyif", "creates", "check_cmd", "cmd_opts_exclude", "retry", "parallel", "failhard", "onfail_stop",
		"reload_modules", "reload_grains", "reload_pillar", "force_reload_modules", "runas", "runas_password", "umask", "saltenv",
		"fire_event", "aggregate", "provider", "fun", "state":
		return true
	}
	return isRequisite(name) || strings.HasPrefix(name, "__")
}

// reference is one item of a requisite: `module: name`, `sls: name`, or with the module "id" a name in any module.
type reference struct {
	module, name string
	// bare marks one that was written without a module.
	bare   bool
	offset int
}

func (r reference) String() string {
	return r.module + ": " + r.name
}

func parseReferences(arg value.Entry) ([]reference, error) {
	items := value.OneOrMany(arg.Value)
	references := make([]reference, 0, len(items))
	var problems []error
	for _, item := range items {
		if name, ok := item.(string); ok {
			references = append(references, reference{module: "id", name: name, bare: true, offset: arg.Offset})
			continue
		}
		dict, _ := item.(*value.Dict)
		if dict.Len() == 0 {
			problems = append(problems, fmt.Errorf("each item %w", bind.Mismatch("an ID or `module: ID`", item)))
		}
		for _, entry := range dict.Entries() {
			module := value.Str(entry.Key)
			name, err := bind.Text(entry.Value)
			switch before, _, dotted := strings.Cut(module, "."); {
			case dotted:
				problems = append(problems, fmt.Errorf("a requisite names a module, not a function: write `%s:` for `%s:`", before, module))
			case entry.Value == nil: // A template that found nothing to name.
			case err != nil:
				problems = append(problems, fmt.Errorf("the target of `%s:` %w", module, err))
			default:
				references = append(references, reference{module: module, name: name, offset: referenceOffset(arg, entry)})
			}
		}
	}
	return references, errors.Join(problems...)
}

// referenceOffset keeps the whole offset of an item that extend or an _in form brought from another file.
func referenceOffset(arg, item value.Entry) int {
	if item.Offset >= fileSpan {
		return item.Offset
	}
	return within(arg.Offset, item)
}

func (r reference) value() value.Value {
	if r.bare {
		return r.name
	}
	dict := value.NewDict(1)
	dict.Put(value.Entry{Key: r.module, Value: r.name, Offset: r.offset})
	return dict
}
