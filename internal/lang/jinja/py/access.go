package py

import (
	"slices"
	"strings"
	"unicode/utf8"

	"brine/internal/lang/value"
)

// Attributed is an Object with attributes.
type Attributed interface {
	Attr(name string) (Value, bool)
}

// OwnAttr returns an attribute or a method of owner, and never a key.
func (r *Runtime) OwnAttr(owner Value, name string) (Value, bool) {
	if method, ok := r.Library.Methods(owner)[name]; ok {
		return NewFunction(name, owner, method), true
	}
	if object, ok := owner.(Attributed); ok {
		return object.Attr(name)
	}
	Defined(owner)
	return nil, false
}

// Attr is owner.name: an attribute, or else a key.
func (r *Runtime) Attr(owner Value, name string) Value {
	if found, ok := r.OwnAttr(owner, name); ok {
		return found
	}
	if dict, ok := owner.(*value.Dict); ok {
		if found, ok := dict.Get(name); ok {
			return found
		}
	}
	return r.Missing(owner, name)
}

// Item is owner[key]: a key or an index, or else an attribute.
func (r *Runtime) Item(owner, key Value) Value {
	if dict, ok := owner.(*value.Dict); ok && IsHashable(key) {
		if found, ok := dict.Lookup(Key(key)); ok {
			return found
		}
	} else if index, ok := Int(key); ok {
		if found, ok := r.itemAt(owner, index); ok {
			return found
		}
	}
	if name, ok := Text(key); ok {
		if found, ok := r.OwnAttr(owner, name); ok {
			return found
		}
	}
	Defined(owner)
	return r.Missing(owner, key)
}

func (r *Runtime) itemAt(owner Value, index int) (Value, bool) {
	if !IsSequence(owner) {
		return nil, false
	}
	length, _ := Len(owner)
	if index < 0 {
		index += length
	}
	if index < 0 || index >= length {
		return nil, false
	}
	switch owner := owner.(type) {
	case string, Markup:
		return r.Slice(owner, index, index+1, nil), true
	case value.Bytes:
		return int(owner[index]), true
	case *Range:
		return owner.start + index*owner.step, true
	}
	return Items(owner)[index], true
}

// IsSequence reports whether v has items by position.
func IsSequence(v Value) bool {
	switch v.(type) {
	case string, *value.List, value.Tuple, Markup, value.Bytes, *Range, *Group:
		return true
	}
	return false
}

// span is the positions that a slice picks.
type span struct {
	start, stop, step int
}

func newSpan(length int, start, stop, step Value) span {
	picked := span{start: 0, stop: length, step: 1}
	if step != nil {
		picked.step = NeedInt(step)
	}
	if picked.step == 0 {
		Fail("the step of a slice cannot be 0")
	}
	lowest := 0
	if picked.step < 0 {
		picked.start = length - 1
		picked.stop = -1
		lowest = -1
	}
	clamp := func(bound Value, fallback int) int {
		if bound == nil {
			return fallback
		}
		index := NeedInt(bound)
		if index < 0 {
			index += length
		}
		return min(max(index, lowest), length+lowest)
	}
	return span{clamp(start, picked.start), clamp(stop, picked.stop), picked.step}
}

func pick[T any](items []T, picked span) []T {
	result := make([]T, countSteps(picked.start, picked.stop, picked.step))
	for i := range result {
		result[i] = items[picked.start+i*picked.step]
	}
	return result
}

// Slice is owner[start:stop:step].
func (r *Runtime) Slice(owner, start, stop, step Value) Value {
	if !IsSequence(owner) {
		Defined(owner)
		Fail("cannot slice a value of type %s", value.TypeName(owner))
	}
	r.Charge(owner)
	length, _ := Len(owner)
	picked := newSpan(length, start, stop, step)
	switch owner := owner.(type) {
	case *value.List:
		return value.NewList(pick(owner.Items, picked)...)
	case value.Bytes:
		return value.Bytes(pick([]byte(owner), picked))
	case *Range:
		return NewRange(owner.start+picked.start*owner.step, owner.start+picked.stop*owner.step, owner.step*picked.step)
	}
	text, isText := Text(owner)
	switch {
	case !isText:
		return value.Tuple(pick(Items(owner), picked))
	case picked.step == 1 && length == len(text):
		return SameKind(owner, text[picked.start:max(picked.start, picked.stop)])
	}
	return SameKind(owner, string(pick([]rune(text), picked)))
}

// Contains is `item in container`.
func (r *Runtime) Contains(container, item Value) bool {
	r.Charge(container)
	switch container := container.(type) {
	case *value.Dict:
		_, found := container.Lookup(Key(item))
		return found
	case string:
		part, ok := Text(item)
		if !ok {
			Defined(item)
			Fail("cannot look for a value of type %s in text", value.TypeName(item))
		}
		return strings.Contains(container, part)
	case Markup:
		return r.Contains(string(container), item)
	case value.Bytes:
		if part, ok := item.(value.Bytes); ok {
			return strings.Contains(string(container), string(part))
		}
		NeedInt(item)
	case interface{ Contains(item Value) bool }:
		return container.Contains(item)
	case *Generator:
		for next, ok := container.Next(); ok; next, ok = container.Next() {
			if r.equal(next, item) {
				return true
			}
		}
		return false
	}
	if !IsIterable(container) {
		Fail("cannot look for anything in a value of type %s", value.TypeName(container))
	}
	return r.find(Items(container), item) >= 0
}

// IsHashable reports whether v may be a key.
func IsHashable(v Value) bool {
	var walk value.Walk
	return isHashable(v, &walk)
}

func isHashable(v Value, walk *value.Walk) bool {
	switch v := v.(type) {
	case *value.List, *value.Dict, *Set, *Group:
		return false
	case *View:
		return v.kind == valuesView
	case *Undefined:
		v.use()
	case value.Tuple:
		walk.Enter(len(v))
		defer walk.Leave()
		return !slices.ContainsFunc(v, func(item Value) bool { return !isHashable(item, walk) })
	}
	return true
}

// Key returns v as the key of a dict.
func Key(v Value) Value {
	switch key := v.(type) {
	case string, int:
		return v
	case Markup:
		return string(key)
	}
	if !IsHashable(v) {
		Fail("a value of type %s cannot be a key", value.TypeName(v))
	}
	return v
}

// byteOffset returns where the character at index starts, or the end of text.
func byteOffset(text string, index int) int {
	offset := 0
	for ; index > 0 && offset < len(text); index-- {
		_, size := utf8.DecodeRuneInString(text[offset:])
		offset += size
	}
	return offset
}
