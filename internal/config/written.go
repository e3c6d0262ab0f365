package config

import "brine/internal/lang/value"

// Written reports whether a settings file gives a setting, as opposed to its having a default.
func (c *Config) Written(setting string) bool {
	_, written := c.positions[setting]
	return written
}

// With returns a copy in which some settings are replaced.
func (c *Config) With(settings *value.Dict) *Config {
	copied := *c
	copied.Values = c.Values.Copy()
	copied.Values.Update(settings)
	return &copied
}
