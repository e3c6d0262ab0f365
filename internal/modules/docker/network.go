package docker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"brine/internal/call"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// Pool is a range of addresses.
type Pool struct {
	// Subnet is such as `10.0.20.0/24`.
	Subnet string `salt:"subnet" json:",omitzero"`
	// Range is the part of it that containers get.
	Range string `salt:"iprange" json:"IPRange,omitzero"`
	// Gateway is the gateway's address.
	Gateway string `salt:"gateway" json:",omitzero" daemon:""`
	// Reserved names addresses that containers do not get.
	Reserved pairs `salt:"aux_addresses" json:"AuxiliaryAddresses,omitzero"`
}

// NetworkSettings describe a network.
type NetworkSettings struct {
	// Driver is such as `bridge` or `macvlan`.
	Driver string `salt:"driver" json:",omitzero" daemon:""`
	// Options are the driver's.
	Options pairs `salt:"options,alias=driver_opts,alias=driver_opt" json:",omitzero"`
	// Labels are the labels.
	Labels pairs `salt:"labels" json:",omitzero"`
	// Internal cuts it off from other networks.
	Internal bool `salt:"internal"`
	// EnableIPv6 gives it IPv6.
	EnableIPv6 bool `salt:"enable_ipv6,alias=ipv6" json:",omitzero" daemon:""`
	// Attachable lets containers join a swarm's network.
	Attachable bool `salt:"attachable"`
	// Ingress makes it a swarm's routing mesh.
	Ingress bool `salt:"ingress"`
}

type addressing struct {
	Driver  string `json:",omitzero" daemon:""`
	Options pairs  `json:",omitzero"`
	Config  []Pool `json:",omitzero" daemon:""`
}

type network struct {
	ID   string `json:"Id,omitzero"`
	Name string
	NetworkSettings
	IPAM       addressing
	Containers map[string]struct{ Name string } `json:",omitzero"`
}

func lookNetwork(ctx context.Context, env *call.Env, name string) (engine, *network, error) {
	daemon, held, err := look[network](ctx, env, "network", name)
	if held != nil && !isNamed(name, held.Name, held.ID) {
		held = nil
	}
	return daemon, held, err
}

func (e engine) join(ctx context.Context, network, container string, place endpoint) error {
	return e.post(ctx, path("network", network, "connect"), map[string]any{"Container": container, "EndpointConfig": place})
}

func (e engine) leave(ctx context.Context, network, container string) error {
	return e.post(ctx, path("network", network, "disconnect"), map[string]any{"Container": container})
}

// dissolve removes a network, and returns the place that each container had on it.
func (e engine) dissolve(ctx context.Context, held *network) (endpoints, error) {
	places := endpoints{}
	for id := range held.Containers {
		member, err := inspect[container](ctx, e, "container", id)
		if member != nil && err == nil {
			err = e.leave(ctx, held.ID, id)
		}
		if err != nil {
			return places, err
		}
		if member != nil {
			places[id] = member.NetworkSettings.Networks[held.Name]
		}
	}
	return places, e.remove(ctx, path("network", held.ID, ""))
}

// NetworkPresent ensures that a network exists with some settings, and replaces one that has others.
type NetworkPresent struct {
	// Name is the network.
	Name string `salt:"name,required"`
	// Containers are to be on it. Others are left on it.
	Containers bind.CommaList `salt:"containers"`
	// Reconnect, if False, leaves a replaced network's containers off the new one.
	Reconnect bool `salt:"reconnect" default:"true"`
	NetworkSettings
	Pool
	// Pools are several ranges, each a dict with `subnet`, `iprange`, `gateway` and `aux_addresses`.
	Pools []*value.Dict `salt:"ipam_pools"`
	// AddressDriver hands out the addresses.
	AddressDriver string `salt:"ipam_driver"`
	// AddressOptions are its options.
	AddressOptions pairs `salt:"ipam_opts"`

	_ bind.Ignored     `salt:"check_duplicate validate_ip_addrs ignore_collisions"`
	_ bind.Unsupported `salt:"skip_translate ipam scope"`
}

func (a NetworkPresent) wanted() (network, error) {
	wanted := network{
		Name:            a.Name,
		NetworkSettings: a.NetworkSettings,
		IPAM:            addressing{Driver: cmp.Or(a.AddressDriver, "default"), Options: a.AddressOptions},
	}
	if a.Subnet != "" {
		wanted.IPAM.Config = []Pool{a.Pool}
	} else if a.Range != "" || a.Gateway != "" || a.Reserved != nil {
		return wanted, errors.New("iprange, gateway and aux_addresses need a subnet")
	}
	for _, given := range a.Pools {
		pool, err := bind.Into[Pool](given)
		if err != nil {
			return wanted, fmt.Errorf("ipam_pools: %w", err)
		}
		wanted.IPAM.Config = append(wanted.IPAM.Config, pool)
	}
	return wanted, nil
}

// drift compares a network with what is wanted. The daemon adds options, gateways and pools of its own.
func (n network) drift(wanted network) *value.Dict {
	n.Options = maps.Clone(n.Options)
	maps.DeleteFunc(n.Options, func(key, _ string) bool { return wanted.Options[key] == "" })
	if !slices.ContainsFunc(wanted.IPAM.Config, func(pool Pool) bool {
		return !slices.ContainsFunc(n.IPAM.Config, func(held Pool) bool { return differences(held, pool).Len() == 0 })
	}) {
		wanted.IPAM.Config = nil
	}
	changes := differences(n.NetworkSettings, wanted.NetworkSettings)
	if found := differences(n.IPAM, wanted.IPAM); found.Len() > 0 {
		changes.Set("IPAM", found)
	}
	return changes
}

// Plan implements call.State.
func (a NetworkPresent) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	wanted, err := a.wanted()
	if err != nil {
		return call.Plan{}, err
	}
	daemon, held, err := lookNetwork(ctx, env, a.Name)
	if err != nil {
		return cannotLook(err)
	}
	changes, done := value.DictOf("created", true), "created"
	if held != nil {
		changes, done = &value.Dict{}, "updated"
		if drift := held.drift(wanted); drift.Len() > 0 {
			changes, done = value.DictOf(a.Name, drift, "recreated", true), "replaced"
		}
	}
	create, joining := changes.Len() > 0, endpoints{}
	var names []string
	for _, name := range a.Containers {
		_, member, err := lookContainer(ctx, env, name)
		if member == nil || err != nil {
			return call.Blocked(cmp.Or(err, fmt.Errorf("the container %s does not exist", name)))
		}
		if place, on := member.NetworkSettings.Networks[a.Name]; create || !on {
			joining[member.ID] = place
			names = append(names, name)
			changes.Set("connected", value.ListOf(names))
		}
	}
	subject := "Network '" + a.Name + "'"
	if changes.Len() == 0 {
		return call.Unchanged(subject + " already exists, and is configured as specified")
	}
	return call.Foreseen(subject+" will be "+done, subject+" "+done, changes, func(ctx context.Context) (err error) {
		if create {
			err = a.create(ctx, daemon, held, wanted, joining)
		}
		for id, place := range joining {
			err = errors.Join(err, daemon.join(ctx, a.Name, id, place))
		}
		return err
	})
}

// create adds the old network's containers to joining. If the new one is refused, the old one is made again for them.
func (a NetworkPresent) create(ctx context.Context, daemon engine, held *network, wanted network, joining endpoints) error {
	if held == nil {
		return daemon.post(ctx, "/networks/create", wanted)
	}
	places, err := daemon.dissolve(ctx, held)
	if err == nil {
		if err = daemon.post(ctx, "/networks/create", wanted); err != nil {
			err = errors.Join(
				err,
				daemon.post(ctx, "/networks/create", network{Name: held.Name, NetworkSettings: held.NetworkSettings, IPAM: held.IPAM}),
			)
		}
	}
	if a.Reconnect || err != nil {
		maps.Copy(joining, places)
	}
	return err
}

// NetworkAbsent ensures that a network does not exist. Its containers are disconnected first.
type NetworkAbsent struct {
	// Name is the network.
	Name string `salt:"name,required"`
}

// Plan implements call.State.
func (a NetworkAbsent) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	daemon, held, err := lookNetwork(ctx, env, a.Name)
	if err != nil {
		return cannotLook(err)
	}
	if held == nil {
		return call.Unchanged("Network '" + a.Name + "' already absent")
	}
	return call.Pending(
		"Network '"+a.Name+"' will be removed",
		"Removed network '"+a.Name+"'",
		value.DictOf("removed", true),
		func(ctx context.Context) error {
			_, err := daemon.dissolve(ctx, held)
			return err
		},
	)
}
