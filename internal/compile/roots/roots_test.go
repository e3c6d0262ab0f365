package roots

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"brine/internal/config"
	"brine/internal/lang/value"
)

func tree(t *testing.T, settings ...value.Value) *Roots {
	top := t.TempDir()
	for _, name := range []string{"secret", "outside/init.sls", "base/a.sls", "base/a.swp", "envs/dev/b.sls"} {
		path := filepath.Join(top, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, nil, 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	if err := errors.Join(os.Symlink("../outside", top+"/base/linked"), os.Symlink(".", top+"/base/loop")); err != nil {
		t.Fatal(err)
	}
	given := value.DictOf(settings...)
	given.Set("file_roots", value.DictOf("base", top+"/base", "__env__", top+"/envs/__env__"))
	roots, err := New(config.New(top, config.Master, given), "file_roots")
	if err != nil {
		t.Fatal(err)
	}
	return roots
}

func TestList(t *testing.T) {
	for want, roots := range map[string]*Roots{
		"a.sls linked linked/init.sls loop": tree(t, "file_ignore_glob", "*.swp"),
		"a.sls a.swp loop":                  tree(t, "fileserver_followsymlinks", false),
	} {
		entries, err := roots.List(t.Context(), "base", "")
		var paths []string
		for _, entry := range entries {
			paths = append(paths, entry.Path)
		}
		if got := strings.Join(paths, " "); got != want || err != nil {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
}

func TestNoNameLeavesTheRoots(t *testing.T) {
	roots := tree(t)
	if _, err := roots.Fetch(t.Context(), "dev", "b.sls"); err != nil {
		t.Fatal(err)
	}
	for _, address := range [][2]string{{"base", "../secret"}, {"base", "linked/../../secret"}, {"base", "/etc/passwd"}, {"..", "secret"}, {"*", "b.sls"}, {".", "dev/b.sls"}} {
		if _, err := roots.Fetch(t.Context(), address[0], address[1]); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%v: got %v", address, err)
		}
	}
}
