package filter

import (
	"fmt"
	"math"
	"math/big"
	"strings"

	"brine/internal/lang/jinja/py"
	"brine/internal/lang/value"
)

func numberFilters() py.Table {
	return py.Table{
		"int": toInt, "float": toFloat, "abs": absolute, "round": round, "filesizeformat": fileSize, "avg": average,
		"to_num": of(toNumber), "str_to_num": of(toNumber), "to_bool": of(toBool),
		"is_hex": of(func(v Value) bool {
			text, _ := py.Text(v)
			_, ok := py.ParseInt(text, 16)
			return ok
		}),
		"human_to_bytes": func(c *py.Call) Value {
			return HumanToBytes(value.Str(c.Self), c.TextOr("default_unit", "B"), c.Flag("handle_metric"))
		},
	}
}

func toInt(c *py.Call) Value {
	fallback := c.ValueOr("default", 0)
	base := c.IntOr("base", 10)
	if text, isText := py.Text(c.Self); isText {
		if number, ok := py.ParseInt(text, base); ok {
			return number
		}
	} else if number, ok := py.ToInt(c.Self); ok {
		return number
	}
	if number, ok := py.ToFloat(c.Self); ok {
		if whole, ok := py.ToInt(number); ok {
			return whole
		}
	}
	return fallback
}

func toFloat(c *py.Call) Value {
	fallback := c.ValueOr("default", 0.0)
	if number, ok := py.ToFloat(c.Self); ok {
		return number
	}
	return fallback
}

func needFloat(v Value) float64 {
	number, ok := py.ToFloat(v)
	if !ok {
		py.Fail("%s is not a number", value.Repr(v))
	}
	return number
}

func absolute(c *py.Call) Value {
	if math.Signbit(py.NeedFloat(c.Self)) {
		return c.Signed("-", c.Self)
	}
	return c.Signed("+", c.Self)
}

func round(c *py.Call) Value {
	digits := c.IntOr("precision", 0)
	method := c.TextOr("method", "common")
	toward := math.Floor
	switch method {
	case "common":
		return py.Round(c.Self, digits)
	case "ceil":
		toward = math.Ceil
	case "floor":
	default:
		py.Fail(`round's method must be "common", "ceil" or "floor"`)
	}
	scale := math.Pow10(digits)
	return py.NeedFloat(py.Truncate(toward(py.NeedFloat(c.Self)*scale))) / scale
}

func fileSize(c *py.Call) Value {
	size := needFloat(c.Self)
	base := 1000.0
	units := strings.Fields("kB MB GB TB PB EB ZB YB")
	if c.Flag("binary") {
		base = 1024
		units = strings.Fields("KiB MiB GiB TiB PiB EiB ZiB YiB")
	}
	if size == 1 {
		return "1 Byte"
	}
	if size < base {
		return value.Str(py.Truncate(size)) + " Bytes"
	}
	scale := base
	for ; len(units) > 1 && size >= scale*base; scale *= base {
		units = units[1:]
	}
	return fmt.Sprintf("%.1f %s", size/scale, units[0])
}

func average(c *py.Call) Value {
	if py.IsHashable(c.Self) {
		return needFloat(c.Self)
	}
	items := py.Items(c.Self)
	return py.Arithmetic("/")(c.Runtime, addUp(c, 0, items), len(items))
}

func toNumber(v Value) Value {
	if number, ok := py.ToInt(v); ok {
		return number
	}
	if number, ok := py.ToFloat(v); ok {
		return number
	}
	if !py.IsText(v) {
		py.Fail("a value of type %s is not a number", value.TypeName(v))
	}
	return v
}

func toBool(v Value) bool {
	if py.IsUndefined(v) {
		return false
	}
	if text, ok := py.Text(v); ok {
		return text == "1" || strings.EqualFold(text, "true") || strings.EqualFold(text, "yes")
	}
	if number, ok := py.Big(v); ok {
		return number.Sign() > 0
	}
	return !is[value.Tuple](v) && !py.IsHashable(v) && value.Truthy(v)
}

// HumanToBytes reads a size such as "1.5 GiB", and returns 0 for anything else.
// With metric, units such as "MB" are powers of 1000.
func HumanToBytes(size, defaultUnit string, metric bool) Value {
	size = py.TrimSpace(size)
	unit := strings.TrimLeft(size, "0123456789.")
	amount, ok := new(big.Rat).SetString(size[:min(len(size)-len(unit), 400)])
	unit = strings.ToLower(py.TrimSpace(unit))
	if unit == "" {
		unit = strings.ToLower(defaultUnit)
	}
	if !ok || !matchesWhole("b|[kmgtpezy](i?b)?", unit) {
		return 0
	}
	base := big.NewRat(1024, 1)
	if metric && len(unit) == 2 {
		base.SetInt64(1000)
	}
	for range strings.IndexByte("bkmgtpezy", unit[0]) {
		amount.Mul(amount, base)
	}
	return value.FromBig(new(big.Int).Quo(amount.Num(), amount.Denom()))
}
