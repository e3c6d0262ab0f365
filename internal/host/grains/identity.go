package grains

import (
	"crypto/sha256"
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"time"

	"brine/internal/config"
	"brine/internal/lang/value"
)

func (s *Set) identity() *value.Dict {
	digest := sha256.Sum256([]byte(s.id))
	program, _ := os.Executable()
	return value.DictOf(
		"id", s.id,
		"master", s.config.Values.At("master"),
		"server_id", int(binary.BigEndian.Uint32(digest[len(digest)-4:])%(1<<31)),
		"saltversion", config.SaltVersion,
		"saltversioninfo", value.NewList(3007, 1),
		"brineversion", config.Version,
		"saltpath", filepath.Dir(program),
		// Trees read these to learn which Python's behaviour their templates have.
		"pythonversion", value.NewList(3, 11, 0, "final", 0),
		"pythonexecutable", "/usr/bin/python3",
		"pythonpath", value.NewList(),
	)
}

// MinionID returns the minion's name: the `id` setting, else the minion_id file beside the settings,
// else the name that a daemon kept in IDFile, else the host's full name.
func MinionID(settings *config.Config) string {
	if id := settings.Text("id"); id != "" {
		return id
	}
	const byteOrderMark = "\uFEFF"
	for _, path := range []string{settings.Path("minion_id"), IDFile(settings)} {
		line, _, _ := strings.Cut(strings.TrimPrefix(readText(path), byteOrderMark), "\n")
		if id := strings.TrimSpace(line); id != "" {
			return id
		}
	}
	id := FQDN()
	if value.Truthy(settings.Values.At("minion_id_lowercase")) {
		id = strings.ToLower(id)
	}
	switch domain := settings.Values.At("minion_id_remove_domain").(type) {
	case string:
		id = strings.TrimSuffix(id, "."+domain)
	case bool:
		if domain {
			id, _, _ = strings.Cut(id, ".")
		}
	}
	if domain := settings.Text("append_domain"); domain != "" && !strings.HasSuffix(id, domain) {
		id += "." + domain
	}
	return id
}

// IDFile is where a minion daemon keeps a name that it worked out, so that a new hostname does not change it.
func IDFile(settings *config.Config) string {
	return filepath.Join(settings.StateDir(), "minion_id")
}

// surroundings returns the grains of this process that every system has.
func surroundings(language string) *value.Dict {
	folder, _ := os.Getwd()
	zone, _ := time.Now().Zone()
	return value.DictOf(
		"cwd", folder, "pid", os.Getpid(),
		"path", os.Getenv("PATH"),
		"systempath", value.ListOf(filepath.SplitList(os.Getenv("PATH"))),
		"locale_info", value.DictOf("defaultlanguage", language, "defaultencoding", "UTF-8", "detectedencoding", "utf-8", "timezone", zone),
	)
}
