package filter_test

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"testing"

	"brine/internal/lang/jinja/filter"
	"brine/internal/lang/jinja/py"
	"brine/internal/lang/source"
	"brine/internal/lang/value"
	"brine/internal/lang/yaml"
)

type noFunctions struct{}

func (noFunctions) CallFunction(context.Context, string, []value.Value, *value.Dict) (value.Value, error) {
	return nil, errors.ErrUnsupported
}

func (noFunctions) LoadYAML(text string, at source.Locator) (value.Value, error) {
	return yaml.Load(text, at)
}

func oddValues(r *py.Runtime) []value.Value {
	return []value.Value{
		nil, 0, -1, 3, math.MinInt, math.MaxInt, math.NaN(), "", "é {0} %s\t-a", value.Bytes("\xff"), py.Markup("<"),
		value.NewList(), value.NewList(1, "a"), value.Tuple{value.Tuple{1, 2}}, value.DictOf("a", nil),
		py.NewRange(0, 2, 1), r.NewSet("a"), r.Undefined("undefined"),
	}
}

// Whatever it is given, a function returns or fails with an error: it never crashes the process.
func TestNoFunctionPanicsOnOddArguments(t *testing.T) {
	library := py.NewLibrary()
	library.Filters, library.Tests = filter.Filters(), filter.Tests()
	globals := py.Table{}
	for name, function := range filter.Globals() {
		globals[name] = py.AsFunc(function)
	}
	samples := oddValues(&py.Runtime{Context: t.Context()})
	for self, sample := range samples {
		tables := []py.Table{library.Filters, library.Tests, library.Methods(sample)}
		if sample == nil {
			tables = append(tables, globals)
		}
		for _, table := range tables {
			for _, name := range slices.Sorted(maps.Keys(table)) {
				tryArguments(t, library, name, table[name], []int{self})
			}
		}
	}
}

// tryArguments calls function on the picked odd values, and then with more of them if it takes more.
func tryArguments(t *testing.T, library *py.Library, name string, function py.Func, picks []int) {
	r := &py.Runtime{Context: t.Context(), Library: library, Host: noFunctions{}}
	samples := oddValues(r)
	var args []value.Value
	for _, pick := range picks {
		args = append(args, samples[pick])
	}
	defer func() {
		if cause := recover(); cause != nil {
			t.Errorf("%s panics on %s: %v", name, value.Repr(value.Tuple(args)), cause)
		}
	}()
	call := r.NewCall(name, args[0])
	call.Args = args[1:]
	func() {
		var err error
		defer py.Recover(&err)
		py.Carried(function(call))
	}()
	if len(picks) < 3 && len(call.Args) == 0 {
		// Of second arguments a sixth is tried, a different one each time, to keep the test quick.
		stride := 1 + 5*(len(picks)-1)
		for pick := (picks[0] + picks[len(picks)-1]) % stride; pick < len(samples); pick += stride {
			tryArguments(t, library, name, function, append(slices.Clip(picks), pick))
		}
	}
}
