package pyre_test

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"brine/internal/lang/pyre"
	"brine/internal/lang/value"
)

func compile(t *testing.T, pattern string, flags pyre.Flags) *pyre.Regexp {
	t.Helper()
	compiled, err := pyre.Compile(pattern, flags)
	if err != nil {
		t.Fatal(err)
	}
	return compiled
}

func TestSub(t *testing.T) {
	for _, test := range []struct {
		pattern              string
		flags                pyre.Flags
		text, template, want string
	}{
		{`(?P<k>\w+)=(\w+)`, 0, "a=b", `\2=\g<k>\g<1>0`, "b=aa0"},
		{`(?P<q>['"]).*?(?P=q)`, 0, `"a'b" c`, `Q`, "Q c"},
		{`^#?(Port) .*$`, pyre.Multiline, "x\n#Port 22\n", `\1 2\t\.`, "x\nPort 2\t\\.\n"},
		{`a\Z`, 0, "a\na\n", `X`, "a\na\n"},
		{`a{,2}b{`, 0, "aaab{", `X`, "aX"},
		{`x*`, 0, "abxd", `-`, "-a-b--d-"},
		{`|a`, 0, "a", `-`, "---"},
		{`[]a-]`, 0, "]-b", `.`, "..b"},
		{`[[:alpha:]]`, 0, "a] b", `X`, "X b"},
		{"a # one (\n [ ]b", pyre.Verbose, "a b", `X`, "X"},
		{`B(?i)`, 0, "b", `X`, "X"},
		{`(?<!#)(a)|(b)`, 0, "#aab", `[\1]`, "#a[a][]"},
		{`(<)?a(?(1)>|;)`, 0, "<a> a;", `X`, "X X"},
		{`\w+`, pyre.ASCII, "café", `X`, "Xé"},
		{`\101\x42\_`, 0, "AB_", `\101`, "A"},
		{`b.`, 0, "\xffé b\xfe \xc3", `[\g<0>]`, "\xffé [b\xfe] \xc3"},
	} {
		got, _, err := compile(t, test.pattern, test.flags).Sub(test.text, test.template, 0)
		if got != test.want || err != nil {
			t.Errorf("%q in %q: got %q, %v; want %q", test.pattern, test.text, got, err, test.want)
		}
	}
}

func TestCountsAndSpans(t *testing.T) {
	digits := compile(t, `(\d)(x)?`, 0)
	if got, count, _ := digits.Sub("1 2 3", "-", 2); got != "- - 3" || count != 2 {
		t.Errorf("got %q after %d", got, count)
	}
	if pieces, _ := digits.Split("a1b2", 1); value.Repr(value.Tuple(pieces)) != "('a', '1', None, 'b2')" {
		t.Errorf("got %v", pieces)
	}
	found, _ := digits.Search("é7")
	if start, end := found.Span(1); start != 2 || end != 3 {
		t.Errorf("got bytes %d to %d", start, end)
	}
	if found, _ := digits.Match("é7"); found != nil {
		t.Error("Match is not anchored")
	}
	if found, _ := compile(t, `a|ab`, 0).FullMatch("ab"); found == nil {
		t.Error("FullMatch does not try every branch")
	}
}

func TestRefusals(t *testing.T) {
	for _, pattern := range []string{`(`, `)`, `[a`, `\`, `\e`, `*a`, `\2(a)`, `(?<n>a)`, `(?P<n>a)(?P<n>b)`, `[z-a]`, strings.Repeat("(", 9999)} {
		if _, err := pyre.Compile(pattern, 0); err == nil {
			t.Errorf("%.20q compiled", pattern)
		}
	}
	for _, template := range []string{`\1`, `\g<n>`, `\g`, `\d`, `\`} {
		if _, _, err := compile(t, "a", 0).Sub("b", template, 0); err == nil {
			t.Errorf("the template %q was accepted", template)
		}
	}
}

func TestLongTextFitsTheStack(t *testing.T) {
	text := strings.Repeat("a line\n", 50_000) + "end"
	if found, err := compile(t, `(.|\n)*end`, 0).Match(text); found == nil {
		t.Fatal(err)
	}
}

func TestEscapedTextMatchesItself(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.OneOf(rapid.String(), rapid.Map(rapid.SliceOf(rapid.Byte()), func(data []byte) string { return string(data) })).Draw(t, "text")
		compiled, err := pyre.Compile(pyre.Escape(text), pyre.Verbose)
		if err != nil {
			t.Fatal(err)
		}
		if found, _ := compiled.FullMatch(text); found == nil {
			t.Fatal("no match")
		}
	})
}

func FuzzSubWithTheMatchChangesNothing(f *testing.F) {
	f.Add(`(?P<a>x*)[^\]]{,2}|\b`, "xx\xff é")
	f.Fuzz(func(t *testing.T, pattern, text string) {
		compiled, err := pyre.Compile(pattern, 0)
		if err != nil || len(text) > 16 || len(pattern) > 30 {
			return
		}
		if got, _, err := compiled.Sub(text, `\g<0>`, 0); got != text && err == nil {
			t.Errorf("got %q", got)
		}
	})
}

func BenchmarkSub(b *testing.B) {
	text := strings.Repeat("# A comment about a setting\nPort 22\n", 1000)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		compiled, _ := pyre.Compile(`^Port (\d+)$`, pyre.Multiline)
		if _, count, _ := compiled.Sub(text, `Port 2\1`, 0); count != 1000 {
			b.Fatal(count)
		}
	}
}
