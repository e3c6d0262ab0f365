package glob

import (
	"path"
	"testing"

	"pgregory.net/rapid"
)

func TestMatch(t *testing.T) {
	for _, test := range []struct {
		pattern, name string
		want          bool
	}{
		{"/etc/*.conf", "/etc/a/b.conf", true}, {"web[!0-4]", "web7", true}, {"web[!0-4]", "web3", false},
		{"[]]", "]", true}, {"[a", "[a", true}, {`a\*`, `a\b`, true}, {"?", "é", true}, {"*a*b", "ba", false}, {"[!]", "[!]", true},
	} {
		if got := Match(test.pattern, test.name); got != test.want {
			t.Errorf("Match(%q, %q) = %v", test.pattern, test.name, got)
		}
	}
}

func TestAgreesWithPathMatch(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pattern := rapid.StringMatching(`([abc*?]|\[a-b\]){0,8}`).Draw(t, "pattern")
		name := rapid.StringMatching(`[abc]{0,8}`).Draw(t, "name")
		if want, _ := path.Match(pattern, name); Match(pattern, name) != want {
			t.Fatalf("want %v", want)
		}
	})
}

func FuzzMatch(f *testing.F) {
	f.Add("a[!b-]*", "ac")
	f.Fuzz(func(t *testing.T, pattern, name string) {
		if Match(pattern, name) && !Match(pattern+"*", name) {
			t.Error("a trailing star lost the match")
		}
	})
}
