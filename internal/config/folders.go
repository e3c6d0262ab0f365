package config

import (
	"cmp"
	"os"
	"path/filepath"
)

// StateDir is where this role keeps what must last: keys, jobs, the journal. It may not exist yet.
func (c *Config) StateDir() string {
	return c.folder("var/lib", "XDG_STATE_HOME", ".local/state")
}

// CacheDir is where this role keeps what can be made again.
func (c *Config) CacheDir() string {
	return c.folder("var/cache", "XDG_CACHE_HOME", ".cache")
}

// RunDir is where this role keeps sockets and locks.
func (c *Config) RunDir() string {
	return c.folder("run", "XDG_RUNTIME_DIR", ".local/run")
}

func (c *Config) folder(system, variable, underHome string) string {
	root := cmp.Or(c.Text("root_dir"), "/")
	base := filepath.Join(root, system)
	if root == "/" && os.Geteuid() > 0 {
		base = cmp.Or(os.Getenv(variable), filepath.Join(os.Getenv("HOME"), underHome))
	}
	return filepath.Join(base, "brine", string(c.Role))
}
