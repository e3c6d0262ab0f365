package archive

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"testing"

	"brine/internal/call"
	"brine/internal/modules/statetest"
)

// pack makes an archive of entries: "name", "name -> symbolic link's target" or "name => hard link's target".
func pack(t *testing.T, path string, entries []string) {
	var data bytes.Buffer
	tarred, zipped := tar.NewWriter(&data), zip.NewWriter(&data)
	for _, entry := range entries {
		words, body := strings.Fields(entry), "evil"
		header := &tar.Header{Name: words[0], Mode: 0o644, Size: 4, Uid: os.Geteuid(), Gid: os.Getegid()}
		zipHeader := &zip.FileHeader{Name: words[0]}
		if len(words) == 3 {
			header.Typeflag, header.Linkname, header.Size = map[string]byte{"->": tar.TypeSymlink, "=>": tar.TypeLink}[words[1]], words[2], 0
			zipHeader.SetMode(fs.ModeSymlink)
			body = words[2]
		}
		if strings.HasSuffix(path, ".zip") {
			to, _ := zipped.CreateHeader(zipHeader)
			fmt.Fprint(to, body)
		} else if err := tarred.WriteHeader(header); err == nil && header.Size > 0 {
			fmt.Fprint(tarred, body)
		}
	}
	finish := tarred.Close
	if strings.HasSuffix(path, ".zip") {
		finish = zipped.Close
	}
	if err := errors.Join(finish(), os.WriteFile(path, data.Bytes(), 0o644)); err != nil {
		t.Fatal(err)
	}
}

func TestNothingIsWrittenOutside(t *testing.T) {
	for _, entries := range [][]string{
		{"../outside/f"}, {"a/../../outside/new"}, {"$T/outside/f"},
		{"l -> ../outside", "l/f"}, {"l -> $T/outside", "l/sub/new"}, {"l -> ../outside/f", "l"},
		{"h => ../outside/f", "h"}, {"h => $T/outside/f", "h"}, {"l -> ../outside", "h => l/f", "h"},
		{"a -> .", "b -> a/..", "b/outside/f"}, {"existing/f"},
	} {
		for _, way := range []string{"a.tar", "a.zip", "a.tar, options: --exclude=none", "a.tar, force: true, clean: true"} {
			machine := statetest.New(t, call.NewRegistry(Register))
			machine.Shell("mkdir outside in; echo safe >outside/f; ln -s ../outside in/existing")
			name, _, _ := strings.Cut(way, ",")
			pack(t, machine.Dir+"/"+name, strings.Split(strings.ReplaceAll(strings.Join(entries, "\n"), "$T", machine.Dir), "\n"))
			_, err := machine.Apply("archive.extracted", "{name: $T/in, enforce_toplevel: false, overwrite: true, source: $T/"+way+"}")
			if got := machine.Shell("find outside -type f -printf '%p %n\n'; ls outside; cat outside/f"); got != "outside/f 1\nf\nsafe\n" {
				t.Errorf("%q as %s left %q (%v)", entries, way, got, err)
			}
		}
	}
}

func TestADamagedArchiveChangesNothing(t *testing.T) {
	machine := statetest.New(t, call.NewRegistry(Register))
	machine.Shell("mkdir -p app in/app; seq 100000 >app/f; tar -cz app >whole; head -c 50000 whole >a.tgz; echo old >in/app/f")
	if _, err := machine.Apply("archive.extracted", "{name: $T/in, source: $T/a.tgz, overwrite: true, clean: true}"); err == nil {
		t.Error("a truncated archive was accepted")
	}
	machine.Shell("grep -qx old in/app/f")
}

func TestANewSourceHashExtractsAgain(t *testing.T) {
	machine := statetest.New(t, call.NewRegistry(Register))
	for _, text := range []string{"one", "two"} {
		one := statetest.Case{
			State: "archive.extracted", Args: machine.Args("{name: $T/in, source: $T/a.tar, source_hash: $T/sums, source_hash_update: true}"),
			Setup: "mkdir -p app; echo " + text + " >app/f; tar -cf a.tar app; sha256sum a.tar >sums", Check: "cmp app/f in/app/f",
		}
		if err := machine.Converge(one); err != nil {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestAZipWithAPassword(t *testing.T) {
	_, err := exec.LookPath("zip")
	statetest.Need(t, err == nil, "zip")
	machine := statetest.New(t, call.NewRegistry(Register))
	machine.Shell("mkdir app; seq 10000 >app/long; echo x >app/short; ln -s short app/link; zip -qry -P secret a.zip app")
	for _, password := range []string{"null", "wrong"} {
		if _, err := machine.Apply("archive.extracted", "{name: $T/in, source: $T/a.zip, password: "+password+"}"); err == nil {
			t.Errorf("the password %s was accepted", password)
		}
	}
	one := statetest.Case{
		State: "archive.extracted",
		Args:  machine.Args("{name: $T/in, source: $T/a.zip, password: secret}"),
		Check: "diff -r app in/app; test -L in/app/link",
	}
	if err := machine.Converge(one); err != nil {
		t.Error(err)
	}
}

func FuzzTarOptions(f *testing.F) {
	for _, seed := range []string{"z", "xzf --strip-components=1", "--strip 2 -o", "'' -"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if options, err := parseTarOptions(text); err == nil && options.strip < 0 {
			t.Errorf("%q strips %d", text, options.strip)
		}
	})
}
