package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// ParseSDB reads an address sdb://PROFILE/KEY, and reports whether item is one.
func ParseSDB(item value.Value) (profile, key string, ok bool) {
	text, _ := item.(string)
	rest, isAddress := strings.CutPrefix(text, "sdb://")
	profile, key, _ = strings.Cut(rest, "/")
	return profile, key, isAddress && key != ""
}

// ReadSDB returns the value that an sdb profile has for a key, or nil. variable looks in the environment.
func ReadSDB(profile *value.Dict, key string, variable func(string) (string, bool)) (value.Value, error) {
	switch driver := profile.At("driver"); driver {
	case "env":
		if found, ok := variable(key); ok {
			return found, nil
		}
		return nil, nil
	case "yaml":
		return readYAMLProfile(profile, key)
	default:
		return nil, fmt.Errorf("the sdb driver %s %w; it has env and yaml", value.Repr(driver), bind.ErrUnsupported)
	}
}

func readYAMLProfile(profile *value.Dict, key string) (value.Value, error) {
	if value.Truthy(profile.At("gpg")) {
		return nil, fmt.Errorf("gpg in an sdb profile %w", bind.ErrUnsupported)
	}
	merge, _ := profile.At("merge").(*value.Dict)
	merged := &value.Dict{}
	for _, path := range value.OneOrMany(profile.At("files")) {
		_, data, err := ReadDict(value.Str(path))
		if err == nil && data != nil {
			merged, err = value.Merge(merged, data, value.Str(cmp.Or(merge.At("strategy"), "smart")), value.Truthy(merge.At("merge_lists")))
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	found, _ := value.Traverse(merged, key, value.Delimiter)
	return found, nil
}

// resolveSDB replaces each sdb:// address in the settings, so that none is taken for a password.
func (c *Config) resolveSDB() (problems []error) {
	for _, entry := range c.Values.Entries() {
		name := value.Str(entry.Key)
		var resolve func(value.Value) value.Value
		resolve = func(item value.Value) value.Value {
			switch holder := item.(type) {
			case *value.Dict:
				for _, inner := range holder.Entries() {
					inner.Value = resolve(inner.Value)
					holder.Put(inner)
				}
			case *value.List:
				for i, inner := range holder.Items {
					holder.Items[i] = resolve(inner)
				}
			}
			found, err := c.lookUp(item)
			if err != nil {
				problems = append(problems, c.Errorf(name, "the setting %q: %w", name, err))
			}
			return found
		}
		entry.Value = resolve(entry.Value)
		c.Values.Put(entry)
	}
	return problems
}

func (c *Config) lookUp(item value.Value) (value.Value, error) {
	name, key, isAddress := ParseSDB(item)
	profile, _ := c.Values.At(name).(*value.Dict)
	switch {
	case isAddress && profile.Has("driver"):
		return ReadSDB(profile, key, os.LookupEnv)
	case isAddress && c.Role == Master:
		return nil, fmt.Errorf("the settings have no sdb profile %q", name)
	}
	// A minion's profile may be in its pillar, where config.get finds it.
	return item, nil
}
