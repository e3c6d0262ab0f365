package py

import (
	"encoding/hex"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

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

// codec is an encoding. One that is neither UTF-8 nor UTF-16 has a byte for each character up to highest.
type codec struct {
	highest rune
	// wide is set for UTF-16, in little-endian order.
	wide bool
	mark string
}

func findCodec(name string) codec {
	switch strings.NewReplacer("-", "", "_", "").Replace(strings.ToLower(name)) {
	case "utf8":
		return codec{highest: unicode.MaxRune}
	case "ascii", "usascii":
		return codec{highest: unicode.MaxASCII}
	case "latin1", "iso88591":
		return codec{highest: unicode.MaxLatin1}
	case "utf16le":
		return codec{highest: unicode.MaxRune, wide: true}
	case "utf16":
		return codec{highest: unicode.MaxRune, wide: true, mark: "\xff\xfe"}
	}
	panic(Errorf("the encoding %q is not supported; use utf-8, ascii, latin-1, utf-16 or utf-16-le", name))
}

// Encode is str.encode.
func Encode(text, encoding, onError string) value.Bytes {
	target := findCodec(encoding)
	data := []byte(target.mark)
	for _, char := range text {
		switch {
		case target.wide:
			for _, unit := range utf16.AppendRune(nil, char) {
				data = append(data, byte(unit), byte(unit>>8))
			}
		case target.highest == unicode.MaxRune:
			return value.Bytes(text)
		case char <= target.highest:
			data = append(data, byte(char))
		case onError == "replace":
			data = append(data, '?')
		case onError == "xmlcharrefreplace":
			data = fmt.Appendf(data, "&#%d;", char)
		case onError == "backslashreplace":
			data = append(data, escapeNonASCII(string(char))...)
		case onError != "ignore":
			Fail("%q cannot be encoded as %s", char, encoding)
		}
	}
	return value.Bytes(data)
}

func decode(data, encoding, onError string) string {
	origin := findCodec(encoding)
	if data = strings.TrimPrefix(data, origin.mark); origin.wide && len(data)%2 == 0 {
		units := make([]uint16, len(data)/2)
		for i := range units {
			units[i] = uint16(data[2*i]) | uint16(data[2*i+1])<<8
		}
		return string(utf16.Decode(units))
	}
	var text strings.Builder
	for data != "" {
		char, size := rune(data[0]), 1
		valid := char <= origin.highest && !origin.wide
		if origin.highest == unicode.MaxRune && valid {
			char, size = utf8.DecodeRuneInString(data)
			valid = char != utf8.RuneError || size > 1
		}
		switch data = data[size:]; {
		case valid:
			text.WriteRune(char)
		case onError == "replace":
			text.WriteRune(utf8.RuneError)
		case onError != "ignore":
			Fail("the bytes are not valid %s", encoding)
		}
	}
	return text.String()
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
