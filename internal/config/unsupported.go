package config

import (
	"strings"

	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// Settings that would change results or who is let in, and that Brine does not honour.
// Settings that only tune Salt's own processes, sockets and caches have nothing to act on, and are accepted.
const (
	unsupportedAnywhere = `hgfs_remotes svnfs_remotes minionfs_mountpoint
		module_dirs states_dirs grains_dirs render_dirs utils_dirs decrypt_pillar
		state_aggregate global_state_conditions snapper_states engines ssl fips_mode`
	unsupportedOnMinion = `reactor sudo_user return id_function grains_blacklist grains_refresh_pre_exec multifunc_ordered
		verify_master_pubkey_sign source_address source_interface_name source_publish_port proxy_host`
	unsupportedOnMaster = `master_tops event_return enable_ssh_minions
		open_mode autosign_grains_dir`
	// Brine always keeps jobs, and each minion's grains and pillar, on the master.
	alwaysOnMaster = `job_cache minion_data_cache`
)

// Unsupported returns an error for each setting in use that Brine cannot honour.
func (c *Config) Unsupported() []error {
	names := unsupportedOnMinion
	if c.Role == Master {
		names = unsupportedOnMaster
	}
	var problems []error
	for name := range strings.FieldsSeq(unsupportedAnywhere + " " + names) {
		if inUse(c.Values.At(name)) {
			problems = append(problems, c.Errorf(name, "the setting %q %w", name, bind.ErrUnsupported))
		}
	}
	for name := range strings.FieldsSeq(alwaysOnMaster) {
		if c.Role == Master && c.Values.At(name) == false {
			problems = append(problems, c.Errorf(name, "turning off the setting %q %w", name, bind.ErrUnsupported))
		}
	}
	return problems
}

// inUse passes over the entries that Salt writes to minion.d for itself, such as __mine_interval.
func inUse(setting value.Value) bool {
	dict, ok := setting.(*value.Dict)
	if !ok {
		return value.Truthy(setting)
	}
	for _, name := range dict.Names() {
		if !strings.HasPrefix(name, "__") && name != "enabled" {
			return true
		}
	}
	return false
}
