package diff

import (
	"fmt"
	"strings"
	"testing"
)

func TestFiles(t *testing.T) {
	for _, test := range [][3]string{
		{"a\n", "a\n", ""},
		{"", "a\n", "--- \n+++ \n@@ -0,0 +1 @@\n+a\n"},
		{"a\nb", "a\n\xe9 long\n", "--- \n+++ \n@@ -1,2 +1,2 @@\n a\n-b+é long\n"},
		{"a\x00", "a\n", "Replace binary file with text file"},
		{"a\n", strings.Repeat("語", MaxSize), "Replace large file"},
	} {
		if got := Files("", "", test[0], test[1]); got != test[2] {
			t.Errorf("from %q: got %q, want %q", test[0], got, test[2])
		}
	}
}

func TestALongTextIsStillCompared(t *testing.T) {
	var before, after strings.Builder
	for i := range 20_000 {
		fmt.Fprintln(&before, i)
		fmt.Fprintln(&after, i*(i%2*2-1))
	}
	if got := Unified(before.String(), after.String()); !strings.Contains(got, "\n-19998\n") || !strings.Contains(got, "\n+-19998\n") {
		t.Errorf("the last change is missing from %d bytes", len(got))
	}
}
