package value

import (
	"bytes"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Str is Python's str().
func Str(v Value) string {
	switch v := v.(type) {
	case string:
		return v
	case int:
		return strconv.Itoa(v)
	case Object:
		return v.Str()
	}
	return Repr(v)
}

// Repr is Python's repr().
func Repr(v Value) string {
	var walk Walk
	return string(appendRepr(nil, v, &walk))
}

func appendRepr(out []byte, v Value, walk *Walk) []byte {
	CheckText(len(out))
	switch v := v.(type) {
	case nil:
		return append(out, "None"...)
	case bool:
		if v {
			return append(out, "True"...)
		}
		return append(out, "False"...)
	case int:
		return strconv.AppendInt(out, int64(v), 10)
	case *big.Int:
		return v.Append(out, 10)
	case float64:
		return AppendFloat(out, v)
	case string:
		return appendQuoted(out, v, false)
	case Bytes:
		return appendQuoted(append(out, 'b'), string(v), true)
	case *List:
		return append(appendItems(append(out, '['), v.Items, walk), ']')
	case Tuple:
		out = appendItems(append(out, '('), v, walk)
		if len(v) == 1 {
			out = append(out, ',')
		}
		return append(out, ')')
	case *Dict:
		return append(appendEntries(append(out, '{'), v.Peek().Entries(), walk), '}')
	case Object:
		return append(out, v.Repr()...)
	}
	return fmt.Appendf(out, "<%T>", v)
}

func appendItems(out []byte, items []Value, walk *Walk) []byte {
	walk.Enter(len(items))
	for i, item := range items {
		if i > 0 {
			out = append(out, ", "...)
		}
		out = appendRepr(out, item, walk)
	}
	walk.Leave()
	return out
}

func appendEntries(out []byte, entries []Entry, walk *Walk) []byte {
	walk.Enter(len(entries))
	for i, entry := range entries {
		if i > 0 {
			out = append(out, ", "...)
		}
		out = append(appendRepr(out, entry.Key, walk), ": "...)
		out = appendRepr(out, entry.Value, walk)
	}
	walk.Leave()
	return out
}

// AppendFloat appends number as Python prints it: 1.0, 1e+16, 1e-05, inf.
func AppendFloat(out []byte, number float64) []byte {
	size := math.Abs(number)
	switch {
	case math.IsNaN(number):
		return append(out, "nan"...)
	case math.IsInf(number, 1):
		return append(out, "inf"...)
	case math.IsInf(number, -1):
		return append(out, "-inf"...)
	case size != 0 && (size < 1e-4 || size >= 1e16):
		return strconv.AppendFloat(out, number, 'e', -1, 64)
	}
	start := len(out)
	out = strconv.AppendFloat(out, number, 'f', -1, 64)
	if bytes.IndexByte(out[start:], '.') < 0 {
		out = append(out, ".0"...)
	}
	return out
}

func appendQuoted(out []byte, text string, binary bool) []byte {
	quote := '\''
	if strings.Contains(text, "'") && !strings.Contains(text, `"`) {
		quote = '"'
	}
	out = append(out, byte(quote))
	for len(text) > 0 {
		char, size := utf8.DecodeRuneInString(text)
		if text[0] >= utf8.RuneSelf && (binary || size == 1) {
			out = fmt.Appendf(out, `\x%02x`, text[0])
			size = 1
		} else {
			out = appendEscaped(out, char, quote)
		}
		text = text[size:]
	}
	return append(out, byte(quote))
}

func appendEscaped(out []byte, char, quote rune) []byte {
	switch {
	case char == quote || char == '\\':
		return append(out, '\\', byte(char))
	case char == '\n':
		return append(out, `\n`...)
	case char == '\r':
		return append(out, `\r`...)
	case char == '\t':
		return append(out, `\t`...)
	case unicode.IsPrint(char):
		return utf8.AppendRune(out, char)
	case char <= 0xff:
		return fmt.Appendf(out, `\x%02x`, char)
	case char <= 0xffff:
		return fmt.Appendf(out, `\u%04x`, char)
	}
	return fmt.Appendf(out, `\U%08x`, char)
}

// IsPlainASCII reports whether text is one line of printable ASCII, as most is.
func IsPlainASCII(text string) bool {
	for i := range len(text) {
		if text[i] < ' ' || text[i] > '~' {
			return false
		}
	}
	return true
}
