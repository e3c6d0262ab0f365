package py

import (
	"fmt"
	"slices"
	"unicode/utf8"

	"brine/internal/lang/value"
)

// Collection is an Object with a length that can be looped over.
type Collection interface {
	// Items returns the items, which the caller must not change.
	Items() []Value
}

// Next returns the next item of a sequence, or false at its end.
type Next func() (Value, bool)

// Generator is a sequence that is computed as it is read, and can be read only once.
type Generator struct {
	Opaque
	runtime *Runtime
	next    Next
}

// NewGenerator makes a generator of what next returns.
func (r *Runtime) NewGenerator(next Next) *Generator {
	return &Generator{Opaque{"generator"}, r, next}
}

// GeneratorOf makes a generator of items.
func (r *Runtime) GeneratorOf(items []Value) *Generator {
	return r.NewGenerator(Iterate(value.Tuple(items)))
}

// Next returns the next item.
func (g *Generator) Next() (Value, bool) {
	g.runtime.Enter()
	item, ok := g.next()
	g.runtime.Leave()
	return item, ok
}

// Str fails: Salt would print an address in memory, which nobody wants in a file.
func (*Generator) Str() string {
	panic(Errorf(`a generator cannot be printed; add "| list" or "| join"`))
}

// IsIterable reports whether v can be looped over.
func IsIterable(v Value) bool {
	switch v := v.(type) {
	case *Undefined:
		v.use()
		return true
	case string, Markup, value.Bytes, *value.List, value.Tuple, *value.Dict, *Generator, Collection:
		return true
	}
	return false
}

// Iterate starts a loop over v. As in Python, a list may change meanwhile, and a dict may not change size.
func Iterate(v Value) Next {
	index := -1
	switch v := v.(type) {
	case *value.List:
		return func() (Value, bool) {
			index++
			if index >= len(v.Items) {
				return nil, false
			}
			return v.Items[index], true
		}
	case *value.Dict:
		return (&View{dict: v, kind: keysView}).iterate()
	case *View:
		return v.iterate()
	case *Range:
		return func() (Value, bool) {
			index++
			return v.start + index*v.step, index < v.length
		}
	case *Generator:
		return v.Next
	}
	return Iterate(&value.List{Items: Items(v)})
}

// Items returns everything in v. The caller must not change the slice.
func Items(v Value) []Value {
	var items []Value
	switch v := v.(type) {
	case *value.List:
		return v.Items
	case value.Tuple:
		return v
	case *value.Dict:
		return v.Keys()
	case Collection:
		return v.Items()
	case Markup:
		return Items(string(v))
	case string:
		items = make([]Value, 0, CheckItems(utf8.RuneCountInString(v)))
		for _, char := range v {
			items = append(items, string(char))
		}
	case value.Bytes:
		items = make([]Value, CheckItems(len(v)))
		for i := range items {
			items[i] = int(v[i])
		}
	case *Generator:
		for item, ok := v.Next(); ok; item, ok = v.Next() {
			items = append(items, item)
			CheckItems(len(items))
		}
	default:
		Fail("cannot loop over a value of type %s", value.TypeName(v))
	}
	return items
}

// ToList is list().
func ToList(v Value) *value.List {
	return value.NewList(slices.Clone(Items(v))...)
}

// Unpack returns the items of v, of which there must be count.
func Unpack(v Value, count int) []Value {
	if !IsIterable(v) {
		Fail("cannot unpack a value of type %s into %d names", value.TypeName(v), count)
	}
	items := Items(v)
	if len(items) != count {
		Fail("cannot unpack %d values into %d names", len(items), count)
	}
	return items
}

// Len is len(). It reports false for a value that has no length.
func Len(v Value) (int, bool) {
	switch v := v.(type) {
	case string:
		return utf8.RuneCountInString(v), true
	case *value.List:
		return len(v.Items), true
	case *value.Dict:
		return v.Len(), true
	case value.Tuple:
		return len(v), true
	case Markup:
		return Len(string(v))
	case value.Bytes:
		return len(v), true
	case interface{ Len() int }:
		return v.Len(), true
	case Collection:
		return len(v.Items()), true
	}
	return 0, false
}

// Range is what range() returns.
type Range struct {
	start, stop, step, length int
}

// NewRange makes a range of at most MaxRange numbers.
func NewRange(start, stop, step int) *Range {
	if step == 0 {
		Fail("the step of a range cannot be 0")
	}
	length := countSteps(start, stop, step)
	if length > MaxRange {
		Fail("a range may have at most %d numbers", MaxRange)
	}
	return &Range{start, stop, step, int(length)}
}

// countSteps is unsigned, because the distance between two ints may not fit one.
func countSteps(start, stop, step int) uint {
	switch {
	case step > 0 && start < stop:
		return (uint(stop-start)-1)/uint(step) + 1
	case step < 0 && start > stop:
		return (uint(start-stop)-1)/uint(-step) + 1
	}
	return 0
}

// TypeName returns "range".
func (*Range) TypeName() string { return "range" }

// Str is Repr.
func (r *Range) Str() string { return r.Repr() }

// Repr returns the call that makes the range.
func (r *Range) Repr() string {
	if r.step == 1 {
		return fmt.Sprintf("range(%d, %d)", r.start, r.stop)
	}
	return fmt.Sprintf("range(%d, %d, %d)", r.start, r.stop, r.step)
}

// Truthy reports whether the range has numbers.
func (r *Range) Truthy() bool { return r.length > 0 }

// Len counts the numbers.
func (r *Range) Len() int { return r.length }

// Items returns the numbers.
func (r *Range) Items() []Value {
	items := make([]Value, r.length)
	for i := range items {
		items[i] = r.start + i*r.step
	}
	return items
}

// Equal reports whether other is a range of the same numbers.
func (r *Range) Equal(other Value) bool {
	second, ok := other.(*Range)
	return ok && slices.Equal(r.Items(), second.Items())
}

// Attr returns start, stop or step.
func (r *Range) Attr(name string) (Value, bool) {
	return value.DictOf("start", r.start, "stop", r.stop, "step", r.step).Get(name)
}

// Group is one result of groupby: a pair whose parts are also named grouper and list.
type Group struct {
	Opaque
	runtime *Runtime
	pair    value.Tuple
}

// NewGroup makes a group.
func (r *Runtime) NewGroup(grouper Value, list *value.List) *Group {
	return &Group{Opaque{"tuple"}, r, value.Tuple{grouper, list}}
}

// Str is Repr.
func (g *Group) Str() string { return g.Repr() }

// Repr prints the pair.
func (g *Group) Repr() string { return g.runtime.Repr(g.pair) }

// Items returns the pair.
func (g *Group) Items() []Value { return g.pair }

// Attr returns grouper or list.
func (g *Group) Attr(name string) (Value, bool) {
	return value.DictOf("grouper", g.pair[0], "list", g.pair[1]).Get(name)
}
