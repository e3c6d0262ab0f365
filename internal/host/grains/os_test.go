//go:build unix

package grains

import (
	"strings"
	"testing"

	"brine/internal/lang/value"
)

func TestSaltsSpellings(t *testing.T) {
	for release, want := range map[string]string{
		"ID=debian|NAME=\"Debian GNU/Linux\"|VERSION_ID=\"12\"|VERSION_CODENAME=bookworm": "Debian|Debian|Debian-12|12",
		"ID=ubuntu|NAME=Ubuntu|VERSION_ID=\"22.04\"|ID_LIKE=debian":                       "Ubuntu|Debian|Ubuntu-22.04|22",
		"ID=rocky|NAME=\"Rocky Linux\"|VERSION_ID=9.3":                                    "Rocky|RedHat|Rocky Linux-9|9",
		"ID=centos|NAME=\"CentOS Stream\"|VERSION_ID=9":                                   "CentOS Stream|RedHat|CentOS Stream-9|9",
		"ID=rhel|NAME=\"Red Hat Enterprise Linux\"|VERSION_ID=8.9":                        "RedHat|RedHat|Red Hat Enterprise Linux-8|8",
		"ID=opensuse-leap|NAME=\"openSUSE Leap\"|VERSION_ID=15.5":                         "SUSE|Suse|Leap-15|15",
		"ID=alpine|NAME=\"Alpine Linux\"|VERSION_ID=3.19.1":                               "Alpine|Alpine|Alpine Linux-3|3",
		"ID=arch|NAME=\"Arch Linux\"":                                                     "Arch|Arch|Arch Linux-rolling|None",
		"ID=novel|NAME=\"Novel Linux\"|VERSION_ID=2|ID_LIKE=\"other fedora\"":             "Novel|RedHat|Novel Linux-2|2",
	} {
		grains := linuxGrains(strings.ReplaceAll(release, "|", "\n"), func(string) string { return "" })
		var got []string
		for _, name := range []string{"os", "os_family", "osfinger", "osmajorrelease"} {
			got = append(got, value.Str(grains.At(name)))
		}
		if strings.Join(got, "|") != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
