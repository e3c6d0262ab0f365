package py

import (
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"brine/internal/lang/value"
)

// spec says how to lay out one value, for both % and str.format.
type spec struct {
	fill      string
	align     byte // '<', '>', '^', '=' (between the sign and the digits) or 0
	sign      string
	alternate bool
	width     int
	grouping  string
	precision int // -1 if not given
	verb      byte
}

// takeNumber reads the digits that text starts with.
func takeNumber(text *string) (int, bool) {
	rest := strings.TrimLeft(*text, "0123456789")
	digits := (*text)[:len(*text)-len(rest)]
	*text = rest
	number, _ := strconv.Atoi(digits) // Out of range gives the largest int, which CheckText refuses.
	return CheckText(number), digits != ""
}

// takeByte reads the first byte of text if it is one of choices.
func takeByte(text *string, choices string) byte {
	if *text == "" || strings.IndexByte(choices, (*text)[0]) < 0 {
		return 0
	}
	first := (*text)[0]
	*text = (*text)[1:]
	return first
}

func (s spec) layOutText(text string) string {
	if s.precision >= 0 {
		text = text[:byteOffset(text, s.precision)]
	}
	return pad(text, s.width, s.align, s.fill)
}

// layOutNumber pads and groups a number. tail is what follows its whole digits.
func (s spec) layOutNumber(negative bool, prefix, digits, tail string) string {
	if negative {
		prefix = "-" + prefix
	} else {
		prefix = s.sign + prefix
	}
	if s.grouping != "" && digits != "" {
		width := 0
		if s.align == '=' && s.fill == "0" {
			width = s.width - len(prefix) - len(tail)
		}
		digits = s.group(digits, width)
	}
	switch s.align {
	case '=':
		return prefix + pad(digits+tail, s.width-len(prefix), '>', s.fill)
	case 0:
		s.align = '>'
	}
	return pad(prefix+digits+tail, s.width, s.align, s.fill)
}

// group separates thousands, adding zeros until the result has the given width.
func (s spec) group(digits string, width int) string {
	size := 3
	if strings.IndexByte("boxX", s.verb) >= 0 {
		size = 4
	}
	digits = pad(digits, width-(width-1)/(size+1), '>', "0")
	var grouped strings.Builder
	for i := range len(digits) {
		if i > 0 && (len(digits)-i)%size == 0 {
			grouped.WriteString(s.grouping)
		}
		grouped.WriteByte(digits[i])
	}
	return grouped.String()
}

func (s spec) layOutInt(number *big.Int) string {
	base, prefix := 10, ""
	switch s.verb {
	case 'b':
		base = 2
	case 'o':
		base = 8
	case 'x', 'X':
		base = 16
	}
	if s.alternate && base != 10 {
		prefix = "0" + string(s.verb)
	}
	digits := pad(strings.TrimPrefix(number.Text(base), "-"), s.precision, '>', "0")
	if s.verb == 'X' {
		digits = strings.ToUpper(digits)
	}
	return s.layOutNumber(number.Sign() < 0, prefix, digits, "")
}

func (s spec) layOutFloat(number float64) string {
	size := math.Abs(number)
	suffix := ""
	if s.verb == '%' {
		size *= 100
		suffix = "%"
	}
	text := value.Repr(size)
	if !math.IsInf(size, 0) && !math.IsNaN(size) && (s.verb != 0 || s.precision >= 0) {
		text = s.floatDigits(size)
	}
	if unicode.IsUpper(rune(s.verb)) {
		text = strings.ToUpper(text)
	}
	tail := strings.TrimLeft(text, "0123456789")
	digits := text[:len(text)-len(tail)]
	if s.alternate && digits != "" && !strings.HasPrefix(tail, ".") {
		tail = "." + tail
	}
	return s.layOutNumber(math.Signbit(number) && !math.IsNaN(number), "", digits, tail+suffix)
}

func (s spec) floatDigits(size float64) string {
	precision := s.precision
	if precision < 0 {
		precision = 6
	}
	switch s.verb {
	case 'f', 'F', '%':
		return strconv.FormatFloat(size, 'f', precision, 64)
	case 'e', 'E':
		return strconv.FormatFloat(size, 'e', precision, 64)
	}
	precision = max(precision, 1)
	mantissa, exponent, _ := strings.Cut(strconv.FormatFloat(size, 'e', precision-1, 64), "e")
	power, _ := strconv.Atoi(exponent)
	// With no verb, a fixed number keeps a digit after the point, and so gives way to an exponent sooner.
	exponent = "e" + exponent
	if power >= -4 && power < precision && (s.verb != 0 || power < precision-1) {
		mantissa = strconv.FormatFloat(size, 'f', precision-1-power, 64)
		exponent = ""
	}
	if !s.alternate && strings.Contains(mantissa, ".") {
		mantissa = strings.TrimSuffix(strings.TrimRight(mantissa, "0"), ".")
	}
	if s.verb == 0 && exponent == "" && !strings.Contains(mantissa, ".") {
		mantissa += ".0"
	}
	return mantissa + exponent
}

func character(v Value) string {
	if text, ok := Text(v); ok && utf8.RuneCountInString(text) == 1 {
		return text
	}
	code := NeedInt(v)
	if code < 0 || code > unicode.MaxRune {
		Fail("%d is not the code of a character", code)
	}
	return string(rune(code))
}

// convert applies !s, !r or !a.
func convert(v Value, conversion byte) string {
	switch conversion {
	case 'r':
		return value.Repr(v)
	case 'a':
		return escapeNonASCII(value.Repr(v))
	}
	return value.Str(v)
}
