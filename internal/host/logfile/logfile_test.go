package logfile

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

func TestALogIsRotatedAndFollowed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	log, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	log.limit = 4
	for number := range 5 {
		fmt.Fprintln(log, number)
	}
	if err := os.Rename(path, path+".moved"); err != nil {
		t.Fatal(err)
	}
	fmt.Fprintln(log, "new")
	for suffix, want := range map[string]string{"": "new\n", ".moved": "4\n", ".1": "2\n3\n"} {
		if got, err := os.ReadFile(path + suffix); string(got) != want {
			t.Errorf("log%s holds %q, %v; want %q", suffix, got, err, want)
		}
	}
}
