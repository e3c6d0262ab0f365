package gitfs

import (
	"os/exec"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"brine/internal/host/lock"
)

func TestReaderOutlastsAnotherFetch(t *testing.T) {
	remote := t.TempDir()
	for _, args := range [][]string{
		{"init", "--initial-branch=main"},
		{"-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false", "commit", "--allow-empty", "-m", "First"},
	} {
		if output, err := exec.Command("git", append([]string{"-C", remote}, args...)...).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
	}
	mirror := newRepository(t.TempDir(), "file://"+filepath.ToSlash(remote), time.Minute, nil)
	if _, err := mirror.Refs(t.Context()); err != nil {
		t.Fatal(err)
	}
	fetching, err := lock.Take(t.Context(), filepath.Join(mirror.folder, "lock"), 0)
	if err != nil {
		t.Fatal(err)
	}
	defer fetching.Close()
	// The bubble's clock is years from the stamp's, so a fetch is due.
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		refs, err := mirror.Refs(t.Context())
		if waited := time.Since(began); err != nil || refs["heads/main"] == "" || waited != readerPatience {
			t.Errorf("got %v and %v after %s", refs, err, waited)
		}
	})
}
