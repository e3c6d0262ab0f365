package config

import (
	"context"

	"brine/internal/call"
	"brine/internal/lang/value"
)

// Fill gives an empty argument the text that Lookup finds for a name, if it finds any.
func Fill(ctx context.Context, env *call.Env, name string, argument *string) error {
	if *argument != "" {
		return nil
	}
	setting, err := Lookup(ctx, env, name)
	if value.Truthy(setting) {
		*argument = value.Str(setting)
	}
	return err
}
