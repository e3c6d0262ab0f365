package output

import (
	"strings"

	"brine/internal/lang/value"
)

const prettyWidth = 80

func (p *printer) pprint(data value.Value) error {
	step, ok := p.Indent.(int)
	if !ok || step < 0 {
		step = 1
	}
	p.write(p.safe(pretty(data, step)))
	return nil
}

// pretty is Python's pprint.pformat.
func pretty(data value.Value, step int) string {
	layout := prettyLayout{step: step}
	layout.value(sortedCopy(data), 0, 0, true)
	return layout.out.String()
}

func sortedCopy(data value.Value) value.Value {
	if dict, ok := data.(*value.Dict); ok {
		dict = dict.Peek()
		copied := value.NewDict(dict.Len())
		for _, entry := range sorted(dict) {
			copied.Set(entry.Key, sortedCopy(entry.Value))
		}
		return copied
	}
	items, ok := value.Items(data)
	if !ok {
		return data
	}
	copied := make(value.Tuple, len(items))
	for i, item := range items {
		copied[i] = sortedCopy(item)
	}
	if _, isTuple := data.(value.Tuple); isTuple {
		return copied
	}
	return value.NewList(copied...)
}

type prettyLayout struct {
	out  strings.Builder
	step int
}

// value writes data from a column, leaving room after it for the brackets and comma that follow.
func (l *prettyLayout) value(data value.Value, column, reserved int, outermost bool) {
	value.CheckText(l.out.Len())
	flat := value.Repr(data)
	if width(flat) <= prettyWidth-column-reserved || !value.Truthy(data) {
		l.out.WriteString(flat)
		return
	}
	switch data := data.(type) {
	case *value.Dict:
		entries := data.Entries()
		l.members("{", "}", len(entries), column, reserved, func(i, column, reserved int) {
			key := value.Repr(entries[i].Key) + ": "
			l.out.WriteString(key)
			l.value(entries[i].Value, column+width(key), reserved, false)
		})
	case *value.List:
		l.items("[", "]", data.Items, column, reserved)
	case value.Tuple:
		closer := ")"
		if len(data) == 1 {
			closer = ",)"
		}
		l.items("(", closer, data, column, reserved)
	case string:
		l.text(data, column, reserved, outermost)
	default:
		l.out.WriteString(flat)
	}
}

func (l *prettyLayout) items(opener, closer string, items []value.Value, column, reserved int) {
	l.members(opener, closer, len(items), column, reserved, func(i, column, reserved int) {
		l.value(items[i], column, reserved, false)
	})
}

func (l *prettyLayout) members(opener, closer string, size, column, reserved int, write func(i, column, reserved int)) {
	l.out.WriteString(alignLeft(opener, l.step))
	column += l.step
	for i := range size - 1 {
		write(i, column, len(","))
		l.out.WriteString(",\n" + spaces(column))
	}
	write(size-1, column, reserved+len(closer))
	l.out.WriteString(closer)
}

// text writes a long string as several, one under the other.
func (l *prettyLayout) text(text string, column, reserved int, outermost bool) {
	if outermost {
		column, reserved = column+len("("), reserved+len(")")
	}
	var parts []string
	left := len(text)
	for line, ending := range lines(text) {
		part := ""
		for _, word := range words(line + ending) {
			room := prettyWidth - column
			if left -= len(word); left == 0 {
				room -= reserved
			}
			if part != "" && width(value.Repr(part+word)) > room {
				parts, part = append(parts, value.Repr(part)), ""
			}
			part += word
		}
		parts = append(parts, value.Repr(part))
	}
	value.CheckText(len(parts) * column)
	joined := strings.Join(parts, "\n"+spaces(column))
	if outermost && len(parts) > 1 {
		joined = "(" + joined + ")"
	}
	l.out.WriteString(joined)
}

// words divides text after each run of white space.
func words(text string) []string {
	var found []string
	start, afterSpace := 0, false
	for i, char := range text {
		if afterSpace && !isSpace(char) {
			found, start = append(found, text[start:i]), i
		}
		afterSpace = isSpace(char)
	}
	return append(found, text[start:])
}
