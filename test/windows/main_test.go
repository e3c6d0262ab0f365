//go:build linux

// Package windows tests brine.exe under Wine.
package windows

import (
	"os"
	"strings"
	"testing"

	"brine/internal/lang/json"
	"brine/internal/lang/value"
	"brine/internal/store/storetest"
	"brine/test/windows/wine"
)

const (
	settingsFile = `C:\ProgramData\Brine\conf\minion`
	tree         = `C:\ProgramData\Brine\srv\salt\`
	// quietSettings keep a minion from asking DNS about itself.
	quietSettings = "id: win\r\nenable_fqdns_grains: false\r\n"
)

var shared wine.Shared

func TestMain(m *testing.M) { shared.Main(m) }

// machine is the prefix, as one test uses it.
type machine struct {
	*wine.Prefix
	t *testing.T
}

func newMachine(t *testing.T) machine {
	prefix := shared.Prefix(t)
	prefix.Write(t, settingsFile, quietSettings)
	return machine{prefix, t}
}

// call returns what `brine call --local` gave, or else what it said, and its retcode.
func (m machine) call(args ...string) (value.Value, int) {
	m.t.Helper()
	result := m.Brine(m.t, append([]string{"call", "--local", "--out=json", "--retcode-passthrough"}, args...)...)
	if printed, err := json.Load(result.Stdout, nil); err == nil {
		return printed.(*value.Dict).At("local"), result.Code
	}
	return result.Stdout + result.Stderr, result.Code
}

// expect checks a function's retcode, and that its value holds a text.
func (m machine) expect(code int, text string, args ...string) {
	m.t.Helper()
	if got, gotCode := m.call(args...); gotCode != code || !strings.Contains(value.Str(got), text) {
		m.t.Errorf("%.200q gave %d, %s; want %d, %q", args, gotCode, value.Repr(got), code, text)
	}
}

// converge applies states twice. Each must succeed, and change something only the first time.
func (m machine) converge(states string) {
	m.t.Helper()
	m.Write(m.t, tree+"case.sls", strings.ReplaceAll(states, "\n", "\r\n"))
	for _, changes := range []bool{true, false} {
		got, code := m.call("state.apply", "case")
		results, ok := got.(*value.Dict)
		if !ok || code != 0 {
			m.t.Fatalf("got %d, %s", code, value.Repr(got))
		}
		for _, result := range results.All() {
			if value.Truthy(result.(*value.Dict).At("changes")) != changes {
				m.t.Errorf("changes should be %v in %s", changes, value.Repr(result))
			}
		}
	}
}

func (m machine) read(onC string) string {
	m.t.Helper()
	content, err := os.ReadFile(m.Path(onC))
	storetest.Must(m.t, err)
	return string(content)
}

func (m machine) has(onC string) bool {
	_, err := os.Lstat(m.Path(onC))
	return err == nil
}

func TestGrains(t *testing.T) {
	got, _ := newMachine(t).call("grains.item", "os", "os_family", "kernel", "osrelease", "osfinger", "osfullname", "cpuarch", "shell", "init",
		"mem_total", "num_cpus", "ipv4", "windowsdomaintype", "username", "kernelrelease")
	for name, want := range map[string]string{
		"os": "Windows", "os_family": "Windows", "kernel": "Windows", "osrelease": "10", "osfinger": "Windows-10", "osfullname": "Microsoft Windows 10",
		"cpuarch": "64", "shell": "cmd.exe", "init": "Windows", "ipv4": "127.0.0.1", "kernelrelease": "10.0.",
	} {
		if grain := got.(*value.Dict).At(name); !strings.Contains(value.Str(grain), want) {
			t.Errorf("%s is %s", name, value.Repr(grain))
		}
	}
	for name, grain := range got.(*value.Dict).All() {
		if !value.Truthy(grain) {
			t.Errorf("%s is %s", name, value.Repr(grain))
		}
	}
}

func TestSettingsFallBackToSalts(t *testing.T) {
	m := newMachine(t)
	files := []string{settingsFile, `C:\ProgramData\Salt Project\Salt\conf\minion`, `C:\salt\conf\minion`}
	for _, file := range files {
		m.Write(t, file, quietSettings)
	}
	for _, file := range files {
		m.expect(0, file, "config.get", "conf_file")
		storetest.Must(t, os.Remove(m.Path(file)))
	}
}

func TestWhatWindowsLacksSaysSo(t *testing.T) {
	m := newMachine(t)
	m.expect(1, "'cron.list_tab' is not available on Windows", "cron.list_tab", "me")
	m.expect(1, "runas", "cmd.run", "echo", "runas=guest")
	if got := m.Brine(t, "master"); got.Code == 0 || !strings.Contains(got.Stderr, "not available on Windows") {
		t.Errorf("got %+v", got)
	}
}

func TestPath(t *testing.T) {
	m := newMachine(t)
	m.Write(t, `C:\tools\hello.cmd`, "@echo hello")
	m.converge(`
C:\tools\: {win_path.exists: [index: 0]}
C:\last: win_path.exists
hello: {cmd.run: [onchanges: [win_path: 'C:\tools\']]}
`)
	m.expect(0, `['C:\\tools', '%SystemRoot%`, "win_path.get_path")
	m.converge(`c:/TOOLS: win_path.absent`)
	m.expect(0, "False", "win_path.exists", `C:\tools`)
}

func TestPendingReboot(t *testing.T) {
	m := newMachine(t)
	m.expect(0, "False", "system.get_pending_reboot")
	if t.Failed() {
		return // The next call would then ask for a reboot.
	}
	m.expect(0, "False", "system.reboot", "only_on_pending_reboot=True")
	m.Run(t, "reg", "add", `HKLM\SOFTWARE\Microsoft\Windows\CurrentVersion\WindowsUpdate\Auto Update\RebootRequired`, "/f")
	m.expect(0, "True", "system.get_pending_reboot")
}
