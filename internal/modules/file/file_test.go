package file_test

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"brine/internal/call"
	"brine/internal/host/safefile"
	"brine/internal/lang/value"
	"brine/internal/modules/cmd"
	"brine/internal/modules/file"
	"brine/internal/modules/statetest"
)

func newMachine(t *testing.T) *statetest.Machine {
	return statetest.New(t, call.NewRegistry(file.Register, cmd.Register))
}

// serve serves "new\n" at /good, half of it at /cut, and counts the bodies that it sends.
func serve(t *testing.T) (url string, sent *atomic.Int32) {
	sent = new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Etag", `"1"`)
		switch {
		case r.Header.Get("If-None-Match") == `"1"`:
			w.WriteHeader(http.StatusNotModified)
		case r.URL.Path == "/cut":
			w.Header().Set("Content-Length", "4")
			fmt.Fprint(w, "ne")
		case r.URL.Path == "/good":
			sent.Add(1)
			fmt.Fprint(w, "new\n")
		default:
			http.Error(w, "broken", http.StatusInternalServerError)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL, sent
}

var newDigest = fmt.Sprintf("%x", sha256.Sum256([]byte("new\n")))

func TestAFailureLeavesTheOldFile(t *testing.T) {
	url, _ := serve(t)
	secured := httptest.NewUnstartedServer(http.NotFoundHandler())
	secured.Config.ErrorLog = log.New(io.Discard, "", 0)
	secured.StartTLS()
	defer secured.Close()
	withPassword := strings.Replace(url, "//", "//me:hunter2@", 1)
	for args, want := range map[string]string{
		"source: '" + url + "/cut', skip_verify: true":                    "unexpected EOF",
		"source: '" + withPassword + "/broken', skip_verify: true":        "500",
		"source: '" + secured.URL + "/f', skip_verify: true":              "certificate",
		"source: '" + url + "/good'":                                      "set source_hash",
		"source: '" + url + "/good', source_hash: " + newDigest[1:] + "0": "source_hash says",
		"source: '" + url + "/good', source_hash: md5=" + newDigest:       "length",
		"source: 's3://bucket/f', skip_verify: true":                      "not supported",
		"contents: new, check_cmd: grep -q other":                         "check_cmd",
		"contents: new, user: no-such-user":                               "does not exist",
		"contents: '✓', encoding: latin-1":                                "cannot be written",
	} {
		machine := newMachine(t)
		machine.Shell("echo old >f")
		report, err := machine.Apply("file.managed", "{name: $T/f, "+args+"}")
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") || report.Changes.Len() > 0 {
			t.Errorf("%s: got %v with %d changes, want %q", args, err, report.Changes.Len(), want)
		}
		if got := machine.Shell("ls -A; cat f; find ../var -type f 2>/dev/null || true"); got != "f\nold\n" {
			t.Errorf("%s left %q", args, got)
		}
	}
}

func TestASourceIsDownloadedOnce(t *testing.T) {
	for _, check := range []string{"source_hash: " + newDigest, "skip_verify: true", "use_etag: true"} {
		url, sent := serve(t)
		machine := newMachine(t)
		for _, name := range []string{"one", "two", "one"} {
			if _, err := machine.Apply("file.managed", fmt.Sprintf("{name: $T/%s, source: '%s/good', %s}", name, url, check)); err != nil {
				t.Fatal(err)
			}
		}
		if got := machine.Shell("cat one two"); got != "new\nnew\n" || sent.Load() != 1 {
			t.Errorf("%s: got %q after %d downloads", check, got, sent.Load())
		}
	}
}

func TestCachedAndNotCachedConverge(t *testing.T) {
	url, _ := serve(t)
	machine := newMachine(t)
	for state, args := range []string{"source_hash: " + newDigest, ""} {
		one := statetest.Case{
			State: []string{"file.cached", "file.not_cached"}[state],
			Args:  machine.Args("{name: '" + url + "/good', " + args + "}"),
		}
		one.Check = fmt.Sprintf("test $(find ../var -name good | wc -l) = %d", 1-state)
		if err := machine.Converge(one); err != nil {
			t.Errorf("%s: %v", one.State, err)
		}
	}
}

func TestContentIsComparedWhateverItsSizeAndTime(t *testing.T) {
	for _, size := range []string{"10", "1M", "9M"} {
		machine := newMachine(t)
		machine.Shell("truncate -s " + size + " f $TREE/f; printf a >>f; printf b >>$TREE/f; touch -r $TREE/f f")
		report, err := machine.Apply("file.managed", "{name: $T/f, source: 'salt://f'}")
		if err != nil || report.Changes.At("diff") != "Replace binary file" {
			t.Errorf("size %s: got %s, %v", size, value.Repr(report.Changes), err)
		}
		machine.Shell("cmp f $TREE/f")
	}
}

func TestALargeFileStreams(t *testing.T) {
	const size, allowed = 300 << 20, 60 << 20
	machine := newMachine(t)
	machine.Shell(fmt.Sprintf("truncate -s %d $TREE/big; echo old >f", size))
	server := httptest.NewServer(http.FileServer(http.Dir(machine.Tree)))
	defer server.Close()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for i, source := range []string{"'" + server.URL + "/big', skip_verify: true", "'salt://big'"} {
		if report, err := machine.Apply("file.managed", "{name: $T/f, source: "+source+"}"); err != nil || report.Changes.Len() != 1-i {
			t.Fatalf("%s: got %s, %v", source, value.Repr(report.Changes), err)
		}
	}
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; used > allowed {
		t.Errorf("%d MiB were allocated", used>>20)
	}
}

func TestStatesDoNotFollowAPlantedLink(t *testing.T) {
	statetest.Need(t, os.Geteuid() == 0, "root, to give files to other users")
	machine := newMachine(t)
	machine.Shell(`mkdir etc home $TREE/d; echo secret >etc/secret; echo x >$TREE/d/secret
		ln -s ../etc/secret home/file; ln -s ../etc home/folder; chown -hR 1000 home`)
	const describe = "find etc -printf '%p %m %U %s %T@\n'"
	before := machine.Shell(describe)
	for _, attempt := range [][2]string{
		{"file.managed", "name: $T/home/file, user: 1000"},
		{"file.managed", "name: $T/home/file, contents: x"},
		{"file.managed", "name: $T/home/folder/a/new, contents: x, makedirs: true"},
		{"file.managed", "name: $T/home/stolen, source: $T/home/file"},
		{"file.directory", "name: $T/home/folder, user: 1000, recurse: [user]"},
		{"file.directory", "name: $T/home/folder, clean: true"},
		{"file.directory", "name: $T/home, mode: 777, recurse: [mode], follow_symlinks: true"},
		{"file.recurse", "name: $T/home/folder, source: 'salt://d'"},
		{"file.append", "name: $T/home/file, text: x"},
		{"file.replace", "name: $T/home/file, pattern: s, repl: x"},
		{"file.absent", "name: $T/home/folder/secret"},
		{"file.symlink", "name: $T/home/folder/secret, target: x, force: true"},
		{"file.copy", "name: $T/home/stolen, source: $T/home/file"},
		{"file.touch", "name: $T/home/file"},
		{"file.tidied", "name: $T/home/folder"},
	} {
		if _, err := machine.Apply(attempt[0], "{"+attempt[1]+"}"); !errors.Is(err, safefile.ErrPlantedLink) {
			t.Errorf("%s gave %v", attempt, err)
		}
	}
	if _, err := machine.Apply("file.directory", "{name: $T/home, user: 1001, mode: 777, recurse: [user, mode]}"); err != nil {
		t.Error(err)
	}
	if after := machine.Shell(describe); after != before {
		t.Errorf("etc was\n%sand is\n%s", before, after)
	}
}

func TestFalseAndEmptyArgumentsMeanNone(t *testing.T) {
	machine := newMachine(t)
	machine.Shell("mkdir $TREE/d; echo '{{ x }}' >$TREE/d/f")
	if _, err := machine.Apply("file.recurse", "{name: $T/d, source: 'salt://d', include_pat: '', exclude_pat: false, template: false, check_cmd: '', clean: true}"); err != nil {
		t.Fatal(err)
	}
	machine.Shell("cmp d/f $TREE/d/f")
}

func TestAByteOrderMarkStaysFirst(t *testing.T) {
	for _, each := range [][3]string{
		{"file.prepend", "text: top", "top\r\nkey=old\r\n"},
		{"file.append", "text: [key=old, end]", "key=old\r\nend\r\n"},
		{"file.keyvalue", "key: key, value: new, append_if_not_found: true", "key=new\r\n"},
		{"file.replace", "pattern: ^key=old, repl: key=new, append_if_not_found: true", "key=new\r\n"},
		{"file.comment", "regex: ^key", "#key=old\r\n"},
		{"file.line", "mode: replace, match: ^key=old, content: key=new", "key=new\r\n"},
		{"file.blockreplace", "marker_start: <, marker_end: '>', content: x, prepend_if_not_found: true", "<\r\nx\r\n>\r\nkey=old\r\n"},
	} {
		machine := newMachine(t)
		machine.Shell(`printf '\357\273\277key=old\r\n' >f`)
		machine.Settle(each[0], "{name: $T/f, "+each[1]+"}")
		if got := machine.Shell("cat f"); got != "\ufeff"+each[2] {
			t.Errorf("%s left %q", each[0], got)
		}
		machine.Settle("file.replace", `{name: $T/f, pattern: "^\uFEFF", repl: ''}`)
		if got := machine.Shell("cat f"); got != each[2] {
			t.Errorf("removing the mark left %q", got)
		}
	}
}

func TestAMoveThatFailsLeavesBothSides(t *testing.T) {
	if !statetest.InThrowaway(t) {
		return
	}
	machine := newMachine(t)
	machine.Shell(`mkdir -p /srv/small from; mount -t tmpfs -o size=64k tmpfs /srv/small
mkdir /srv/small/old; touch /srv/small/old/kept from/a; seq 100000 >from/big`)
	machine.Refuses("file.rename", "{name: /srv/small/new, source: $T/from}", "no space")
	machine.Refuses("file.rename", "{name: /srv/small/old, source: $T/from, force: true}", "no space")
	if got := machine.Shell("find /srv/small -mindepth 1; rm from/big"); got != "/srv/small/old\n/srv/small/old/kept\n" {
		t.Errorf("the failures left %q", got)
	}
	machine.Settle("file.rename", "{name: /srv/small/old, source: $T/from, force: true}")
	if got := machine.Shell("ls -A; find /srv/small -mindepth 1"); got != "/srv/small/old\n/srv/small/old/a\n" {
		t.Errorf("the move left %q", got)
	}
}

func TestAFailedDownloadHidesItsCredentials(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer server.Close()
	address := strings.Replace(server.URL, "//", "//hunter2@", 1)
	said := newMachine(t).Refuses("file.managed", "{name: $T/f, skip_verify: true, source: '"+address+"/f'}", "cannot download")
	if strings.Contains(said, "hunter2") {
		t.Error(said)
	}
}
