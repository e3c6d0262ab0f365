package json_test

import (
	standard "encoding/json"
	"math"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"brine/internal/lang/json"
	"brine/internal/lang/source"
	"brine/internal/lang/value"
)

func TestLoad(t *testing.T) {
	for text, want := range map[string]string{
		`{"z": 1, "a": [true, null], "z": 2}`:        `{'z': 2, 'a': [True, None]}`,
		`[1.0, 1e2, -0, 12345678901234567890123]`:    `[1.0, 100.0, 0, 12345678901234567890123]`,
		`[NaN, -Infinity, 1e999]`:                    `[nan, -inf, inf]`,
		"\ufeff \"\\ud83d\\ude00\\/\\n\\udcff\"\r\n": `'😀/\n\xff'`,
	} {
		if got, err := json.Load(text, nil); err != nil || value.Repr(got) != want {
			t.Errorf("%s: got %s, %v; want %s", text, value.Repr(got), err, want)
		}
	}
}

func TestErrorsAndKeysArePlaced(t *testing.T) {
	for text, want := range map[string]string{
		"{\n \"a\": 1,\n}":        "f:3:1: invalid JSON: expected a key",
		`[1 2]`:                   "f:1:4: invalid JSON: expected ',' or ']'",
		`["a`:                     "f:1:2: invalid JSON: this string is never closed",
		strings.Repeat("[", 9999): "f:1:501: the JSON nests",
		strings.Repeat("1", 9999): "f:1:10000: a number has more",
	} {
		if _, err := json.Load(text, &source.File{Name: "f", Text: text}); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%.20s: got %v; want %s", text, err, want)
		}
	}
	loaded, _ := json.Load(`{"a": 1, "b": 2}`, nil)
	if entry, _ := loaded.(*value.Dict).Entry("b"); entry.Offset != 9 {
		t.Errorf("got offset %d", entry.Offset)
	}
}

func TestDump(t *testing.T) {
	data := value.DictOf("z", value.Tuple{1.0, "é😀\x7f"}, "a", value.NewList())
	for _, test := range []struct {
		data    value.Value
		options json.DumpOptions
		want    string
	}{
		{data, json.DumpOptions{}, "{\"z\": [1.0, \"é😀\x7f\"], \"a\": []}"},
		{data, json.DumpOptions{SortKeys: true, EnsureASCII: true}, `{"a": [], "z": [1.0, "\u00e9\ud83d\ude00\u007f"]}`},
		{value.DictOf("a", value.NewList(1, value.NewDict(0))), json.DumpOptions{Indent: new(1)}, "{\n \"a\": [\n  1,\n  {}\n ]\n}"},
		{value.DictOf(nil, math.NaN(), 2, value.Bytes("a\xff\n")), json.Compact(), `{"null":NaN,"2":"a\udcff\n"}`},
	} {
		if got, err := json.Dump(test.data, test.options); got != test.want {
			t.Errorf("got %s, %v; want %s", got, err, test.want)
		}
	}
	endless := value.NewList()
	endless.Append(endless)
	for i, refused := range []value.Value{endless, value.DictOf(value.Tuple{1}, 1), value.DictOf(1, 1, "a", 1)} {
		if _, err := json.Dump(refused, json.DumpOptions{SortKeys: true}); err == nil {
			t.Errorf("value %d was written", i)
		}
	}
}

func FuzzAgainstEncodingJSON(f *testing.F) {
	f.Add(`{"a": [1, -2.5e-3, "\u00e9\ud83d\ude00\n"], "b": {"c": null}, "a": true}`)
	f.Fuzz(func(t *testing.T, text string) {
		for _, extension := range []string{"NaN", "Infinity", "\ufeff", `\udc`} {
			if strings.Contains(strings.ToLower(text), strings.ToLower(extension)) || len(text) > value.MaxDepth || !utf8.ValidString(text) {
				return
			}
		}
		loaded, err := json.Load(text, nil)
		if (err == nil) != standard.Valid([]byte(text)) {
			t.Fatalf("got %v", err)
		}
		var want, got any
		if standard.Unmarshal([]byte(text), &want) != nil {
			return
		}
		dumped, _ := json.Dump(loaded, json.DumpOptions{EnsureASCII: len(text)%2 == 0})
		if err := standard.Unmarshal([]byte(dumped), &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %s, %v", dumped, err)
		}
	})
}

func BenchmarkLoadAndDump(b *testing.B) {
	const result = `{"name": "/etc/app/app.conf", "changes": {}, "result": true, "comment": "File /etc/app/app.conf is in the correct state", "duration": 1.25, "__run_num__": 12}`
	text := "[" + strings.Repeat(result+", ", 999) + result + "]"
	loaded, _ := json.Load(text, nil)
	var out []byte
	for name, run := range map[string]func() error{
		"Load": func() (err error) { _, err = json.Load(text, nil); return err },
		"Dump": func() (err error) { out, err = json.Append(out[:0], loaded, json.DumpOptions{}); return err },
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				if err := run(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
