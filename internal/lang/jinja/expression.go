package jinja

import (
	"strings"

	"brine/internal/lang/jinja/py"
	"brine/internal/lang/jinja/syntax"
	"brine/internal/lang/value"
)

// expression computes a value. Just before an operation that can fail, it sets the frame's offset.
type expression func(f *frame) Value

// Dotted is an Object in which a.b means the same as ['a.b'], and the latter is quicker.
type Dotted interface {
	Dotted(name string) Value
}

func (c *compiler) expression(node syntax.Node) expression {
	switch node := node.(type) {
	case *syntax.Const:
		constant := node.Value
		return func(*frame) Value { return constant }
	case *syntax.Name:
		return c.name(node)
	case *syntax.List:
		items := compileEach(node.Items, c.expression)
		return func(f *frame) Value { return value.NewList(f.evaluateAll(items)...) }
	case *syntax.Tuple:
		items := compileEach(node.Items, c.expression)
		return func(f *frame) Value { return value.Tuple(f.evaluateAll(items)) }
	case *syntax.Dict:
		return c.dict(node)
	case *syntax.Attr:
		owner, lookUp := c.attrParts(node)
		return func(f *frame) Value { return lookUp(f, owner(f)) }
	case *syntax.Index:
		return c.operation(node, node.Of, node.Key, (*py.Runtime).Item)
	case *syntax.Slice:
		return c.slice(node)
	case *syntax.Call:
		return c.call(node, nil)
	case *syntax.Filter:
		return c.filter(node)
	case *syntax.Unary:
		return c.unary(node)
	case *syntax.Binary:
		return c.binary(node)
	case *syntax.Concat:
		return c.concat(node)
	case *syntax.Compare:
		return c.compare(node)
	}
	conditional, _ := node.(*syntax.Conditional)
	return c.conditional(conditional)
}

func (f *frame) evaluateAll(expressions []expression) []Value {
	f.Step(1 + len(expressions)/8)
	values := make([]Value, len(expressions))
	for i, evaluate := range expressions {
		values[i] = evaluate(f)
	}
	return values
}

// placed gives an undefined value the place where it was asked for.
func (f *frame) placed(v Value) Value {
	if undefined, ok := v.(*py.Undefined); ok && undefined.At.File == nil {
		undefined.At = f.position()
	}
	return v
}

func (c *compiler) dict(node *syntax.Dict) expression {
	keys := compileEach(node.Keys, c.expression)
	values := compileEach(node.Values, c.expression)
	at := node.Offset()
	return func(f *frame) Value {
		dict := value.NewDict(len(keys))
		for i, evaluate := range keys {
			key := evaluate(f)
			item := values[i](f)
			f.at = at
			dict.Set(py.Key(key), item)
		}
		f.Step(1 + len(keys)/2)
		return dict
	}
}

// attrParts compiles owner.name as two steps, so that a call can look for a method between them.
func (c *compiler) attrParts(node *syntax.Attr) (expression, func(f *frame, owner Value) Value) {
	name := node.Name
	at := node.Offset()
	lookUp := func(f *frame, owner Value) Value {
		f.at = at
		return f.placed(f.Attr(owner, name))
	}
	inner, ok := node.Of.(*syntax.Attr)
	if !ok {
		return c.expression(node.Of), lookUp
	}
	if root, ok := inner.Of.(*syntax.Name); !ok || root.Name != "salt" {
		return c.expression(node.Of), lookUp
	}
	root, lookUpModule := c.attrParts(inner)
	dottedName := inner.Name + "." + name
	return func(f *frame) Value {
			owner := root(f)
			if _, ok := owner.(Dotted); ok {
				return owner
			}
			return lookUpModule(f, owner)
		}, func(f *frame, owner Value) Value {
			if functions, ok := owner.(Dotted); ok {
				f.at = at
				return f.placed(functions.Dotted(dottedName))
			}
			return lookUp(f, owner)
		}
}

func (c *compiler) operation(node, leftNode, rightNode syntax.Node, operate py.Operator) expression {
	left := c.expression(leftNode)
	right := c.expression(rightNode)
	at := node.Offset()
	return func(f *frame) Value {
		a := left(f)
		b := right(f)
		f.at = at
		return f.placed(operate(&f.Runtime, a, b))
	}
}

func (c *compiler) slice(node *syntax.Slice) expression {
	parts := compileEach([]syntax.Node{node.Of, node.Start, node.Stop, node.Step}, c.expression)
	at := node.Offset()
	return func(f *frame) Value {
		owner := parts[0](f)
		start := parts[1](f)
		stop := parts[2](f)
		step := parts[3](f)
		f.at = at
		return f.Slice(owner, start, stop, step)
	}
}

// condition compiles an expression of which only the truth is wanted.
func (c *compiler) condition(node syntax.Node) func(f *frame) bool {
	evaluate := c.expression(node)
	at := node.Offset()
	return func(f *frame) bool {
		result := evaluate(f)
		f.at = at
		return value.Truthy(result)
	}
}

func (c *compiler) unary(node *syntax.Unary) expression {
	if node.Operator == "not" {
		holds := c.condition(node.Of)
		return func(f *frame) Value { return !holds(f) }
	}
	sign := node.Operator
	return c.operation(node, node.Of, &syntax.Const{}, func(r *py.Runtime, v, _ Value) Value { return r.Signed(sign, v) })
}

func (c *compiler) binary(node *syntax.Binary) expression {
	if node.Operator != "and" && node.Operator != "or" {
		return c.operation(node, node.Left, node.Right, py.Arithmetic(node.Operator))
	}
	left := c.expression(node.Left)
	right := c.expression(node.Right)
	at := node.Offset()
	decisive := node.Operator == "or"
	return func(f *frame) Value {
		first := left(f)
		f.at = at
		if value.Truthy(first) == decisive {
			return first
		}
		return right(f)
	}
}

func (c *compiler) concat(node *syntax.Concat) expression {
	parts := compileEach(node.Parts, c.expression)
	at := node.Offset()
	return func(f *frame) Value {
		if f.escaping {
			return py.JoinEscaping(f.evaluateAll(parts), "")
		}
		texts := make([]string, 0, 8)
		size := 0
		for _, part := range parts {
			v := part(f)
			f.at = at
			text := value.Str(v)
			texts = append(texts, text)
			size = py.CheckText(size + len(text))
		}
		var joined Value = strings.Join(texts, "")
		f.Charge(joined)
		return joined
	}
}

func (c *compiler) compare(node *syntax.Compare) expression {
	operands := compileEach(node.Operands, c.expression)
	tests := compileEach(node.Operators, py.Comparison)
	at := node.Offset()
	return func(f *frame) Value {
		left := operands[0](f)
		for i, holds := range tests {
			right := operands[i+1](f)
			f.at = at
			f.Charge(right)
			if !holds(&f.Runtime, left, right) {
				return false
			}
			left = right
		}
		return true
	}
}

func (c *compiler) conditional(node *syntax.Conditional) expression {
	c.scope.conditions++
	defer func() { c.scope.conditions-- }()
	holds := c.condition(node.Test)
	then := c.expression(node.Then)
	at := node.Offset()
	otherwise := func(f *frame) Value {
		f.at = at
		undefined := f.Undefined(`this "if" is false and has no "else"`)
		undefined.Lenient = true
		return f.placed(undefined)
	}
	if node.Otherwise != nil {
		otherwise = c.expression(node.Otherwise)
	}
	return func(f *frame) Value {
		if holds(f) {
			return then(f)
		}
		return otherwise(f)
	}
}
