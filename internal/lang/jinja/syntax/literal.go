package syntax

import (
	"math/big"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"brine/internal/lang/value"
)

const (
	decimalDigits = "0123456789"
	// Python refuses longer numbers too.
	maxDigits = 4300
)

// lexToken reads one name, literal or sign.
func (l *lexer) lexToken() token {
	start := l.offset
	char, _ := utf8.DecodeRuneInString(l.rest())
	switch {
	case char >= '0' && char <= '9':
		number := l.lexNumber()
		return token{kind: numberToken, offset: start, text: l.text[start:l.offset], number: number}
	case char == '_' || unicode.IsLetter(char):
		l.offset = len(l.text) - len(strings.TrimLeftFunc(l.rest(), IsNameChar))
		return token{kind: nameToken, offset: start, text: l.text[start:l.offset]}
	case char == '"' || char == '\'':
		return token{kind: stringToken, offset: start, text: l.lexString(byte(char))}
	case l.skip("//") || l.skip("**") || l.skip("==") || l.skip("!=") || l.skip("<=") || l.skip(">="):
	case strings.ContainsRune("+-*/%~[](){}<>=.:|,;", char):
		l.offset++
	default:
		fail(l.file, start, "unexpected character %q", char)
	}
	return token{kind: signToken, offset: start, text: l.text[start:l.offset]}
}

// IsNameChar reports whether char may be part of a name.
func IsNameChar(char rune) bool {
	return char == '_' || unicode.IsLetter(char) || unicode.IsDigit(char) || unicode.IsMark(char)
}

// digitsEnd returns the end of a run of digits that single underscores may separate.
func digitsEnd(text string, from int, digits string) int {
	end := from
	for i := from; i < len(text); i++ {
		if strings.IndexByte(digits, text[i]) >= 0 {
			end = i + 1
		} else if text[i] != '_' || i != end {
			break
		}
	}
	return end
}

// floatEnd returns the length of the float that text starts with, or 0.
func floatEnd(text string) int {
	whole := digitsEnd(text, 0, decimalDigits)
	end := whole
	part := func(markers ...string) {
		for _, marker := range markers {
			after, found := strings.CutPrefix(text[end:], marker)
			if found && after != "" && after[0] >= '0' && after[0] <= '9' {
				end = digitsEnd(text, end+len(marker), decimalDigits)
				return
			}
		}
	}
	part(".")
	part("e", "e+", "e-", "E", "E+", "E-")
	if end == whole {
		return 0
	}
	return end
}

func integerEnd(text string) int {
	if text[0] != '0' {
		return digitsEnd(text, 0, decimalDigits)
	}
	var digits string
	switch strings.ToLower(text[:min(2, len(text))]) {
	case "0b":
		digits = "01"
	case "0o":
		digits = "01234567"
	case "0x":
		digits = decimalDigits + "abcdefABCDEF"
	}
	if end := digitsEnd(text, 2, digits); end > 2 {
		return end
	}
	return digitsEnd(text, 0, "0")
}

func (l *lexer) lexNumber() value.Value {
	text := l.rest()
	// After a dot, as in a.0.1, digits are an index.
	if end := floatEnd(text); end > 0 && l.text[l.offset-1] != '.' {
		l.offset += end
		number, _ := strconv.ParseFloat(strings.ReplaceAll(text[:end], "_", ""), 64) // Out of range is infinity.
		return number
	}
	end := integerEnd(text)
	if end > maxDigits {
		fail(l.file, l.offset, "this number has more than %d digits", maxDigits)
	}
	if end < len(text) && text[0] == '0' && text[end] >= '0' && text[end] <= '9' {
		fail(l.file, l.offset, "a number cannot start with 0; quote it, or write 0o for octal")
	}
	l.offset += end
	number, _ := new(big.Int).SetString(text[:end], 0)
	return value.FromBig(number)
}

func (l *lexer) lexString(quote byte) string {
	start := l.offset
	var text strings.Builder
	for l.offset++; l.offset < len(l.text); {
		char := l.text[l.offset]
		l.offset++
		switch {
		case char == quote:
			return text.String()
		case char == '\n':
			text.WriteString(l.Newline)
		case char == '\\' && l.offset < len(l.text):
			text.WriteString(l.lexEscape())
		default:
			text.WriteByte(char)
		}
	}
	fail(l.file, start, "this string is never closed")
	return ""
}

// lexEscape reads what follows a backslash. An escape that Python does not know keeps the backslash.
func (l *lexer) lexEscape() string {
	const letters, meanings = `abfnrtv\'"`, "\a\b\f\n\r\t\v\\'\""
	char := l.text[l.offset]
	if index := strings.IndexByte(letters, char); index >= 0 {
		l.offset++
		return meanings[index : index+1]
	}
	if index := strings.IndexByte("xuU", char); index >= 0 {
		size := 2 << index
		digits := l.text[l.offset+1 : min(l.offset+1+size, len(l.text))]
		code, err := strconv.ParseUint(digits, 16, 32)
		if err != nil || len(digits) < size || code > unicode.MaxRune {
			fail(l.file, l.offset-1, `\%c must be followed by %d hexadecimal digits; write \\ for a backslash`, char, size)
		}
		l.offset += 1 + size
		return string(rune(code))
	}
	if char == 'N' {
		fail(l.file, l.offset-1, `\N{name} is not supported; write \u and the character's code, or \\ for a backslash`)
	}
	if l.skip("\n") {
		return ""
	}
	code := rune(0)
	from := l.offset
	for l.offset < min(from+3, len(l.text)) && l.text[l.offset] >= '0' && l.text[l.offset] <= '7' {
		code = code*8 + rune(l.text[l.offset]-'0')
		l.offset++
	}
	if l.offset == from {
		return `\`
	}
	return string(code)
}
