package filter

import (
	"slices"

	"brine/internal/lang/jinja/py"
	"brine/internal/lang/value"
)

// tupleFilters are those of Python's itertools.
func tupleFilters() py.Table {
	return py.Table{
		"zip": zipper(false), "zip_longest": zipper(true), "product": product, "compress": compress,
		"permutations": chooser(func(chosen []int, next int) bool { return !slices.Contains(chosen, next) }),
		"combinations": chooser(func(chosen []int, next int) bool { return len(chosen) == 0 || next > chosen[len(chosen)-1] }),
		"combinations_with_replacement": chooser(func(chosen []int, next int) bool {
			return len(chosen) == 0 || next >= chosen[len(chosen)-1]
		}),
	}
}

// pools returns the items of Self and of each positional argument.
func pools(c *py.Call) [][]Value {
	all := [][]Value{py.ToList(c.Self).Items}
	for _, arg := range c.Rest() {
		c.Charge(arg)
		all = append(all, py.ToList(arg).Items)
	}
	return all
}

func zipper(longest bool) py.Func {
	return func(c *py.Call) Value {
		columns := pools(c)
		byLength := func(a, b []Value) int { return len(a) - len(b) }
		count, most := len(slices.MinFunc(columns, byLength)), len(slices.MaxFunc(columns, byLength))
		var filler Value
		if longest {
			count = most
			filler = c.ValueOr("fillvalue", nil)
		} else if c.Flag("strict") && count != most {
			py.Fail("the sequences given to zip differ in length")
		}
		rows := make([]Value, count)
		for i := range rows {
			c.Step(len(columns))
			rows[i] = value.Tuple(mapItems(columns, func(column []Value) Value {
				if i < len(column) {
					return column[i]
				}
				return filler
			}).Items)
		}
		return c.GeneratorOf(rows)
	}
}

func compress(c *py.Call) Value {
	items, flags := py.Items(c.Self), py.Items(c.Value("selectors"))
	var kept []Value
	for i := range min(len(items), len(flags)) {
		if value.Truthy(flags[i]) {
			kept = append(kept, items[i])
		}
	}
	return c.GeneratorOf(kept)
}

func tupleSize(size int) int {
	if size < 0 || size > py.MaxRange {
		py.Fail("a tuple of %d items cannot be made", size)
	}
	return size
}

func product(c *py.Call) Value {
	columns := pools(c)
	repeat := tupleSize(c.IntOr("repeat", 1))
	tupleSize(len(columns) * repeat)
	return choices(c.Runtime, slices.Repeat(columns, repeat), func([]int, int) bool { return true })
}

func chooser(allowed func(chosen []int, next int) bool) py.Func {
	return func(c *py.Call) Value {
		items := py.ToList(c.Self).Items
		return choices(c.Runtime, slices.Repeat([][]Value{items}, tupleSize(c.IntOr("r", len(items)))), allowed)
	}
}

// choices generates, in order, each way to take one item from every column that allowed accepts.
func choices(r *py.Runtime, columns [][]Value, allowed func(chosen []int, next int) bool) Value {
	var chosen []int
	next := 0
	done := false
	backtrack := func() {
		done = len(chosen) == 0
		if !done {
			next = chosen[len(chosen)-1] + 1
			chosen = chosen[:len(chosen)-1]
		}
	}
	return r.NewGenerator(func() (Value, bool) {
		for !done {
			r.Step(1)
			switch {
			case len(chosen) == len(columns):
				r.Step(len(chosen) / 16)
				row := make(value.Tuple, len(chosen))
				for i, choice := range chosen {
					row[i] = columns[i][choice]
				}
				backtrack()
				return row, true
			case next >= len(columns[len(chosen)]):
				backtrack()
			case allowed(chosen, next):
				chosen = append(chosen, next)
				next = 0
			default:
				next++
			}
		}
		return nil, false
	})
}
