package docker

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"brine/internal/call"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

const running, stopped = "running", "stopped"

type container struct {
	ID, Name, Image string
	State           struct{ Running, Paused bool }
	Config          Config
	HostConfig      HostConfig
	NetworkSettings struct{ Networks endpoints }
}

// state is nil for a container that does not exist.
func (c *container) state() value.Value {
	switch {
	case c == nil:
		return nil
	case c.State.Paused:
		return "paused"
	case c.State.Running:
		return running
	}
	return stopped
}

// isNamed tells an object from another whose id happens to start with the name, as "db" or "cafe" may.
func isNamed(given, name, id string) bool {
	const shortID = 12
	return strings.TrimPrefix(name, "/") == strings.TrimPrefix(given, "/") || len(given) >= shortID && strings.HasPrefix(id, given)
}

func lookContainer(ctx context.Context, env *call.Env, name string) (engine, *container, error) {
	daemon, held, err := look[container](ctx, env, "container", name)
	if held != nil && !isNamed(name, held.Name, held.ID) {
		held = nil
	}
	return daemon, held, err
}

func withTimeout(action string, seconds *int) string {
	if seconds == nil {
		return action
	}
	return action + "?t=" + strconv.Itoa(*seconds)
}

// discard stops and removes a container. One with auto_remove goes by itself.
func (e engine) discard(ctx context.Context, held *container, timeout *int) error {
	err := e.post(ctx, path("container", held.ID, withTimeout("stop", timeout)), nil)
	if err == nil && held.HostConfig.AutoRemove && held.State.Running {
		err = e.post(ctx, path("container", held.ID, "wait?condition=removed"), nil)
	} else if err == nil {
		err = e.remove(ctx, path("container", held.ID, ""))
	}
	if errors.Is(err, errNotFound) {
		return nil
	}
	return err
}

// ContainerAbsent ensures that a container does not exist.
type ContainerAbsent struct {
	// Name is the container.
	Name string `salt:"name,required"`
	// Force removes one that is running.
	Force bool `salt:"force"`
}

// Plan implements call.State.
func (a ContainerAbsent) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	daemon, held, err := lookContainer(ctx, env, a.Name)
	switch {
	case err != nil:
		return cannotLook(err)
	case held == nil:
		return call.Unchanged("Container '" + a.Name + "' does not exist")
	case held.State.Running && !a.Force:
		return call.Plan{}, errors.New("the container is running: set force to True to remove it")
	}
	return call.Pending("Container '"+a.Name+"' will be removed", "Removed container '"+a.Name+"'", value.DictOf("removed", value.NewList(held.ID)),
		func(ctx context.Context) error { return daemon.discard(ctx, held, nil) })
}

// ContainerStopped ensures that containers are not running.
type ContainerStopped struct {
	// Name is the container.
	Name string `salt:"name"`
	// Containers are several, in its place.
	Containers []string `salt:"containers"`
	// ShutdownTimeout is how many seconds each has to stop.
	ShutdownTimeout *int `salt:"shutdown_timeout"`
	// Unpause lets a paused one be stopped.
	Unpause bool `salt:"unpause"`
	// ErrorOnAbsent, if False, passes over one that does not exist.
	ErrorOnAbsent bool `salt:"error_on_absent" default:"true"`
}

// Plan implements call.State.
func (a ContainerStopped) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	if a.Containers == nil {
		a.Containers = []string{a.Name}
	}
	changes := &value.Dict{}
	var daemon engine
	for _, name := range a.Containers {
		var held *container
		var err error
		switch daemon, held, err = lookContainer(ctx, env, name); {
		case err != nil:
			return cannotLook(err)
		case held == nil && a.ErrorOnAbsent:
			return call.Blocked(fmt.Errorf("the container %s does not exist", name))
		case held.state() == "paused" && !a.Unpause:
			return call.Plan{}, fmt.Errorf("the container %s is paused: set unpause to True to stop it", name)
		case held != nil && held.State.Running:
			changes.Set(name, value.DictOf("state", value.DictOf("old", held.state(), "new", stopped)))
		}
	}
	if changes.Len() == 0 {
		return call.Unchanged("All specified containers are not running")
	}
	names := strings.Join(changes.Names(), ", ")
	return call.Pending(
		"The following container(s) will be stopped: "+names,
		"The following container(s) were stopped: "+names,
		changes,
		func(ctx context.Context) (err error) {
			for _, name := range changes.Names() {
				err = errors.Join(err, daemon.post(ctx, path("container", name, withTimeout("stop", a.ShutdownTimeout)), nil))
			}
			return err
		},
	)
}

// Inspect returns all that the daemon knows of a container, an image, a network or a volume.
type Inspect struct {
	// Name is its name or id.
	Name string `salt:"name,required,alias=network_id"`
}

// Run implements call.Function.
func (a Inspect) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	kind := strings.TrimPrefix(env.Function, "docker.inspect_")
	_, found, err := look[json.RawMessage](ctx, env, kind, a.Name)
	if found == nil || err != nil {
		return nil, cmp.Or(err, fmt.Errorf("the %s %s does not exist", kind, a.Name))
	}
	return plain(found), nil
}

// Exists reports whether a container exists.
type Exists struct {
	// Name is the container.
	Name string `salt:"name,required"`
}

// Run implements call.Function.
func (a Exists) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	_, held, err := lookContainer(ctx, env, a.Name)
	return held != nil, err
}

// State returns `running`, `paused` or `stopped`.
type State struct{ Exists }

// Run implements call.Function.
func (a State) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	_, held, err := lookContainer(ctx, env, a.Name)
	if held == nil {
		return nil, cmp.Or(err, fmt.Errorf("the container %s does not exist", a.Name))
	}
	return held.state(), err
}

// Control starts, stops or restarts a container.
type Control struct {
	State
	// Timeout is how many seconds it has to stop.
	Timeout *int `salt:"timeout"`

	_ bind.Ignored `salt:"unpause"`
}

// Run implements call.Function.
func (a Control) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	old, err := a.State.Run(ctx, env)
	if err != nil {
		return nil, err
	}
	daemon, err := connect(ctx, env)
	if err == nil {
		err = daemon.post(ctx, path("container", a.Name, withTimeout(strings.TrimPrefix(env.Function, "docker."), a.Timeout)), nil)
	}
	now, stateErr := a.State.Run(ctx, env)
	return value.DictOf("result", true, "state", value.DictOf("old", old, "new", now)), cmp.Or(err, stateErr)
}
