package py

import (
	"fmt"
	"maps"
	"math/big"
	"slices"

	"brine/internal/lang/source"
	"brine/internal/lang/value"
)

// Table holds functions by name.
type Table map[string]Func

// Names lists the table's functions in order.
func (t Table) Names() []string {
	return slices.Sorted(maps.Keys(t))
}

// Unknown is the error for a name that the table lacks. kind is "filter" or "test".
func (t Table) Unknown(kind, name string) error {
	return fmt.Errorf("unknown %s %q%s", kind, name, source.Suggest(name, t.Names()))
}

// Find returns a function, or fails with Unknown.
func (t Table) Find(kind, name string) Func {
	function, ok := t[name]
	if !ok {
		Check(t.Unknown(kind, name))
	}
	return function
}

// Library holds everything that templates can call. It does not change once it is in use.
type Library struct {
	Filters, Tests Table
	Globals        map[string]Value

	text, markup, bytes, list, tuple, dict, set, integer, float Table
}

// NewLibrary returns a library with the methods of Python's types.
func NewLibrary() *Library {
	text := textMethods()
	return &Library{
		text: text, markup: markupMethods(text), bytes: bytesMethods(text),
		list: listMethods(), tuple: tupleMethods(), dict: dictMethods(), set: setMethods(),
		integer: intMethods(), float: floatMethods(),
	}
}

// Methods returns the methods of v's type, or nil.
func (l *Library) Methods(v Value) Table {
	switch v.(type) {
	case string:
		return l.text
	case *value.Dict:
		return l.dict
	case *value.List:
		return l.list
	case value.Tuple, *Range, *Group:
		return l.tuple
	case Markup:
		return l.markup
	case value.Bytes:
		return l.bytes
	case *Set:
		return l.set
	case int, bool, *big.Int:
		return l.integer
	case float64:
		return l.float
	}
	return nil
}
