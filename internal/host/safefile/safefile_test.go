//go:build unix

package safefile

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func needRoot(t *testing.T) {
	if os.Geteuid() != 0 && os.Getenv("CI") == "" {
		t.Skip("this test needs root, to give files to other users")
	}
}

func TestFailedReplaceLosesNothing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f")
	must(t, ReplaceText(path, "old"))
	broken := errors.New("broken")
	err := Replace(path, io.MultiReader(strings.NewReader("half"), iotest.ErrReader(broken)), Meta{})
	text, _ := ReadText(path)
	names, _ := os.ReadDir(filepath.Dir(path))
	if !errors.Is(err, broken) || text != "old" || len(names) != 1 {
		t.Errorf("got %v, content %q and %d files", err, text, len(names))
	}
}

func TestReplaceKeepsOwnerModeAndAttributes(t *testing.T) {
	needRoot(t)
	path := filepath.Join(t.TempDir(), "f")
	meta := Meta{UID: new(1), GID: new(4), Mode: new(Mode(0o4750))}
	must(t, Replace(path, strings.NewReader("old"), meta))
	supported := unix.Setxattr(path, "user.note", []byte("kept"), 0) == nil
	must(t, ReplaceText(path, "new"))
	if info := Stat(path); !info.Has(meta) {
		t.Errorf("the file is now %+v", info)
	}
	note := make([]byte, 4)
	if _, err := unix.Getxattr(path, "user.note", note); supported && string(note) != "kept" {
		t.Errorf("the attribute is %q: %v", note, err)
	}
}

func TestAUsersSetuidProgramDoesNotBecomeRoots(t *testing.T) {
	needRoot(t)
	path := filepath.Join(t.TempDir(), "f")
	must(t, Replace(path, strings.NewReader(""), Meta{UID: new(1000), Mode: new(Mode(0o4755))}), SetMeta(path, false, Meta{UID: new(0)}))
	if mode := Stat(path).Mode; mode != 0o755 {
		t.Errorf("the mode is %s", mode)
	}
}

func TestPlantedLinks(t *testing.T) {
	needRoot(t)
	const user = 1000
	top := t.TempDir()
	at := func(name string) string { return filepath.Join(top, name) }
	link := func(name, target string, owner int) error {
		return errors.Join(os.Symlink(at(target), at(name)), os.Lchown(at(name), owner, owner))
	}
	must(t, os.Chmod(top, 0o755), os.Mkdir(at("etc"), 0o755), os.Mkdir(at("home"), 0o755), os.Chown(at("home"), user, user),
		ReplaceText(at("etc/secret"), "secret"), ReplaceText(at("home/own"), "own"),
		link("home/to-file", "etc/secret", user), link("home/to-folder", "etc", user), link("home/to-new", "etc/new", user),
		link("home/to-parent", "home/..", user), os.Symlink("..", at("home/up")), os.Lchown(at("home/up"), user, user),
		link("home/chained", "home/by-root", user), link("home/by-root", "etc/secret", 0), link("to-planted", "home/to-file", 0),
		link("home/to-own", "home/own", user), link("etc/given", "etc/secret", user))
	for _, name := range []string{"home/to-file", "home/to-folder/secret", "home/to-new", "home/up/etc/secret", "home/to-parent/etc/secret", "home/chained", "to-planted"} {
		_, readErr := ReadText(at(name))
		for action, err := range map[string]error{"read": readErr, "write": ReplaceText(at(name), "x"), "chown": SetMeta(at(name), true, Meta{UID: new(user)})} {
			if !errors.Is(err, ErrPlantedLink) {
				t.Errorf("%s of %s gave %v", action, name, err)
			}
		}
	}
	for _, err := range []error{RemoveAll(at("home/to-folder/secret")), MkdirAll(at("home/to-folder/a/b"), Meta{})} {
		if !errors.Is(err, ErrPlantedLink) {
			t.Errorf("a change behind a planted link gave %v", err)
		}
	}
	for name, want := range map[string]string{"home/to-own": "own", "home/by-root": "secret", "etc/given": "secret"} {
		if text, err := ReadText(at(name)); text != want {
			t.Errorf("%s reads %q, %v", name, text, err)
		}
	}
	if names, _ := os.ReadDir(at("etc")); len(names) != 2 || Stat(at("etc/secret")).UID != 0 {
		t.Errorf("etc was changed: %v", names)
	}
}

func TestLocateAgreesWithTheKernel(t *testing.T) {
	top := t.TempDir()
	must(t, os.MkdirAll(top+"/a/b", 0o755), ReplaceText(top+"/a/f", ""), os.Symlink("a/b", top+"/l"), os.Symlink("../..", top+"/a/b/l"),
		os.Symlink(top+"/a/f", top+"/f"), os.Symlink("l", top+"/a/l"), os.Symlink("absent", top+"/b"))
	rapid.Check(t, func(t *rapid.T) {
		names := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "f", "l", ".", ".."}), 1, 6).Draw(t, "names")
		path := top + "/" + strings.Join(names, "/")
		var got Info
		_ = At(path, true, func(place *Place) error {
			got = place.Info()
			return nil
		})
		if want := Stat(path); want.Exists() != got.Exists() || want.Exists() && !want.Same(got) {
			t.Fatalf("got %+v, want %+v", got, want)
		}
	})
}

func TestModeForms(t *testing.T) {
	for arg, want := range map[any]string{644: "0644", "0640": "0640", "0o755": "0755", 2775: "2775", "'600'": "0600", 0: "0000", 999: "", "u+x": "", 17777: "", true: ""} {
		var mode Mode
		if err := mode.Bind(arg); (err != nil) != (want == "") || err == nil && mode.String() != want {
			t.Errorf("%v gave %s, %v", arg, mode, err)
		}
	}
}
