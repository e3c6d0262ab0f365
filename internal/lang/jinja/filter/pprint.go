package filter

import (
	"strings"
	"unicode/utf8"

	"brine/internal/lang/jinja/py"
	"brine/internal/lang/value"
)

const pageWidth = 80

// prettyPrint is Python's pprint.pformat: repr() with sorted keys, and an item a line where one line is too long.
func prettyPrint(v Value) string {
	var walk value.Walk
	return layOut(sortedCopy(v, &walk), 0, 0)
}

func sortedCopy(v Value, walk *value.Walk) Value {
	dict, isDict := v.(*value.Dict)
	items, isSequence := value.Items(v)
	if !isDict && !isSequence {
		return v
	}
	walk.Enter(dict.Len() + len(items))
	defer walk.Leave()
	if isSequence {
		copied := mapItems(items, func(item Value) Value { return sortedCopy(item, walk) })
		if is[value.Tuple](v) {
			return value.Tuple(copied.Items)
		}
		return copied
	}
	sorted := value.NewDict(dict.Len())
	entries, _ := dict.SortedEntries() // Keys that have no order stay as they are.
	for _, entry := range entries {
		sorted.Set(entry.Key, sortedCopy(entry.Value, walk))
	}
	return sorted
}

// layOut prints v starting at a column, leaving room for the closing signs that follow it.
func layOut(v Value, column, closing int) string {
	flat := value.Repr(v)
	if utf8.RuneCountInString(flat) <= pageWidth-column-closing {
		return flat
	}
	lines := func(open, end string, count int, line func(index, closing int) string) string {
		index := -1
		return open + py.Join(make([]bool, count), ",\n"+py.Repeat(" ", column+1), func(bool) string {
			index++
			if index == count-1 {
				return line(index, closing+len(end))
			}
			return line(index, 1)
		}) + end
	}
	switch v := v.(type) {
	case *value.Dict:
		return lines("{", "}", v.Len(), func(index, closing int) string {
			key := value.Repr(v.Entries()[index].Key) + ": "
			return key + layOut(v.Entries()[index].Value, column+1+utf8.RuneCountInString(key), closing)
		})
	case *value.List, value.Tuple:
		items := py.Items(v)
		end := flat[len(flat)-1:]
		if len(items) == 1 && end == ")" {
			end = ",)"
		}
		return lines(flat[:1], end, len(items), func(index, closing int) string { return layOut(items[index], column+1, closing) })
	case string:
		return layOutText(v, column, closing)
	}
	return flat
}

// layOutText breaks text into adjacent literals, after line ends and between words.
func layOutText(text string, column, closing int) string {
	outermost := column == 0
	if outermost {
		column, closing = 1, 1
	}
	var parts []string
	lines := py.SplitLines(text, true)
	for i, line := range lines {
		start := 0
		for end := 0; end < len(line); {
			rest := strings.TrimLeftFunc(line[end:], func(char rune) bool { return !py.IsSpace(char) })
			next, room := len(line)-len(strings.TrimLeftFunc(rest, py.IsSpace)), pageWidth-column
			if i == len(lines)-1 && next == len(line) {
				room -= closing
			}
			if end > start && utf8.RuneCountInString(value.Repr(line[start:next])) > room {
				parts = append(parts, line[start:end])
				start = end
			}
			end = next
		}
		parts = append(parts, line[start:])
	}
	if len(parts) <= 1 {
		return value.Repr(text)
	}
	joined := py.Join(parts, "\n"+py.Repeat(" ", column), func(part string) string { return value.Repr(part) })
	if outermost {
		return "(" + joined + ")"
	}
	return joined
}
