package filter

import (
	"brine/internal/lang/jinja/py"
	"brine/internal/lang/value"
)

func selectionFilters() py.Table {
	return py.Table{
		"map":    mapFilter,
		"select": selector(true, false), "reject": selector(false, false),
		"selectattr": selector(true, true), "rejectattr": selector(false, true),
	}
}

// lazily makes a generator of the items that convert keeps. As in Jinja, a false value has no items.
func lazily(c *py.Call, convert func(item Value) (Value, bool)) Value {
	runtime, over := c.Runtime, c.Self
	var next py.Next
	return runtime.NewGenerator(func() (Value, bool) {
		if next == nil {
			if !value.Truthy(over) {
				return nil, false
			}
			next = py.Iterate(over)
		}
		for item, ok := next(); ok; item, ok = next() {
			runtime.Step(1)
			if result, keep := convert(item); keep {
				return result, true
			}
		}
		return nil, false
	})
}

// applier reads the name of a filter or test and its arguments, and returns what applies it to one item.
func applier(c *py.Call, kind string, table py.Table) func(Value) Value {
	runtime := c.Runtime
	name := c.Text(kind)
	args := c.Rest()
	named := c.Keywords()
	return func(item Value) Value { return runtime.Apply(table.Find(kind, name), name, item, args, named) }
}

func mapFilter(c *py.Call) Value {
	var convert func(Value) Value
	if len(c.Args) == 0 && c.Named.Has("attribute") {
		convert = getter(c.Runtime, c.Value("attribute"), c.ValueOr("default", nil))
	} else {
		convert = applier(c, "filter", c.Library.Filters)
	}
	return lazily(c, func(item Value) (Value, bool) { return convert(item), true })
}

func selector(wanted, byAttribute bool) py.Func {
	return func(c *py.Call) Value {
		var path Value
		if byAttribute {
			path = c.Value("attribute")
		}
		get := getter(c.Runtime, path, nil)
		test := func(item Value) Value { return item }
		if len(c.Args) > 0 {
			test = applier(c, "test", c.Library.Tests)
		}
		return lazily(c, func(item Value) (Value, bool) { return item, value.Truthy(test(get(item))) == wanted })
	}
}
