package py

import (
	"cmp"
	"strconv"
	"strings"
	"unicode/utf8"

	"brine/internal/lang/source"
	"brine/internal/lang/value"
)

// braceFormatter is the state of one str.format.
type braceFormatter struct {
	*Runtime
	args     []Value
	named    *value.Dict
	escape   bool
	counted  int
	numbered bool
}

func (r *Runtime) braceFormat(format string, args []Value, named *value.Dict, escape bool) string {
	b := braceFormatter{Runtime: r, args: args, named: named, escape: escape}
	return b.expand(format, 0)
}

func (b *braceFormatter) expand(format string, depth int) string {
	var result strings.Builder
	for {
		index := strings.IndexAny(format, "{}")
		if index < 0 {
			return result.String() + format
		}
		result.WriteString(format[:index])
		format = format[index:]
		if len(format) > 1 && format[1] == format[0] {
			result.WriteByte(format[0])
			format = format[2:]
			continue
		}
		end := closingBrace(format)
		if end <= 0 || depth > 1 {
			Fail("the format has a stray %q; double it for the sign itself", format[:1])
		}
		result.WriteString(b.field(format[1:end], depth))
		CheckText(result.Len())
		format = format[end+1:]
	}
}

func closingBrace(text string) int {
	open := 0
	for i := range len(text) {
		switch text[i] {
		case '{':
			open++
		case '}':
			open--
			if open <= 0 {
				return i
			}
		}
	}
	return -1
}

// field formats name[key].attribute!conversion:layout.
func (b *braceFormatter) field(rest string, depth int) string {
	takeName := func() string {
		end := strings.IndexAny(rest+":", ".[!:")
		name := rest[:end]
		rest = rest[end:]
		return name
	}
	v := b.argument(takeName())
	for step := takeByte(&rest, ".["); step != 0; step = takeByte(&rest, ".[") {
		if step == '.' {
			v = b.Attr(v, takeName())
			continue
		}
		var key string
		key, rest, _ = strings.Cut(rest, "]")
		if index, err := strconv.ParseUint(key, 10, 31); err == nil {
			v = b.Item(v, int(index))
		} else {
			v = b.Item(v, key)
		}
	}
	if takeByte(&rest, "!") != 0 {
		v = convert(v, takeByte(&rest, "sra"))
	}
	if rest != "" && takeByte(&rest, ":") == 0 {
		Fail("the format has a field that ends in %q", rest)
	}
	text := FormatValue(v, b.expand(rest, depth+1))
	if b.escape && !IsMarkup(v) {
		return string(Escape(text))
	}
	return text
}

func (b *braceFormatter) argument(name string) Value {
	index := b.counted
	if name == "" {
		b.counted++
	} else if number, err := strconv.ParseUint(name, 10, 31); err == nil {
		index = int(number)
		b.numbered = true
	} else {
		return namedField(b.named, name)
	}
	if b.numbered && b.counted > 0 {
		Fail("the format mixes numbered and unnumbered fields")
	}
	if index >= len(b.args) {
		Fail("the format has more fields than it was given values")
	}
	return b.args[index]
}

func namedField(named *value.Dict, name string) Value {
	found, ok := named.Get(name)
	if !ok {
		Fail("the format was given no value for %q%s", name, source.Suggest(name, named.Names()))
	}
	return found
}

// parseSpec reads [[fill]align][sign][#][0][width][grouping][.precision][verb].
func parseSpec(text string, isNumber bool) (layout spec, ok bool) {
	const aligns = "<>^="
	if _, size := utf8.DecodeRuneInString(text); size < len(text) && strings.IndexByte(aligns, text[size]) >= 0 {
		layout.fill, text = text[:size], text[size:]
	}
	layout.align = takeByte(&text, aligns)
	if sign := takeByte(&text, "+- "); sign == '+' || sign == ' ' {
		layout.sign = string(sign)
	}
	layout.alternate = takeByte(&text, "#") != 0
	if layout.fill == "" && takeByte(&text, "0") != 0 {
		layout.fill = "0"
		if layout.align == 0 && isNumber {
			layout.align = '='
		}
	}
	layout.fill = cmp.Or(layout.fill, " ")
	layout.width, _ = takeNumber(&text)
	if grouping := takeByte(&text, ",_"); grouping != 0 {
		layout.grouping = string(grouping)
	}
	layout.precision = -1
	ok = true
	if takeByte(&text, ".") != 0 {
		layout.precision, ok = takeNumber(&text)
	}
	layout.verb = takeByte(&text, "sbcdoxXneEfFgG%")
	return layout, ok && text == ""
}

// FormatValue is format(v, text).
func FormatValue(v Value, text string) string {
	if text == "" {
		return value.Str(v)
	}
	number, isNumber := Float(v)
	whole, isWhole := Big(v)
	layout, ok := parseSpec(text, isNumber)
	verbIn := func(verbs string) bool { return layout.verb == 0 || strings.IndexByte(verbs, layout.verb) >= 0 }
	switch {
	case !ok, layout.grouping == "," && !verbIn("deEfFgG%"):
	case IsText(v) && verbIn("s") && layout.align != '=' && layout.sign+layout.grouping == "" && !layout.alternate:
		return layout.layOutText(value.Str(v))
	case isWhole && layout.verb == 'c':
		return layout.layOutNumber(false, "", "", character(v))
	case isWhole && verbIn("bdoxXn"):
		if layout.precision < 0 {
			return layout.layOutInt(whole)
		}
	case isNumber && verbIn("eEfFgGn%"):
		return layout.layOutFloat(number)
	}
	Defined(v)
	panic(Errorf("cannot format a value of type %s as %q", value.TypeName(v), text))
}
