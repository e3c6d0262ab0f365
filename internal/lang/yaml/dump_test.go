package yaml_test

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"brine/internal/lang/value"
	"brine/internal/lang/yaml"
)

func TestSerialize(t *testing.T) {
	for _, test := range [][3]string{
		{"{z: [1, a], b: {c: ~}}", "{}", "b: {c: null}\nz: [1, a]"},
		{"{z: [1, [a]], b: {}}", "{default_flow_style: false, sort_keys: false}", "z:\n- 1\n- - a\nb: {}"},
		{"[{a: {b: 1}}]", "{default_flow_style: false, indent: 4, explicit_start: true}", "---\n-   a:\n        b: 1"},
		{`['1', 'on', '', '2020-01-01', 'a: b', "a\nb", é, 1.0e+17, 'x:y']`, "{}", `['1', 'on', '', '2020-01-01', 'a: b', 'a` + "\n\n" + `    b', "\xE9", 1.0e+17, 'x:y']`},
		{"[é, 😀]", "{allow_unicode: true}", `[é, "\U0001F600"]`},
		{"{a: &l [1], b: *l}", "{}", "a: &id001 [1]\nb: *id001"},
		{"[!!binary /w==]", "{}", "- !!binary |\n  /w=="},
		{`["a\nb\n", 1]`, "{default_style: '|'}", "- |\n  a\n  b\n- ! |-\n  1"},
		{"[one two three four]", "{width: 10}", "[one two three\n    four]"},
	} {
		data, _ := yaml.Load(test[0], nil)
		arguments, _ := yaml.Load(test[1], nil)
		if got, err := yaml.Serialize(data, arguments.(*value.Dict)); got != test[2] {
			t.Errorf("%s with %s: got %q, %v; want %q", test[0], test[1], got, err, test[2])
		}
	}
	if _, err := yaml.Serialize(1, value.DictOf("canonical", true)); err == nil {
		t.Error("an unsupported option was ignored")
	}
}

func TestFilters(t *testing.T) {
	plain, _ := yaml.Load("{z: 1, a: 2}", nil)
	ordered, _, _ := yaml.LoadOrdered("{z: 1, a: 2}", nil)
	if got, _ := yaml.Filter(value.NewList(plain, value.Clone(ordered)), yaml.Flow); got != "[{a: 2, z: 1}, {z: 1, a: 2}]" {
		t.Errorf("got %s", got)
	}
	if got, _ := yaml.Encode("é \"\n"); got != `"\xE9 \"\n"` {
		t.Errorf("got %s", got)
	}
	if got := yaml.SingleQuote("it's\r\nso"); got != "'it''s\r\n\nso'" {
		t.Errorf("got %q", got)
	}
	if _, err := yaml.Encode(plain); err == nil {
		t.Error("yaml_encode took a dict")
	}
}

func drawValue(t *rapid.T, depth int) value.Value {
	pieces := rapid.SampledFrom(
		[]string{"a", "some words", " ", "\n", ":", "#", "-", "'", `"`, `\`, "1", ".", "no", "é", "\t", "\u2028", "[", ",", "<<"},
	)
	text := rapid.OneOf(rapid.String(), rapid.Map(rapid.SliceOf(pieces), func(parts []string) string { return strings.Join(parts, "") }))
	kind := rapid.IntRange(0, 3).Draw(t, "kind")
	if depth == 0 || kind < 2 {
		return rapid.OneOf(text.AsAny(), rapid.Int().AsAny(), rapid.Float64().AsAny(), rapid.SampledFrom([]any{nil, true, value.Bytes("\xff")})).
			Draw(t, "scalar")
	}
	list, dict := value.NewList(), value.NewDict(0)
	for range rapid.IntRange(0, 4).Draw(t, "size") {
		item := drawValue(t, depth-1)
		list.Append(item)
		dict.Set(text.Draw(t, "key"), item)
	}
	if kind == 2 {
		return list
	}
	return dict
}

func TestDumpThenLoad(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		data := drawValue(t, 3)
		text, err := yaml.Dump(data, yaml.DumpOptions{
			Layout:        rapid.SampledFrom([]yaml.Layout{yaml.Mixed, yaml.Block, yaml.Flow}).Draw(t, "layout"),
			Indent:        rapid.IntRange(0, 9).Draw(t, "indent"),
			Width:         rapid.IntRange(-1, 40).Draw(t, "width"),
			EscapeUnicode: rapid.Bool().Draw(t, "escape"),
		})
		if err != nil {
			t.Fatal(err)
		}
		if loaded, err := yaml.Load(text, nil); err != nil || !value.Equal(loaded, data) {
			t.Fatalf("%s\nloads as %s, %v", text, value.Repr(loaded), err)
		}
	})
}
