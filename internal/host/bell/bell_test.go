//go:build unix

package bell

import (
	"os"
	"path/filepath"
	"testing"
)

func listen(t *testing.T, path string) <-chan struct{} {
	heard := make(chan struct{}, 1)
	Listen(t.Context(), path, func() {
		select {
		case heard <- struct{}{}:
		default:
		}
	})
	return heard
}

func TestEachRingIsHeard(t *testing.T) {
	path := filepath.Join(t.TempDir(), "run", "bell")
	Ring(path)
	heard := listen(t, path)
	for range 3 {
		Ring(path)
		<-heard
	}
}

func TestAListenerWithoutABellPolls(t *testing.T) {
	<-listen(t, filepath.Join(os.DevNull, "bell"))
}

func TestRingingNeverWaitsOrWritesToAFile(t *testing.T) {
	unread, plain := filepath.Join(t.TempDir(), "bell"), filepath.Join(t.TempDir(), "file")
	pipe, err := open(unread)
	if err != nil {
		t.Fatal(err)
	}
	defer pipe.Close()
	const pipeSize = 64 << 10
	for range pipeSize + 1 {
		Ring(unread)
	}
	if err := os.WriteFile(plain, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	Ring(plain)
	if text, _ := os.ReadFile(plain); len(text) > 0 {
		t.Errorf("the file has %q", text)
	}
}
