package docker

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"brine/internal/call"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// Addresses are a container's fixed addresses on a network.
type Addresses struct {
	IPv4Address  string         `salt:"ipv4_address" json:",omitzero"`
	IPv6Address  string         `salt:"ipv6_address" json:",omitzero"`
	LinkLocalIPs bind.CommaList `salt:"link_local_ips" json:",omitzero"`
}

// endpoint is a container's place on a network.
type endpoint struct {
	Aliases   bind.CommaList `salt:"aliases" json:",omitzero"`
	Links     hosts          `salt:"links" json:",omitzero"`
	Addresses `json:"IPAMConfig"`
}

// endpoints is a list of networks, each a name or a dict from a name to a list of options.
type endpoints map[string]endpoint

// Bind implements bind.Binder.
func (e *endpoints) Bind(arg value.Value) error {
	if arg != nil {
		*e = endpoints{}
	}
	for _, item := range value.OneOrMany(arg) {
		dict, isDict := item.(*value.Dict)
		if !isDict {
			for name := range strings.SplitSeq(value.Str(item), ",") {
				(*e)[strings.TrimSpace(name)] = endpoint{}
			}
		}
		for name, given := range dict.All() {
			options := &value.Dict{}
			for _, part := range value.OneOrMany(given) {
				more, ok := part.(*value.Dict)
				if !ok {
					return bind.Mismatch("a list of options for each network", part)
				}
				options.Update(more)
			}
			var err error
			if (*e)[value.Str(name)], err = bind.Into[endpoint](options); err != nil {
				return err
			}
		}
	}
	return nil
}

// ContainerRunning ensures that a container runs with some settings, and replaces one that has others.
// The old one stays until the new one has been created.
type ContainerRunning struct {
	Container
	// Force replaces the container on every run.
	Force bool `salt:"force"`
	// WatchAction is `force` to replace the container when something watched changes, or a signal to send it.
	WatchAction string `salt:"watch_action" default:"force"`
	// Start, if False, only creates it.
	Start bool `salt:"start" default:"true"`
	// ShutdownTimeout is how many seconds the old one has to stop.
	ShutdownTimeout *int `salt:"shutdown_timeout"`
}

// Container is what a container is made from.
type Container struct {
	// Name is the container.
	Name string `salt:"name,required"`
	// Image is pulled if the machine lacks it.
	Image string `salt:"image,required"`
	// Networks are all that it is on. Each may have `aliases`, `links`, `ipv4_address`, `ipv6_address` and `link_local_ips`.
	Networks endpoints `salt:"networks"`
	Config
	HostConfig

	_ bind.Ignored `salt:"detach client_timeout validate_ip_addrs ignore_collisions"`
}

func (a ContainerRunning) config() Config {
	config := a.Config
	config.ExposedPorts = overlaid(config.ExposedPorts)
	for port := range a.PortBindings {
		config.ExposedPorts[port] = struct{}{}
	}
	return config
}

// drift returns how a container differs from what is wanted, in ways that only a new one can mend.
func (a ContainerRunning) drift(held *container, from *image) *value.Dict {
	changes, parts := &value.Dict{}, &value.Dict{}
	if from == nil || from.ID != held.Image {
		changes.Set("image", value.DictOf("old", held.Image, "new", cmp.Or(from, &image{ID: a.Image}).ID))
		return changes
	}
	wanted := a.config().over(from.Config)
	// Salt declares the target of each bind as a volume too, which changes nothing.
	for _, mount := range a.Binds {
		if parts := strings.Split(mount, ":"); len(parts) > 1 {
			delete(wanted.Volumes, parts[1])
			delete(held.Config.Volumes, parts[1])
		}
	}
	if found := held.Config.differences(wanted); found.Len() > 0 {
		parts.Set("Config", found)
	}
	host := a.canonical()
	// The daemon names a shared container by its id.
	for mode, have := range map[*string]string{&host.NetworkMode: held.HostConfig.NetworkMode, &host.PidMode: held.HostConfig.PidMode, &host.IpcMode: held.HostConfig.IpcMode} {
		if strings.HasPrefix(*mode, "container:") && strings.HasPrefix(have, "container:") {
			*mode = have
		}
	}
	if found := differences(held.HostConfig.beside(host).canonical(), host); found.Len() > 0 {
		parts.Set("HostConfig", found)
	}
	if parts.Len() > 0 {
		changes.Set("container", parts)
	}
	if a.Force {
		changes.Set("forced_update", true)
	}
	return changes
}

// networkChanges gives `old` and `new` for each network to join, leave or join afresh.
func (a ContainerRunning) networkChanges(held *container) *value.Dict {
	changes := &value.Dict{}
	if a.Networks == nil {
		return changes
	}
	for _, name := range slices.Sorted(maps.Keys(overlaid(held.NetworkSettings.Networks, a.Networks))) {
		var old, now value.Value
		if place, on := held.NetworkSettings.Networks[name]; on {
			// The daemon adds the container's short id and host name as aliases.
			place.Aliases = slices.DeleteFunc(slices.Clone(place.Aliases), func(alias string) bool {
				return !slices.Contains(a.Networks[name].Aliases, alias) &&
					(strings.HasPrefix(held.ID, alias) || alias == held.Config.Hostname || alias == a.Name)
			})
			old = place.comparable()
		}
		if place, on := a.Networks[name]; on {
			now = place.comparable()
		}
		if !value.Equal(old, now) {
			changes.Set(name, value.DictOf("old", old, "new", now))
		}
	}
	return changes
}

func (e endpoint) comparable() value.Value {
	sorted := func(list []string) []string { return slices.Sorted(slices.Values(list)) }
	e.Aliases, e.Links, e.LinkLocalIPs = sorted(e.Aliases), sorted(e.Links), sorted(e.LinkLocalIPs)
	return plain(e)
}

func (a ContainerRunning) attach(ctx context.Context, daemon engine, held *container) error {
	for _, name := range a.networkChanges(held).Names() {
		if _, on := held.NetworkSettings.Networks[name]; on {
			if err := daemon.leave(ctx, name, held.ID); err != nil {
				return err
			}
		}
		if place, wanted := a.Networks[name]; wanted {
			if err := daemon.join(ctx, name, held.ID, place); err != nil {
				return err
			}
		}
	}
	return nil
}

// create makes the container under a name of its own, and then puts it in the place of the old one, if any.
func (a ContainerRunning) create(ctx context.Context, daemon engine, old *container, changes *value.Dict) (*container, error) {
	var created struct{ ID string }
	name := a.Name
	if old != nil {
		name += "-" + strings.ToLower(rand.Text()[:8])
	}
	body := struct {
		Config
		Image      string
		HostConfig HostConfig
	}{a.config(), a.Image, a.HostConfig}
	if err := daemon.send(ctx, http.MethodPost, "/containers/create?name="+url.QueryEscape(name), body, &created); err != nil {
		return nil, err
	}
	fresh, err := inspect[container](ctx, daemon, "container", created.ID)
	if fresh == nil {
		return nil, cmp.Or(err, errors.New("the new container is gone"))
	}
	if err == nil {
		err = a.attach(ctx, daemon, fresh)
	}
	if err == nil && old != nil {
		err = daemon.discard(ctx, old, a.ShutdownTimeout)
	}
	if err != nil {
		return nil, errors.Join(err, daemon.remove(context.WithoutCancel(ctx), path("container", created.ID, "")))
	}
	ids := value.DictOf("added", created.ID)
	changes.Set("container_id", ids)
	if old != nil {
		ids.Set("removed", value.NewList(old.ID))
		err = daemon.post(ctx, path("container", created.ID, "rename?name="+url.QueryEscape(a.Name)), nil)
	}
	return fresh, err
}

// Plan implements call.State.
func (a ContainerRunning) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	daemon, held, err := lookContainer(ctx, env, a.Name)
	if err != nil {
		return cannotLook(err)
	}
	from, err := inspect[image](ctx, daemon, "image", a.Image)
	if err != nil {
		return call.Plan{}, err
	}
	changes, done := &value.Dict{}, "created"
	if held != nil {
		changes, done = a.drift(held, from), "replaced"
	}
	renew := held == nil || changes.Len() > 0
	if !renew {
		if networks := a.networkChanges(held); networks.Len() > 0 {
			changes.Set("container", value.DictOf("Networks", networks))
		}
		done = "updated"
	}
	if a.Start && held.state() != running {
		changes.Set("state", value.DictOf("old", held.state(), "new", running))
	}
	subject := "Container '" + a.Name + "'"
	if !renew && changes.Len() == 0 {
		return call.Unchanged(subject + " is already configured as specified")
	}
	return call.Plan{Comment: subject + " would be " + done, Changes: changes, Apply: func(ctx context.Context) (call.Report, error) {
		made := &value.Dict{}
		if err := a.apply(ctx, daemon, held, renew, from == nil, made); err != nil {
			return call.Report{Changes: made}, err
		}
		made.Update(changes)
		comment := fmt.Sprintf("%s%s container '%s'", strings.ToUpper(done[:1]), done[1:], a.Name)
		return call.Report{Comment: comment, Changes: made, StillWatch: !renew && held.state() == running}, nil
	}}, nil
}

func (a ContainerRunning) apply(ctx context.Context, daemon engine, held *container, renew, pull bool, made *value.Dict) (err error) {
	if pull {
		if err = (ImagePresent{}).obtain(ctx, daemon, a.Image); err != nil {
			return err
		}
	}
	if renew {
		held, err = a.create(ctx, daemon, held, made)
	} else {
		err = a.attach(ctx, daemon, held)
	}
	switch {
	case err != nil || !a.Start:
		return err
	case held.State.Paused:
		return daemon.post(ctx, path("container", held.ID, "unpause"), nil)
	}
	return daemon.post(ctx, path("container", held.ID, "start"), nil)
}

// Watch implements call.Watcher.
func (a ContainerRunning) Watch(ctx context.Context, env *call.Env, _ []string) (call.Plan, error) {
	if a.WatchAction == "force" {
		a.Force = true
		return a.Plan(ctx, env)
	}
	daemon, err := connect(ctx, env)
	if err != nil {
		return call.Plan{}, err
	}
	return call.Foreseen(
		"Signal "+a.WatchAction+" would be sent to container",
		"Sent signal "+a.WatchAction+" to container",
		value.DictOf("signal", a.WatchAction),
		func(ctx context.Context) error {
			return daemon.post(ctx, path("container", a.Name, "kill?signal="+url.QueryEscape(a.WatchAction)), nil)
		},
	)
}
