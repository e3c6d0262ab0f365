package jinja

import (
	"slices"
	"strings"

	"brine/internal/lang/jinja/py"
	"brine/internal/lang/jinja/syntax"
	"brine/internal/lang/value"
)

// loopCode is a compiled for tag.
type loopCode struct {
	at int
	// accepts is the loop's "if", or nil.
	accepts         func(f *frame, item Value) bool
	inner           *scope
	state           *variable
	assign          assignment
	body, otherwise statement
	// recursive is set if each run of the loop needs a frame of its own.
	recursive *function
}

func (c *compiler) jump(node *syntax.Jump) statement {
	if !c.scope.inLoop {
		c.fail(node, `"break" and "continue" must be inside a loop`)
	}
	if node.IsBreak {
		return func(*frame) flow { return broke }
	}
	return func(*frame) flow { return continued }
}

func (c *compiler) loop(node *syntax.For) statement {
	names := targetNames(nil, node.Target)
	if slices.Contains(assignedNames(names, node.Body), "loop") {
		c.fail(node, `a loop cannot assign to "loop"`)
	}
	over := c.expression(node.Over)
	code := &loopCode{at: node.Over.Offset()}
	if node.Recursive {
		code.recursive = c.openFunction(c.scope, nil).function
		defer c.closeScope()
	}
	if node.Test != nil {
		// The test has variables of its own, since loop.last runs it on later items in the middle of a pass.
		c.openScope(nil, names...)
		assign := c.assign(node.Target)
		holds := c.condition(node.Test)
		code.accepts = func(f *frame, item Value) bool {
			assign(f, item)
			return holds(f)
		}
		c.closeScope()
	}
	code.inner = c.openScope(node.Body, append(names, "loop")...)
	code.inner.inLoop = true
	code.state = code.inner.variables["loop"]
	code.assign = c.assign(node.Target)
	code.body = c.statements(node.Body)
	c.closeScope()
	code.otherwise = c.with(&syntax.With{Body: node.Otherwise})
	return func(f *frame) flow { return code.start(f, over(f), 0) }
}

func (code *loopCode) start(f *frame, over Value, depth int) flow {
	if code.recursive == nil {
		return code.run(f, over, depth)
	}
	inner := f.enter(code.recursive, f.source, f.globals, f)
	code.run(inner, over, depth)
	inner.leave()
	return onward
}

func (code *loopCode) run(f *frame, over Value, depth int) flow {
	f.at = code.at
	f.Charge(over)
	next := py.Iterate(over)
	if code.accepts != nil {
		next = code.filtered(f, next)
		over = nil
	}
	var state Value = unset{}
	if code.state.wanted {
		tracker := &loopState{Opaque: py.Opaque{Kind: "loop"}, code: code, frame: f, over: over, source: next, depth: depth, index: -1}
		state = tracker
		next = tracker.advance
	}
	// As in Jinja, "else" runs unless some pass reached the end of the body.
	completed := false
	for ending := onward; ending != broke; {
		f.at = code.at
		f.Step(1)
		item, ok := next()
		if !ok {
			break
		}
		f.clear(code.inner.firstSlot, code.inner.endSlot)
		f.slots[code.state.slot] = state
		code.assign(f, item)
		ending = code.body(f)
		completed = completed || ending == onward
	}
	if completed {
		return onward
	}
	return code.otherwise(f)
}

func (code *loopCode) filtered(f *frame, next py.Next) py.Next {
	return func() (Value, bool) {
		for {
			f.Step(1)
			if item, ok := next(); !ok || code.accepts(f, item) {
				return item, ok
			}
		}
	}
}

// loopState is the variable `loop`.
type loopState struct {
	py.Opaque
	code  *loopCode
	frame *frame
	// over is what is looped over, unless the loop has a test.
	over   Value
	source py.Next
	// ahead holds the items that were read early, to answer loop.last or loop.length.
	ahead             []Value
	index, depth      int
	previous, current Value
	lastChange        Value
}

func (l *loopState) advance() (item Value, ok bool) {
	ok = len(l.ahead) > 0
	if ok {
		item = l.ahead[0]
		l.ahead = l.ahead[1:]
	} else {
		item, ok = l.source()
	}
	if ok {
		l.index++
		l.previous = l.current
		l.current = item
	}
	return item, ok
}

// readAhead reports whether there are count more items.
func (l *loopState) readAhead(count int) bool {
	l.frame.Enter()
	defer l.frame.Leave()
	for len(l.ahead) < count {
		item, ok := l.source()
		if !ok {
			return false
		}
		l.ahead = append(l.ahead, item)
	}
	return true
}

// Len counts all of the loop's passes.
func (l *loopState) Len() int {
	if length, ok := py.Len(l.over); ok && !py.IsText(l.over) {
		return length
	}
	l.readAhead(py.MaxItems + 1)
	return py.CheckItems(l.index + 1 + len(l.ahead))
}

func (*loopState) AttrNames() []string {
	return strings.Fields("index index0 first last length revindex revindex0 depth depth0 previtem nextitem cycle changed")
}

func (l *loopState) Attr(name string) (Value, bool) {
	switch name {
	case "index":
		return l.index + 1, true
	case "index0":
		return l.index, true
	case "first":
		return l.index == 0, true
	case "last":
		return !l.readAhead(1), true
	case "length":
		return l.Len(), true
	case "revindex":
		return l.Len() - l.index, true
	case "revindex0":
		return l.Len() - l.index - 1, true
	case "depth":
		return l.depth + 1, true
	case "depth0":
		return l.depth, true
	case "previtem":
		if l.index == 0 {
			return l.frame.Undefined("the first pass has no previous item"), true
		}
		return l.previous, true
	case "nextitem":
		if !l.readAhead(1) {
			return l.frame.Undefined("the last pass has no next item"), true
		}
		return l.ahead[0], true
	case "cycle":
		return py.NewFunction("loop.cycle", nil, l.cycle), true
	case "changed":
		return py.NewFunction("loop.changed", nil, l.changed), true
	}
	return nil, false
}

func (l *loopState) cycle(c *py.Call) Value {
	choices := c.Rest()
	if len(choices) == 0 {
		py.Fail("loop.cycle needs something to cycle through")
	}
	return choices[l.index%len(choices)]
}

func (l *loopState) changed(c *py.Call) Value {
	before := l.lastChange
	l.lastChange = value.Tuple(c.Rest())
	return !value.Equal(before, l.lastChange)
}

// Call runs a recursive loop over other items.
func (l *loopState) Call(c *py.Call) Value {
	if l.code.recursive == nil {
		py.Fail(`only a loop marked "recursive" can be called`)
	}
	from := l.frame.mark()
	l.code.start(l.frame.outer, c.Value("iterable"), l.depth+1)
	return l.frame.returned(from)
}
