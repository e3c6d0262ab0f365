//go:build linux

package windows

import (
	"archive/zip"
	"os"
	"strings"
	"testing"

	"brine/internal/store/storetest"
)

func TestFileStates(t *testing.T) {
	m := newMachine(t)
	for path, content := range map[string]string{
		tree + `site\a.txt`: "as it is\n", tree + `site\deep\b.txt`: "b", tree + "page.j2": "{{ grains.os }}\nend\n",
		`C:\w\site\A.TXT`: "old", `C:\w\site\stray.txt`: "", `C:\w\gone\inner\x`: "", `C:\w\edited.ini`: "a=1\r\nb=2\r\n", `C:\w\empty.txt`: "",
		`C:\w\locked.txt`: "old", `C:\w\clean\KEPT.txt`: "", `C:\w\clean\stray.txt`: "",
	} {
		m.Write(t, path, content)
	}
	m.Run(t, "attrib", "+r", `C:\w\locked.txt`)
	m.Run(t, "attrib", "+r", `C:\w\gone\inner\x`)
	m.converge(`
C:\w\new folder\lines.txt: {file.managed: [contents: [one, twö], makedirs: true]}
C:/w/page.txt: {file.managed: [source: salt://page.j2, template: jinja]}
C:\w\locked.txt: {file.managed: [contents: new, backup: minion]}
C:\w\local.txt: {file.managed: [source: 'file:///C:/w/page.txt']}
C:\w\site: {file.recurse: [source: salt://site, clean: true]}
C:\w\made\deeper\: {file.directory: [makedirs: true]}
C:\w\gone: file.absent
C:\w\edited.ini: {file.replace: [pattern: ^c=\d, repl: c=3, append_if_not_found: true]}
C:\w\empty.txt: {file.append: [text: added]}
C:\w\copied: {file.copy: [source: 'C:\w\site']}
C:\w\linked.txt: {file.hardlink: [target: 'C:\w\page.txt']}
C:\w\moved.txt: {file.rename: [source: 'C:\w\copied\a.txt']}
C:\w\clean\kept.txt: {file.managed: [contents: kept]}
c:\W\clean: {file.directory: [clean: true, require: [file: 'C:\w\clean\kept.txt']]}
example.test: {host.present: [ip: 192.0.2.1]}
`)
	for path, want := range map[string]string{
		`C:\w\new folder\lines.txt`: "one\r\ntwö\r\n", `C:\w\page.txt`: "Windows\r\nend\r\n", `C:\w\local.txt`: "Windows\r\nend\r\n", `C:\w\locked.txt`: "new\r\n",
		`C:\w\moved.txt`: "as it is\n", `C:\w\copied\deep\b.txt`: "b", `C:\w\edited.ini`: "a=1\r\nb=2\r\nc=3\r\n", `C:\w\empty.txt`: "added\r\n",
	} {
		if got := m.read(path); got != want {
			t.Errorf("%s holds %q", path, got)
		}
	}
	if m.has(`C:\w\site\stray.txt`) || m.has(`C:\w\clean\stray.txt`) || m.has(`C:\w\gone`) || !m.has(`C:\w\made\deeper`) {
		t.Error("the wrong files are left")
	}
	m.expect(0, "kept", "file.read", `C:\w\clean\kept.txt`)
	if m.mode(`C:\w\locked.txt`)&0o200 != 0 {
		t.Error("a read-only file has become writable")
	}
	m.expect(0, "'Size': 3", "file.list_backups", `C:\w\locked.txt`)
	m.expect(0, `C:\a\b`, "file.join", `C:\a`, "b")
	m.expect(2, "not supported on Windows", "state.single", "file.managed", `C:\w\mode.txt`, "mode=644")
	m.expect(2, "refusing to remove", "state.single", "file.absent", `Q:\`)
}

// Wine keeps only what a Unix mode can hold of a file's permissions.
func TestFilePermissions(t *testing.T) {
	m := newMachine(t)
	const path = `C:\p\secret.txt`
	managed := []string{"state.single", "file.managed", path, "contents=secret", "makedirs=True"}
	// Wine passes on a folder's permissions even to a file that does not inherit.
	storetest.Must(t, os.Mkdir(m.Path(`C:\p`), 0o700))
	self, _ := m.call("grains.get", "username")
	m.expect(0, "New file", managed...)
	storetest.Must(t, os.Chmod(m.Path(path), 0o644))
	m.expect(0, self.(string), "file.get_user", path)
	m.expect(0, "remove_perms", append(managed, "win_owner="+self.(string), "win_perms={"+self.(string)+": {perms: full_control}}", "win_perms_reset=True", "win_inheritance=False")...)
	m.expect(0, "+other", "state.single", "file.managed", path, "contents=other")
	if m.mode(path)&0o007 != 0 {
		t.Errorf("a file that only its owner may use has the mode %s", m.mode(path))
	}
	m.expect(0, "grant_perms", append(managed, "win_perms={Everyone: {perms: read}}")...)
	if m.mode(path)&0o006 != 0o004 {
		t.Errorf("a file that everyone may read has the mode %s", m.mode(path))
	}
	m.expect(2, `cannot find the account "nobody-at-all"`, append(managed, "user=nobody-at-all")...)
	m.expect(2, "not a basic permission", append(managed, "win_deny_perms={Everyone: {perms: all}}")...)
}

func TestDataFoldersArePrivate(t *testing.T) {
	m := newMachine(t)
	m.Write(t, settingsFile, quietSettings+`root_dir: C:\elsewhere`)
	m.expect(0, "True", "test.ping")
	if mode := m.mode(`C:\elsewhere\var\lib\brine`); mode&0o007 != 0 {
		t.Errorf("the folder of the key has the mode %s", mode)
	}
}

func (m machine) mode(onC string) os.FileMode {
	m.t.Helper()
	info, err := os.Stat(m.Path(onC))
	storetest.Must(m.t, err)
	return info.Mode()
}

func TestAFileInUse(t *testing.T) {
	m := newMachine(t).withStandIn()
	m.expect(0, "pid", "cmd.run_bg", `"`+standIn+`" hold C:\busy.txt`)
	m.awaitHolder(`C:\busy.txt`, true)
	holder := m.read(`C:\busy.txt`)
	m.expect(2, "busy.txt", "state.single", "file.managed", `C:\busy.txt`, "contents=new")
	if entries := m.Run(t, "cmd", "/c", "dir", "/a", "/b", `C:\`).Stdout; m.read(`C:\busy.txt`) != holder || strings.Contains(entries, ".brine-") {
		t.Errorf("a failed write left its mark among %s", entries)
	}
	m.expect(0, "True", "ps.kill_pid", holder)
	m.expect(0, "+new", "state.single", "file.managed", `C:\busy.txt`, "contents=new")
}

func TestArchives(t *testing.T) {
	m := newMachine(t)
	pack := func(name, member string) {
		var packed strings.Builder
		packer := zip.NewWriter(&packed)
		_, err := packer.Create(member)
		storetest.Must(t, err)
		storetest.Must(t, packer.Close())
		m.Write(t, tree+name, packed.String())
	}
	pack("app.zip", `app\bin\run.exe`)
	m.converge(`C:\unpacked: {archive.extracted: [source: salt://app.zip]}`)
	if !m.has(`C:\unpacked\app\bin\run.exe`) {
		t.Error("nothing was extracted")
	}
	m.expect(0, "unpacked/app/bin/run.exe", "archive.zip", `C:\again.zip`, `C:\unpacked`)
	for _, member := range []string{`app\..\..\outside`, `C:\outside`, "app/NUL"} {
		pack("bad.zip", member)
		m.expect(2, "outside its folder", "state.single", "archive.extracted", `C:\unpacked`, "source=salt://bad.zip")
	}
}
