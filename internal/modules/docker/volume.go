package docker

import (
	"context"
	"fmt"

	"brine/internal/call"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// VolumePresent ensures that a volume exists.
type VolumePresent struct {
	// Name is the volume.
	Name string `salt:"name,required"`
	// Driver makes it.
	Driver string `salt:"driver"`
	// DriverOpts are the driver's options for a new volume.
	DriverOpts pairs `salt:"driver_opts"`
	// Force replaces a volume that has another driver, and loses its data.
	Force bool `salt:"force" json:"-"`
}

// Plan implements call.State.
func (a VolumePresent) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	daemon, held, err := look[struct{ Driver string }](ctx, env, "volume", a.Name)
	changes := value.DictOf("created", value.DictOf("Name", a.Name))
	switch {
	case err != nil:
		return cannotLook(err)
	case held == nil:
	case a.Driver == "" || a.Driver == held.Driver:
		return call.Unchanged("Volume '" + a.Name + "' already exists.")
	case !a.Force:
		return call.Plan{}, fmt.Errorf("the volume %s has the driver %s: `force: True` would replace it, and lose its data", a.Name, held.Driver)
	default:
		changes.Set("removed", true)
	}
	return call.Pending("The volume '"+a.Name+"' will be created", "The volume '"+a.Name+"' was created", changes, func(ctx context.Context) error {
		if held != nil {
			if err := daemon.remove(ctx, path("volume", a.Name, "")); err != nil {
				return err
			}
		}
		return daemon.post(ctx, "/volumes/create", a)
	})
}

// VolumeAbsent ensures that a volume does not exist.
type VolumeAbsent struct {
	// Name is the volume.
	Name string `salt:"name,required"`

	_ bind.Ignored `salt:"driver"`
}

// Plan implements call.State.
func (a VolumeAbsent) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	daemon, held, err := look[struct{}](ctx, env, "volume", a.Name)
	if err != nil {
		return cannotLook(err)
	}
	subject := "Volume '" + a.Name + "'"
	if held == nil {
		return call.Unchanged(subject + " already absent")
	}
	return call.Pending(subject+" will be removed", subject+" was removed", value.DictOf("removed", true),
		func(ctx context.Context) error { return daemon.remove(ctx, path("volume", a.Name, "")) })
}
