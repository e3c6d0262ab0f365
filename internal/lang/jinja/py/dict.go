package py

import "brine/internal/lang/value"

func dictMethods() Table {
	return Table{
		"keys": viewer(keysView), "values": viewer(valuesView), "items": viewer(itemsView),
		"get": dictMethod(func(c *Call, dict *value.Dict) Value {
			found, ok := dict.Lookup(Key(c.Value("key")))
			if fallback := c.ValueOr("default", nil); !ok {
				return fallback
			}
			return found
		}),
		"update": dictMethod(func(c *Call, dict *value.Dict) Value {
			c.Fill(dict)
			return nil
		}),
		"copy": dictMethod(func(c *Call, dict *value.Dict) Value {
			c.Work(dict.Len() * workPerEntry)
			return dict.Copy()
		}),
		"clear": dictMethod(func(_ *Call, dict *value.Dict) Value {
			dict.Clear()
			return nil
		}),
		"pop": dictMethod(popKey), "popitem": dictMethod(popEntry), "setdefault": dictMethod(setDefault),
		"fromkeys": FromKeys,
	}
}

func dictMethod(method func(c *Call, dict *value.Dict) Value) Func {
	return func(c *Call) Value { return method(c, c.NeedDict(c.Self)) }
}

// Fill sets in dict what the arguments of dict() or update() give.
func (c *Call) Fill(dict *value.Dict) {
	if len(c.Args) > 0 {
		c.Update(dict, c.Value("other"))
	}
	dict.Update(c.Keywords())
}

// Update sets in dict the entries of another dict, or of a sequence of pairs.
func (r *Runtime) Update(dict *value.Dict, other Value) {
	if entries, ok := other.(*value.Dict); ok {
		r.Work(entries.Len() * workPerEntry)
		dict.Update(entries)
		return
	}
	Defined(other)
	for _, item := range Items(other) {
		r.Step(1)
		pair := Unpack(item, 2)
		dict.Set(Key(pair[0]), pair[1])
	}
}

// FromKeys is dict.fromkeys.
func FromKeys(c *Call) Value {
	keys := Items(c.Value("iterable"))
	item := c.ValueOr("value", nil)
	c.Step(len(keys))
	dict := value.NewDict(len(keys))
	for _, key := range keys {
		dict.Set(Key(key), item)
	}
	return dict
}

func popKey(c *Call, dict *value.Dict) Value {
	key := Key(c.Value("key"))
	fallback, hasFallback := c.Optional("default")
	if removed, ok := dict.Delete(key); ok {
		return removed
	}
	if !hasFallback {
		Fail("the dict has no key %s to pop", value.Repr(key))
	}
	return fallback
}

func popEntry(c *Call, dict *value.Dict) Value {
	entries := dict.Entries()
	if len(entries) == 0 {
		Fail("the dict is empty")
	}
	entry := entries[0]
	if value.Truthy(c.ValueOr("last", true)) {
		entry = entries[len(entries)-1]
	}
	dict.Delete(entry.Key)
	return value.Tuple{entry.Key, entry.Value}
}

func setDefault(c *Call, dict *value.Dict) Value {
	key := Key(c.Value("key"))
	fallback := c.ValueOr("default", nil)
	if found, ok := dict.Lookup(key); ok {
		return found
	}
	dict.Set(key, fallback)
	return fallback
}

type viewKind string

const (
	keysView   viewKind = "dict_keys"
	valuesView viewKind = "dict_values"
	itemsView  viewKind = "dict_items"
)

// View is the keys, values or items of a dict, and follows its changes.
type View struct {
	runtime *Runtime
	dict    *value.Dict
	kind    viewKind
}

func viewer(kind viewKind) Func {
	return dictMethod(func(c *Call, dict *value.Dict) Value { return &View{c.Runtime, dict, kind} })
}

// Pairs returns the items of a dict as tuples.
func Pairs(dict *value.Dict) []Value {
	return (&View{dict: dict, kind: itemsView}).Items()
}

// TypeName returns Python's name for the view.
func (v *View) TypeName() string { return string(v.kind) }

// Str is Repr.
func (v *View) Str() string { return v.Repr() }

// Repr prints the view as Python does.
func (v *View) Repr() string {
	return v.TypeName() + "(" + v.runtime.Repr(value.NewList(v.Items()...)) + ")"
}

// Truthy reports whether the dict has entries.
func (v *View) Truthy() bool { return v.Len() > 0 }

// Len counts the dict's entries.
func (v *View) Len() int { return v.dict.Len() }

// Items returns what the view shows now.
func (v *View) Items() []Value {
	items := make([]Value, v.Len())
	for i, entry := range v.dict.Entries() {
		items[i] = v.show(entry)
	}
	return items
}

// Contains reports whether the view shows item.
func (v *View) Contains(item Value) bool {
	if v.kind == keysView {
		return v.runtime.Contains(v.dict, item)
	}
	return v.runtime.find(v.Items(), item) >= 0
}

// Equal compares keys or items as sets.
func (v *View) Equal(other Value) bool {
	second, isView := other.(*View)
	if isView && v.kind == itemsView && second.kind == itemsView {
		v.runtime.Enter()
		defer v.runtime.Leave()
		return value.Equal(v.dict, second.dict)
	}
	return v == second || (isSetLike(v) && isSetLike(other) && v.runtime.NewSet(v).Equal(other))
}

func (v *View) show(entry value.Entry) Value {
	switch v.kind {
	case keysView:
		return entry.Key
	case valuesView:
		return entry.Value
	}
	return value.Tuple{entry.Key, entry.Value}
}

func (v *View) iterate() Next {
	index := -1
	size := v.Len()
	return func() (Value, bool) {
		entries := v.dict.Entries()
		if len(entries) != size {
			Fail("the dict changed size during the loop; loop over a copy")
		}
		index++
		if index >= size {
			return nil, false
		}
		return v.show(entries[index]), true
	}
}
