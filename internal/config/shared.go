package config

import (
	"strings"

	"brine/internal/lang/value"
)

// sharedSettings are the master's settings that govern its minions' state runs.
const sharedSettings = `renderer failhard state_top state_top_saltenv top_file_merging_strategy env_order default_top
	nodegroups state_auto_order jinja_env jinja_sls_env jinja_lstrip_blocks jinja_trim_blocks`

// Shared returns those of a master's written settings that govern state runs on the machines that it serves.
func (c *Config) Shared() *value.Dict {
	shared := &value.Dict{}
	for name := range strings.FieldsSeq(sharedSettings) {
		if c.Written(name) {
			shared.Set(name, c.Values.At(name))
		}
	}
	return shared
}
