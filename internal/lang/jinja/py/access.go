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
