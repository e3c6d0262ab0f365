package py

import (
	"slices"

	"brine/internal/lang/value"
)

func tupleMethods() Table {
	return Table{"count": countItems, "index": indexOfItem}
}

func listMethods() Table {
	return Table{
		"count": countItems, "index": indexOfItem,
		"copy":    func(c *Call) Value { return ToList(c.Self) },
		"pop":     popItem,
		"append":  listChange(func(c *Call, items []Value) []Value { return append(items, c.Value("object")) }),
		"extend":  listChange(func(c *Call, items []Value) []Value { return append(items, c.charged(c.Value("iterable"))...) }),
		"clear":   listChange(func(*Call, []Value) []Value { return nil }),
		"insert":  listChange(insertItem),
		"remove":  listChange(removeItem),
		"sort":    listChange(sortItems),
		"reverse": listChange(func(c *Call, _ []Value) []Value { return Reversed(c.charged(c.Self)) }),
	}
}

// charged returns the items of v, and counts the work of going through them.
func (r *Runtime) charged(v Value) []Value {
	items := Items(v)
	r.Work(len(items) * workPerItem)
	return items
}

// Reversed returns a copy of items, last first.
func Reversed(items []Value) []Value {
	items = slices.Clone(items)
	slices.Reverse(items)
	return items
}

func listChange(change func(c *Call, items []Value) []Value) Func {
	return func(c *Call) Value {
		list, _ := c.Self.(*value.List)
		list.Items = change(c, list.Items)
		CheckItems(len(list.Items))
		return nil
	}
}

func countItems(c *Call) Value {
	wanted := c.Value("value")
	count := 0
	for _, item := range Items(c.Self) {
		if c.equal(item, wanted) {
			count++
		}
	}
	return count
}

// equal is one of many comparisons, any of which may be of large values.
func (r *Runtime) equal(a, b Value) bool {
	switch b := b.(type) {
	case string:
		r.Work(workPerItem + len(b))
	case int:
		r.Work(workPerItem)
	default:
		r.Work(WorkPerCheck / 8)
	}
	return value.Equal(a, b)
}

func (r *Runtime) find(items []Value, wanted Value) int {
	return slices.IndexFunc(items, func(item Value) bool { return r.equal(item, wanted) })
}

func (r *Runtime) mustFind(items []Value, wanted Value) int {
	index := r.find(items, wanted)
	if index < 0 {
		Fail("%s is not in the list", value.Repr(wanted))
	}
	return index
}

func indexOfItem(c *Call) Value {
	items := c.charged(c.Self)
	wanted := c.Value("value")
	picked := newSpan(len(items), c.ValueOr("start", nil), c.ValueOr("stop", nil), nil)
	return picked.start + c.mustFind(items[picked.start:max(picked.start, picked.stop)], wanted)
}

func insertItem(c *Call, items []Value) []Value {
	c.Charge(c.Self)
	return slices.Insert(items, newSpan(len(items), c.Int("index"), nil, nil).start, c.Value("object"))
}

func removeItem(c *Call, items []Value) []Value {
	index := c.mustFind(items, c.Value("value"))
	return slices.Delete(items, index, index+1)
}

func popItem(c *Call) Value {
	list, _ := c.Self.(*value.List)
	index := c.IntOr("index", -1)
	if index < 0 {
		index += len(list.Items)
	}
	if index < 0 || index >= len(list.Items) {
		Fail("the list has no such item to pop")
	}
	item := list.Items[index]
	list.Items = slices.Delete(list.Items, index, index+1)
	return item
}

func sortItems(c *Call, items []Value) []Value {
	function, _ := c.Keyword("key")
	reverse, _ := c.Keyword("reverse")
	return c.Sorted(items, func(item Value) Value {
		if function == nil {
			return item
		}
		return c.Apply(AsFunc(function), "key", nil, []Value{item}, nil)
	}, value.Truthy(reverse))
}
