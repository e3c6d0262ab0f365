package winreg

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"brine/internal/lang/value"
)

func TestDataComesBack(t *testing.T) {
	text := rapid.StringN(1, 20, -1).Filter(func(text string) bool { return !strings.ContainsRune(text, 0) })
	rapid.Check(t, func(t *rapid.T) {
		for kind, data := range map[Type]value.Value{
			Text: text.Draw(t, "text"), Texts: value.ListOf(rapid.SliceOf(text).Draw(t, "texts")),
			DWord: int(rapid.Uint32().Draw(t, "dword")), QWord: decodeNumber(rapid.Uint64().Draw(t, "qword")),
			Binary: value.Bytes(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes")),
		} {
			if stored, err := NewValue("", kind, data); err != nil || !value.Equal(stored.Data(), data) {
				t.Fatalf("%s came back as %s, %v", value.Repr(data), value.Repr(stored.Data()), err)
			}
		}
	})
}

func TestDataIsConverted(t *testing.T) {
	for _, one := range []struct {
		kind Type
		data value.Value
		want string
	}{
		{DWord, -1, "4294967295"}, {DWord, "010", "10"}, {DWord, "0xFF", "255"}, {DWord, true, "1"}, {Text, nil, "''"}, {Text, 5, "'5'"}, {Texts, "ab", "['ab']"},
		{DWord, 1.5, "fits 32 bits"}, {DWord, nil, "fits 32 bits"}, {Text, "a\x00", "null"}, {Text, value.NewList(), "must be"}, {Binary, 1, "text or bytes"},
	} {
		stored, err := NewValue("", one.kind, one.data)
		if got := value.Repr(stored.Data()); err == nil && got != one.want || err != nil && !strings.Contains(err.Error(), one.want) {
			t.Errorf("%s as %s gave %s, %v", value.Repr(one.data), one.kind, got, err)
		}
	}
}

// FuzzData reads what other programs may have stored: odd lengths, no terminator, the wrong size for a number.
func FuzzData(f *testing.F) {
	f.Add(uint32(Texts), []byte("a\x00\x00"))
	f.Add(uint32(DWord), []byte("abc"))
	f.Fuzz(func(t *testing.T, kind uint32, raw []byte) {
		if held := (Value{Type: Type(kind), Raw: raw}); !held.Same(held) || held.Type.String() == "" {
			t.Errorf("%v is not itself", held)
		}
	})
}

func TestTopKeysAreKept(t *testing.T) {
	for name, deletable := range map[string]bool{`HKLM\`: false, `HKLM\\SOFTWARE\`: false, `HKCU\`: false, `hkcu\Mine`: true, `HKLM\SOFTWARE\Mine`: true} {
		hive, path, _ := strings.Cut(name, `\`)
		if key, err := NewKey(hive, path, false); err != nil || (key.CheckDeletable() == nil) != deletable {
			t.Errorf("%s: %v, %v", name, err, key.CheckDeletable())
		}
	}
}
