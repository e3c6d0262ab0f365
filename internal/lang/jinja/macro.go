package jinja

import (
	"fmt"
	"slices"

	"brine/internal/lang/jinja/py"
	"brine/internal/lang/jinja/syntax"
	"brine/internal/lang/source"
	"brine/internal/lang/value"
)

// macroCode is a compiled macro. Its parameters have the first slots.
type macroCode struct {
	*function
	name       string
	parameters []string
	defaults   []expression
	// These are nil unless the body reads them, and only then does the macro take such arguments.
	caller, varargs, kwargs *variable
}

// macro is a macro with the variables that were around its definition.
type macro struct {
	py.Opaque
	*macroCode
	outer    *frame
	escaping bool
}

func (c *compiler) macro(node *syntax.Macro) expression {
	own := c.openFunction(c.scope, node.Body, slices.Concat(node.Parameters, []string{"caller", "varargs", "kwargs"})...)
	defer c.closeScope()
	code := &macroCode{function: own.function, name: node.Name, parameters: node.Parameters}
	code.defaults = compileEach(node.Defaults, func(fallback syntax.Node) expression {
		if fallback == nil {
			return nil
		}
		return c.expression(fallback)
	})
	code.body = c.statements(node.Body)
	special := func(name string) *variable {
		if found := own.variables[name]; found.wanted && !slices.Contains(node.Parameters, name) {
			return found
		}
		return nil
	}
	code.caller = special("caller")
	code.varargs = special("varargs")
	code.kwargs = special("kwargs")
	return func(f *frame) Value { return &macro{py.Opaque{Kind: "Macro"}, code, f, f.escaping} }
}

func (m *macro) Str() string  { return "<Macro " + value.Repr(m.name) + ">" }
func (m *macro) Repr() string { return m.Str() }

func (m *macro) Attr(name string) (Value, bool) {
	return value.DictOf(
		"name", m.name, "arguments", value.Tuple(value.ListOf(m.parameters).Items),
		"catch_kwargs", m.kwargs != nil, "catch_varargs", m.varargs != nil, "caller", m.caller != nil,
	).Get(name)
}

// Call returns the text that the macro makes.
func (m *macro) Call(c *py.Call) Value {
	f := m.outer.enter(m.function, m.outer.source, m.outer.globals, m.outer)
	f.escaping = m.escaping
	// A wrong argument is the caller's fault, and so is reported there.
	f.current = f.caller
	m.bind(f, c)
	f.current = f
	for slot, fallback := range m.defaults {
		if _, missing := f.slots[slot].(unset); missing {
			f.slots[slot] = m.notGiven(f, m.parameters[slot])
			if fallback != nil {
				f.slots[slot] = fallback(f)
			}
		}
	}
	from := f.mark()
	m.body(f)
	f.leave()
	return f.returned(from)
}

// returned cuts off what a macro or its like wrote, as the value of the call.
func (r *run) returned(from mark) Value {
	if r.current.escaping {
		return py.Markup(r.cut(from))
	}
	return r.cut(from)
}

func (m *macro) notGiven(f *frame, parameter string) Value {
	return &py.Undefined{Lenient: f.Lenient, Explain: func() string {
		return fmt.Sprintf("the macro %q was called without %q", m.name, parameter)
	}}
}

func (m *macro) bind(f *frame, c *py.Call) {
	for slot, name := range m.parameters {
		if arg, given := c.Optional(name); given {
			f.slots[slot] = arg
		}
	}
	if m.caller != nil {
		caller, _ := c.Keyword("caller")
		if caller == nil {
			caller = m.notGiven(f, "caller")
		}
		f.slots[m.caller.slot] = caller
	}
	if m.varargs != nil {
		f.slots[m.varargs.slot] = value.Tuple(c.Rest())
	}
	if m.kwargs != nil {
		f.slots[m.kwargs.slot] = c.Keywords().Copy()
	}
	if len(c.Args) > 0 {
		py.Fail("the macro %q takes at most %d arguments", m.name, len(m.parameters))
	}
	if c.Named.Len() > 0 {
		name := c.Named.Names()[0]
		if slices.Contains(m.parameters, name) {
			py.Fail("the macro %q was given %q twice", m.name, name)
		}
		py.Fail("the macro %q takes no argument %q%s", m.name, name, source.Suggest(name, m.parameters))
	}
}
