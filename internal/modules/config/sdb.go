package config

import (
	"context"
	"fmt"

	"brine/internal/call"
	"brine/internal/config"
	"brine/internal/lang/value"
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
	name, key, isAddress := config.ParseSDB(a.Address)
	var profile *value.Dict
	if isAddress {
		err := omissions{OmitGrains: true, OmitMaster: true}.search(ctx, env, func(place *value.Dict) bool {
			profile, _ = place.At(name).(*value.Dict)
			return profile.Len() > 0
		})
		if err != nil {
			return nil, err
		}
	}
	switch {
	case profile.At("driver") != nil:
		return config.ReadSDB(profile, key, env.Environ.Lookup)
	case a.Strict:
		return nil, fmt.Errorf("%s is not sdb://PROFILE/KEY with a profile that has a driver", value.Repr(a.Address))
	}
	return a.Address, nil
}
