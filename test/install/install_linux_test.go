// Package install builds a release, and installs and runs it as a user would.
package install

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

const (
	platforms = "PLATFORMS=linux-" + runtime.GOARCH
	throwaway = "../tools/throwaway"
)

func TestRelease(t *testing.T) {
	needs(t, throwaway, "sh", "-ec", "for tool in curl dpkg man python3 rpm sqlite3 systemd-analyze; do command -v $tool; done")
	release := filepath.Join(t.TempDir(), "dist")
	// Without -trimpath, the build shares the other tests' cache.
	flags := "GOFLAGS=-trimpath=false -buildvcs=false"
	output, err := run([]string{platforms, flags, "VULNDB=file:///nowhere"}, "../../packaging/dist", release)
	if err != nil || !strings.Contains(output, "NOT checked for known vulnerabilities") {
		t.Fatalf("want a release, and a warning that it was not checked: %v\n%s", err, output)
	}
	for _, script := range []string{"package deb", "package rpm", "daemons", "backup"} {
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			args := append([]string{"bash", "-euxo", "pipefail"}, strings.Fields("testdata/"+script)...)
			if output, err := run([]string{"RELEASE=" + release}, throwaway, args...); err != nil {
				t.Errorf("%v\n%s", err, output)
			}
		})
	}
}

func TestVulnerabilityFailsTheRelease(t *testing.T) {
	needs(t, "curl", "--version")
	// This database has one made-up entry, for html.EscapeString.
	database, err := filepath.Abs("testdata/vulndb")
	if err != nil {
		t.Fatal(err)
	}
	for program, affected := range map[string]bool{"./testdata/affected": true, "./testdata/unaffected": false} {
		output, err := run([]string{platforms, "VULNDB=file://" + database}, "../../packaging/vulncheck", program)
		if affected != (err != nil) || affected != strings.Contains(output, "GO-0000-0001") || strings.Contains(output, "NOT checked") {
			t.Errorf("%s: %v\n%s", program, err, output)
		}
	}
}

func run(variables []string, program string, args ...string) (string, error) {
	command := exec.Command(program, args...)
	command.Env = append(os.Environ(), variables...)
	output, err := command.CombinedOutput()
	return string(output), err
}

// needs skips the test unless the command succeeds.
func needs(t *testing.T, program string, args ...string) {
	t.Helper()
	if output, err := run(nil, program, args...); err != nil {
		stop := t.Skipf
		if os.Getenv("CI") != "" {
			stop = t.Fatalf
		}
		stop("this needs root, and the packages in .ci/packages: %v %s", err, output)
	}
}
