package py

import (
	"encoding/hex"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"brine/internal/lang/charset"
	"brine/internal/lang/value"
)

func bytesMethods(text Table) Table {
	methods := derivedMethods(text, func(c *Call) {
		for i, arg := range c.Args {
			c.Args[i] = mapText(arg, func(v Value) Value {
				if data, ok := v.(value.Bytes); ok {
					return string(data)
				}
				if IsText(v) {
					Fail("%s of bytes needs bytes, not text", c.Name)
				}
				return v
			})
		}
	})
	delete(methods, "encode")
	delete(methods, "format")
	methods["hex"] = func(c *Call) Value { return hex.EncodeToString([]byte(c.NeedBytes(c.Self))) }
	methods["decode"] = func(c *Call) Value {
		return decode(c.NeedBytes(c.Self), c.TextOr("encoding", "utf-8"), c.TextOr("errors", "strict"))
	}
	return methods
}

// Encode is str.encode.
func Encode(text, encoding, onError string) value.Bytes {
	return value.Bytes(Must(charset.Encode(text, encoding, onError)))
}

func decode(data, encoding, onError string) string {
	const invalid = string(utf8.RuneError)
	text := Must(charset.Decode(data, encoding))
	switch {
	case onError == "replace":
	case onError == "ignore":
		return strings.ReplaceAll(text, invalid, "")
	case strings.Count(text, invalid) > strings.Count(data, invalid) || (strings.HasSuffix(strings.ToLower(encoding), "ascii") && !isASCII(text)):
		Fail("the bytes are not valid %s", encoding)
	}
	return text
}

// escapeNonASCII turns the result of repr() into that of ascii().
func escapeNonASCII(text string) string {
	var escaped []byte
	for _, char := range text {
		switch {
		case char <= unicode.MaxASCII:
			escaped = append(escaped, byte(char))
		case char <= unicode.MaxLatin1:
			escaped = fmt.Appendf(escaped, `\x%02x`, char)
		case char <= 0xffff:
			escaped = fmt.Appendf(escaped, `\u%04x`, char)
		default:
			escaped = fmt.Appendf(escaped, `\U%08x`, char)
		}
	}
	return string(escaped)
}
