package config

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"brine/internal/call"
	"brine/internal/host/safefile"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
	"brine/internal/lang/yaml"
)

// Stored returns the value at an address `sdb://PROFILE/KEY`. The profile is in the settings or the pillar, and its `driver` is `env` or `yaml`.
type Stored struct {
	// Address is the address. Anything else is returned as it is.
	Address value.Value `salt:"uri,required"`
	// Strict makes that an error.
	Strict bool `salt:"strict"`
}

// Run implements call.Function.
func (a Stored) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	text, _ := a.Address.(string)
	rest, isAddress := strings.CutPrefix(text, "sdb://")
	name, key, _ := strings.Cut(rest, "/")
	var profile *value.Dict
	if isAddress && key != "" {
		err := omissions{OmitGrains: true, OmitMaster: true}.search(ctx, env, func(place *value.Dict) bool {
			profile, _ = place.At(name).(*value.Dict)
			return profile.Len() > 0
		})
		if err != nil {
			return nil, err
		}
	}
	switch driver := profile.At("driver"); {
	case driver == nil && a.Strict:
		return nil, fmt.Errorf("%s is not sdb://PROFILE/KEY with a profile that has a driver", value.Repr(a.Address))
	case driver == nil:
		return a.Address, nil
	case driver == "env":
		if found, ok := env.Environ.Lookup(key); ok {
			return found, nil
		}
		return nil, nil
	case driver == "yaml":
		return fromYAML(profile, key)
	default:
		return nil, fmt.Errorf("the sdb driver %s %w; it has env and yaml", value.Repr(driver), bind.ErrUnsupported)
	}
}

func fromYAML(profile *value.Dict, key string) (value.Value, error) {
	if value.Truthy(profile.At("gpg")) {
		return nil, fmt.Errorf("gpg in an sdb profile %w", bind.ErrUnsupported)
	}
	merge, _ := profile.At("merge").(*value.Dict)
	merged := &value.Dict{}
	for _, path := range value.OneOrMany(profile.At("files")) {
		text, err := safefile.ReadText(value.Str(path))
		if safefile.IsMissing(err) {
			continue
		} else if err != nil {
			return nil, err
		}
		loaded, err := yaml.Load(text, nil)
		if data, isDict := loaded.(*value.Dict); isDict {
			merged, err = value.Merge(merged, data, value.Str(cmp.Or(merge.At("strategy"), "smart")), value.Truthy(merge.At("merge_lists")))
		} else if err == nil && loaded != nil {
			err = bind.Mismatch("a dict", loaded)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", value.Str(path), err)
		}
	}
	found, _ := value.Traverse(merged, key, value.Delimiter)
	return found, nil
}
