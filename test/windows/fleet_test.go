//go:build linux

package windows

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"brine/internal/store/storetest"
)

const serviceLog = `C:\ProgramData\Brine\var\log\brine\minion.log`

// master is a Linux master that gives up on a silent minion within seconds.
type master struct {
	machine
	program, folder string
}

func startMaster(m machine, files map[string]string) master {
	folder, port := m.t.TempDir(), storetest.FreePort(m.t)
	started := master{m, filepath.Join(folder, "brine"), folder}
	if output, err := exec.Command("go", "build", "-ldflags=-s -w", "-o", started.program, "brine/cmd/brine").CombinedOutput(); err != nil {
		m.t.Fatalf("%v\n%s", err, output)
	}
	files["../master"] = fmt.Sprintf(
		"{id: master, root_dir: %s, interface: 127.0.0.1, brine_port: %d, auto_accept: true, enable_fqdns_grains: false, "+
			"timeout: 2, gather_job_timeout: 10, job_silence_timeout: 12, file_roots: {base: [%[1]s/srv]}, pillar_roots: {}}",
		folder,
		port,
	)
	for name, content := range files {
		path := filepath.Join(folder, "srv", name)
		storetest.Must(m.t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)))
	}
	// The minion would hold to the key of an earlier test's master.
	storetest.Must(m.t, os.RemoveAll(m.Path(`C:\ProgramData\Brine\var\lib\brine\minion\pki`)))
	storetest.Start(m.t, &storetest.Process{Args: []string{started.program, "master", "-c", folder}})
	m.Write(m.t, settingsFile, fmt.Sprintf("%smaster: 127.0.0.1\r\nbrine_port: %d\r\nlog_level: info\r\n", quietSettings, port))
	return started
}

// ask runs one of the master's commands, and returns what it printed on one line.
func (m master) ask(command string, args ...string) (string, error) {
	output, err := exec.Command(m.program, append([]string{command, "-c", m.folder, "--out=json"}, args...)...).CombinedOutput()
	return strings.Join(strings.Fields(string(output)), " "), err
}

// await asks until the answer holds a text.
func (m master) await(text, command string, args ...string) {
	m.t.Helper()
	storetest.Eventually(m.t, time.Minute, func() error {
		if said, _ := m.ask(command, args...); !strings.Contains(said, text) {
			return fmt.Errorf("%s gave %s, and not %s", args, said, text)
		}
		return nil
	})
}

// start starts a job on the minion, and returns its jid.
func (m master) start(args ...string) string {
	m.t.Helper()
	said, err := m.ask("exec", append([]string{"--async", "-t", "60", "win"}, args...)...)
	storetest.Must(m.t, err)
	return regexp.MustCompile(`\d{20}`).FindString(said)
}

func (m master) service(args ...string) {
	m.t.Helper()
	if got := m.Brine(m.t, append([]string{"service"}, args...)...); got.Code != 0 {
		log, _ := os.ReadFile(m.Path(serviceLog))
		m.t.Fatalf("%s gave %+v\n%s", args, got, log)
	}
}

func TestAMinionServesALinuxMaster(t *testing.T) {
	m := startMaster(newMachine(t).withStandIn(), map[string]string{
		"command.sls":    "exit /b 3: cmd.run",
		"file.sls":       `C:\absent\x.txt: {file.managed: [contents: x]}`,
		"site.sls":       `C:\served: {file.recurse: [source: salt://web/site]}`,
		"web/site/a/b.c": "served",
		"install.sls":    `install: {cmd.run: [name: '"` + standIn + `" install C:\installed.txt 15s']}`,
		"orch.sls":       "install: {salt.state: [tgt: win, sls: install]}",
	})
	// The second replaces the first. It names the folder, so that the minion cannot fall back to another master.
	m.service("install")
	m.service("install", "-c", strings.TrimSuffix(settingsFile, `\minion`))
	m.service("start")
	m.await(`"win": true`, "exec", "-G", "os:Windows", "test.ping")

	for states, succeeds := range map[string]bool{"command": false, "file": false, "site": true} {
		jid := m.start("state.apply", states)
		m.await(map[bool]string{true: `"retcode": 0`, false: `"retcode": 2`}[succeeds], "run", "jobs.print_job", jid)
		m.await(fmt.Sprintf(`"win": %v`, succeeds), "run", "jobs.exit_success", jid)
	}
	if got := m.read(`C:\served\a\b.c`); got != "served" {
		t.Errorf("got %q", got)
	}
	if said, err := m.ask("run", "state.orch", "orch"); err != nil || !m.has(`C:\installed.txt`) {
		t.Errorf("a long installer gave %v, %s", err, said)
	}
	if got := m.Brine(t, "call", "cp.get_file_str", "salt://web/site/a/b.c"); got.Code != 0 || !strings.Contains(got.Stdout, "served") {
		t.Errorf("brine call beside the service gave %+v", got)
	}

	startTree := func(file string) string {
		jid := m.start("cmd.run", `"`+standIn+`" spawn `+file)
		m.awaitHolder(file, true)
		return jid
	}
	jid := startTree(`C:\cancelled.pid`)
	m.await("sent to job", "exec", "-t", "60", "win", "saltutil.term_job", jid)
	m.awaitHolder(`C:\cancelled.pid`, false)

	pid, _ := m.ask("exec", "-t", "60", "--out=newline_values_only", "win", "grains.get", "pid")
	jid = startTree(`C:\crashed.pid`)
	m.expect(0, "True", "ps.kill_pid", pid)
	m.awaitHolder(`C:\crashed.pid`, false)
	// Wine does not restart a service that has failed, and may not have seen yet that this one has.
	storetest.Eventually(t, 2*time.Minute, func() error {
		started := m.Brine(t, "service", "start")
		if said, _ := m.ask("run", "jobs.print_job", jid); !strings.Contains(said, "interrupted") {
			return fmt.Errorf("starting the service gave %+v, and the job is %s", started, said)
		}
		return nil
	})

	m.service("stop")
	if !strings.Contains(m.read(serviceLog), "level=INFO") {
		t.Errorf("the log holds %q", m.read(serviceLog))
	}
	m.Write(t, settingsFile, "master: [")
	if got := m.Brine(t, "service", "start"); got.Code == 0 || !strings.Contains(m.read(serviceLog), `minion:1`) {
		t.Errorf("bad settings gave %+v, and the log %s", got, m.read(serviceLog))
	}
	m.service("uninstall")
	if got := m.Brine(t, "service", "start"); got.Code == 0 {
		t.Error("a service that was removed has started")
	}
}
