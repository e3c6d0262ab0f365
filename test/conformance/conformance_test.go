// Package conformance runs the black-box cases in its folders against a fresh build. README.md has their format.
package conformance

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestCases(t *testing.T) {
	if output, err := exec.Command("../tools/throwaway", "sh", "-c", "command -v python3 && command -v jq").CombinedOutput(); err != nil {
		stop := t.Skipf
		if os.Getenv("CI") != "" {
			stop = t.Fatalf
		}
		stop("the cases need root on Linux, and the packages in .ci/packages: %v %s", err, output)
	}
	// Cases run it as other users too, who cannot enter a test's private folder.
	folder, err := os.MkdirTemp("", "brine-cases-") //nolint:usetesting // See above.
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(folder) })
	binary := filepath.Join(folder, "brine")
	if output, err := exec.Command("go", "build", "-o", binary, "../../cmd/brine").CombinedOutput(); err != nil || os.Chmod(folder, 0o755) != nil {
		t.Fatalf("cannot build: %v\n%s", err, output)
	}
	cases, _ := filepath.Glob("*/*.txtar")
	if len(cases) == 0 {
		t.Fatal("there are no cases")
	}
	for _, path := range cases {
		t.Run(strings.TrimSuffix(path, ".txtar"), func(t *testing.T) {
			t.Parallel()
			if output, err := exec.Command("../tools/conform", "--brine", binary, "-v", path).CombinedOutput(); err != nil {
				t.Errorf("%v\n%s", err, output)
			}
		})
	}
}
