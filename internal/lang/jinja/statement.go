package jinja

import (
	"brine/internal/lang/jinja/py"
	"brine/internal/lang/jinja/syntax"
	"brine/internal/lang/value"
)

// flow says how a statement ended.
type flow uint8

const (
	onward flow = iota
	broke
	continued
)

type statement func(f *frame) flow

func (c *compiler) root(body []syntax.Node) *function {
	top := c.openFunction(nil, body)
	top.isTop, top.atRoot = true, true
	top.function.body = c.statements(body)
	return top.function
}

func (c *compiler) statements(nodes []syntax.Node) statement {
	body := compileEach(nodes, c.statement)
	if len(body) == 1 {
		return body[0]
	}
	steps := len(body) / 4
	return func(f *frame) flow {
		f.Step(steps)
		for _, run := range body {
			if ending := run(f); ending != onward {
				return ending
			}
		}
		return onward
	}
}

func (c *compiler) statement(node syntax.Node) statement {
	switch node := node.(type) {
	case *syntax.Text:
		text := node.Text
		at := node.Offset()
		return c.unlessExtended(func(f *frame) flow {
			f.write(text, at, true)
			return onward
		})
	case *syntax.Print:
		return c.unlessExtended(c.print(node, c.expression(node.Value)))
	case *syntax.Do:
		return set(c.expression(node.Value), func(*frame, Value) {})
	case *syntax.Set:
		return set(c.expression(node.Value), c.assign(node.Target))
	case *syntax.Group:
		return c.statements(node.Body)
	case *syntax.If:
		return c.branches(node)
	case *syntax.For:
		return c.loop(node)
	case *syntax.Jump:
		return c.jump(node)
	case *syntax.Capture:
		return c.capture(node)
	case *syntax.With:
		return c.with(node)
	case *syntax.Autoescape:
		return c.autoescape(node)
	case *syntax.Macro:
		return set(c.macro(node), c.store(node.Name, false))
	case *syntax.CallBlock:
		return c.print(node, c.call(node.Call, c.macro(node.Caller)))
	case *syntax.Block:
		return c.unlessExtended(c.block(node))
	case *syntax.Extends:
		return c.extends(node)
	case *syntax.Include:
		return c.include(node)
	}
	last, _ := node.(*syntax.Import)
	return c.importTag(last)
}

func set(evaluate expression, assign assignment) statement {
	return func(f *frame) flow {
		assign(f, evaluate(f))
		return onward
	}
}

func (c *compiler) print(node syntax.Node, evaluate expression) statement {
	at := node.Offset()
	return func(f *frame) flow {
		v := evaluate(f)
		f.at = at
		text := py.Print(v)
		if f.escaping && !py.IsMarkup(v) {
			text = string(py.Escape(text))
		}
		f.write(text, at, false)
		return onward
	}
}

func (c *compiler) branches(node *syntax.If) statement {
	c.scope.conditions++
	defer func() { c.scope.conditions-- }()
	var tests []func(*frame) bool
	var bodies []statement
	for i, test := range node.Tests {
		tests, bodies = append(tests, c.condition(test)), append(bodies, c.statements(node.Bodies[i]))
	}
	otherwise := c.statements(node.Otherwise)
	return func(f *frame) flow {
		for i, holds := range tests {
			if holds(f) {
				return bodies[i](f)
			}
		}
		return otherwise(f)
	}
}

func (c *compiler) capture(node *syntax.Capture) statement {
	inner := c.openScope(node.Body, syntax.CapturedName)
	inner.atRoot = false
	body := c.statements(node.Body)
	keep := c.store(syntax.CapturedName, false)
	result := c.expression(node.Value)
	isData := node.IsData
	c.closeScope()
	var finish statement
	if node.Target == nil {
		finish = c.print(node, result)
	} else {
		finish = set(result, c.assign(node.Target))
	}
	return func(f *frame) flow {
		f.clear(inner.firstSlot, inner.endSlot)
		var captured Value
		var ending flow
		if isData {
			captured = f.located(f.source.file, func() { ending = body(f) })
		} else {
			from := f.mark()
			ending = body(f)
			captured = f.cut(from)
		}
		if ending != onward {
			return ending
		}
		if f.escaping {
			captured = py.Markup(value.Str(captured))
		}
		f.Charge(captured)
		keep(f, captured)
		return finish(f)
	}
}

func (c *compiler) with(node *syntax.With) statement {
	values := compileEach(node.Values, c.expression)
	inner := c.openScope(node.Body, targetNames(nil, node.Targets...)...)
	defer c.closeScope()
	targets := compileEach(node.Targets, c.assign)
	body := c.statements(node.Body)
	return func(f *frame) flow {
		f.clear(inner.firstSlot, inner.endSlot)
		for i, assign := range targets {
			assign(f, values[i](f))
		}
		return body(f)
	}
}

func (c *compiler) autoescape(node *syntax.Autoescape) statement {
	enabled := c.condition(node.Enabled)
	inner := c.openScope(node.Body)
	defer c.closeScope()
	body := c.statements(node.Body)
	return func(f *frame) flow {
		f.clear(inner.firstSlot, inner.endSlot)
		before := f.escaping
		f.escaping = enabled(f)
		ending := body(f)
		f.escaping = before
		return ending
	}
}
