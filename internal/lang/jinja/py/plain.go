package py

import (
	"slices"

	"brine/internal/lang/value"
)

// Plain returns v as plain data, for code outside templates: Markup becomes a string, and a view,
// range, set or generator a list. A list or dict stays the same one, so that a function can change
// it in place, and so any such value inside it is replaced there. Anything else is an error.
func Plain(v Value) Value {
	return ToData(v, func(object value.Object) Value {
		Defined(object)
		panic(Errorf("a value of type %s is not data", object.TypeName()))
	})
}

// Carried is Plain for code that can do with any value: what has no plain form stays as it is.
func Carried(v Value) Value {
	return ToData(v, func(object value.Object) Value { return object })
}

// ToData is Plain with a function that decides about what has no plain form.
func ToData(v Value, other func(value.Object) Value) Value {
	converter := plainConverter{other: other}
	return converter.convert(v)
}

type plainConverter struct {
	walk  value.Walk
	other func(value.Object) Value
}

func (p *plainConverter) convert(v Value) Value {
	switch held := v.(type) {
	case *value.List:
		p.convertItems(held.Items)
	case value.Tuple:
		p.convertItems(held)
	case *value.Dict:
		entries := held.Entries()
		p.walk.Enter(len(entries))
		for i := range entries {
			p.convertInPlace(&entries[i].Value)
		}
		p.walk.Leave()
	case value.Object:
		return p.convertObject(held)
	}
	return v
}

func (p *plainConverter) convertObject(object value.Object) Value {
	switch object := object.(type) {
	case Markup:
		return string(object)
	case *Group:
		return p.convert(slices.Clone(object.pair))
	case *View, *Range, *Set, *Generator:
		return p.convert(ToList(object))
	}
	return p.other(object)
}

func (p *plainConverter) convertItems(items []Value) {
	p.walk.Enter(len(items))
	for i := range items {
		p.convertInPlace(&items[i])
	}
	p.walk.Leave()
}

// convertInPlace writes only over an Object, since other goroutines may be reading plain data.
func (p *plainConverter) convertInPlace(place *Value) {
	converted := p.convert(*place)
	if _, isObject := (*place).(value.Object); isObject {
		*place = converted
	}
}

// Print returns the text of {{ v }}. It is str(), except that Salt prints the values of a dict
// that are not text with str() too, so that an undefined one is an error.
func Print(v Value) string {
	if text, ok := v.(string); ok {
		return text
	}
	var walk value.Walk
	return printed(v, &walk)
}

func printed(v Value, walk *value.Walk) string {
	dict, ok := v.(*value.Dict)
	if !ok {
		return value.Str(v)
	}
	walk.Enter(dict.Len())
	defer walk.Leave()
	return "{" + Join(dict.Entries(), ", ", func(entry value.Entry) string {
		if IsText(entry.Value) {
			return value.Repr(entry.Key) + ": " + value.Repr(entry.Value)
		}
		return value.Repr(entry.Key) + ": " + printed(entry.Value, walk)
	}) + "}"
}
