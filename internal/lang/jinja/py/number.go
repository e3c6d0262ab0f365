package py

import (
	"errors"
	"math"
	"math/big"
	"strconv"
	"strings"

	"brine/internal/lang/value"
)

// Python refuses to read an integer with more digits.
const maxDigits = 4300

// Int returns v if it is an int or a bool.
func Int(v Value) (int, bool) {
	switch v := v.(type) {
	case int:
		return v, true
	case bool:
		if v {
			return 1, true
		}
		return 0, true
	}
	return 0, false
}

// NeedInt returns v, which must be an int or a bool.
func NeedInt(v Value) int {
	number, ok := Int(v)
	if !ok {
		Defined(v)
		if _, isBig := v.(*big.Int); isBig {
			Fail("the integer is too large to use here")
		}
		Fail("an integer is needed, not a value of type %s", value.TypeName(v))
	}
	return number
}

// Big returns v if it is an integer of any size. The caller must not change the result.
func Big(v Value) (*big.Int, bool) {
	if number, ok := Int(v); ok {
		return big.NewInt(int64(number)), true
	}
	number, ok := v.(*big.Int)
	return number, ok
}

// Float returns v if it is a number.
func Float(v Value) (float64, bool) {
	switch v := v.(type) {
	case float64:
		return v, true
	case *big.Int:
		number, _ := v.Float64()
		return number, true
	}
	number, ok := Int(v)
	return float64(number), ok
}

// NeedFloat returns v, which must be a number.
func NeedFloat(v Value) float64 {
	number, ok := Float(v)
	if !ok {
		Defined(v)
		Fail("a number is needed, not a value of type %s", value.TypeName(v))
	}
	return number
}

// Truncate drops the fraction of a number.
func Truncate(number float64) Value {
	if math.Abs(number) < 1<<62 {
		return int(number)
	}
	if math.IsInf(number, 0) || math.IsNaN(number) {
		Fail("%s is not an integer", value.Repr(number))
	}
	whole, _ := big.NewFloat(number).Int(nil)
	return value.FromBig(whole)
}

// ToInt is int(). It reports false where that fails.
func ToInt(v Value) (Value, bool) {
	if number, ok := v.(float64); ok {
		if math.IsInf(number, 0) || math.IsNaN(number) {
			return nil, false
		}
		return Truncate(number), true
	}
	if text, ok := textOrBytes(v); ok {
		return ParseInt(text, 10)
	}
	if number, ok := Int(v); ok {
		return number, true
	}
	Defined(v)
	_, ok := v.(*big.Int)
	return v, ok
}

// ToFloat is float(). It reports false where that fails.
func ToFloat(v Value) (float64, bool) {
	text, isText := textOrBytes(v)
	if !isText {
		Defined(v)
		return Float(v)
	}
	text, ok := withoutUnderscores(strings.ToLower(TrimSpace(text)), "0123456789")
	if text == "+nan" || text == "-nan" {
		return math.NaN(), true
	}
	number, err := strconv.ParseFloat(text, 64)
	return number, ok && !strings.Contains(text, "x") && (err == nil || errors.Is(err, strconv.ErrRange))
}

// withoutUnderscores reports false unless each underscore is between two digits.
func withoutUnderscores(text, digits string) (string, bool) {
	for i := range len(text) {
		if text[i] == '_' && (i == 0 || i == len(text)-1 ||
			strings.IndexByte(digits, text[i-1]) < 0 || strings.IndexByte(digits, text[i+1]) < 0) {
			return "", false
		}
	}
	return strings.ReplaceAll(text, "_", ""), true
}

// ParseInt is int(text, base). Base 0 goes by the prefix.
func ParseInt(text string, base int) (Value, bool) {
	if base == 10 {
		if number, err := strconv.Atoi(text); err == nil {
			return number, true
		}
	}
	text = strings.ToLower(TrimSpace(text))
	sign, digits := cutSign(text)
	if len(digits) > 2 && digits[0] == '0' {
		if prefixed := map[byte]int{'b': 2, 'o': 8, 'x': 16}[digits[1]]; prefixed != 0 && (base == 0 || base == prefixed) {
			base = prefixed
			digits = "0" + digits[2:]
		}
	}
	if base == 0 {
		base = 10
		if strings.HasPrefix(digits, "0") && strings.Trim(digits, "0_") != "" {
			return nil, false
		}
	}
	digits, ok := withoutUnderscores(digits, "0123456789abcdefghijklmnopqrstuvwxyz")
	if !ok || base < 2 || base > 36 || len(digits) > maxDigits || strings.ContainsAny(digits, "+-") {
		return nil, false
	}
	number, ok := new(big.Int).SetString(sign+digits, base)
	if !ok {
		return nil, false
	}
	return value.FromBig(number), true
}

func cutSign(text string) (sign, rest string) {
	if strings.HasPrefix(text, "-") || strings.HasPrefix(text, "+") {
		return text[:1], text[1:]
	}
	return "", text
}

// Round is round(number, digits): a tie goes to the even neighbour.
func Round(number Value, digits int) Value {
	// No float has digits further out than this.
	const farthest = 400
	digits = min(max(digits, -farthest), farthest)
	exact := new(big.Rat)
	whole, isWhole := Big(number)
	if isWhole {
		exact.SetInt(whole)
	} else if exact.SetFloat64(NeedFloat(number)) == nil {
		return number
	}
	scale, _ := new(big.Rat).SetString("1e" + strconv.Itoa(digits))
	exact.Mul(exact, scale)
	quotient, remainder := new(big.Int).DivMod(exact.Num(), exact.Denom(), new(big.Int))
	if side := remainder.Lsh(remainder, 1).Cmp(exact.Denom()); side > 0 || (side == 0 && quotient.Bit(0) == 1) {
		quotient.Add(quotient, big.NewInt(1))
	}
	exact.Quo(exact.SetInt(quotient), scale)
	if isWhole {
		return value.FromBig(exact.Num())
	}
	rounded, _ := exact.Float64()
	return math.Copysign(rounded, NeedFloat(number))
}

func intMethods() Table {
	return Table{"bit_length": func(c *Call) Value {
		number, _ := Big(c.Self)
		return number.BitLen()
	}}
}

func floatMethods() Table {
	return Table{"is_integer": func(c *Call) Value {
		return math.Mod(NeedFloat(c.Self), 1) == 0
	}}
}
