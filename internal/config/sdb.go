package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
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
	strategy, mergeLists := value.Str(cmp.Or(merge.At("strategy"), "smart")), value.Truthy(merge.At("merge_lists"))
	merged := &value.Dict{}
	for _, path := range value.OneOrMany(profile.At("files")) {
		_, data, err := ReadDict(value.Str(path))
		if err != nil {
			return nil, err
		}
		if merged, err = value.Merge(merged, data, strategy, mergeLists); err != nil {
			return nil, err
		}
	}
	found, _ := value.Traverse(merged, key, value.Delimiter)
	return found, nil
}

// errNoValue marks an address that leads to nothing. Its setting must not fall back on a default.
var errNoValue = errors.New("has no value")

func holdsSDB(item value.Value) bool {
	if dict, ok := item.(*value.Dict); ok {
		return slices.ContainsFunc(dict.Entries(), func(entry value.Entry) bool { return holdsSDB(entry.Value) })
	}
	if items, ok := value.Items(item); ok {
		return slices.ContainsFunc(items, holdsSDB)
	}
	_, _, isAddress := ParseSDB(item)
	return isAddress
}

// resolveSDB replaces the sdb:// addresses in the settings, by the profiles among those of from.
// A setting for which that fails is left as it is, and noted in c.unresolved.
func (c *Config) resolveSDB(from *Config) {
	for _, entry := range c.Values.Entries() {
		if !holdsSDB(entry.Value) {
			continue
		}
		var fault error
		entry.Value = value.MapLeaves(value.Clone(entry.Value), &value.Walk{}, func(leaf value.Value) value.Value {
			found, err := from.lookUp(leaf)
			fault = cmp.Or(fault, err)
			return found
		})
		if name := value.Str(entry.Key); fault != nil {
			c.unresolved = append(c.unresolved, unresolved{name, c.Errorf(name, "the setting %q: %w", name, fault)})
		} else {
			c.Values.Put(entry)
		}
	}
}

type unresolved struct {
	setting string
	fault   error
}

// sdbFaults returns those of the chosen settings.
func (c *Config) sdbFaults(chosen func(unresolved) bool) []error {
	var faults []error
	for _, each := range c.unresolved {
		if chosen(each) {
			faults = append(faults, each.fault)
		}
	}
	return faults
}

func (c *Config) lookUp(item value.Value) (value.Value, error) {
	name, key, isAddress := ParseSDB(item)
	profile, _ := c.Values.At(name).(*value.Dict)
	switch {
	case isAddress && profile.Has("driver"):
		found, err := ReadSDB(profile, key, os.LookupEnv)
		// CI systems give a secret that is not set as an empty variable.
		if err == nil && (found == nil || found == "") {
			err = fmt.Errorf("%s %w", item, errNoValue)
		}
		return found, err
	case isAddress && c.Role == Master:
		return nil, fmt.Errorf("the settings have no sdb profile %q", name)
	}
	// A minion's profile may be in its pillar, where config.get finds it.
	return item, nil
}
