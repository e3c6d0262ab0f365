package py

import (
	"math"
	"math/big"
	"slices"
	"strings"

	"brine/internal/lang/value"
)

// Operator computes a binary operation.
type Operator func(r *Runtime, a, b Value) Value

// Arithmetic returns the operator with the given sign.
func Arithmetic(sign string) Operator {
	switch sign {
	case "+":
		return (*Runtime).Add
	case "-":
		return (*Runtime).subtract
	case "*":
		return (*Runtime).multiply
	case "%":
		return (*Runtime).Modulo
	}
	return func(r *Runtime, a, b Value) Value { return r.compute(sign, a, b) }
}

// Add is a + b.
func (r *Runtime) Add(a, b Value) Value {
	if left, ok := a.(int); ok {
		if right, ok := b.(int); ok && (left+right > left) == (right > 0) {
			return left + right
		}
	}
	if joined, ok := concatenate(a, b); ok {
		r.Charge(joined)
		return joined
	}
	return r.compute("+", a, b)
}

func concatenate(a, b Value) (Value, bool) {
	switch left := a.(type) {
	case string:
		if right, ok := b.(string); ok {
			return left + right, true
		}
	case *value.List:
		if right, ok := b.(*value.List); ok {
			return value.NewList(slices.Concat(left.Items, right.Items)...), true
		}
	case value.Tuple:
		if right, ok := b.(value.Tuple); ok {
			return slices.Concat(left, right), true
		}
	case value.Bytes:
		if right, ok := b.(value.Bytes); ok {
			return left + right, true
		}
	}
	if IsText(a) && IsText(b) {
		return Escape(a) + Escape(b), true
	}
	return nil, false
}

func (r *Runtime) subtract(a, b Value) Value {
	if isSetLike(a) && IsIterable(b) || isSetLike(b) && IsIterable(a) {
		return r.NewSet(a).Difference(r.NewSet(b))
	}
	return r.compute("-", a, b)
}

func (r *Runtime) multiply(a, b Value) Value {
	if IsSequence(b) {
		a, b = b, a
	}
	count, isCount := Int(b)
	if !isCount || !IsSequence(a) {
		return r.compute("*", a, b)
	}
	var repeated Value
	count = min(max(count, 0), MaxText+1)
	switch a := a.(type) {
	case *value.List:
		CheckItems(len(a.Items) * count)
		repeated = value.NewList(slices.Repeat(a.Items, count)...)
	case value.Tuple:
		CheckItems(len(a) * count)
		repeated = slices.Repeat(a, count)
	default:
		text, ok := textOrBytes(a)
		if !ok {
			return r.compute("*", a, b)
		}
		repeated = SameKind(a, Repeat(text, count))
	}
	r.Charge(repeated)
	return repeated
}

// Repeat is text * count.
func Repeat(text string, count int) string {
	count = min(max(count, 0), MaxText+1)
	CheckText(len(text) * count)
	return strings.Repeat(text, count)
}

// Modulo is a % b, which formats if a is text.
func (r *Runtime) Modulo(a, b Value) Value {
	format, ok := Text(a)
	if !ok {
		return r.compute("%", a, b)
	}
	formatted := SameKind(a, percentFormat(format, b, IsMarkup(a)))
	r.Charge(formatted)
	return formatted
}

// compute does arithmetic on numbers.
func (r *Runtime) compute(sign string, a, b Value) Value {
	x, isNumber := Float(a)
	y, bothNumbers := Float(b)
	if !isNumber || !bothNumbers {
		Defined(a, b)
		hint := ""
		if sign == "+" && (IsText(a) || IsText(b)) {
			hint = `; "~" joins any values as text`
		}
		Fail("cannot compute %s %s %s%s", value.TypeName(a), sign, value.TypeName(b), hint)
	}
	if (y == 0 && (sign == "/" || sign == "//" || sign == "%")) || (sign == "**" && x == 0 && y < 0) {
		Fail("division by zero")
	}
	_, leftIsFloat := a.(float64)
	_, rightIsFloat := b.(float64)
	// Up to here floats hold every operand and result exactly.
	const small = 1 << 26
	switch {
	case leftIsFloat || rightIsFloat || (sign == "**" && y < 0):
		return computeFloats(sign, x, y)
	case sign == "**" || math.Abs(x) > small || math.Abs(y) > small:
		left, _ := Big(a)
		right, _ := Big(b)
		r.Step(1 + (left.BitLen()+right.BitLen())/64)
		return computeBig(sign, left, right)
	case sign == "/":
		return x / y
	}
	return int(computeFloats(sign, x, y))
}

func computeFloats(sign string, x, y float64) float64 {
	switch sign {
	case "+":
		return x + y
	case "-":
		return x - y
	case "*":
		return x * y
	case "/":
		return x / y
	case "**":
		return floatPower(x, y)
	}
	remainder := math.Mod(x, y)
	quotient := math.Round((x - remainder) / y)
	if remainder != 0 && (remainder < 0) != (y < 0) {
		quotient, remainder = quotient-1, remainder+y
	}
	if sign == "%" {
		return math.Copysign(remainder, y)
	}
	return math.Copysign(quotient, x/y)
}

func floatPower(base, exponent float64) float64 {
	power := math.Pow(base, exponent)
	if finite := base*0 == 0 && exponent*0 == 0; !finite {
		return power
	}
	if math.IsInf(power, 0) || math.IsNaN(power) {
		Fail("the power is too large, or is not a real number")
	}
	// math.Pow multiplies repeatedly, and so drifts from the nearest float, which Python gives.
	if exponent == math.Trunc(exponent) && math.Abs(exponent) <= 400 && base != 0 {
		exact := new(big.Rat).SetFloat64(base)
		count := big.NewInt(int64(math.Abs(exponent)))
		exact.SetFrac(new(big.Int).Exp(exact.Num(), count, nil), new(big.Int).Exp(exact.Denom(), count, nil))
		if exponent < 0 {
			exact.Inv(exact)
		}
		power, _ = exact.Float64()
	}
	return power
}

func computeBig(sign string, x, y *big.Int) Value {
	result := new(big.Int)
	switch sign {
	case "+":
		result.Add(x, y)
	case "-":
		result.Sub(x, y)
	case "*":
		result.Mul(x, y)
	case "/":
		quotient, _ := new(big.Rat).SetFrac(x, y).Float64()
		return quotient
	case "**":
		if exponent, _ := y.Float64(); x.BitLen() > 1 {
			checkBits(float64(x.BitLen()-1) * exponent)
		}
		result.Exp(x, y, nil)
	default:
		_, remainder := result.QuoRem(x, y, new(big.Int))
		if remainder.Sign() != 0 && remainder.Sign() != y.Sign() {
			result.Sub(result, big.NewInt(1))
			remainder.Add(remainder, y)
		}
		if sign == "%" {
			result = remainder
		}
	}
	checkBits(float64(result.BitLen()))
	return value.FromBig(result)
}

func checkBits(bits float64) {
	if bits > MaxIntBits {
		Fail("the integer has more than %d bits", MaxIntBits)
	}
}

// Signed is -v or +v.
func (r *Runtime) Signed(sign string, v Value) Value {
	if number := NeedFloat(v); sign == "-" && number == 0 {
		return r.compute("*", -1, v)
	}
	return r.compute(sign, 0, v)
}

// Comparison returns the test with the given sign, such as "<=" or "not in".
func Comparison(sign string) func(r *Runtime, a, b Value) bool {
	switch sign {
	case "==":
		return func(_ *Runtime, a, b Value) bool { return value.Equal(a, b) }
	case "!=":
		return func(_ *Runtime, a, b Value) bool { return !value.Equal(a, b) }
	case "in":
		return func(r *Runtime, a, b Value) bool { return r.Contains(b, a) }
	case "not in":
		return func(r *Runtime, a, b Value) bool { return !r.Contains(b, a) }
	}
	ascending, orEqual := sign[0] == '<', len(sign) == 2
	return func(r *Runtime, a, b Value) bool {
		if !ascending {
			a, b = b, a
		}
		if isSetLike(a) && isSetLike(b) {
			left, right := r.NewSet(a), r.NewSet(b)
			return left.isSubset(right) && (orEqual || left.Len() < right.Len())
		}
		order := Compare(a, b)
		return order < 0 || (orEqual && order == 0 && !isNaN(a) && !isNaN(b))
	}
}

func isNaN(v Value) bool {
	number, ok := v.(float64)
	return ok && math.IsNaN(number)
}

// Compare orders two values, and fails where Python does.
func Compare(a, b Value) int {
	if markup, ok := b.(Markup); ok {
		b = string(markup)
	}
	order, err := value.Compare(a, b)
	if err != nil {
		Defined(a, b)
		Check(err)
	}
	return order
}

// Sorted returns items in the order of their keys. Equal ones keep their order, in reverse too.
func (r *Runtime) Sorted(items []Value, key func(Value) Value, reverse bool) []Value {
	type keyed struct{ key, item Value }
	pairs := make([]keyed, len(items))
	for i, item := range items {
		pairs[i] = keyed{key(item), item}
	}
	slices.SortStableFunc(pairs, func(a, b keyed) int {
		r.Step(1)
		if reverse {
			a, b = b, a
		}
		return Compare(a.key, b.key)
	})
	sorted := make([]Value, len(pairs))
	for i, pair := range pairs {
		sorted[i] = pair.item
	}
	return sorted
}
