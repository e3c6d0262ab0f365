package manager

import (
	"cmp"
	"os/exec"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"brine/internal/modules/statetest"
)

func TestDebianOrderIsDpkgs(t *testing.T) {
	_, err := exec.LookPath("dpkg")
	statetest.Need(t, err == nil, "dpkg")
	version := rapid.StringMatching(`([0-2]:)?[0-9][0-2a.+~]{0,4}(-[0-2a~]{1,2})?`)
	rapid.Check(t, func(t *rapid.T) {
		a, b := version.Draw(t, "a"), version.Draw(t, "b")
		relation := []string{"lt", "eq", "gt"}[1+cmp.Compare(apt{}.Compare(a, b), 0)]
		if err := exec.Command("dpkg", "--compare-versions", a, relation, b).Run(); err != nil {
			t.Fatalf("dpkg denies %s %s %s", a, relation, b)
		}
	})
}

const status = `Package: dpkg
Status: install ok installed
Architecture: amd64
Version: 1.21
Description: x
 Version: 9

Package: libc6
Status: hold ok installed
Architecture: i386
Version: 2.36
Provides: libc (= 2), other

Package: broken
Status: install reinstreq half-installed
Architecture: all
Version: 3
`

func TestDpkgStatus(t *testing.T) {
	got := parseDpkgStatus(status)
	if got.Version("dpkg:amd64") != "1.21" || got.Version("libc6") != "" || got.Selections["libc6:i386"] != "hold" ||
		got.Version("broken") != "" || got.Residue["broken"] == nil || !slices.Equal(got.Providers["libc"], []string{"libc6:i386"}) {
		t.Errorf("%+v", got)
	}
}

func FuzzParsers(f *testing.F) {
	f.Add(status)
	f.Add("a:\n  Candidate: 1\n *** 1 500\n")
	f.Fuzz(func(t *testing.T, text string) {
		parseAptPolicy(text)
		parseApkDatabase(text)
		_, _ = ParseConstraint(text)
		if parseDpkgStatus(text).Versions[""] != nil {
			t.Error("a package has no name")
		}
	})
}
