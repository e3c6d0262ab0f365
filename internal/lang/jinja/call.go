package jinja

import (
	"brine/internal/lang/jinja/py"
	"brine/internal/lang/jinja/syntax"
	"brine/internal/lang/value"
)

// arguments is the compiled arguments of a call, filter or test.
type arguments struct {
	positional, named []expression
	names             []Value
	star, doubleStar  expression
	at                int
}

func (c *compiler) arguments(node syntax.Node, args syntax.Args) *arguments {
	compiled := &arguments{
		positional: compileEach(args.Positional, c.expression), named: compileEach(args.Named, c.expression),
		names: value.ListOf(args.Names).Items, at: node.Offset(),
	}
	if args.Star != nil {
		compiled.star = c.expression(args.Star)
	}
	if args.DoubleStar != nil {
		compiled.doubleStar = c.expression(args.DoubleStar)
	}
	return compiled
}

// prepare evaluates the arguments into a call that is ready to run.
func (a *arguments) prepare(f *frame, name string, self Value) *py.Call {
	call := f.NewCall(name, self)
	for _, evaluate := range a.positional {
		call.Args = append(call.Args, evaluate(f))
	}
	if a.star != nil {
		more := a.star(f)
		f.at = a.at
		f.Charge(more)
		call.Args = append(call.Args, py.Items(more)...)
	}
	if len(a.named) > 0 || a.doubleStar != nil {
		call.Named = a.evaluateNamed(f, call)
	}
	f.at = a.at
	return call
}

func (a *arguments) evaluateNamed(f *frame, call *py.Call) *value.Dict {
	named := value.NewDict(len(a.named))
	for i, evaluate := range a.named {
		named.Set(a.names[i], evaluate(f))
	}
	if a.doubleStar == nil {
		return named
	}
	more := a.doubleStar(f)
	f.at = a.at
	for key, item := range call.NeedDict(more).All() {
		f.Step(1)
		if named.Put(value.Entry{Key: call.NeedText(key), Value: item}) {
			py.Fail("the argument %q is given twice", key)
		}
	}
	return named
}

// call compiles a call. If it is that of a call block, caller makes the block's macro.
func (c *compiler) call(node *syntax.Call, caller expression) expression {
	name, method := "the call", ""
	var callee expression
	var lookUp func(f *frame, owner Value) Value
	if attr, ok := node.Callee.(*syntax.Attr); ok {
		callee, lookUp = c.attrParts(attr)
		name, method = attr.Name, attr.Name
	} else {
		callee = c.expression(node.Callee)
	}
	args := c.arguments(node, node.Args)
	if caller != nil {
		args.names, args.named = append(args.names, "caller"), append(args.named, caller)
	}
	return func(f *frame) Value {
		target := callee(f)
		if lookUp != nil {
			if run, ok := f.Library.Methods(target)[method]; ok {
				if py.IsText(target) {
					f.Charge(target)
				}
				return args.prepare(f, name, target).Run(run)
			}
			target = lookUp(f, target)
		}
		call := args.prepare(f, name, nil)
		return f.placed(call.Run(py.AsFunc(target)))
	}
}

func (c *compiler) filter(node *syntax.Filter) expression {
	kind := "filter"
	table := c.template.library.Filters
	name := node.Name
	at := node.Offset()
	if node.IsTest {
		kind = "test"
		table = c.template.library.Tests
	}
	subject := c.expression(node.Of)
	args := c.arguments(node, node.Args)
	run, known := table[name]
	if !known {
		// Jinja lets a branch that is never taken name an unknown filter.
		if c.scope.conditions == 0 {
			c.fail(node, "%w", table.Unknown(kind, name))
		}
		return func(f *frame) Value {
			f.at = at
			return table.Find(kind, name)
		}
	}
	return func(f *frame) Value {
		call := args.prepare(f, name, subject(f))
		call.Escaping = f.escaping
		f.Charge(call.Self)
		return f.placed(call.Run(run))
	}
}
