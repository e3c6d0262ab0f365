package chocolatey

import (
	"path/filepath"
	"strings"
	"testing"

	"brine/internal/call"
	"brine/internal/modules/statetest"
)

func withChocolatey(t *testing.T, version string) *statetest.Machine {
	machine := statetest.New(t, call.NewRegistry(Register))
	fakes, _ := filepath.Abs("../../../test/fakes/chocolatey")
	path, _ := machine.Environ.Lookup("PATH")
	for name, text := range map[string]string{"PATH": fakes + ":" + path, "T": machine.Dir, "CHOCO": version} {
		machine.Environ.Set(name, text)
	}
	machine.Shell(`printf 'Git|1.0.0\nGit|2.0.0\nliar|1\n' >feed; printf 'Git|1.0.0\nchocolatey-core.extension|1\n' >lib`)
	return machine
}

func TestBothMajorVersionsAreAskedInTheirOwnWay(t *testing.T) {
	for _, version := range []string{"1.4.0", "2.0.0-beta1"} {
		machine := withChocolatey(t, version)
		machine.Returns("chocolatey.list", "{local_only: true}", "{'Git': ['1.0.0'], 'chocolatey-core.extension': ['1']}")
		machine.Returns("chocolatey.version", "{name: GIT, check_remote: true}", "{'git': {'installed': ['1.0.0'], 'available': ['2.0.0']}}")
		machine.Settled("chocolatey.installed", "{name: git, version: '1.0'}")
	}
}

func TestFailures(t *testing.T) {
	machine := withChocolatey(t, "2.4.3")
	machine.Returns("chocolatey.uninstall", "{name: none}", "is not installed")
	machine.Refuses("chocolatey.installed", "{name: none}", "exited with 1: none was not found")
	machine.Refuses("chocolatey.installed", "{name: liar}", "not as wanted")
	machine.Refuses("chocolatey.installed", "{name: --force}", "dash")
	machine.Refuses("chocolatey.installed", "{name: git, version: 2.0.0, allow_multiple: true}", "needs Chocolatey 1")
}

func TestOutputIsRead(t *testing.T) {
	if got := rows("A warning\r\n\"a|b\"|c\r\n", 2); len(got) != 1 || strings.Join(got[0], " ") != "a|b c" {
		t.Errorf("got %q", got)
	}
	if compare("1.0-beta", "1.0.0") >= 0 || compare("1.0-beta", "1.0-alpha") <= 0 || compare("1.0+build", "1.0") != 0 {
		t.Error("prereleases are out of order")
	}
}

func TestWithoutWindows(t *testing.T) {
	machine := statetest.New(t, call.NewRegistry(Register))
	for _, state := range []string{"chocolatey.installed", "chocolatey.bootstrapped", "chocolatey.unbootstrapped"} {
		machine.Refuses(state, "{name: git}", "works only on Windows")
	}
}
