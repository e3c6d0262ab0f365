package jinja

import (
	"slices"

	"brine/internal/lang/jinja/py"
	"brine/internal/lang/jinja/syntax"
	"brine/internal/lang/source"
	"brine/internal/lang/value"
)

// compiler turns one template's tree into closures.
type compiler struct {
	file     *source.File
	template *Template
	scope    *scope
	// extended is set once an extends tag has been passed.
	extended bool
}

// function is code that runs in a frame of its own.
type function struct {
	slots int
	depth int
	body  statement
}

// scope is a part of a function whose assignments are not seen outside it.
type scope struct {
	outer     *scope
	function  *function
	variables map[string]*variable
	order     []string
	// mentioned holds the names that the scope's own code has read or assigned.
	mentioned map[string]bool
	// firstSlot and endSlot bound its variables' slots.
	firstSlot, endSlot int
	isTop, inLoop      bool
	// atRoot is set where output goes straight into the template's own.
	atRoot bool
	// conditions counts the if tags and inline ifs around the code being compiled.
	conditions int
}

// variable is a name that a scope assigns. Until it does, the name means what it means outside.
type variable struct {
	slot, depth int
	owner       *scope
	// wanted is set if some code reads the variable before any assigns it. Only then is `loop` or `kwargs` made.
	wanted bool
	// assignedFirst is set if the scope assigns the variable outright before it reads it.
	assignedFirst, assigned bool
}

// hidesGlobal reports whether code that reads the variable too early gets nothing, as in Jinja, rather than the global.
func (v *variable) hidesGlobal(name string) bool {
	for s := v.owner.outer; s != nil && v.assignedFirst; s = s.outer {
		if s.mentioned[name] {
			return false
		}
	}
	return v.assignedFirst
}

// unset fills the slot of a variable that has no value yet.
type unset struct{}

func (f *frame) clear(first, end int) {
	for slot := first; slot < end; slot++ {
		f.slots[slot] = unset{}
	}
}

func (c *compiler) fail(node syntax.Node, format string, args ...any) {
	py.Check(c.file.Locate(node.Offset()).Errorf(format, args...))
}

// openScope starts a scope that has the given names and those that body assigns.
func (c *compiler) openScope(body []syntax.Node, names ...string) *scope {
	return c.open(&scope{outer: c.scope, function: c.scope.function, inLoop: c.scope.inLoop, atRoot: c.scope.atRoot}, body, names)
}

// openFunction starts the outermost scope of a function, which sees the variables of outer.
func (c *compiler) openFunction(outer *scope, body []syntax.Node, names ...string) *scope {
	code := &function{}
	if outer != nil {
		code.depth = outer.function.depth + 1
	}
	return c.open(&scope{outer: outer, function: code}, body, names)
}

func (c *compiler) open(s *scope, body []syntax.Node, names []string) *scope {
	s.variables = map[string]*variable{}
	s.mentioned = map[string]bool{}
	s.firstSlot = s.function.slots
	for _, name := range assignedNames(names, body) {
		if s.variables[name] == nil {
			s.variables[name] = &variable{slot: s.function.slots, depth: s.function.depth, owner: s}
			s.order = append(s.order, name)
			s.function.slots++
		}
	}
	s.endSlot = s.function.slots
	c.scope = s
	return s
}

func (c *compiler) closeScope() {
	c.scope = c.scope.outer
}

// assignedNames appends the names that statements assign in their own scope.
func assignedNames(names []string, body []syntax.Node) []string {
	for _, node := range body {
		switch node := node.(type) {
		case *syntax.Set:
			names = targetNames(names, node.Target)
		case *syntax.Capture:
			names = targetNames(names, node.Target)
		case *syntax.Macro:
			names = append(names, node.Name)
		case *syntax.Import:
			names = append(names, node.Aliases...)
			if node.Target != "" {
				names = append(names, node.Target)
			}
		case *syntax.Group:
			names = assignedNames(names, node.Body)
		case *syntax.If:
			names = assignedNames(assignedNames(names, slices.Concat(node.Bodies...)), node.Otherwise)
		}
	}
	return names
}

func targetNames(names []string, targets ...syntax.Node) []string {
	for _, target := range targets {
		switch target := target.(type) {
		case *syntax.Name:
			names = append(names, target.Name)
		case *syntax.Tuple:
			names = targetNames(names, target.Items...)
		}
	}
	return names
}

// names lists the variables that the scope can see.
func (s *scope) names() (names []string) {
	for ; s != nil; s = s.outer {
		names = append(names, s.order...)
	}
	return names
}

// candidates returns the variables that a name may mean, innermost first.
func (s *scope) candidates(name string) (found []*variable) {
	for ; s != nil; s = s.outer {
		if candidate := s.variables[name]; candidate != nil {
			found = append(found, candidate)
		}
	}
	return found
}

// local returns the value of the first candidate that has one. depth is that of f's function.
func (f *frame) local(candidates []*variable, depth int) (Value, bool) {
	for _, candidate := range candidates {
		for ; depth > candidate.depth; depth-- {
			f = f.outer
		}
		held := f.slots[candidate.slot]
		if _, isUnset := held.(unset); !isUnset {
			return held, true
		}
	}
	return nil, false
}

func (c *compiler) name(node *syntax.Name) expression {
	name := node.Name
	at := node.Offset()
	visible := c.scope
	candidates := visible.candidates(name)
	depth := visible.function.depth
	for _, candidate := range candidates {
		candidate.wanted = candidate.wanted || !candidate.assigned
	}
	visible.mentioned[name] = true
	return func(f *frame) Value {
		if held, ok := f.local(candidates, depth); ok {
			return held
		}
		f.at = at
		if len(candidates) == 0 || !candidates[len(candidates)-1].hidesGlobal(name) {
			if found, ok := f.global(name); ok {
				return found
			}
		}
		return f.undefinedName(name, at, visible)
	}
}

// locals returns code that collects the variables that the current scope can see, for another template.
func (c *compiler) locals() func(f *frame) *value.Dict {
	visible := c.scope
	return func(f *frame) *value.Dict {
		locals := value.NewDict(len(f.slots))
		for s := visible; s != nil; s = s.outer {
			for _, name := range s.order {
				held, ok := f.local([]*variable{s.variables[name]}, visible.function.depth)
				if ok && !locals.Has(name) {
					locals.Set(name, held)
				}
			}
		}
		f.Step(locals.Len())
		return locals
	}
}

// assignment stores a value in a target.
type assignment func(f *frame, v Value)

// store compiles an assignment to a name. A private one is not offered to importers.
func (c *compiler) store(name string, private bool) assignment {
	target := c.scope.variables[name]
	if !c.scope.mentioned[name] && c.scope.conditions == 0 {
		target.assignedFirst = true
	}
	c.scope.mentioned[name], target.assigned = true, true
	slot := target.slot
	if !c.scope.isTop {
		return func(f *frame, v Value) { f.slots[slot] = v }
	}
	var key Value = name
	return func(f *frame, v Value) {
		f.slots[slot] = v
		if shared := f.globals; shared.assigned != nil {
			shared.assigned.Set(key, v)
			if private && shared.private == nil {
				shared.private = map[string]bool{}
			}
			if shared.private != nil {
				shared.private[name] = private
			}
		}
	}
}

func (c *compiler) assign(target syntax.Node) assignment {
	at := target.Offset()
	switch target := target.(type) {
	case *syntax.Name:
		return c.store(target.Name, false)
	case *syntax.Attr:
		owner := c.expression(target.Of)
		name := target.Name
		return func(f *frame, v Value) {
			held := owner(f)
			namespace, ok := held.(interface{ SetAttr(name string, v Value) })
			f.at = at
			if !ok {
				py.Defined(held)
				py.Fail(`"set" can assign to an attribute only of a namespace(); for a dict, use "do" with update()`)
			}
			namespace.SetAttr(name, v)
		}
	}
	tuple, _ := target.(*syntax.Tuple)
	parts := compileEach(tuple.Items, c.assign)
	return func(f *frame, v Value) {
		f.at = at
		for i, item := range py.Unpack(v, len(parts)) {
			parts[i](f, item)
		}
	}
}

func compileEach[Node, Code any](nodes []Node, compile func(Node) Code) []Code {
	compiled := make([]Code, len(nodes))
	for i, node := range nodes {
		compiled[i] = compile(node)
	}
	return compiled
}
