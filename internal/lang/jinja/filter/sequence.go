package filter

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"brine/internal/lang/jinja/py"
	"brine/internal/lang/value"
)

func sequenceFilters() py.Table {
	return py.Table{
		"default": withDefault, "d": withDefault, "length": of(length), "count": of(length), "list": of(py.ToList),
		"first": first, "last": last, "random": randomItem, "reverse": reverse, "join": join, "sum": sum,
		"sort": sortItems, "dictsort": sortDict, "groupby": groupBy, "batch": batch, "slice": sliceItems, "items": dictItems,
		"min": extreme(-1), "max": extreme(1), "attr": attr, "method_call": callMethod,

		"is_list": of(is[*value.List]), "is_iter": of(isCollection), "sequence": of(asSequence), "flatten": flatten,
		"exactly_n_true":   func(c *py.Call) Value { return countTrue(c.Self) == c.IntOr("amount", 1) },
		"exactly_one_true": of(func(v Value) bool { return countTrue(v) == 1 }),
		"sorted_ignorecase": func(c *py.Call) Value {
			return value.NewList(c.Sorted(py.Items(c.Self), func(item Value) Value { return py.Lower(c.NeedText(item)) }, false)...)
		},
		"substring_in_list": func(c *py.Call) Value {
			return slices.ContainsFunc(py.Items(c.Value("list_to_search")), func(item Value) bool { return c.Contains(item, c.Self) })
		},
	}
}

func withDefault(c *py.Call) Value {
	fallback := c.ValueOr("default_value", "")
	ifFalse := c.Flag("boolean")
	if py.IsUndefined(c.Self) || (ifFalse && !value.Truthy(c.Self)) {
		return fallback
	}
	return c.Self
}

func length(v Value) int {
	size, ok := py.Len(v)
	if !ok {
		if is[*py.Generator](v) {
			py.Fail(`a generator has no length; add "| list" before asking`)
		}
		py.Fail("a value of type %s has no length", value.TypeName(v))
	}
	return size
}

func noItem(c *py.Call) Value {
	return c.Undefined("the sequence is empty, and so has no " + c.Name + " item")
}

func first(c *py.Call) Value {
	if item, ok := py.Iterate(c.Self)(); ok {
		return item
	}
	return noItem(c)
}

func last(c *py.Call) Value {
	if items := py.Items(c.Self); len(items) > 0 {
		return items[len(items)-1]
	}
	return noItem(c)
}

func randomItem(c *py.Call) Value {
	if size := length(c.Self); size > 0 {
		return c.Item(c.Self, rand.IntN(size))
	}
	return noItem(c)
}

func reverse(c *py.Call) Value {
	switch {
	case py.IsText(c.Self):
		return c.Slice(c.Self, nil, nil, -1)
	case is[*py.Generator](c.Self) || is[*py.Set](c.Self):
		return value.NewList(py.Reversed(py.Items(c.Self))...)
	}
	return c.GeneratorOf(py.Reversed(py.Items(c.Self)))
}

// getter returns what follows a dotted path such as "address.0" from an item. A nil path gives the item itself.
func getter(r *py.Runtime, path, fallback Value) func(Value) Value {
	var steps []Value
	if text, ok := py.Text(path); ok {
		for step := range strings.SplitSeq(text, ".") {
			if index, err := strconv.ParseUint(step, 10, 63); err == nil {
				steps = append(steps, int(index))
			} else {
				steps = append(steps, step)
			}
		}
	} else if path != nil {
		steps = []Value{path}
	}
	return func(item Value) Value {
		r.Step(len(steps))
		for _, step := range steps {
			item = r.Item(item, step)
			if fallback != nil && py.IsUndefined(item) {
				item = fallback
			}
		}
		return item
	}
}

// attributes returns the items of Self, or what the argument `attribute` names in each.
func attributes(c *py.Call) []Value {
	path := c.ValueOr("attribute", nil)
	if path == nil {
		return py.Items(c.Self)
	}
	return mapItems(py.Items(c.Self), getter(c.Runtime, path, nil)).Items
}

func join(c *py.Call) Value {
	separator := c.ValueOr("d", "")
	items := attributes(c)
	if c.Escaping {
		return py.JoinEscaping(items, separator)
	}
	return py.Join(items, value.Str(separator), value.Str)
}

func sum(c *py.Call) Value {
	items := attributes(c)
	return addUp(c, c.ValueOr("start", 0), items)
}

func addUp(c *py.Call, total Value, items []Value) Value {
	for _, item := range items {
		total = c.Add(total, item)
	}
	return total
}

func folded(v Value, caseSensitive bool) Value {
	if text, ok := py.Text(v); ok && !caseSensitive {
		return py.Lower(text)
	}
	return v
}

func sortItems(c *py.Call) Value {
	descending := c.Flag("reverse")
	caseSensitive := c.Flag("case_sensitive")
	paths := []Value{c.ValueOr("attribute", nil)}
	if text, ok := py.Text(paths[0]); ok {
		paths = value.ListOf(strings.Split(text, ",")).Items
	}
	var getters []func(Value) Value
	for _, path := range paths {
		getters = append(getters, getter(c.Runtime, path, nil))
	}
	// A list as the key lets equal values that have no order, such as None, be sorted.
	return value.NewList(c.Sorted(py.Items(c.Self), func(item Value) Value {
		return mapItems(getters, func(get func(Value) Value) Value { return folded(get(item), caseSensitive) })
	}, descending)...)
}

func sortDict(c *py.Call) Value {
	caseSensitive := c.Flag("case_sensitive")
	position := slices.Index([]string{"key", "value"}, c.TextOr("by", "key"))
	if position < 0 {
		py.Fail(`dictsort sorts by "key" or by "value"`)
	}
	return value.NewList(c.Sorted(py.Pairs(c.NeedDict(c.Self)), func(pair Value) Value {
		return folded(py.Items(pair)[position], caseSensitive)
	}, c.Flag("reverse"))...)
}

func groupBy(c *py.Call) Value {
	get := getter(c.Runtime, c.Value("attribute"), c.ValueOr("default", nil))
	caseSensitive := c.Flag("case_sensitive")
	key := func(item Value) Value { return folded(get(item), caseSensitive) }
	groups := value.NewList()
	var members *value.List
	for _, item := range c.Sorted(py.Items(c.Self), key, false) {
		if members == nil || !value.Equal(key(item), key(members.Items[0])) {
			members = value.NewList()
			groups.Append(c.NewGroup(get(item), members))
		}
		members.Append(item)
	}
	return groups
}

func batch(c *py.Call) Value {
	size := py.CheckItems(c.Int("linecount"))
	filler := c.ValueOr("fill_with", nil)
	if size < 1 {
		py.Fail("batch needs a size above 0")
	}
	var rows []Value
	for row := range slices.Chunk(slices.Clone(py.Items(c.Self)), size) {
		for filler != nil && len(row) < size {
			row = append(row, filler)
		}
		c.Step(1 + len(row)/16)
		rows = append(rows, value.NewList(row...))
	}
	return c.GeneratorOf(rows)
}

func sliceItems(c *py.Call) Value {
	count := py.CheckItems(c.Int("slices"))
	filler := c.ValueOr("fill_with", nil)
	items := py.Items(c.Self)
	if count < 1 {
		py.Fail("slice needs a count above 0")
	}
	c.Step(count)
	columns := make([]Value, count)
	size := len(items) / count
	longer := len(items) % count
	for i := range columns {
		start, end := i*size+min(i, longer), (i+1)*size+min(i+1, longer)
		column := value.NewList(slices.Clone(items[start:end])...)
		if filler != nil && i >= longer {
			column.Append(filler)
		}
		columns[i] = column
	}
	return c.GeneratorOf(columns)
}

func dictItems(c *py.Call) Value {
	if py.IsUndefined(c.Self) {
		return c.GeneratorOf(nil)
	}
	return c.GeneratorOf(py.Pairs(c.NeedDict(c.Self)))
}

func extreme(direction int) py.Func {
	return func(c *py.Call) Value {
		items := py.Items(c.Self)
		if len(items) == 0 {
			py.Fail("%s needs at least one item", c.Name)
		}
		return slices.MaxFunc(items, func(a, b Value) int { return direction * py.Compare(a, b) })
	}
}

func attr(c *py.Call) Value {
	name := c.Text("name")
	if found, ok := c.OwnAttr(c.Self, name); ok {
		return found
	}
	return c.Undefined("this " + value.TypeName(c.Self) + " has no attribute " + strconv.Quote(name))
}

func callMethod(c *py.Call) Value {
	name := c.Text("f_name")
	args := c.Rest()
	named := c.Keywords()
	method, ok := c.OwnAttr(c.Self, name)
	if !ok {
		return nil
	}
	return c.Apply(py.AsFunc(method), name, nil, args, named)
}

func isCollection(v Value) bool {
	return !py.IsText(v) && py.IsIterable(v)
}

func asSequence(v Value) Value {
	switch v.(type) {
	case *value.List, value.Tuple, *value.Dict, *py.Set:
		return v
	}
	return value.NewList(v)
}

func countTrue(v Value) int {
	return len(keepItems(py.Items(v), value.Truthy).Items)
}

func flatten(c *py.Call) Value {
	levels := c.IntOr("levels", value.MaxDepth)
	keepNulls := c.Flag("preserve_nulls")
	flat := value.NewList()
	var walk value.Walk
	var add func(items []Value, levels int)
	add = func(items []Value, levels int) {
		walk.Enter(len(items))
		for _, item := range items {
			switch {
			case !keepNulls && (item == nil || item == "None" || item == "null"):
			case levels >= 1 && isCollection(item):
				add(py.Items(item), levels-1)
			default:
				flat.Append(item)
			}
		}
		py.CheckItems(len(flat.Items))
		walk.Leave()
	}
	add(py.Items(c.Self), levels)
	return flat
}
