package filter

import (
	"math/big"

	"brine/internal/lang/jinja/py"
	"brine/internal/lang/value"
)

// Tests returns every test.
func Tests() py.Table {
	tests := py.Table{
		"defined": of(func(v Value) bool { return !py.IsUndefined(v) }), "undefined": of(py.IsUndefined),
		"none":  of(func(v Value) bool { return v == nil }),
		"true":  of(func(v Value) bool { return v == true }),
		"false": of(func(v Value) bool { return v == false }),

		"boolean": of(is[bool]), "float": of(is[float64]), "string": of(py.IsText), "escaped": of(py.IsMarkup),
		"mapping": of(is[*value.Dict]), "list": of(is[*value.List]), "iterable": of(py.IsIterable), "sequence": of(isSequence),
		"integer":  of(func(v Value) bool { return is[int](v) || is[*big.Int](v) }),
		"number":   of(func(v Value) bool { _, ok := py.Float(v); return ok }),
		"callable": of(func(v Value) bool { return is[py.Callable](v) || py.IsUndefined(v) }),

		"lower": of(func(v Value) bool { return py.IsLower(value.Str(v)) }),
		"upper": of(func(v Value) bool { return py.IsUpper(value.Str(v)) }),

		"odd":         func(c *py.Call) Value { return value.Equal(c.Modulo(c.Self, 2), 1) },
		"even":        func(c *py.Call) Value { return value.Equal(c.Modulo(c.Self, 2), 0) },
		"divisibleby": func(c *py.Call) Value { return value.Equal(c.Modulo(c.Self, c.Value("num")), 0) },

		"sameas": func(c *py.Call) Value { return isSame(c.Self, c.Value("other")) },
		"in":     func(c *py.Call) Value { return c.Contains(c.Value("seq"), c.Self) },
		"match":  func(c *py.Call) Value { return py.Must(pattern(c, c.Text("rgx")).Match(c.SelfText())) != nil },
		"filter": func(c *py.Call) Value { return c.Library.Filters[value.Str(c.Self)] != nil },
		"test":   func(c *py.Call) Value { return c.Library.Tests[value.Str(c.Self)] != nil },
	}
	for sign, names := range map[string][]string{
		"==": {"eq", "equalto"}, "!=": {"ne"}, "<": {"lt", "lessthan"}, "<=": {"le"}, ">": {"gt", "greaterthan"}, ">=": {"ge"},
	} {
		holds := py.Comparison(sign)
		for _, name := range append(names, sign) {
			tests[name] = func(c *py.Call) Value { return holds(c.Runtime, c.Self, c.Value("other")) }
		}
	}
	return tests
}

func isSequence(v Value) bool {
	if undefined, ok := v.(*py.Undefined); ok {
		return undefined.Lenient
	}
	return py.IsSequence(v) || is[*value.Dict](v)
}

// isSame is Python's `is`. Equal numbers and texts count as one object.
func isSame(a, b Value) bool {
	left, isTuple := a.(value.Tuple)
	if !isTuple {
		return a == b
	}
	right, ok := b.(value.Tuple)
	return ok && len(left) == len(right) && (len(left) == 0 || &left[0] == &right[0])
}
