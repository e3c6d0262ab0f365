package yaml

import (
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"brine/internal/lang/value"
)

// As in Python. Converting a longer number takes time that grows with its square.
const maxDigits = 4300

func keyword(text string) (value.Value, bool) {
	switch text {
	case "", "~", "null", "Null", "NULL":
		return nil, true
	case "true", "True", "TRUE", "yes", "Yes", "YES", "on", "On", "ON":
		return true, true
	case "false", "False", "FALSE", "no", "No", "NO", "off", "Off", "OFF":
		return false, true
	}
	return nil, false
}

func isDigit(char byte) bool {
	return '0' <= char && char <= '9'
}

// cutDigits removes the digits and underscores that text starts with.
func cutDigits(text string) (digits, rest string) {
	size := 0
	for size < len(text) && (isDigit(text[size]) || text[size] == '_') {
		size++
	}
	return text[:size], text[size:]
}

func cutSign(text string) (sign, rest string) {
	if text != "" && (text[0] == '-' || text[0] == '+') {
		return text[:1], text[1:]
	}
	return "", text
}

func consistsOf(text, allowed string) bool {
	return text != "" && strings.Trim(text, allowed) == ""
}

// isNumber reports whether a plain scalar is an integer or a float of YAML 1.1.
func isNumber(text string) bool {
	sign, text := cutSign(text)
	switch {
	case text == "" || !isDigit(text[0]) && text[0] != '.':
		return false
	case text == ".inf" || text == ".Inf" || text == ".INF":
		return true
	case text[0] == '.':
		return sign == "" && (text == ".nan" || text == ".NaN" || text == ".NAN" || len(text) > 1 && isDigit(text[1]) && isFraction(text))
	case strings.HasPrefix(text, "0x"):
		return consistsOf(text[2:], "0123456789abcdefABCDEF_")
	case strings.HasPrefix(text, "0b"):
		return consistsOf(text[2:], "01_")
	}
	whole, rest := cutDigits(text)
	if rest == "" {
		return whole[0] != '0' || !strings.ContainsAny(whole, "89")
	}
	if rest[0] != ':' {
		return isFraction(rest)
	}
	places, fraction, isFloat := strings.Cut(rest[1:], ".")
	for place := range strings.SplitSeq(places, ":") {
		if !consistsOf(place, "0123456789") || len(place) > 2 || len(place) == 2 && place[0] > '5' {
			return false
		}
	}
	_, rest = cutDigits(fraction)
	return rest == "" && (isFloat || whole[0] != '0')
}

// isFraction matches a point, any digits, and perhaps an exponent, which needs its sign.
func isFraction(text string) bool {
	_, rest := cutDigits(text[1:])
	if text[0] != '.' || rest == "" {
		return text[0] == '.'
	}
	sign, exponent := cutSign(rest[1:])
	return (rest[0] == 'e' || rest[0] == 'E') && sign != "" && consistsOf(exponent, "0123456789")
}

func parseNumber(text string) (value.Value, error) {
	if strings.Contains(text, ".") {
		return parseFloat(text)
	}
	return parseInt(text)
}

var errNotNumber = errors.New("this looks like a number but is not one; if it is text, put it in quotes")

func parseInt(text string) (value.Value, error) {
	if len(text) > maxDigits {
		return nil, fmt.Errorf("a number has more than %d digits; if it is text, put it in quotes", maxDigits)
	}
	// Salt drops leading zeros so that the file mode 0644 is 644. After a sign they still mean octal.
	if strings.HasPrefix(text, "0") && !strings.HasPrefix(text, "0x") && !strings.HasPrefix(text, "0b") {
		text = strings.TrimLeft(text, "0")
		if text == "" {
			return 0, nil
		}
	}
	text = strings.ReplaceAll(text, "_", "")
	if number, err := strconv.ParseInt(text, 0, 0); err == nil {
		return int(number), nil
	}
	sign, digits := cutSign(text)
	total := new(big.Int)
	base := 0
	for place := range strings.SplitSeq(digits, ":") {
		number, ok := new(big.Int).SetString(place, base)
		if !ok {
			return nil, errNotNumber
		}
		total.Mul(total, big.NewInt(60)).Add(total, number)
		base = 10
	}
	if sign == "-" {
		total.Neg(total)
	}
	return value.FromBig(total), nil
}

func parseFloat(text string) (value.Value, error) {
	sign, digits := cutSign(strings.ToLower(strings.ReplaceAll(text, "_", "")))
	if digits == ".inf" || digits == ".nan" {
		digits = digits[1:]
	}
	total, weight := 0.0, 1.0
	for places := strings.Split(digits, ":"); len(places) > 0; places = places[:len(places)-1] {
		number, err := strconv.ParseFloat(places[len(places)-1], 64)
		if errors.Is(err, strconv.ErrSyntax) {
			return nil, errNotNumber
		}
		total += float64(number * weight)
		weight *= 60
	}
	if sign == "-" {
		total = -total
	}
	return total, nil
}

var timestampPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\d{4}-(\d\d-\d\d|\d\d?-\d\d?([Tt]|[ \t]+)\d\d?:\d\d:\d\d(\.\d*)?([ \t]*(Z|[-+]\d\d?(:\d\d)?))?)$`)
})

// readsAsText reports whether any YAML 1.1 loader takes text without quotes for a string.
func readsAsText(text string) bool {
	if _, ok := keyword(text); ok || isNumber(text) || text == "<<" || text == "=" {
		return false
	}
	return len(text) < 5 || text[4] != '-' || !isDigit(text[0]) || !timestampPattern().MatchString(text)
}
