package remote

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"brine/internal/agentless/agent"
)

// Binaries finds the build of Brine for each kind of machine. It is safe for concurrent use.
type Binaries struct {
	mutex sync.Mutex
	found map[string]binary
}

type binary struct {
	// path is on this machine, and name is what the file is called on a target.
	path, name string
}

const ownPlatform = runtime.GOOS + "-" + runtime.GOARCH

// platformOf turns the words of `uname -sm` into Go's.
func platformOf(uname string) string {
	system, machine, _ := strings.Cut(strings.ToLower(uname), " ")
	architectures := map[string]string{"x86_64": "amd64", "aarch64": "arm64", "i686": "386", "armv7l": "arm"}
	return system + "-" + cmp.Or(architectures[machine], machine)
}

// unames lists what `uname -sm` prints on a platform, as the patterns of a shell's `case`.
func unames(platform string) string {
	system, architecture, _ := strings.Cut(platform, "-")
	system = map[string]string{"linux": "Linux", "darwin": "Darwin", "freebsd": "FreeBSD"}[system]
	other := map[string]string{"amd64": "x86_64", "arm64": "aarch64", "386": "i686", "arm": "armv7l"}[architecture]
	return fmt.Sprintf("'%s %s'|'%[1]s %[3]s'", system, architecture, cmp.Or(other, architecture))
}

// find returns this program for its own platform. Another's is brine-OS-ARCH, beside it or in ../lib/brine.
func (b *Binaries) find(platform string) (binary, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if known, ok := b.found[platform]; ok {
		return known, nil
	}
	self, err := os.Executable()
	if err != nil {
		return binary{}, err
	}
	if strings.Trim(platform, "abcdefghijklmnopqrstuvwxyz0123456789-_") != "" {
		return binary{}, fmt.Errorf("the machine calls itself %q, which is no system that Brine knows", platform)
	}
	paths := []string{self}
	if platform != ownPlatform {
		folder := filepath.Dir(self)
		paths = []string{filepath.Join(folder, "brine-"+platform), filepath.Join(folder, "../lib/brine/brine-"+platform)}
	}
	for _, path := range paths {
		if file, err := os.Open(path); err == nil {
			name, err := agent.NameOf(file)
			if b.found == nil {
				b.found = map[string]binary{}
			}
			if err = cmp.Or(err, file.Close()); err == nil {
				b.found[platform] = binary{path, name}
			}
			return b.found[platform], err
		}
	}
	return binary{}, fmt.Errorf("the machine needs Brine for %s: put that build of this release at %s", platform, paths[0])
}

// Prepare starts to read this program, so that doing so overlaps with connecting.
func (b *Binaries) Prepare() {
	go b.find(ownPlatform) //nolint:errcheck // Whoever needs it asks again.
}
