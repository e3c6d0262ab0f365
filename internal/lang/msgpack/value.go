// Package msgpack reads and writes values, and the structs that hold them, as MessagePack.
// It is the form in which Brine sends and stores data, so what it writes must stay readable.
package msgpack

import (
	"errors"
	"fmt"
	"math/big"
	"slices"
	"unsafe"

	"github.com/tinylib/msgp/msgp"

	"brine/internal/lang/json"
	"brine/internal/lang/value"
)

const (
	// bigNumber is the extension type of a whole number beyond 64 bits, written in decimal.
	bigNumber = 78
	// A stated length is believed only this far before the items have been seen.
	maxReserved = 1024
	// longData is the size from which data is worth more care.
	longData     = 16 << 10
	streamedPart = 4 << 20
)

func appendValue(out []byte, item value.Value, walk *writing) []byte {
	switch item := item.(type) {
	case nil:
		return msgp.AppendNil(out)
	case bool:
		return msgp.AppendBool(out, item)
	case int:
		return msgp.AppendInt(out, item)
	case float64:
		return msgp.AppendFloat64(out, item)
	case string:
		return msgp.AppendString(out, item)
	case value.Bytes:
		return append(msgp.AppendBytesHeader(out, uint32(len(item))), item...)
	case *big.Int:
		out, _ = msgp.AppendExtension(out, &msgp.RawExtension{Type: bigNumber, Data: item.Append(nil, 10)}) // A raw extension cannot fail.
		return out
	case *value.Dict:
		entries := item.Peek().Entries()
		walk.Enter(len(entries))
		if walk.take != nil && len(out) >= streamedPart {
			walk.take(out)
			out = out[:0]
		}
		if len(out) > longData && cap(out)-len(out) < len(out)/8 {
			out = slices.Grow(out, len(out)) // append grows by a quarter, and so copies long data five times over.
		}
		out = msgp.AppendMapHeader(out, uint32(len(entries)))
		for _, entry := range entries {
			out = appendValue(appendValue(out, entry.Key, walk), entry.Value, walk)
		}
		walk.Leave()
		return out
	}
	items, ok := value.Items(item)
	if !ok {
		return msgp.AppendString(out, value.Str(item))
	}
	walk.Enter(len(items))
	out = msgp.AppendArrayHeader(out, uint32(len(items)))
	for _, member := range items {
		out = appendValue(out, member, walk)
	}
	walk.Leave()
	return out
}

// reader consumes data, and keeps the first fault so that callers check once.
type reader struct {
	data []byte
	walk value.Walk
	err  error
	// words is set for data that is long enough to repeat itself.
	words *value.Words
	// Unless storedDepth is 0, the dicts that are within that many others stay Encoded. depth counts those others.
	storedDepth, depth int
}

func next[T any](r *reader, read func([]byte) (T, []byte, error)) (item T) {
	if r.err == nil {
		item, r.data, r.err = read(r.data)
	}
	return item
}

func (r *reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

func (r *reader) skip() {
	if r.err == nil {
		r.data, r.err = msgp.Skip(r.data)
	}
}

func (r *reader) skipNil() bool {
	found := msgp.IsNil(r.data)
	if found {
		r.data = r.data[1:]
	}
	return found
}

// each reads a collection's header, and calls member for each of its members.
func (r *reader) each(header func([]byte) (uint32, []byte, error), reserve func(int), member func()) {
	size := int(next(r, header))
	if size > len(r.data) {
		r.fail(msgp.ErrShortBytes)
		return
	}
	r.walk.Enter(size)
	reserve(min(size, maxReserved))
	for ; size > 0 && r.err == nil; size-- {
		member()
	}
	r.walk.Leave()
}

func shared(data []byte) string {
	return unsafe.String(unsafe.SliceData(data), len(data))
}

func (r *reader) value() value.Value {
	switch kind := msgp.NextType(r.data); kind {
	case msgp.NilType:
		r.skipNil()
		return nil
	case msgp.BoolType:
		return next(r, msgp.ReadBoolBytes)
	case msgp.IntType, msgp.UintType:
		return next(r, msgp.ReadIntBytes)
	case msgp.Float32Type, msgp.Float64Type:
		return next(r, msgp.ReadFloat64Bytes)
	case msgp.StrType:
		text := shared(next(r, msgp.ReadStringZC))
		if r.words != nil {
			return r.words.Of(text)
		}
		return text
	case msgp.BinType:
		return value.Bytes(shared(next(r, msgp.ReadBytesZC)))
	case msgp.ArrayType:
		list := &value.List{}
		r.each(msgp.ReadArrayHeaderBytes, func(size int) { list.Items = make([]value.Value, 0, size) }, func() { list.Append(r.value()) })
		return list
	case msgp.MapType:
		if r.storedDepth > 0 && r.depth == r.storedDepth {
			return r.storedDict()
		}
		return r.dict()
	case msgp.ExtensionType:
		return r.bigNumber()
	default:
		r.fail(fmt.Errorf("unexpected %s data", kind))
		return nil
	}
}

func (r *reader) dict() (dict *value.Dict) {
	r.depth++
	r.each(msgp.ReadMapHeaderBytes, func(size int) { dict = value.NewDict(size) }, func() {
		key := asKey(r.value())
		if !value.Hashable(key) {
			r.fail(errors.New("a dict is used as a key"))
			return
		}
		dict.Set(key, r.value())
	})
	r.depth--
	return dict
}

func (r *reader) storedDict() *value.Dict {
	start := r.data
	r.skip()
	return value.NewLazyDict(Encoded(start[:len(start)-len(r.data)]))
}

// asKey restores a tuple, which is written as a list.
func asKey(key value.Value) value.Value {
	list, ok := key.(*value.List)
	if !ok {
		return key
	}
	for i, item := range list.Items {
		list.Items[i] = asKey(item)
	}
	return value.Tuple(list.Items)
}

func (r *reader) bigNumber() value.Value {
	digits := msgp.RawExtension{Type: bigNumber}
	if r.err == nil {
		r.data, r.err = msgp.ReadExtensionBytes(r.data, &digits)
	}
	if len(digits.Data) <= json.MaxDigits+1 {
		if number, ok := new(big.Int).SetString(string(digits.Data), 10); ok {
			return value.FromBig(number)
		}
	}
	r.fail(fmt.Errorf("a whole number is malformed or has more than %d digits", json.MaxDigits))
	return nil
}

// Encoded is a dict in its written form. As a value.Source it decodes only the keys that are read.
// Data that is not a well-formed dict has no keys.
type Encoded []byte

// IsDict reports whether the data is one whole dict.
func (e Encoded) IsDict() bool {
	_, err := msgp.Skip(e)
	return err == nil && msgp.NextType(e) == msgp.MapType
}

// Stored implements value.Stored.
func (Encoded) Stored() {}

// Get implements value.Source.
func (e Encoded) Get(name string) (value.Value, bool) {
	size, rest, err := msgp.ReadMapHeaderBytes(e)
	for ; size > 0 && err == nil; size-- {
		key, _, notText := msgp.ReadStringZC(rest)
		rest, err = msgp.Skip(rest)
		if err != nil {
			break
		}
		if notText == nil && string(key) == name {
			found, err := Unmarshal[value.Value](rest)
			return found, err == nil
		}
		rest, err = msgp.Skip(rest)
	}
	return nil, false
}

// Entries implements value.Source.
func (e Encoded) Entries() []value.Entry {
	dict, err := Unmarshal[*value.Dict](e)
	if err != nil {
		return nil
	}
	return dict.Entries()
}
