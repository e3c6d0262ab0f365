package config

import (
	"path/filepath"

	"brine/internal/lang/value"
)

const (
	// SaltVersion is the release of Salt whose behaviour Brine has.
	SaltVersion = "3007.1"
	// Version is Brine's own release.
	Version = "0.2.0"
)

// defaults holds the settings that templates read from `opts` or config.get without setting them.
func defaults(dir string, role Role) *value.Dict {
	settings := value.DictOf(
		"__role", string(role),
		// Formulas choose by this how to read their parameters.
		"__cli", "salt-"+string(role),
		"config_dir", dir,
		"conf_file", filepath.Join(dir, string(role)),
		"default_include", string(role)+".d/*.conf",
		"root_dir", "/",
		"cachedir", "/var/cache/salt/"+string(role),
		"pki_dir", "/etc/salt/pki/"+string(role),
		"user", "root",
		"master", "salt",
		"master_port", 4506,
		"publish_port", 4505,
		"file_client", "remote",
		"file_roots", value.DictOf("base", value.NewList("/srv/salt", "/srv/spm/salt")),
		"pillar_roots", value.DictOf("base", value.NewList("/srv/pillar", "/srv/spm/pillar")),
		"saltenv", nil,
		"pillarenv", nil,
		"renderer", "jinja|yaml",
		"state_top", "top.sls",
		"hash_type", "sha256",
		"log_level", "warning",
		"test", false,
		"failhard", false,
		"saltversion", SaltVersion,
	)
	settings.Update(systemDefaults(dir, role))
	return settings
}
