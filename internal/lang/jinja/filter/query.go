package filter

import (
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"unsafe"

	"github.com/jmespath/go-jmespath"

	"brine/internal/lang/jinja/py"
	"brine/internal/lang/value"
)

// The library's parser recurses, so an expression's length is what bounds its depth.
const maxQuery = 4096

func queryJSON(c *py.Call) Value {
	expression := c.Text("expr")
	if len(expression) > maxQuery {
		py.Fail("the query is longer than %d bytes", maxQuery)
	}
	q := query{originals: map[unsafe.Pointer]*value.Dict{}}
	return q.fromLibrary(py.Must(search(expression, q.toLibrary(py.Plain(c.Self)))))
}

func search(expression string, data any) (result any, err error) {
	defer func() {
		// The library panics on some malformed expressions.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("cannot run the query: %v", cause)
		}
	}()
	return jmespath.Search(expression, data)
}

// query converts data for the library, which knows only floats and unordered maps.
type query struct {
	// originals finds a dict by the map that stands for it, so that a selected dict keeps its order and types.
	originals map[unsafe.Pointer]*value.Dict
	walk      value.Walk
}

func (q *query) toLibrary(v Value) any {
	if dict, ok := v.(*value.Dict); ok {
		converted := make(map[string]any, dict.Len())
		for key, item := range dict.All() {
			converted[value.Str(key)] = q.toLibrary(item)
		}
		q.originals[reflect.ValueOf(converted).UnsafePointer()] = dict
		return converted
	}
	if items, ok := value.Items(v); ok {
		return mapItems(items, q.toLibrary).Items
	}
	if number, ok := v.(int); ok && int(float64(number)) == number {
		return float64(number)
	}
	return v
}

func (q *query) fromLibrary(v any) Value {
	switch v := v.(type) {
	case float64:
		if v == math.Trunc(v) && !math.IsInf(v, 0) {
			return py.Truncate(v)
		}
	case []any:
		q.walk.Enter(len(v))
		defer q.walk.Leave()
		return mapItems(v, q.fromLibrary)
	case map[string]any:
		if original, ok := q.originals[reflect.ValueOf(v).UnsafePointer()]; ok {
			return original
		}
		q.walk.Enter(len(v))
		defer q.walk.Leave()
		dict := value.NewDict(len(v))
		for _, key := range slices.Sorted(maps.Keys(v)) {
			dict.Set(key, q.fromLibrary(v[key]))
		}
		return dict
	}
	return v
}
