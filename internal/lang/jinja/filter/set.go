package filter

import (
	"brine/internal/lang/jinja/py"
	"brine/internal/lang/value"
)

func setFilters() py.Table {
	return py.Table{
		"unique": func(c *py.Call) Value {
			if givesSet(c.Self) {
				return c.NewSet(c.Self)
			}
			return unique(c, py.Items(c.Self))
		},
		"union": setOperation((*py.Set).Union, func(c *py.Call, a, b Value) []Value { return py.Items(c.Add(a, b)) }),
		"intersect": setOperation((*py.Set).Intersection, func(c *py.Call, a, b Value) []Value {
			return keepItems(py.Items(a), membership(c, b)).Items
		}),
		"difference": setOperation((*py.Set).Difference, absentFrom),
		"symmetric_difference": setOperation((*py.Set).SymmetricDifference, func(c *py.Call, a, b Value) []Value {
			return append(absentFrom(c, a, b), absentFrom(c, b, a)...)
		}),
		"compare_lists": compareLists, "compare_dicts": compareDicts,
	}
}

// givesSet reports whether Salt's set filters answer with a set for v, rather than a list.
func givesSet(v Value) bool {
	return is[value.Tuple](v) || py.IsHashable(v)
}

func setOperation(ofSets func(a, b *py.Set) *py.Set, ofLists func(c *py.Call, a, b Value) []Value) py.Func {
	return func(c *py.Call) Value {
		other := c.Value("lst2")
		if givesSet(c.Self) && givesSet(other) {
			return ofSets(c.NewSet(c.Self), c.NewSet(other))
		}
		return unique(c, ofLists(c, c.Self, other))
	}
}

func unique(c *py.Call, items []Value) *value.List {
	seen := newIndex(c.Runtime)
	return keepItems(items, func(item Value) bool {
		isNew := !seen.has(item)
		if isNew {
			seen.add(item)
		}
		return isNew
	})
}

// membership returns the test `item in container`.
func membership(c *py.Call, container Value) func(item Value) bool {
	if py.IsText(container) || is[*value.Dict](container) {
		return func(item Value) bool { return c.Contains(container, item) }
	}
	members := newIndex(c.Runtime)
	for _, item := range py.Items(container) {
		members.add(item)
	}
	return members.has
}

// absentFrom returns the items of a that b lacks.
func absentFrom(c *py.Call, a, b Value) []Value {
	inB := membership(c, b)
	return keepItems(py.Items(a), func(item Value) bool { return !inB(item) }).Items
}

func compareLists(c *py.Call) Value {
	before := c.Self
	after := c.Value("new")
	changes := value.NewDict(2)
	if added := absentFrom(c, after, before); len(added) > 0 {
		changes.Set("new", value.NewList(added...))
	}
	if removed := absentFrom(c, before, after); len(removed) > 0 {
		changes.Set("old", value.NewList(removed...))
	}
	return changes
}

func compareDicts(c *py.Call) Value {
	before := c.NeedDict(c.Self)
	after := c.NeedDict(c.Value("new"))
	changes := value.NewDict(0)
	for key, old := range before.All() {
		if current, ok := after.Lookup(key); !ok {
			changes.Set(key, value.DictOf("new", "", "old", old))
		} else if !value.Equal(old, current) {
			changes.Set(key, value.DictOf("old", old, "new", current))
		}
	}
	for key, current := range after.All() {
		if _, ok := before.Lookup(key); !ok {
			changes.Set(key, value.DictOf("old", "", "new", current))
		}
	}
	return changes
}
