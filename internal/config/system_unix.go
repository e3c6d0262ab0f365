//go:build unix

package config

import (
	"cmp"
	"os"
	"path/filepath"

	"brine/internal/lang/value"
)

func usualDir(role Role) (string, error) {
	if holds("/etc/brine", role) {
		return "/etc/brine", nil
	}
	return "/etc/salt", nil
}

func systemDefaults(string, Role) *value.Dict { return nil }

// protectFolders has nothing to do: each folder is made with a private mode.
func (*Config) protectFolders() error { return nil }

func (c *Config) folder(system, variable, underHome string) string {
	root := cmp.Or(c.Text("root_dir"), "/")
	base := filepath.Join(root, system)
	if root == "/" && os.Geteuid() > 0 && !c.systemFolders {
		base = cmp.Or(os.Getenv(variable), filepath.Join(os.Getenv("HOME"), underHome))
	}
	return filepath.Join(base, "brine", string(c.Role))
}
