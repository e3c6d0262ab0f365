package job

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"

	"brine/internal/lang/msgpack"
	"brine/internal/lang/value"
)

// longReturn makes at least size bytes of dicts, whose texts range from one repeated byte to noise.
func longReturn(seed byte, size int) *value.Dict {
	noise := rand.NewChaCha8([32]byte{seed})
	random := rand.New(noise)
	machines := &value.Dict{}
	for size > 0 {
		unit := make([]byte, 1<<random.IntN(21))
		_, _ = noise.Read(unit) // It cannot fail.
		text := bytes.Repeat(unit, 1+random.IntN(1<<20)/len(unit))
		size -= len(text)
		nested := value.NewList(&value.Dict{}, value.DictOf(random.Int(), value.Bytes(text)), random.Float64(), nil)
		machines.Set(fmt.Sprint("web", size), value.DictOf("changes", nested))
	}
	return machines
}

func TestDataPackedInPartsReadsBackTheSame(t *testing.T) {
	type record struct {
		Before string      `msg:"before"`
		Data   value.Value `msg:"data"`
		After  Packed      `msg:"after"`
	}
	for seed := range 12 {
		written := record{"first", longReturn(byte(seed), (3+seed)<<20), Packed("last")}
		packed, err := Pack(written)
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		whole, _ := msgpack.Marshal(written)
		if plain, err := packed.Plain(); !bytes.Equal(plain, whole) || packed.PlainSize() != len(whole) {
			t.Fatalf("seed %d: %d bytes came back as %d: %v", seed, len(whole), len(plain), err)
		}
		read, err := Unpack[record](packed)
		if err != nil || read.Before != "first" || string(read.After) != "last" || !value.Equal(read.Data, written.Data) {
			t.Errorf("seed %d: the record changed: %v", seed, err)
		}
	}
}
