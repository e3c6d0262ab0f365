package msgpack

import (
	"bytes"
	"encoding/hex"
	"math/big"
	"reflect"
	"testing"
	"time"

	"pgregory.net/rapid"

	"brine/internal/lang/value"
)

func drawValue(t *rapid.T, depth int) value.Value {
	switch kind := rapid.IntRange(0, 6+2*min(depth, 1)).Draw(t, "kind"); kind {
	case 0:
		return rapid.Bool().Draw(t, "bool")
	case 1:
		return rapid.Int().Draw(t, "int")
	case 2:
		return rapid.Float64().Draw(t, "float")
	case 3:
		return string(rapid.SliceOf(rapid.Byte()).Draw(t, "text"))
	case 4:
		return value.Bytes(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes"))
	case 5:
		return value.FromBig(new(big.Int).Lsh(big.NewInt(rapid.Int64().Draw(t, "big")), 70))
	case 6:
		return nil
	case 7:
		list := value.NewList()
		for range rapid.IntRange(0, 20).Draw(t, "length") {
			list.Append(drawValue(t, depth-1))
		}
		return list
	}
	dict := value.DictOf(value.Tuple{1, value.Tuple{"a"}}, nil)
	for range rapid.IntRange(0, 20).Draw(t, "length") {
		dict.Set(drawValue(t, 0), drawValue(t, depth-1))
	}
	return dict
}

func TestValuesComeBackTheSame(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sent := value.DictOf(3, 4, "first", drawValue(t, 2), "second", drawValue(t, 2))
		data, err := Marshal(sent)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := Unmarshal[value.Value](data); err != nil || value.Repr(got) != value.Repr(sent) {
			t.Fatalf("got %s, %v", value.Repr(got), err)
		}
		if got, ok := Encoded(data).Get("second"); !ok || value.Repr(got) != value.Repr(sent.At("second")) {
			t.Fatalf("one key gave %s", value.Repr(got))
		}
		if _, err := Unmarshal[value.Value](data[:rapid.IntRange(0, len(data)-1).Draw(t, "cut")]); err == nil {
			t.Fatal("data that was cut short was read")
		}
	})
}

type older struct {
	Name string    `msg:"name"`
	At   time.Time `msg:"at"`
}

type newer struct {
	Added []older       `msg:"added"`
	Name  string        `msg:"name"`
	Wait  time.Duration `msg:"wait"`
	Data  []byte        `msg:"data"`
	Next  *older        `msg:"next"`
	Any   value.Value   `msg:"any"`
	Dict  *value.Dict   `msg:"dict"`
}

func TestRecordsCrossReleases(t *testing.T) {
	sent := newer{Added: []older{{Name: "a", At: time.UnixMicro(5).UTC()}}, Name: "n", Wait: time.Second, Data: []byte{0}, Next: &older{}, Any: false}
	data, _ := Marshal(sent)
	if got, err := Unmarshal[newer](data); err != nil || !reflect.DeepEqual(got, sent) {
		t.Errorf("got %+v, %v", got, err)
	}
	if got, err := Unmarshal[older](data); err != nil || got != (older{Name: "n"}) {
		t.Errorf("an older reader got %+v, %v", got, err)
	}
	if data, _ := Marshal(sent.Added[0]); hex.EncodeToString(data) != "82a46e616d65a161a2617405" {
		t.Errorf("the written form has changed to %x", data)
	}
}

func TestLimits(t *testing.T) {
	for name, data := range map[string][]byte{
		"deep":                bytes.Repeat([]byte{0x91}, 1<<20),
		"long":                {0xdd, 0xff, 0xff, 0xff, 0xff},
		"a dict as a key":     {0x81, 0x80, 0x01},
		"a foreign extension": {0xd4, 0x01, '1'},
	} {
		if _, err := Unmarshal[value.Value](data); err == nil {
			t.Errorf("%s was read", name)
		}
	}
	loop := value.NewList()
	loop.Append(loop)
	if _, err := Marshal[value.Value](loop); err == nil {
		t.Error("a list that holds itself was written")
	}
}

func FuzzUnmarshal(f *testing.F) {
	seed, _ := Marshal(
		newer{Name: "n", Added: []older{{Name: "a"}}, Any: value.NewList(1.5, new(big.Int).Lsh(big.NewInt(1), 80)), Dict: value.DictOf("k", nil)},
	)
	f.Add(seed)
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = Unmarshal[newer](data)
		Encoded(data).Get("name")
		first, err := Unmarshal[value.Value](data)
		if err != nil {
			return
		}
		again, _ := Marshal(first)
		if second, err := Unmarshal[value.Value](again); err != nil || value.Repr(first) != value.Repr(second) {
			t.Errorf("%s came back as %s, %v", value.Repr(first), value.Repr(second), err)
		}
	})
}

func TestAStoredDictIsWrittenWithWhatWasSetInIt(t *testing.T) {
	stored, _ := Marshal(value.DictOf("a", value.NewList(1), "b", 2))
	if !Encoded(stored).IsDict() || Encoded(stored[:len(stored)-1]).IsDict() {
		t.Error("only the whole of the data is a dict")
	}
	dict := value.NewLazyDict(Encoded(stored))
	if again, err := Marshal(value.Plain(dict)); err != nil || !bytes.Equal(again, stored) {
		t.Errorf("got %x and %v, want %x", again, err, stored)
	}
	dict.At("a").(*value.List).Append(3)
	want, _ := Marshal(value.DictOf("a", value.NewList(1, 3), "b", 2))
	if changed, err := Marshal(value.Plain(dict)); err != nil || !bytes.Equal(changed, want) {
		t.Errorf("got %x and %v, want %x", changed, err, want)
	}
}
