// Package overlay keeps what functions have changed in a minion's `schedule` or `beacons`, each of which lists entries by name.
package overlay

import (
	"slices"

	"brine/internal/config"
	"brine/internal/lang/value"
	"brine/internal/lang/yaml"
)

// Enabled is the key that turns one entry on or off or, beside the entries, all of them.
const Enabled = "enabled"

// Changes lie over the settings and the pillar.
type Changes struct {
	Format int `msg:"format"`
	// Entries holds null for one of the settings that was deleted.
	Entries *value.Dict `msg:"jobs"`
	// Switches turns entries on or off by name. The name Enabled stands for all.
	Switches *value.Dict `msg:"switches"`
	// Stops counts, by name, the times that an entry was stopped. It shows a reader one that has been started again since.
	Stops *value.Dict `msg:"stops"`
}

// Set adds or replaces an entry.
func (c Changes) Set(name string, written value.Value) {
	c.Entries.Set(name, written)
	c.Switches.Delete(name)
}

// Remove deletes an entry, and hides it if the settings have it.
func (c Changes) Remove(settings *config.Config, key, name string) {
	c.Switches.Delete(name)
	c.Entries.Delete(name)
	if fromSettings, _ := settings.Values.At(key).(*value.Dict); fromSettings.Has(name) {
		c.Entries.Set(name, nil)
	}
}

// Over lays the changes over a key of the settings, and that over the pillar's. pillar may be nil. The result is the caller's to change.
func (c Changes) Over(settings *config.Config, key string, pillar *value.Dict) *value.Dict {
	merged := &value.Dict{}
	for _, source := range []value.Value{pillar.At(key), settings.Values.At(key)} {
		more, _ := source.(*value.Dict)
		merged.Update(more.Clone())
	}
	for name, written := range c.Entries.All() {
		if written == nil {
			merged.Delete(name)
		} else {
			merged.Set(name, value.Clone(written))
		}
	}
	for name, on := range c.Switches.All() {
		if name == Enabled {
			merged.Set(name, on)
		} else {
			flip(merged.At(value.Str(name)), on)
		}
	}
	return merged
}

// flip sets Enabled in an entry, which is a dict or a list of dicts.
func flip(written, on value.Value) {
	switch written := written.(type) {
	case *value.Dict:
		written.Set(Enabled, on)
	case *value.List:
		for _, item := range slices.Backward(written.Items) {
			if dict, _ := item.(*value.Dict); dict.Has(Enabled) {
				dict.Set(Enabled, on)
				return
			}
		}
		written.Items = append(written.Items, value.DictOf(Enabled, on))
	}
}

// AsSetting writes entries as a file of settings would have them.
func AsSetting(key string, entries value.Value) (string, error) {
	return yaml.Dump(value.DictOf(key, entries), yaml.DumpOptions{Layout: yaml.Block, Keys: yaml.SortAll, EscapeUnicode: true})
}
