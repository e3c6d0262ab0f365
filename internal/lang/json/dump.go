package json

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"brine/internal/lang/value"
)

const (
	escapeLetters = `"\bfnrt/`
	escapedChars  = "\"\\\b\f\n\r\t/"

	// A byte that is not UTF-8 is written as a lone surrogate, as Python's surrogateescape does,
	// so the output is always valid UTF-8 and Load gives the byte back.
	escapedByteBase = 0xdc00

	// streamedPart leaves a pipe, which holds 64 KiB, room for a whole part.
	streamedPart = 48 << 10
)

// DumpOptions are the arguments of json.dumps. The zero value gives what Salt's wrapper of it
// gives: one line, with a space after each comma and colon, and Unicode left as it is.
type DumpOptions struct {
	// Indent, if set, puts each member on its own line, with this many spaces a level.
	Indent      *int
	SortKeys    bool
	EnsureASCII bool
	// ItemSeparator and KeySeparator replace ", " and ": ".
	ItemSeparator, KeySeparator string
	// ReprObjects writes the repr() of a value that JSON has no form for, instead of failing.
	ReprObjects bool
}

// Compact returns the options for the shortest text.
func Compact() DumpOptions {
	return DumpOptions{ItemSeparator: ",", KeySeparator: ":"}
}

// Dump returns v as JSON.
func Dump(v value.Value, options DumpOptions) (string, error) {
	out, err := Append(nil, v, options)
	return string(out), err
}

// Append appends v as JSON to out.
func Append(out []byte, v value.Value, options DumpOptions) ([]byte, error) {
	w := writer{DumpOptions: options, out: out}
	return w.document(v)
}

// Stream writes v as JSON of any length, and returns the last part, which it has not written: all of a short text.
func Stream(to io.Writer, v value.Value, options DumpOptions) (rest []byte, err error) {
	w := writer{DumpOptions: options, stream: to}
	return w.document(v)
}

func (w *writer) document(v value.Value) (_ []byte, err error) {
	defer value.Recover(&err)
	if w.Indent != nil {
		w.ItemSeparator = cmp.Or(w.ItemSeparator, ",")
	}
	w.ItemSeparator = cmp.Or(w.ItemSeparator, ", ")
	w.KeySeparator = cmp.Or(w.KeySeparator, ": ")
	if err := w.value(v, 0); err != nil {
		return nil, err
	}
	return w.out, nil
}

type writer struct {
	DumpOptions
	out    []byte
	stream io.Writer
	walk   value.Walk
}

func (w *writer) value(v value.Value, depth int) error {
	if w.stream != nil && len(w.out) >= streamedPart {
		if _, err := w.stream.Write(w.out); err != nil {
			return err
		}
		w.out = w.out[:0]
	}
	value.CheckText(len(w.out))
	switch v := v.(type) {
	case string:
		w.string(v)
	case value.Bytes:
		w.string(string(v))
	case nil:
		w.out = append(w.out, "null"...)
	case bool:
		w.out = strconv.AppendBool(w.out, v)
	case int:
		w.out = strconv.AppendInt(w.out, int64(v), 10)
	case *big.Int:
		w.out = v.Append(w.out, 10)
	case float64:
		w.float(v)
	case *value.List:
		return w.list(v.Items, depth)
	case value.Tuple:
		return w.list(v, depth)
	case *value.Dict:
		return w.dict(v, depth)
	default:
		if !w.ReprObjects {
			return fmt.Errorf("a value of type %s cannot be written as JSON", value.TypeName(v))
		}
		w.string(value.Repr(v))
	}
	return nil
}

func (w *writer) float(number float64) {
	switch {
	case math.IsNaN(number):
		w.out = append(w.out, "NaN"...)
	case math.IsInf(number, 1):
		w.out = append(w.out, "Infinity"...)
	case math.IsInf(number, -1):
		w.out = append(w.out, "-Infinity"...)
	default:
		w.out = value.AppendFloat(w.out, number)
	}
}

func (w *writer) newLine(depth int) {
	if w.Indent == nil {
		return
	}
	value.CheckText(max(*w.Indent, *w.Indent*depth))
	w.out = append(w.out, '\n')
	const spaces = "                                "
	for left := *w.Indent * depth; left > 0; left -= len(spaces) {
		w.out = append(w.out, spaces[:min(left, len(spaces))]...)
	}
}

func (w *writer) startMember(index, depth int) {
	if index > 0 {
		w.out = append(w.out, w.ItemSeparator...)
	}
	w.newLine(depth + 1)
}

func (w *writer) close(closer byte, size, depth int) {
	if size > 0 {
		w.newLine(depth)
	}
	w.out = append(w.out, closer)
	w.walk.Leave()
}

func (w *writer) list(items []value.Value, depth int) error {
	w.walk.Enter(len(items))
	w.out = append(w.out, '[')
	for i, item := range items {
		w.startMember(i, depth)
		if err := w.value(item, depth+1); err != nil {
			return err
		}
	}
	w.close(']', len(items), depth)
	return nil
}

func (w *writer) dict(dict *value.Dict, depth int) (err error) {
	if dict.IsStored() {
		w.walk.Apart(func() { err = w.dict(dict.Peek(), depth) })
		return err
	}
	entries := dict.Entries()
	w.walk.Enter(len(entries))
	if w.SortKeys {
		entries, err = dict.SortedEntries()
		if err != nil {
			return fmt.Errorf("cannot sort the keys: %w", err)
		}
	}
	w.out = append(w.out, '{')
	for i, entry := range entries {
		w.startMember(i, depth)
		if err := w.key(entry.Key); err != nil {
			return err
		}
		w.out = append(w.out, w.KeySeparator...)
		if err := w.value(entry.Value, depth+1); err != nil {
			return err
		}
	}
	w.close('}', len(entries), depth)
	return nil
}

func (w *writer) key(key value.Value) error {
	switch key.(type) {
	case nil, bool, int, *big.Int, float64:
		w.out = append(w.out, '"')
		err := w.value(key, 0)
		w.out = append(w.out, '"')
		return err
	case value.Tuple:
		if !w.ReprObjects {
			return fmt.Errorf("the tuple %s cannot be a key in JSON", value.Repr(key))
		}
		key = value.Repr(key)
	}
	return w.value(key, 0)
}

func (w *writer) string(text string) {
	out := w.out
	copied := 0
	out = append(out, '"')
	for i := 0; i < len(text); {
		if char := text[i]; ' ' <= char && char < 0x7f && char != '"' && char != '\\' {
			i++
			continue
		}
		char, size := utf8.DecodeRuneInString(text[i:])
		invalid := char == utf8.RuneError && size == 1
		if invalid {
			char = escapedByteBase + rune(text[i])
		}
		if invalid || char < 0x7f || w.EnsureASCII {
			out = appendEscaped(append(out, text[copied:i]...), char)
			copied = i + size
		}
		i += size
	}
	out = append(out, text[copied:]...)
	out = append(out, '"')
	w.out = out
}

func appendEscaped(out []byte, char rune) []byte {
	const hex = "0123456789abcdef"
	if char > 0xffff {
		high, low := utf16.EncodeRune(char)
		return appendEscaped(appendEscaped(out, high), low)
	}
	if i := strings.IndexRune(escapedChars, char); i >= 0 {
		return append(out, '\\', escapeLetters[i])
	}
	return append(out, '\\', 'u', hex[char>>12], hex[char>>8&15], hex[char>>4&15], hex[char&15])
}
