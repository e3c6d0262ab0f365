package msgpack

import (
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/tinylib/msgp/msgp"

	"brine/internal/lang/value"
)

const fieldTag = "msg"

// Marshal returns item in its written form. See Append.
func Marshal[T any](item T) ([]byte, error) {
	const usualSize = 128
	return Append(make([]byte, 0, usualSize), item)
}

// Append writes a value.Value, or a struct, slice, pointer, time or scalar that holds such values.
//
// A struct is written as a map of its fields that are tagged `msg:"name"` and are not zero. A reader
// skips names that it does not know, so fields can be added, but a name can never change its meaning.
func Append[T any](out []byte, item T) ([]byte, error) {
	return Stream(out, item, nil)
}

// Stream is Append that hands long data to take in parts, and returns the last part. take must not keep a part.
func Stream[T any](out []byte, item T, take func(part []byte)) (rest []byte, err error) {
	defer value.Recover(&err)
	return appendAny(out, reflect.ValueOf(&item).Elem(), &writing{take: take}), nil
}

// writing is one pass that writes an item.
type writing struct {
	value.Walk
	take func(part []byte)
}

// Unmarshal reads what Marshal wrote, and is safe on any input. A value.Value or []byte in the result
// shares memory with data, which must not change afterwards.
func Unmarshal[T any](data []byte) (T, error) {
	return Outline[T](data, 0)
}

// Outline is Unmarshal that leaves each dict within depth others Encoded until it is read. With a depth of 0 it leaves none.
func Outline[T any](data []byte, depth int) (item T, err error) {
	defer value.Recover(&err)
	from := reader{data: data, storedDepth: depth}
	if len(data) > longData {
		from.words = new(value.Words)
	}
	from.into(reflect.ValueOf(&item).Elem())
	if from.err != nil {
		return item, fmt.Errorf("malformed data: %w", from.err)
	}
	return item, nil
}

func appendAny(out []byte, item reflect.Value, walk *writing) []byte {
	switch item.Kind() {
	case reflect.Bool:
		return msgp.AppendBool(out, item.Bool())
	case reflect.Int, reflect.Int64:
		return msgp.AppendInt64(out, item.Int())
	case reflect.Uint32, reflect.Uint64:
		return msgp.AppendUint64(out, item.Uint())
	case reflect.String:
		return msgp.AppendString(out, item.String())
	case reflect.Interface:
		return appendValue(out, item.Interface(), walk)
	case reflect.Pointer:
		if item.IsNil() {
			return msgp.AppendNil(out)
		}
		if dict, ok := reflect.TypeAssert[*value.Dict](item); ok {
			return appendValue(out, dict, walk)
		}
		return appendAny(out, item.Elem(), walk)
	case reflect.Slice:
		if item.Type().Elem().Kind() == reflect.Uint8 {
			return msgp.AppendBytes(out, item.Bytes())
		}
		out = msgp.AppendArrayHeader(out, uint32(item.Len()))
		for i := range item.Len() {
			out = appendAny(out, item.Index(i), walk)
		}
		return out
	case reflect.Struct:
		return appendStruct(out, item, walk)
	}
	panic("msgpack: cannot write a " + item.Type().String())
}

func appendStruct(out []byte, item reflect.Value, walk *writing) []byte {
	if moment, ok := reflect.TypeAssert[time.Time](item); ok {
		return msgp.AppendInt64(out, moment.UnixMicro())
	}
	written := make([]int, 0, 16)
	for i := range item.NumField() {
		if !item.Field(i).IsZero() && fieldName(item.Type(), i) != "" {
			written = append(written, i)
		}
	}
	out = msgp.AppendMapHeader(out, uint32(len(written)))
	for _, i := range written {
		out = appendAny(msgp.AppendString(out, fieldName(item.Type(), i)), item.Field(i), walk)
	}
	return out
}

func fieldName(structType reflect.Type, i int) string {
	return structType.Field(i).Tag.Get(fieldTag)
}

func (r *reader) into(target reflect.Value) {
	if r.skipNil() {
		return
	}
	switch target.Kind() {
	case reflect.Bool:
		target.SetBool(next(r, msgp.ReadBoolBytes))
	case reflect.Int, reflect.Int64:
		target.SetInt(next(r, msgp.ReadInt64Bytes))
	case reflect.Uint32, reflect.Uint64:
		target.SetUint(next(r, msgp.ReadUint64Bytes))
	case reflect.String:
		// A copy, so that a name that is kept does not keep the whole message.
		target.SetString(strings.Clone(shared(next(r, msgp.ReadStringZC))))
	case reflect.Interface:
		if item := r.value(); item != nil {
			target.Set(reflect.ValueOf(item))
		}
	case reflect.Pointer:
		if target.Type() == reflect.TypeFor[*value.Dict]() {
			target.Set(reflect.ValueOf(r.dict()))
			return
		}
		target.Set(reflect.New(target.Type().Elem()))
		r.into(target.Elem())
	case reflect.Slice:
		r.intoSlice(target)
	case reflect.Struct:
		r.intoStruct(target)
	default:
		panic("msgpack: cannot read a " + target.Type().String())
	}
}

func (r *reader) intoSlice(target reflect.Value) {
	if target.Type().Elem().Kind() == reflect.Uint8 {
		target.SetBytes(next(r, msgp.ReadBytesZC))
		return
	}
	r.each(msgp.ReadArrayHeaderBytes, target.Grow, func() {
		target.Grow(1)
		target.SetLen(target.Len() + 1)
		r.into(target.Index(target.Len() - 1))
	})
}

func (r *reader) intoStruct(target reflect.Value) {
	if target.Type() == reflect.TypeFor[time.Time]() {
		target.Set(reflect.ValueOf(time.UnixMicro(next(r, msgp.ReadInt64Bytes)).UTC()))
		return
	}
	// Fields come in their declared order, so the search starts after the last one found.
	last := -1
	count := target.NumField()
	r.each(msgp.ReadMapHeaderBytes, func(int) {}, func() {
		name := shared(next(r, msgp.ReadStringZC))
		for step := 1; step <= count && name != ""; step++ {
			if i := (last + step) % count; fieldName(target.Type(), i) == name {
				last = i
				r.into(target.Field(i))
				return
			}
		}
		r.skip()
	})
}
