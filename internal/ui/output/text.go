package output

import (
	"bytes"
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"brine/internal/lang/value"
)

// safe makes untrusted text harmless to a terminal, unless the settings say not to.
func (p *printer) safe(text string) string {
	if !p.StripColors {
		return text
	}
	return Printable(text)
}

// Printable replaces the control characters of text with "?", except newlines and tabs.
func Printable(text string) string {
	if value.IsPlainASCII(text) {
		return text
	}
	return strings.Map(func(char rune) rune { // It also replaces bytes that are not UTF-8.
		if unicode.IsControl(char) && char != '\n' && char != '\t' {
			return '?'
		}
		return char
	}, strings.ReplaceAll(text, "\r\n", "\n"))
}

// show is the safe text of any value.
func (p *printer) show(v value.Value) string {
	if text, ok := asText(v); ok {
		return p.safe(text)
	}
	return p.safe(value.Str(v))
}

// asText also takes bytes that spell text.
func asText(v value.Value) (string, bool) {
	if data, ok := v.(value.Bytes); ok {
		return string(data), utf8.ValidString(string(data))
	}
	text, ok := v.(string)
	return text, ok
}

func isSpace(char rune) bool {
	return unicode.IsSpace(char) || 0x1c <= char && char <= 0x1f
}

// trimEnd removes white space from the end of what was written since start.
func (p *printer) trimEnd(start int) {
	p.out = p.out[:start+len(bytes.TrimRightFunc(p.out[start:], isSpace))]
}

func isLineEnd(char rune) bool {
	return '\n' <= char && char <= '\r' || 0x1c <= char && char <= 0x1e || char == 0x85 || char == 0x2028 || char == 0x2029
}

// lines yields each line and its ending, as Python's splitlines divides them.
func lines(text string) iter.Seq2[string, string] {
	return func(yield func(line, ending string) bool) {
		for text != "" {
			end := strings.IndexFunc(text, isLineEnd)
			if end < 0 {
				end = len(text)
			}
			_, size := utf8.DecodeRuneInString(text[end:])
			if strings.HasPrefix(text[end:], "\r\n") {
				size = 2
			}
			if !yield(text[:end], text[end:end+size]) {
				return
			}
			text = text[end+size:]
		}
	}
}

func width(text string) int {
	return utf8.RuneCountInString(text)
}

func spaces(count int) string {
	value.CheckText(count)
	return strings.Repeat(" ", max(count, 0))
}

func alignRight(text string, size int) string {
	return spaces(size-width(text)) + text
}

func alignLeft(text string, size int) string {
	return text + spaces(size-width(text))
}

// sorted orders entries by their keys, or by the text of their keys where those have no order.
func sorted(dict *value.Dict) []value.Entry {
	entries, err := dict.SortedEntries()
	if err != nil {
		entries = slices.Clone(entries)
		slices.SortStableFunc(entries, func(a, b value.Entry) int { return strings.Compare(value.Str(a.Key), value.Str(b.Key)) })
	}
	return entries
}
