package engine

import (
	"slices"
	"strings"
	"testing"
)

func TestSplitArguments(t *testing.T) {
	words, rest, closed := splitArguments(`a, "b, c)", key=[1, (2)], ).out ~ x`)
	if want := []string{"a", `"b, c)"`, "key=[1, (2)]"}; !slices.Equal(words, want) || rest != ".out ~ x" || !closed {
		t.Errorf("got %q, %q, %v", words, rest, closed)
	}
}

// Whatever was split comes apart in the same way when it is joined again.
func FuzzSplitArguments(f *testing.F) {
	f.Add(`a, 'b)', {c: d})rest`)
	f.Fuzz(func(t *testing.T, text string) {
		words, rest, closed := splitArguments(text)
		if !closed {
			return
		}
		again, restAgain, _ := splitArguments(strings.Join(words, ",") + ")" + rest)
		if !slices.Equal(words, again) || rest != restAgain {
			t.Errorf("%q gave %q and %q, and then %q and %q", text, words, rest, again, restAgain)
		}
	})
}
