package status

import (
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"

	"brine/internal/call"
	"brine/internal/lang/value"
	"brine/internal/modules/statetest"
)

func newMachine(t *testing.T) *statetest.Machine {
	t.Helper()
	_, err := os.Stat("/proc/meminfo")
	statetest.Need(t, err == nil, "/proc")
	return statetest.New(t, call.NewRegistry(Register))
}

func TestFiguresAgreeWithTheSystemsTools(t *testing.T) {
	machine := newMachine(t)
	for path, script := range map[string]string{
		"ps.virtual_memory:total":       "free -b | awk '/^Mem/ { print $2 }'",
		"ps.swap_memory:total":          "free -b | awk '/^Swap/ { print $2 }'",
		"status.meminfo:MemTotal:value": "free -k | awk '/^Mem/ { print $2 }'",
		"status.diskusage:/proc:total":  "echo 0",
		"status.netdev:lo:iface":        "echo lo",
		"status.cpustats:btime":         "awk '/^btime/ { print $2 }' /proc/stat",
		"status.procs:1:user":           "ps -o user= -p 1",
		"status.uptime:days":            "awk '{ print int($1 / 86400) }' /proc/uptime",
		"status.cpuinfo:processor":      "awk '/^processor/ { last = $3 } END { print last }' /proc/cpuinfo",
	} {
		function, key, _ := strings.Cut(path, ":")
		// A figure such as the time of boot may move while it is read.
		before := strings.TrimSpace(machine.Shell(script))
		result, err := machine.Env().Call(t.Context(), function, nil, nil)
		got, _ := value.Traverse(result.Value, key, value.Delimiter)
		if want := strings.TrimSpace(machine.Shell(script)); value.Str(got) != want && value.Str(got) != before || err != nil {
			t.Errorf("%s is %v, %v, want %s", path, got, err, want)
		}
	}
}

func TestAProcessIsFoundAndEnded(t *testing.T) {
	machine := newMachine(t)
	child := exec.CommandContext(t.Context(), "sh", "-c", "echo; read never", machine.Dir+"/waiting")
	_, inErr := child.StdinPipe()
	output, outErr := child.StdoutPipe()
	if err := errors.Join(inErr, outErr, child.Start()); err != nil {
		t.Fatal(err)
	}
	// Start returns before the kernel shows the command line, which is there once the program speaks.
	if _, err := output.Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}
	found, err := Grep{Search: Search{Pattern: machine.Dir + "/waiting"}, Full: true}.Run(t.Context(), machine.Env())
	if !value.Equal(found, value.NewList(child.Process.Pid)) || err != nil {
		t.Errorf("found %v, %v", value.Str(found), err)
	}
	if sent, err := (Kill{child.Process.Pid, 15}).send(); !sent || err != nil {
		t.Fatalf("sent: %v, %v", sent, err)
	} else if err := child.Wait(); err == nil || !strings.Contains(err.Error(), "terminated") {
		t.Errorf("the process ended with %v", err)
	}
}
