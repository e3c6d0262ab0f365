package py

import (
	"slices"

	"brine/internal/lang/value"
)

// Set is what Salt's set filters return for tuples, text and generators.
// Python's order varies from run to run; this one is that of insertion, or ascending for integers.
type Set struct {
	runtime *Runtime
	members *value.Dict
}

// NewSet is set(v).
func (r *Runtime) NewSet(v Value) *Set {
	set := &Set{r, value.NewDict(0)}
	set.add(Items(v)...)
	return set
}

func (s *Set) add(items ...Value) {
	s.runtime.Step(len(items))
	for _, item := range items {
		s.members.Set(Key(item), nil)
	}
}

func isSetLike(v Value) bool {
	if view, ok := v.(*View); ok {
		return view.kind != valuesView
	}
	_, ok := v.(*Set)
	return ok
}

// TypeName returns "set".
func (*Set) TypeName() string { return "set" }

// Str is Repr.
func (s *Set) Str() string { return s.Repr() }

// Repr prints the set as Python does.
func (s *Set) Repr() string {
	if s.Len() == 0 {
		return "set()"
	}
	return "{" + Join(s.Items(), ", ", s.runtime.Repr) + "}"
}

// Truthy reports whether the set has members.
func (s *Set) Truthy() bool { return s.Len() > 0 }

// Len counts the members.
func (s *Set) Len() int { return s.members.Len() }

// Items returns the members.
func (s *Set) Items() []Value {
	items := s.members.Keys()
	if !slices.ContainsFunc(items, func(item Value) bool { _, ok := item.(int); return !ok }) {
		slices.SortFunc(items, Compare)
	}
	return items
}

// Contains reports whether item is a member.
func (s *Set) Contains(item Value) bool { return s.runtime.Contains(s.members, item) }

// Equal reports whether other is a set with the same members.
func (s *Set) Equal(other Value) bool {
	length, _ := Len(other)
	return isSetLike(other) && length == s.Len() && s.isSubset(s.runtime.NewSet(other))
}

func (s *Set) isSubset(other *Set) bool { return s.Difference(other).Len() == 0 }

func (s *Set) without(drop func(Value) bool) *Set {
	return s.runtime.NewSet(value.Tuple(slices.DeleteFunc(s.members.Keys(), drop)))
}

// Union returns the members of either set.
func (s *Set) Union(other *Set) *Set {
	return s.runtime.NewSet(value.Tuple(append(s.members.Keys(), other.members.Keys()...)))
}

// Difference returns the members that other lacks.
func (s *Set) Difference(other *Set) *Set { return s.without(other.Contains) }

// Intersection returns the members of both sets.
func (s *Set) Intersection(other *Set) *Set { return s.Difference(s.Difference(other)) }

// SymmetricDifference returns the members of only one of the sets.
func (s *Set) SymmetricDifference(other *Set) *Set {
	return s.Difference(other).Union(other.Difference(s))
}

func setMethod[T any](method func(self, other *Set) T) Func {
	return func(c *Call) Value { return method(c.NewSet(c.Self), c.NewSet(c.Value("other"))) }
}

func setChange(change func(c *Call, set *Set)) Func {
	return func(c *Call) Value {
		set, _ := c.Self.(*Set)
		change(c, set)
		return nil
	}
}

func setMethods() Table {
	return Table{
		"union": setMethod((*Set).Union), "intersection": setMethod((*Set).Intersection),
		"difference": setMethod((*Set).Difference), "symmetric_difference": setMethod((*Set).SymmetricDifference),
		"issubset":   setMethod((*Set).isSubset),
		"issuperset": setMethod(func(self, other *Set) bool { return other.isSubset(self) }),
		"isdisjoint": setMethod(func(self, other *Set) bool { return self.Intersection(other).Len() == 0 }),
		"copy":       func(c *Call) Value { return c.NewSet(c.Self) },
		"add":        setChange(func(c *Call, set *Set) { set.add(c.Value("item")) }),
		"update":     setChange(func(c *Call, set *Set) { set.add(Items(c.Value("other"))...) }),
		"discard":    setChange(func(c *Call, set *Set) { set.members.Delete(Key(c.Value("item"))) }),
		"remove":     setChange(func(c *Call, set *Set) { popKey(c, set.members) }),
		"clear":      setChange(func(_ *Call, set *Set) { set.members.Clear() }),
	}
}
