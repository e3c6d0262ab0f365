//go:build linux

package windows

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"brine/internal/store/storetest"
)

// standIn is testdata/standin, which plays the programs that Wine lacks.
const standIn = `C:\Program Files\standin.exe`

func (m machine) withStandIn() machine {
	if !m.has(standIn) {
		m.Build(m.t, "./testdata/standin", standIn)
	}
	return m
}

func TestCommands(t *testing.T) {
	m := newMachine(t).withStandIn()
	m.expect(0, `["a b" "c&d"]`, "cmd.run", `"`+standIn+`" args "a b" "c&d"`)
	m.expect(0, `["a" "&" "b"]`, "cmd.run", `"`+standIn+`" args a & b`, "python_shell=False")
	m.expect(0, "one\r\ntwo", "cmd.run", "echo one&& echo two", "shell=cmd")
	m.expect(194, "'retcode': 3010", "cmd.run_all", "exit /b 3010")
	m.expect(0, "'retcode': 0", "cmd.run_all", "exit /b 3010", "success_retcodes=[3010]")
	m.expect(0, "café", "cmd.run", `"`+standIn+`" oem`)
	m.expect(0, "caf‚", "cmd.run", `"`+standIn+`" oem`, "output_encoding=cp1252")
	m.expect(0, `C:\first;`, "cmd.run", "echo %path%", `prepend_path=C:\first`)
	m.expect(0, "new", "cmd.run", "echo %WINDIR%", "env={WinDir: new}")
	m.expect(0, `C:\windows`, "environ.get", "sYsTeMrOoT")
	m.expect(1, "several lines", "cmd.run", "echo one\necho two")
	m.expect(1, "8191", "cmd.run", "echo "+strings.Repeat("x", 9000))

	m.Write(t, tree+"run.cmd", "@echo {{ grains.os }} %1 %2\n@exit /b 4\n")
	m.expect(4, `'stdout': 'Windows "a b" c'`, "cmd.script", "salt://run.cmd", `args=["a b", c]`, "template=jinja")
	m.expect(1, "cannot be passed to a batch file", "cmd.script", "salt://run.cmd", `args=["%PATH%"]`)
}

// Wine's PowerShell runs nothing, so this shows only what a PowerShell would be given.
func TestQuotesReachPowerShell(t *testing.T) {
	m := newMachine(t)
	m.Build(t, "./testdata/standin", `C:\powershell.exe`)
	const line = `Start-Process -Wait -FilePath "C:\Temp\a b.exe" -ArgumentList "--passive"`
	m.expect(0, line, "cmd.run", line, `shell=C:\powershell.exe`)
}

// awaitHolder waits until the stand-in that holds a file is running, or is not.
func (m machine) awaitHolder(onC string, running bool) {
	m.t.Helper()
	storetest.Eventually(m.t, time.Minute, func() error {
		if held := m.Run(m.t, standIn, "probe", onC).Code != 0; held != running {
			return fmt.Errorf("%s is held: %v", onC, held)
		}
		if pid, _ := os.ReadFile(m.Path(onC)); running && len(pid) == 0 {
			return fmt.Errorf("%s has no process id yet", onC)
		}
		return nil
	})
}

func TestATimeoutEndsTheWholeTree(t *testing.T) {
	const held = `C:\timeout.pid`
	m := newMachine(t).withStandIn()
	// On a busy machine, a short timeout may pass before the grandchild has started.
	for seconds := 2; !m.has(held); seconds *= 2 {
		if seconds > 64 {
			t.Fatal("the grandchild never ran")
		}
		m.expect(1, "Timed out", "cmd.run", `"`+standIn+`" spawn `+held, fmt.Sprint("timeout=", seconds))
	}
	m.awaitHolder(held, false)
	storetest.Must(t, os.Remove(m.Path(held)))
}

func TestWhatAFinishedCommandLeftRunningSurvives(t *testing.T) {
	m := newMachine(t).withStandIn()
	m.expect(0, "", "cmd.run", `start "" "`+standIn+`" hold C:\left.pid`, "timeout=120")
	m.expect(0, "pid", "cmd.run_bg", `"`+standIn+`" hold C:\background.pid`)
	for _, file := range []string{`C:\left.pid`, `C:\background.pid`} {
		m.awaitHolder(file, true)
		m.expect(0, "True", "ps.kill_pid", m.read(file))
		m.awaitHolder(file, false)
		storetest.Must(t, os.Remove(m.Path(file)))
	}
}
