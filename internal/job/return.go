package job

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/klauspost/compress/s2"

	"brine/internal/lang/msgpack"
	"brine/internal/lang/value"
)

// MaxReturn is the size in bytes of the largest return. Redis holds no string past 512 MiB.
const MaxReturn = 500 << 20

// Return is a Result as it is sent and stored. A master passes its data on without unpacking it.
type Return struct {
	Retcode   int    `msg:"retcode"`
	Outputter string `msg:"out"`
	// Size is the length of Data. It is set also where Data was not loaded.
	Size int    `msg:"size"`
	Data Packed `msg:"data"`
}

// NewReturn packs a result. One that cannot be packed becomes a failure that says so.
func NewReturn(result Result) Return {
	data, err := Pack(result.Value)
	if err != nil {
		return NewReturn(Verdict(Result{}, fmt.Errorf("the job ended with retcode %d, but its result cannot be sent: %w", result.Retcode, err)))
	}
	return Return{Retcode: result.Retcode, Outputter: result.Outputter, Size: len(data), Data: data}
}

// Result unpacks the return. Data that cannot be read is replaced with a message; the retcode stands.
func (r Return) Result() Result {
	return r.Outline(0)
}

// Outline is Result that leaves each dict within depth others packed until it is read, unless depth is 0.
func (r Return) Outline(depth int) Result {
	var unpacked value.Value
	plain, err := r.Data.Plain()
	if err == nil {
		unpacked, err = msgpack.Outline[value.Value](plain, depth)
	}
	if err != nil {
		return Result{Value: "The returned data cannot be read: " + err.Error(), Retcode: r.Retcode}
	}
	return Result{Value: unpacked, Retcode: r.Retcode, Outputter: r.Outputter}
}

// StoredResult is Result for a caller that holds many machines' results to show them: a dict stays compressed until it is read.
func (t Target) StoredResult() Result {
	if plain, _ := t.Return.Data.Plain(); t.State != StateReturned || !msgpack.Encoded(plain).IsDict() {
		return t.Result()
	}
	return Result{Value: value.NewLazyDict(storedDict(t.Return.Data)), Retcode: t.Return.Retcode, Outputter: t.Return.Outputter}
}

// storedDict is a value.Stored that unpacks a whole dict each time.
type storedDict Packed

func (storedDict) Stored() {}

func (s storedDict) Get(name string) (value.Value, bool) { return s.unpack().Get(name) }
func (s storedDict) Entries() []value.Entry              { return s.unpack().Entries() }

func (s storedDict) unpack() *value.Dict {
	unpacked := Return{Data: Packed(s)}.Result().Value
	if dict, ok := unpacked.(*value.Dict); ok {
		return dict
	}
	return value.DictOf("error", unpacked)
}

// Packed is data in its stored form: one byte that names the format, and then MessagePack in that format.
type Packed []byte

const (
	formatPlain = 1
	formatS2    = 2
	// Below this size, compression saves too little.
	minCompressed = 512
)

// Pack returns the stored form of a value or a record.
func Pack[T any](item T) (Packed, error) {
	// Long data is compressed as it is written, so that it is never whole in memory.
	var blocks [][]byte
	size := 0
	compress := func(part []byte) {
		size += len(part)
		if size < MaxReturn {
			blocks = append(blocks, bytes.Clone(s2.Encode(nil, part)))
		}
	}
	last, err := msgpack.Stream(make([]byte, 0, 256), item, compress)
	switch {
	case err != nil:
		return nil, err
	case size+len(last) >= MaxReturn:
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", MaxReturn>>20)
	case blocks != nil || len(last) >= minCompressed:
		if compressed := s2.Encode(nil, last); blocks != nil || len(compressed) < len(last) {
			return s2.ConcatBlocks(Packed{formatS2}, append(blocks, compressed)...)
		}
	}
	return slices.Insert(last, 0, formatPlain), nil
}

// PlainSize returns the size that the data says it has when unpacked.
func (p Packed) PlainSize() int {
	if len(p) > 0 && p[0] == formatS2 {
		size, _ := s2.DecodedLen(p[1:]) // Plain reports a malformed header.
		return size
	}
	return max(len(p)-1, 0)
}

// Plain returns the MessagePack inside.
func (p Packed) Plain() ([]byte, error) {
	if len(p) == 0 {
		return nil, errors.New("it is empty")
	}
	switch format, body := p[0], p[1:]; format {
	case formatPlain:
		return body, nil
	case formatS2:
		if p.PlainSize() > MaxReturn {
			return nil, fmt.Errorf("it unpacks to more than %d MiB", MaxReturn>>20)
		}
		return s2.Decode(nil, body)
	default:
		return nil, fmt.Errorf("its format, %d, is from a later release of Brine", format)
	}
}

// Dict returns the packed dict, of which only what is read is unpacked. It is empty if the data is not a dict.
func (p Packed) Dict() *value.Dict {
	plain, _ := p.Plain()
	return value.NewLazyDict(msgpack.Encoded(plain))
}

// Unpack reads what Pack made.
func Unpack[T any](packed Packed) (item T, err error) {
	plain, err := packed.Plain()
	if err != nil {
		return item, err
	}
	return msgpack.Unmarshal[T](plain)
}
