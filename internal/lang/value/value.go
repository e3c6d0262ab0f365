// Package value holds the data that templates, YAML, functions and results share.
// It behaves as Python's data does, because users' trees rely on that.
package value

import "math/big"

// Value is one of nil, bool, int, *big.Int (only beyond the range of int), float64,
// string, Bytes, *List, Tuple, *Dict, or an Object.
type Value = any

// Bytes is binary data, as opposed to text.
type Bytes string

// Tuple is a sequence that cannot change.
type Tuple []Value

// List is a sequence that everyone who holds it sees change.
type List struct {
	Items []Value
}

// Object is a value that is not plain data, such as a macro or a date in a template.
type Object interface {
	TypeName() string
	Str() string
	Repr() string
	Truthy() bool
}

// NewList makes a list that owns items.
func NewList(items ...Value) *List {
	return &List{Items: items}
}

// ListOf makes a list from a slice of one of Value's types.
func ListOf[T any](items []T) *List {
	list := &List{Items: make([]Value, len(items))}
	for i, item := range items {
		list.Items[i] = item
	}
	return list
}

// Append adds items to the end of the list.
func (l *List) Append(items ...Value) {
	l.Items = append(l.Items, items...)
}

// Items returns the items of a list or a tuple.
func Items(v Value) ([]Value, bool) {
	switch v := v.(type) {
	case *List:
		return v.Items, true
	case Tuple:
		return v, true
	}
	return nil, false
}

// OneOrMany returns the items of a sequence, nothing for nil, and any other value alone.
func OneOrMany(v Value) []Value {
	if items, ok := Items(v); ok || v == nil {
		return items
	}
	return []Value{v}
}

// FromBig returns number as an int when it fits one.
func FromBig(number *big.Int) Value {
	if number.IsInt64() {
		return int(number.Int64())
	}
	return number
}

// Truthy reports whether v counts as true in a condition.
func Truthy(v Value) bool {
	switch v := v.(type) {
	case nil:
		return false
	case bool:
		return v
	case int:
		return v != 0
	case float64:
		return v != 0
	case string:
		return v != ""
	case Bytes:
		return v != ""
	case *List:
		return len(v.Items) > 0
	case Tuple:
		return len(v) > 0
	case *Dict:
		return v.Len() > 0
	case Object:
		return v.Truthy()
	}
	return true
}

// TypeName returns Python's name for the type of v.
func TypeName(v Value) string {
	switch v := v.(type) {
	case nil:
		return "NoneType"
	case bool:
		return "bool"
	case int, *big.Int:
		return "int"
	case float64:
		return "float"
	case string:
		return "str"
	case Bytes:
		return "bytes"
	case *List:
		return "list"
	case Tuple:
		return "tuple"
	case *Dict:
		return "dict"
	case Object:
		return v.TypeName()
	}
	return "object"
}

// Clone copies v and everything in it.
func Clone(v Value) Value {
	var walk Walk
	return clone(v, &walk)
}

func clone(v Value, walk *Walk) Value {
	switch v := v.(type) {
	case *List:
		return &List{Items: cloneItems(v.Items, walk)}
	case Tuple:
		return Tuple(cloneItems(v, walk))
	case *Dict:
		copied := v.Copy()
		walk.Enter(len(copied.entries))
		for i := range copied.entries {
			copied.entries[i].Value = clone(copied.entries[i].Value, walk)
		}
		walk.Leave()
		return copied
	}
	return v
}

func cloneItems(items []Value, walk *Walk) []Value {
	walk.Enter(len(items))
	copied := make([]Value, len(items))
	for i, item := range items {
		copied[i] = clone(item, walk)
	}
	walk.Leave()
	return copied
}
