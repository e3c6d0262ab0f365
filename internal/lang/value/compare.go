package value

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"slices"
)

// Equaler is an Object that can equal something other than itself.
type Equaler interface {
	Equal(other Value) bool
}

// Orderer is an Object that has an order. It reports false for a value it cannot be compared with.
type Orderer interface {
	Compare(other Value) (int, bool)
}

// Equal is Python's ==.
func Equal(a, b Value) bool {
	var walk Walk
	return equal(a, b, &walk)
}

// Contains reports whether one of items equals wanted.
func Contains(items []Value, wanted Value) bool {
	return slices.ContainsFunc(items, func(item Value) bool { return Equal(item, wanted) })
}

func equal(a, b Value, walk *Walk) bool {
	if object, ok := b.(Equaler); ok {
		return object.Equal(a)
	}
	switch a := a.(type) {
	case string:
		other, ok := b.(string)
		return ok && a == other
	case bool, int, float64, *big.Int:
		order, ok := compareNumbers(a, b)
		return ok && order == 0 && !isNaN(a) && !isNaN(b)
	case *List:
		other, ok := b.(*List)
		return ok && (a == other || equalItems(a.Items, other.Items, walk))
	case Tuple:
		other, ok := b.(Tuple)
		return ok && equalItems(a, other, walk)
	case *Dict:
		other, ok := b.(*Dict)
		return ok && (a == other || equalDicts(a, other, walk))
	case Equaler:
		return a.Equal(b)
	}
	return a == b
}

func equalItems(a, b []Value, walk *Walk) bool {
	walk.Enter(len(a))
	defer walk.Leave()
	return slices.EqualFunc(a, b, func(x, y Value) bool { return equal(x, y, walk) })
}

func equalDicts(a, b *Dict, walk *Walk) bool {
	if a.Len() != b.Len() {
		return false
	}
	walk.Enter(a.Len())
	defer walk.Leave()
	for _, entry := range a.Entries() {
		if other, ok := b.Lookup(entry.Key); !ok || !equal(entry.Value, other, walk) {
			return false
		}
	}
	return true
}

// Compare orders two values as Python's < does, and fails where that fails.
func Compare(a, b Value) (int, error) {
	var walk Walk
	return compare(a, b, &walk)
}

func compare(a, b Value, walk *Walk) (int, error) {
	switch a := a.(type) {
	case string:
		if other, ok := b.(string); ok {
			return cmp.Compare(a, other), nil
		}
	case Bytes:
		if other, ok := b.(Bytes); ok {
			return cmp.Compare(a, other), nil
		}
	case bool, int, float64, *big.Int:
		if order, ok := compareNumbers(a, b); ok {
			return order, nil
		}
	case *List:
		if other, ok := b.(*List); ok {
			return compareItems(a.Items, other.Items, walk)
		}
	case Tuple:
		if other, ok := b.(Tuple); ok {
			return compareItems(a, other, walk)
		}
	case Orderer:
		if order, ok := a.Compare(b); ok {
			return order, nil
		}
	}
	return 0, fmt.Errorf("cannot order a value of type %s and one of type %s", TypeName(a), TypeName(b))
}

func compareItems(a, b []Value, walk *Walk) (int, error) {
	walk.Enter(len(a))
	defer walk.Leave()
	for i := range min(len(a), len(b)) {
		if !equal(a[i], b[i], walk) {
			return compare(a[i], b[i], walk)
		}
	}
	return cmp.Compare(len(a), len(b)), nil
}

func compareNumbers(a, b Value) (int, bool) {
	if left, ok := a.(int); ok {
		if right, ok := b.(int); ok {
			return cmp.Compare(left, right), true
		}
	}
	if !isNumber(b) {
		return 0, false
	}
	if isNaN(a) || isNaN(b) {
		return 0, true
	}
	return exactly(a).Cmp(exactly(b)), true
}

func isNumber(v Value) bool {
	switch v.(type) {
	case bool, int, float64, *big.Int:
		return true
	}
	return false
}

func isNaN(v Value) bool {
	number, ok := v.(float64)
	return ok && math.IsNaN(number)
}

// exactly converts a number without the rounding that float64 would bring to a large int.
func exactly(number Value) *big.Float {
	exact := new(big.Float)
	switch number := number.(type) {
	case bool:
		exact.SetInt64(int64(boolToInt(number)))
	case int:
		exact.SetInt64(int64(number))
	case float64:
		exact.SetFloat64(number)
	case *big.Int:
		exact.SetInt(number)
	}
	return exact
}

func boolToInt(flag bool) int {
	if flag {
		return 1
	}
	return 0
}
