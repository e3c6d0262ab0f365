package filter

import (
	"errors"
	"math/rand/v2"
	"strings"

	"brine/internal/lang/jinja/py"
	"brine/internal/lang/value"
)

// Globals returns the functions that every template can call.
func Globals() map[string]Value {
	globals := map[string]Value{}
	for name, function := range (py.Table{
		"range": newRange, "namespace": newNamespace, "cycler": newCycler, "joiner": newJoiner, "lipsum": loremIpsum,
		"ifelse": func(c *py.Call) Value { return callPlain(c, "match.ifelse", c.Rest()...) },
		"raise": func(c *py.Call) Value {
			py.Check(errors.New(value.Str(c.Value("msg"))))
			return nil
		},
	}) {
		globals[name] = py.NewFunction(name, nil, function)
	}
	globals["dict"] = &dictType{Opaque: py.Opaque{Kind: "class 'dict'"}}
	globals["odict"] = &dictType{Opaque: py.Opaque{Kind: "class 'OrderedDict'"}, ordered: true}
	return globals
}

// dictType is dict or odict.
type dictType struct {
	py.Opaque
	ordered bool
}

func (d *dictType) Call(c *py.Call) Value {
	dict := &value.Dict{Ordered: d.ordered}
	c.Fill(dict)
	return dict
}

func (*dictType) Attr(name string) (Value, bool) {
	return py.NewFunction(name, nil, py.FromKeys), name == "fromkeys"
}

func newRange(c *py.Call) Value {
	if len(c.Args) < 2 {
		return py.NewRange(0, c.Int("stop"), 1)
	}
	return py.NewRange(c.Int("start"), c.Int("stop"), c.IntOr("step", 1))
}

// namespace is the one value whose attributes "set" can assign.
type namespace struct {
	py.Opaque
	runtime    *py.Runtime
	attributes value.Dict
}

func newNamespace(c *py.Call) Value {
	made := &namespace{Opaque: py.Opaque{Kind: "Namespace"}, runtime: c.Runtime}
	c.Fill(&made.attributes)
	return made
}

func (n *namespace) Attr(name string) (Value, bool) { return n.attributes.Get(name) }
func (n *namespace) SetAttr(name string, v Value)   { n.attributes.Set(name, v) }
func (n *namespace) AttrNames() []string            { return n.attributes.Names() }
func (n *namespace) Repr() string                   { return "<Namespace " + n.runtime.Repr(&n.attributes) + ">" }
func (n *namespace) Str() string                    { return n.Repr() }

type cycler struct {
	py.Opaque
	items    []Value
	position int
}

func newCycler(c *py.Call) Value {
	if len(c.Args) == 0 {
		py.Fail("cycler needs something to cycle through")
	}
	return &cycler{Opaque: py.Opaque{Kind: "Cycler"}, items: c.Rest()}
}

func (c *cycler) Attr(name string) (Value, bool) {
	switch name {
	case "current":
		return c.items[c.position], true
	case "items":
		return value.Tuple(c.items), true
	case "pos":
		return c.position, true
	case "next":
		return py.NewFunction(name, nil, func(*py.Call) Value {
			item := c.items[c.position]
			c.position = (c.position + 1) % len(c.items)
			return item
		}), true
	case "reset":
		return py.NewFunction(name, nil, func(*py.Call) Value {
			c.position = 0
			return nil
		}), true
	}
	return nil, false
}

func newJoiner(c *py.Call) Value {
	next := Value("")
	separator := c.ValueOr("sep", ", ")
	return py.NewFunction("joiner", nil, func(*py.Call) Value {
		result := next
		next = separator
		return result
	})
}

func loremIpsum(c *py.Call) Value {
	count := c.IntOr("n", 5)
	asHTML := value.Truthy(c.ValueOr("html", true))
	fewest := c.IntOr("min", 20)
	most := c.IntOr("max", 100)
	if count < 0 || fewest < 0 || most <= fewest {
		py.Fail("lipsum needs 0 <= min < max, and a count that is not negative")
	}
	py.CheckItems(py.CheckItems(count) * py.CheckItems(most))
	words := strings.Fields("lorem ipsum dolor sit amet consectetur adipiscing elit sed do eiusmod tempor ut labore et magna aliqua")
	paragraphs := make([]string, count)
	for i := range paragraphs {
		text := py.Join(make([]bool, fewest+rand.IntN(most-fewest)), " ", func(bool) string { return words[rand.IntN(len(words))] })
		paragraphs[i] = py.Capitalize(text) + "."
	}
	if asHTML {
		return py.Markup(py.Join(paragraphs, "\n", func(text string) string { return "<p>" + text + "</p>" }))
	}
	return strings.Join(paragraphs, "\n\n")
}
