package syntax

import (
	"slices"
	"strings"

	"brine/internal/lang/value"
)

// tuple reads one item, or several with commas between them and no brackets around them.
func (p *parser) tuple(item func() Node) Node {
	at := p.at()
	first := item()
	if !p.sees(",") {
		return first
	}
	items := []Node{first}
	for p.skip(",") && !p.sees(")") && p.peek().kind != tagEnd && p.peek().kind != printEnd {
		items = append(items, item())
	}
	return &Tuple{at, items}
}

func (p *parser) expression() Node {
	defer p.restoreDepth(p.depth)
	p.deepen()
	node := p.or()
	for at := p.at(); p.skip("if"); at = p.at() {
		p.deepen()
		conditional := &Conditional{At: at, Then: node, Test: p.or()}
		if p.skip("else") {
			conditional.Otherwise = p.expression()
		}
		node = conditional
	}
	return node
}

// binary reads operands joined by operators that group from the left.
func (p *parser) binary(operand func() Node, operators ...string) Node {
	defer p.restoreDepth(p.depth)
	node := operand()
	for p.sees(operators...) {
		p.deepen()
		node = &Binary{p.at(), p.next().text, node, operand()}
	}
	return node
}

func (p *parser) or() Node      { return p.binary(p.and, "or") }
func (p *parser) and() Node     { return p.binary(p.not, "and") }
func (p *parser) sum() Node     { return p.binary(p.concat, "+", "-") }
func (p *parser) product() Node { return p.binary(p.power, "*", "/", "//", "%") }
func (p *parser) power() Node   { return p.binary(p.filtered, "**") }

func (p *parser) not() Node {
	if !p.sees("not") {
		return p.comparison()
	}
	defer p.restoreDepth(p.depth)
	p.deepen()
	return &Unary{p.at(), p.next().text, p.not()}
}

func (p *parser) comparison() Node {
	first := p.sum()
	if !p.sees("==", "!=", "<", "<=", ">", ">=", "in", "not") {
		return first
	}
	node := &Compare{At: p.at(), Operands: []Node{first}}
	for {
		switch {
		case p.sees("==", "!=", "<", "<=", ">", ">=", "in"):
			node.Operators = append(node.Operators, p.next().text)
		case p.skip("not", "in"):
			node.Operators = append(node.Operators, "not in")
		case len(node.Operators) == 0:
			return first
		default:
			return node
		}
		node.Operands = append(node.Operands, p.sum())
	}
}

func (p *parser) concat() Node {
	first := p.product()
	if !p.sees("~") {
		return first
	}
	node := &Concat{p.at(), []Node{first}}
	for p.skip("~") {
		node.Parts = append(node.Parts, p.product())
	}
	return node
}

// filtered reads a value and the filters, tests and calls applied to it.
func (p *parser) filtered() Node {
	defer p.restoreDepth(p.depth)
	for node := p.unary(); ; p.deepen() {
		switch {
		case p.skip("|"):
			node = p.filter(node)
		case p.skip("is"):
			node = p.test(node)
		case p.sees("("):
			node = p.call(node)
		default:
			return node
		}
	}
}

func (p *parser) unary() Node {
	if !p.sees("-", "+") {
		return p.postfix(p.primary())
	}
	defer p.restoreDepth(p.depth)
	p.deepen()
	return &Unary{p.at(), p.next().text, p.unary()}
}

func constantNamed(name string) (value.Value, bool) {
	switch name {
	case "true", "True":
		return true, true
	case "false", "False":
		return false, true
	}
	return nil, name == "none" || name == "None"
}

func (p *parser) primary() Node {
	at := p.at()
	switch first := p.peek(); {
	case first.kind == nameToken:
		if constant, ok := constantNamed(p.next().text); ok {
			return &Const{at, constant}
		}
		return &Name{at, first.text}
	case first.kind == stringToken:
		var text strings.Builder
		for p.peek().kind == stringToken {
			text.WriteString(p.next().text)
		}
		return &Const{at, text.String()}
	case first.kind == numberToken:
		return &Const{at, p.next().number}
	case p.skip("(", ")"):
		return &Tuple{At: at}
	case p.skip("("):
		node := p.tuple(p.expression)
		p.expect(")")
		return node
	case p.skip("["):
		list := &List{At: at}
		p.separated("]", func() { list.Items = append(list.Items, p.expression()) })
		return list
	case p.skip("{"):
		return p.dict(at)
	}
	p.unexpected("a value")
	return nil
}

func (p *parser) dict(at At) Node {
	dict := &Dict{At: at}
	p.separated("}", func() {
		if p.sees("{") {
			fail(p.file, at.Offset(), "braces do not nest: inside a tag, write a variable's name alone")
		}
		key := p.expression()
		p.expect(":")
		dict.Keys, dict.Values = append(dict.Keys, key), append(dict.Values, p.expression())
	})
	return dict
}

func (p *parser) postfix(node Node) Node {
	defer p.restoreDepth(p.depth)
	for ; ; p.deepen() {
		switch {
		case p.skip("."):
			if index, ok := p.peek().number.(int); ok {
				node = &Index{p.at(), node, &Const{At(p.next().offset), index}}
			} else {
				node = &Attr{p.at(), node, p.name()}
			}
		case p.sees("["):
			node = p.subscript(node)
		case p.sees("("):
			node = p.call(node)
		default:
			return node
		}
	}
}

func (p *parser) subscript(of Node) Node {
	at := At(p.next().offset)
	bound := func() Node {
		if p.sees(":", "]") {
			return &Const{At: at}
		}
		return p.expression()
	}
	var node Node
	if first := p.tuple(bound); p.skip(":") {
		slice := &Slice{at, of, first, bound(), &Const{At: at}}
		if p.skip(":") {
			slice.Step = bound()
		}
		node = slice
	} else {
		node = &Index{at, of, first}
	}
	p.expect("]")
	return node
}

func (p *parser) call(callee Node) Node {
	return &Call{At(callee.Offset()), callee, p.arguments()}
}

func (p *parser) arguments() (args Args) {
	if !p.skip("(") {
		return args
	}
	p.separated(")", func() {
		first := p.peek()
		inOrder := args.DoubleStar == nil
		switch {
		case p.skip("*"):
			inOrder = inOrder && args.Star == nil
			args.Star = p.expression()
		case p.skip("**"):
			args.DoubleStar = p.expression()
		case first.kind == nameToken && p.skip(first.text, "="):
			p.checkCount(len(args.Names))
			if slices.Contains(args.Names, first.text) {
				fail(p.file, first.offset, "the argument %s is given twice", first)
			}
			args.Names, args.Named = append(args.Names, first.text), append(args.Named, p.expression())
		default:
			inOrder = inOrder && args.Star == nil && args.Names == nil
			args.Positional = append(args.Positional, p.expression())
		}
		if !inOrder {
			fail(p.file, first.offset, "this argument must come before the named ones")
		}
	})
	return args
}

func (p *parser) dottedName() string {
	defer p.restoreDepth(p.depth)
	name := p.name()
	for ; p.skip("."); p.deepen() {
		name += "." + p.name()
	}
	return name
}

func (p *parser) filter(of Node) Node {
	return &Filter{At: p.at(), Of: of, Name: p.dottedName(), Args: p.arguments()}
}

func (p *parser) moreFilters(node Node) Node {
	defer p.restoreDepth(p.depth)
	for ; p.skip("|"); p.deepen() {
		node = p.filter(node)
	}
	return node
}

func (p *parser) test(of Node) Node {
	negated := p.skip("not")
	test := &Filter{At: p.at(), Of: of, Name: p.dottedName(), IsTest: true}
	switch next := p.peek().kind; {
	case p.sees("("):
		test.Args = p.arguments()
	case p.sees("else", "or", "and"):
	case p.sees("is"):
		fail(p.file, p.peek().offset, "one test cannot follow another")
	case next == nameToken || next == stringToken || next == numberToken || p.sees("[", "{"):
		test.Args.Positional = []Node{p.postfix(p.primary())}
	}
	if negated {
		return &Unary{test.At, "not", test}
	}
	return test
}
