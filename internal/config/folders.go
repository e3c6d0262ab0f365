package config

import (
	"cmp"
	"path/filepath"
	"strings"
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

// StateLock is the file that a state run locks. Each run writes its own description there as it starts.
func (c *Config) StateLock() string {
	return filepath.Join(c.RunDir(), "state.lock")
}

// LogFile is where this role logs when it has no terminal and no log_file.
func (c *Config) LogFile() string {
	return c.folder("var/log", "XDG_STATE_HOME", ".local/state") + ".log"
}

// KeepSystemFolders makes the folders those of root, whoever this process is. It is for a daemon that gives up root.
func (c *Config) KeepSystemFolders() {
	c.systemFolders = true
}

// UnderRoot returns the path that a setting gives, inside root_dir as Salt puts it, or "" if it is not set.
func (c *Config) UnderRoot(setting string) string {
	root, path := filepath.Clean(cmp.Or(c.Text("root_dir"), "/")), c.Text(setting)
	if path == "" || strings.HasPrefix(path, root+"/") || filepath.VolumeName(path) != "" {
		return path
	}
	return filepath.Join(root, path)
}
