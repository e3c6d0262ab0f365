package yaml_test

import (
	"fmt"
	"strings"
	"testing"

	"brine/internal/lang/source"
	"brine/internal/lang/value"
	"brine/internal/lang/yaml"
)

// documents pairs YAML with Python's repr() of what it holds.
var documents = [][2]string{
	{"", "None"},
	{"%YAML 1.1\n--- # note\na: 1\n...\n", "{'a': 1}"},
	{"\ufeffa: |\r\n  x\r\n  y\r\nb: 2", `{'a': 'x\ny\n', 'b': 2}`},
	{"a:\n- b: 1\n  c:\n  - - 2\n-\nd:", "{'a': [{'b': 1, 'c': [[2]]}, None], 'd': None}"},
	{"? a\n: - b\n? c", "{'a': ['b'], 'c': None}"},
	{"a: one\n  two\n\n  three # no\nb: x#y:z", `{'a': 'one two\nthree', 'b': 'x#y:z'}`},
	{"- 'it''s \n  so'\n- \"\\/\\x41\\u00e9\\\n  z\"", `["it's so", '/Aéz']`},
	{"- >\n  a\n  b\n\n   c\n  d\n- |+\n  e\n\n- |2-\n    f\n", `['a b\n\n c\nd\n', 'e\n\n', '  f']`},
	{"a:\n|\n  flush\n", `{'a': 'flush\n'}`},
	{"a:\n  b: [http://h/x?y=1,\nc: d, {e, \"f\":1},\n]", "{'a': {'b': ['http://h/x?y=1', {'c': 'd'}, {'e': None, 'f': 1}]}}"},
	{"a:\t1\t\nb: x\ty", `{'a': 1, 'b': 'x\ty'}`},
	{"[0644, 08, -010, 0x1F, 0b11, 1_000, 1:30, 0o7, 12345678901234567890123]", "[644, '08', -8, 31, 3, 1000, 90, '0o7', 12345678901234567890123]"},
	{"[1.10, 1e3, 1.e+3, .5, -.5, -.inf, 1:30.5, 1.2.3]", "[1.1, '1e3', 1000.0, 0.5, '-.5', -inf, 90.5, '1.2.3']"},
	{"[yes, Off, y, tRue, ~, None, 2020-01-01, =]", "[True, False, 'y', 'tRue', None, 'None', '2020-01-01', '=']"},
	{"[!!str 1, !!int '010', !!float 1, ! 2, !!binary /w==, !!set {a}, !!omap [a: 1]]", `['1', 10, 1.0, 2, b'\xff', ['a'], [('a', 1)]]`},
	{"a: ! \n", "{'a': ''}"},
	{"a: &x\n  &k b: 1\nc: [*x, *k]", "{'a': {'b': 1}, 'c': [{'b': 1}, 'b']}"},
	{"own: 0\n<<: [{k: 1, own: 1}, {z: 2, k: 2}]\n'<<': q", "{'z': 2, 'k': 1, 'own': 0, '<<': 'q'}"},
}

func TestLoad(t *testing.T) {
	for _, document := range documents {
		if got, err := yaml.Load(document[0], nil); err != nil || value.Repr(got) != document[1] {
			t.Errorf("%q: got %s, %v; want %s", document[0], value.Repr(got), err, document[1])
		}
	}
}

func TestErrorsSayWhereAndWhy(t *testing.T) {
	laughs := "- &a0 [x, x]\n"
	for i := range 40 {
		laughs += fmt.Sprintf("- &a%d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for _, test := range [][3]string{
		{"a: 1\nb: 2\na: 3", "3:1", "conflicting ID 'a': the same key is at f:1:1"},
		{"cmd: echo a: b", "1:12", "in quotes"},
		{"a:\n\tb: 1", "2:1", "tab"},
		{"a:\n    b: 1\n  c: 2", "3:3", "line up"},
		{"a:\n  - b\n  c: 1", "3:3", `expected "- "`},
		{"a: 1\nb:2", "2:1", `"key: value"`},
		{"a: 1\nb:\u00a02", "2:1", "no-break space"},
		{"a:\u00a01\nb: 2", "2:2", "no-break space"},
		{"a: {{ b }}", "1:5", "no template filled in"},
		{"hour: */5", "1:7", "in quotes"},
		{"a: [ -f /x ] && true", "1:14", "in quotes"},
		{"a: 'open\nb: 1", "1:4", "never closed"},
		{"a: [1,\n", "1:4", "never closed"},
		{`a: "C:\dir"`, "1:7", "backslash"},
		{"a: !vault x", "1:4", "!vault"},
		{"a: !!python/object/apply:os.system [id]", "1:4", "unknown"},
		{"a: 1\n---\nb: 2", "2:1", "second YAML document"},
		{"a: \xe9", "1:4", "UTF-8"},
		{"a: \x1b", "1:4", "control character"},
		{"&a [*a]", "1:5", "inside the value"},
		{"<<: 1", "1:1", "merges a map"},
		{strings.Repeat("[", 9999), "1:501", "nests more than 500"},
		{strings.Repeat("- ", 9999), "1:1001", "nests more than 500"},
		{strings.Repeat("1", 9999), "1:1", "digits"},
		{laughs, "", "aliases repeat"},
	} {
		_, err := yaml.Load(test[0], &source.File{Name: "f", Text: test[0]})
		if err == nil || !strings.HasPrefix(err.Error(), "f:"+test[1]) || !strings.Contains(err.Error(), test[2]) {
			t.Errorf("%.30q: got %v; want %q at %s", test[0], err, test[2], test[1])
		}
	}
}

func TestKeysKnowTheirOffsets(t *testing.T) {
	const text = "first: 1\nsecond: {third: 2}\n"
	loaded, _ := yaml.Load(text, nil)
	outer := loaded.(*value.Dict)
	for _, entry := range append(outer.At("second").(*value.Dict).Entries(), outer.Entries()...) {
		if want := strings.Index(text, value.Str(entry.Key)); entry.Offset != want {
			t.Errorf("%s is at %d, not %d", entry.Key, want, entry.Offset)
		}
	}
}

func TestParseArgument(t *testing.T) {
	for text, want := range map[string]string{
		"1": "1", "0644": "644", "None": "None", "on": "True", "'1'": "'1'", "[a, 1]": "['a', 1]", "{a: 1}": "{'a': 1}",
		"": "''", "1_000": "'1_000'", "a: b": "'a: b'", "- a": "'- a'", "a #b": "'a #b'", "|": "'|'", "*": "'*'", "1\n": `'1\n'`,
	} {
		if got := value.Repr(yaml.ParseArgument(text)); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func BenchmarkLoad(b *testing.B) {
	var text strings.Builder
	for i := range 200 {
		fmt.Fprintf(&text, `# The settings of one site.
/etc/nginx/sites-available/site-%d.conf:
  file.managed:
    - source: salt://nginx/files/site.conf.jinja
    - template: jinja
    - user: root
    - mode: '0644'
    - context: {port: 80%[1]d, names: [example.org, www.example.org]}
    - require:
      - pkg: nginx

`, i)
	}
	b.SetBytes(int64(text.Len()))
	b.ReportAllocs()
	for b.Loop() {
		if _, err := yaml.Load(text.String(), nil); err != nil {
			b.Fatal(err)
		}
	}
}
