package bind

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"

	"brine/internal/lang/value"
)

// Binder is a field type that reads itself from an argument. It is called for null too.
// Its error completes a sentence that starts with the argument's name: "must be an octal mode".
type Binder interface {
	Bind(arg value.Value) error
}

// Optional holds any value, and tells an absent argument from a null one.
type Optional struct {
	Value value.Value
	Given bool
}

// Bind implements Binder.
func (o *Optional) Bind(arg value.Value) error {
	*o = Optional{Value: arg, Given: true}
	return nil
}

// Or returns the argument, or fallback if it was absent.
func (o Optional) Or(fallback value.Value) value.Value {
	if o.Given {
		return o.Value
	}
	return fallback
}

// CommaList is a list of texts that may also be written as one text with commas.
type CommaList []string

// Bind implements Binder.
func (c *CommaList) Bind(arg value.Value) error {
	*c = nil
	if text, ok := arg.(string); ok {
		for part := range strings.SplitSeq(text, ",") {
			part = strings.TrimSpace(part)
			if part != "" {
				*c = append(*c, part)
			}
		}
		return nil
	}
	for _, item := range value.OneOrMany(arg) {
		text, err := Text(item)
		if err != nil {
			return err
		}
		*c = append(*c, text)
	}
	return nil
}

// ErrUnsupported marks something that Salt honours and Brine does not.
var ErrUnsupported = errors.New("is not supported by Brine")

type setter func(field reflect.Value, arg value.Value) error

// setterFor knows these types:
//
//	string           text, or a number or boolean as text
//	bool             any value, by its truth
//	int, float64     a number, or text that spells one
//	time.Duration    seconds
//	value.Value      anything
//	*value.Dict      a dict
//	[]T              a list of T, or one T
//	*T               nil unless given and not null
//	a Binder
func setterFor(fieldType reflect.Type) setter {
	switch fieldType {
	case reflect.TypeFor[Ignored]():
		return func(reflect.Value, value.Value) error { return nil }
	case reflect.TypeFor[Unsupported]():
		return refuse
	case reflect.TypeFor[*value.Dict]():
		return unlessNull(setDict)
	case reflect.TypeFor[time.Duration]():
		return unlessNull(setDuration)
	}
	if reflect.PointerTo(fieldType).Implements(reflect.TypeFor[Binder]()) {
		return func(field reflect.Value, arg value.Value) error { return field.Addr().Interface().(Binder).Bind(arg) }
	}
	switch fieldType.Kind() {
	case reflect.String:
		return unlessNull(setText)
	case reflect.Bool:
		return setBool
	case reflect.Int, reflect.Int64:
		return unlessNull(setInt)
	case reflect.Float64:
		return unlessNull(setFloat)
	case reflect.Interface:
		return setAny
	case reflect.Slice:
		return unlessNull(sliceSetter(setterFor(fieldType.Elem())))
	case reflect.Pointer:
		return unlessNull(pointerSetter(setterFor(fieldType.Elem())))
	}
	panic("bind: cannot bind a field of type " + fieldType.String())
}

// defaultValue is a default tag as the argument that a user would have given.
func defaultValue(param *Param) value.Value {
	kind := param.Field.Type.Kind()
	if flag, err := strconv.ParseBool(param.Default); err == nil && len(param.Default) > 1 && kind != reflect.String {
		return flag
	}
	if kind == reflect.Slice && param.Field.Type != reflect.TypeFor[CommaList]() {
		return value.ListOf(strings.Split(param.Default, ","))
	}
	return param.Default
}

func unlessNull(set setter) setter {
	return func(field reflect.Value, arg value.Value) error {
		if arg == nil {
			return nil
		}
		return set(field, arg)
	}
}

func refuse(_ reflect.Value, arg value.Value) error {
	if value.Truthy(arg) {
		return ErrUnsupported
	}
	return nil
}

// Mismatch is the error for an argument that is not what was wanted, such as "a list".
// It names only the type, since the value may be a secret.
func Mismatch(wanted string, arg value.Value) error {
	return fmt.Errorf("must be %s, not %s", wanted, Describe(arg))
}

// Describe names the kind of a value in a user's words.
func Describe(arg value.Value) string {
	switch arg.(type) {
	case nil:
		return "null"
	case bool:
		return "a boolean"
	case int:
		return "a number"
	case float64:
		return "a decimal number"
	case string:
		return "text"
	}
	return "a " + value.TypeName(arg)
}

// Text returns a scalar as text.
func Text(arg value.Value) (string, error) {
	switch arg := arg.(type) {
	case value.Bytes:
		return string(arg), nil
	case nil, *value.List, value.Tuple, *value.Dict:
		return "", Mismatch("text", arg)
	}
	return value.Str(arg), nil
}

// Number returns a number, or the number that a text spells.
func Number(arg value.Value) (float64, error) {
	switch arg := arg.(type) {
	case int:
		return float64(arg), nil
	case float64:
		return arg, nil
	case string:
		if number, err := strconv.ParseFloat(strings.TrimSpace(arg), 64); err == nil {
			return number, nil
		}
	}
	return 0, Mismatch("a number", arg)
}

func setText(field reflect.Value, arg value.Value) error {
	text, err := Text(arg)
	field.SetString(text)
	return err
}

// setOptionalText takes False as Python's `if password:` does. Templates leave it for what is unset.
func setOptionalText(field reflect.Value, arg value.Value) error {
	if arg == false {
		arg = ""
	}
	return setText(field, arg)
}

func setQuotedText(field reflect.Value, arg value.Value) error {
	if _, isBool := arg.(bool); isBool {
		return fmt.Errorf("%w; put a word such as no or on in quotes", Mismatch("text", arg))
	}
	return setText(field, arg)
}

func setBool(field reflect.Value, arg value.Value) error {
	field.SetBool(value.Truthy(arg))
	return nil
}

func setInt(field reflect.Value, arg value.Value) error {
	if text, ok := arg.(string); ok {
		if number, err := strconv.Atoi(strings.TrimSpace(text)); err == nil {
			arg = number
		}
	}
	if number, ok := arg.(float64); ok && number == math.Trunc(number) && math.Abs(number) < math.MaxInt64 {
		arg = int(number)
	}
	number, ok := arg.(int)
	if !ok {
		return Mismatch("a whole number", arg)
	}
	field.SetInt(int64(number))
	return nil
}

func setFloat(field reflect.Value, arg value.Value) error {
	number, err := Number(arg)
	field.SetFloat(number)
	return err
}

func setDuration(field reflect.Value, arg value.Value) error {
	const century = 100 * 365 * 24 * 3600 // Duration overflows at 292 years.
	seconds, err := Number(arg)
	if err != nil || math.IsNaN(seconds) {
		return Mismatch("a number of seconds", arg)
	}
	field.SetInt(int64(max(-century, min(seconds, century)) * float64(time.Second)))
	return nil
}

func setDict(field reflect.Value, arg value.Value) error {
	if _, ok := arg.(*value.Dict); !ok {
		return Mismatch("a dict", arg)
	}
	field.Set(reflect.ValueOf(arg))
	return nil
}

func setAny(field reflect.Value, arg value.Value) error {
	if arg == nil {
		field.SetZero()
	} else {
		field.Set(reflect.ValueOf(arg))
	}
	return nil
}

func sliceSetter(setItem setter) setter {
	return func(field reflect.Value, arg value.Value) error {
		items := value.OneOrMany(arg)
		slice := reflect.MakeSlice(field.Type(), len(items), len(items))
		for i, item := range items {
			if err := setItem(slice.Index(i), item); err != nil {
				return err
			}
		}
		field.Set(slice)
		return nil
	}
}

func pointerSetter(setTarget setter) setter {
	return func(field reflect.Value, arg value.Value) error {
		pointer := reflect.New(field.Type().Elem())
		field.Set(pointer)
		return setTarget(pointer.Elem(), arg)
	}
}
