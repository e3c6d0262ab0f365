package py

import (
	"cmp"
	"html"
	"slices"
	"strings"

	"brine/internal/lang/value"
)

// Markup is text that is safe in HTML. Salt's json and yaml filters return it, and so
// plain text that is added to their results is escaped, as it is in Salt.
type Markup string

// TypeName returns "str", which is what a user takes it for.
func (Markup) TypeName() string { return "str" }

// Str returns the text.
func (m Markup) Str() string { return string(m) }

// Repr shows that the text is markup.
func (m Markup) Repr() string { return "Markup(" + value.Repr(string(m)) + ")" }

// Truthy reports whether there is any text.
func (m Markup) Truthy() bool { return m != "" }

// Equal reports whether other is the same text.
func (m Markup) Equal(other Value) bool {
	text, ok := Text(other)
	return ok && text == string(m)
}

// Compare orders the markup as text.
func (m Markup) Compare(other Value) (int, bool) {
	text, ok := Text(other)
	return cmp.Compare(string(m), text), ok
}

// Text returns v if it is a string or Markup.
func Text(v Value) (string, bool) {
	if markup, ok := v.(Markup); ok {
		return string(markup), true
	}
	text, ok := v.(string)
	return text, ok
}

// IsText reports whether v is a string or Markup.
func IsText(v Value) bool {
	_, ok := Text(v)
	return ok
}

// IsMarkup reports whether v is Markup.
func IsMarkup(v Value) bool {
	_, ok := v.(Markup)
	return ok
}

func textOrBytes(v Value) (string, bool) {
	if data, ok := v.(value.Bytes); ok {
		return string(data), true
	}
	return Text(v)
}

// SameKind returns text as Markup or bytes if model is that, and otherwise as a string.
func SameKind(model Value, text string) Value {
	switch model.(type) {
	case Markup:
		return Markup(text)
	case value.Bytes:
		return value.Bytes(text)
	}
	return text
}

// Escape makes v safe in HTML, unless it is already.
func Escape(v Value) Markup {
	if markup, ok := v.(Markup); ok {
		return markup
	}
	return Markup(html.EscapeString(value.Str(v)))
}

// JoinEscaping joins items as text. If any part is Markup, the others are escaped and so is the result.
func JoinEscaping(items []Value, separator Value) Value {
	if !IsMarkup(separator) && !slices.ContainsFunc(items, IsMarkup) {
		return Join(items, value.Str(separator), value.Str)
	}
	return Markup(Join(items, string(Escape(separator)), func(item Value) string { return string(Escape(item)) }))
}

// StripTags removes HTML comments and tags, collapses white space and decodes entities.
func StripTags(text string) string {
	for _, pair := range [][2]string{{"<!--", "-->"}, {"<", ">"}} {
		var kept strings.Builder
		for {
			before, inside, _ := strings.Cut(text, pair[0])
			_, after, closed := strings.Cut(inside, pair[1])
			if !closed {
				break
			}
			kept.WriteString(before)
			text = after
		}
		text = kept.String() + text
	}
	return html.UnescapeString(strings.Join(strings.FieldsFunc(text, IsSpace), " "))
}

// derivedMethods makes the methods of Markup or bytes from those of text.
func derivedMethods(text Table, prepare func(c *Call)) Table {
	derived := make(Table, len(text))
	for name, method := range text {
		derived[name] = func(c *Call) Value {
			model := c.Self
			c.Self, _ = textOrBytes(model)
			prepare(c)
			return mapText(method(c), func(text Value) Value {
				if text, ok := text.(string); ok {
					return SameKind(model, text)
				}
				return text
			})
		}
	}
	return derived
}

// mapText converts v, or each item if v is a list or a tuple.
func mapText(v Value, convert func(Value) Value) Value {
	items, ok := value.Items(v)
	if !ok {
		return convert(v)
	}
	converted := make([]Value, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	if _, isTuple := v.(value.Tuple); isTuple {
		return value.Tuple(converted)
	}
	return value.NewList(converted...)
}

func markupMethods(text Table) Table {
	escape := func(v Value) Value { return Escape(v) }
	methods := derivedMethods(text, func(c *Call) {
		if c.Name == "replace" && len(c.Args) > 1 {
			c.Args[1] = Escape(c.Args[1])
		} else if c.Name == "join" && len(c.Args) > 0 {
			c.Args[0] = mapText(ToList(c.Args[0]), escape)
		}
	})
	methods["format"] = func(c *Call) Value {
		return Markup(c.braceFormat(c.SelfText(), c.Rest(), c.Keywords(), true))
	}
	methods["striptags"] = func(c *Call) Value { return StripTags(c.SelfText()) }
	methods["unescape"] = func(c *Call) Value { return html.UnescapeString(c.SelfText()) }
	return methods
}
