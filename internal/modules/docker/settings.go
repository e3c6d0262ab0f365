package docker

import (
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	"brine/internal/lang/bind"
	ordered "brine/internal/lang/json"
	"brine/internal/lang/value"
)

// Config is the part of a container's settings that its image has defaults for.
// A field tagged `daemon` is one that the daemon fills in, so it is compared only when it is given.
type Config struct {
	// Command is the command, as a list or a text.
	Command words `salt:"command,alias=cmd" json:"Cmd,omitzero"`
	// Entrypoint is the program that takes it.
	Entrypoint words `salt:"entrypoint" json:",omitzero"`
	// Env holds the variables. Their values never show in the changes.
	Env variables `salt:"environment,alias=env" json:",omitzero"`
	// Labels are the labels.
	Labels pairs `salt:"labels,alias=label" json:",omitzero"`
	// ExposedPorts are the ports to expose.
	ExposedPorts exposed `salt:"ports,alias=expose" json:",omitzero"`
	// Volumes are the paths to make volumes of.
	Volumes paths `salt:"volumes,alias=volume" json:",omitzero"`
	// User runs the command.
	User string `salt:"user" json:",omitzero"`
	// WorkingDir is where it runs.
	WorkingDir string `salt:"working_dir,alias=workdir" json:",omitzero"`
	// Hostname is the container's host name.
	Hostname string `salt:"hostname" json:",omitzero" daemon:""`
	// Domainname is its domain.
	Domainname string `salt:"domainname" json:",omitzero" daemon:""`
	// Tty gives it a terminal.
	Tty bool `salt:"tty" json:",omitzero"`
	// OpenStdin keeps its input open.
	OpenStdin bool `salt:"stdin_open,alias=interactive" json:",omitzero"`
	// NetworkDisabled gives it no network.
	NetworkDisabled bool `salt:"network_disabled" json:",omitzero"`
	// StopSignal stops it.
	StopSignal string `salt:"stop_signal" json:",omitzero" daemon:""`
	// StopTimeout is how many seconds it has to stop.
	StopTimeout *int `salt:"stop_timeout" json:",omitzero" daemon:""`
}

// HostConfig is the part of a container's settings that depends on the machine.
type HostConfig struct {
	// Binds are each `HOST:CONTAINER`, with `:ro` or other options.
	Binds mounts `salt:"binds" json:",omitzero"`
	// PortBindings are such as `8080:80` or `127.0.0.1:53:53/udp`.
	PortBindings published `salt:"port_bindings,alias=publish" json:",omitzero"`
	// PublishAllPorts publishes each exposed port on a random one.
	PublishAllPorts bool `salt:"publish_all_ports,alias=publish_all" json:",omitzero"`
	// RestartPolicy is such as `always` or `on-failure:5`.
	RestartPolicy restartPolicy `salt:"restart_policy,alias=restart"`
	// AutoRemove removes the container when it stops.
	AutoRemove bool `salt:"auto_remove,alias=rm" json:",omitzero"`
	// NetworkMode is such as `bridge`, `host` or a network's name.
	NetworkMode string `salt:"network_mode" json:",omitzero"`
	// Links are each `CONTAINER:ALIAS`.
	Links hosts `salt:"links" json:",omitzero"`
	// ExtraHosts are each `NAME:ADDRESS`.
	ExtraHosts hosts `salt:"extra_hosts" json:",omitzero"`
	// DNS lists name servers.
	DNS bind.CommaList `salt:"dns" json:"Dns,omitzero"`
	// DNSSearch lists search domains.
	DNSSearch bind.CommaList `salt:"dns_search" json:"DnsSearch,omitzero"`
	// DNSOptions lists resolver options.
	DNSOptions bind.CommaList `salt:"dns_opt,alias=dns_option" json:"DnsOptions,omitzero"`
	// Privileged lifts the container's restrictions.
	Privileged bool `salt:"privileged" json:",omitzero"`
	// ReadonlyRootfs makes its root read-only.
	ReadonlyRootfs bool `salt:"read_only" json:",omitzero"`
	// CapAdd lists capabilities to add.
	CapAdd bind.CommaList `salt:"cap_add" json:",omitzero"`
	// CapDrop lists capabilities to drop.
	CapDrop bind.CommaList `salt:"cap_drop" json:",omitzero"`
	// SecurityOpt lists security options.
	SecurityOpt bind.CommaList `salt:"security_opt,alias=security_opts" json:",omitzero"`
	// GroupAdd lists further groups.
	GroupAdd bind.CommaList `salt:"group_add" json:",omitzero"`
	// VolumesFrom lists containers whose volumes it shares.
	VolumesFrom bind.CommaList `salt:"volumes_from" json:",omitzero"`
	// VolumeDriver makes its volumes.
	VolumeDriver string `salt:"volume_driver" json:",omitzero"`
	// Devices are each `HOST:CONTAINER:PERMISSIONS`.
	Devices devices `salt:"devices" json:",omitzero"`
	// Tmpfs gives paths their mount options.
	Tmpfs pairs `salt:"tmpfs" json:",omitzero"`
	// Sysctls are kernel settings.
	Sysctls pairs `salt:"sysctls,alias=sysctl" json:",omitzero"`
	// StorageOpt holds the storage driver's options.
	StorageOpt pairs `salt:"storage_opt" json:",omitzero"`
	// Ulimits are each `NAME=SOFT:HARD`.
	Ulimits limits `salt:"ulimits,alias=ulimit" json:",omitzero" daemon:""`
	// PidMode is such as `host`.
	PidMode string `salt:"pid_mode" json:",omitzero"`
	// IpcMode is such as `host`.
	IpcMode string `salt:"ipc_mode,alias=ipc" json:",omitzero" daemon:""`
	// UsernsMode is such as `host`.
	UsernsMode string `salt:"userns_mode,alias=user_ns_mode" json:",omitzero"`
	// Memory is the limit, such as `512m`.
	Memory size `salt:"mem_limit,alias=memory" json:",omitzero"`
	// MemorySwap is the limit with swap, or -1.
	MemorySwap size `salt:"memswap_limit,alias=memory_swap" json:",omitzero" daemon:""`
	// ShmSize is the size of /dev/shm.
	ShmSize size `salt:"shm_size" json:",omitzero" daemon:""`
	// CPUShares is its weight.
	CPUShares int `salt:"cpu_shares" json:"CpuShares,omitzero"`
	// CPUPeriod is the scheduler's period in microseconds.
	CPUPeriod int `salt:"cpu_period" json:"CpuPeriod,omitzero"`
	// CPUQuota is its part of that period.
	CPUQuota int `salt:"cpu_quota" json:"CpuQuota,omitzero"`
	// CpusetCpus are the processors that it may use.
	CpusetCpus string `salt:"cpuset_cpus,alias=cpuset" json:",omitzero"`
	// CpusetMems are the memory nodes that it may use.
	CpusetMems string `salt:"cpuset_mems" json:",omitzero"`
	// PidsLimit is the most processes that it may have.
	PidsLimit int `salt:"pids_limit" json:",omitzero" daemon:""`
	// OomScoreAdj is its bias for the out-of-memory killer.
	OomScoreAdj int `salt:"oom_score_adj" json:",omitzero" daemon:""`
	LogConfig   `json:"LogConfig"`

	_ bind.Unsupported `salt:"blkio_weight blkio_weight_device device_read_bps device_read_iops device_write_bps device_write_iops cpu_group isolation lxc_conf mac_address mem_swappiness oom_kill_disable skip_translate"`
}

// LogConfig says where a container's output goes.
type LogConfig struct {
	// Driver is such as `json-file` or `syslog`.
	Driver string `salt:"log_driver" json:"Type"`
	// Options are the driver's.
	Options pairs `salt:"log_opt" json:"Config"`
}

func overlaid[M ~map[string]V, V any](layers ...M) M {
	merged := M{}
	for _, layer := range layers {
		maps.Copy(merged, layer)
	}
	return merged
}

func (v variables) pairs() pairs { return readPairs(value.ListOf(v), "=") }

// over returns the settings as the daemon would complete them from an image's.
func (c Config) over(image Config) Config {
	if len(c.Entrypoint) == 0 && len(c.Command) == 0 {
		c.Command = image.Command
	}
	if c.Entrypoint == nil {
		c.Entrypoint = image.Entrypoint
	}
	c.User, c.WorkingDir = cmp.Or(c.User, image.User), cmp.Or(c.WorkingDir, image.WorkingDir)
	c.Env, c.Labels = overlaid(image.Env.pairs(), c.Env.pairs()).joined("="), overlaid(image.Labels, c.Labels)
	c.ExposedPorts, c.Volumes = overlaid(image.ExposedPorts, c.ExposedPorts), overlaid(image.Volumes, c.Volumes)
	return c
}

// canonical removes the differences of spelling between what a daemon is given and what it reports.
func (h HostConfig) canonical() HostConfig {
	respell := func(list []string, change func(string) string) (changed []string) {
		for _, each := range list {
			if each = change(each); each != "" {
				changed = append(changed, each)
			}
		}
		slices.Sort(changed)
		return slices.Compact(changed)
	}
	capability := func(name string) string { return strings.TrimPrefix(strings.ToUpper(name), "CAP_") }
	h.CapAdd, h.CapDrop = respell(h.CapAdd, capability), respell(h.CapDrop, capability)
	h.Binds = respell(h.Binds, func(mount string) string { return strings.TrimSuffix(mount, ":rw") })
	h.ExtraHosts = respell(h.ExtraHosts, strings.TrimSpace)
	h.Links = respell(h.Links, func(link string) string {
		name, alias, _ := strings.Cut(strings.TrimPrefix(link, "/"), ":")
		return name + ":" + cmp.Or(alias[strings.LastIndex(alias, "/")+1:], name)
	})
	h.SecurityOpt = respell(h.SecurityOpt, func(option string) string {
		if option == "label=disable" && (h.Privileged || h.PidMode == "host" || h.IpcMode == "host") {
			return ""
		}
		return option
	})
	h.Ulimits = slices.SortedFunc(slices.Values(h.Ulimits), func(a, b limit) int { return cmp.Compare(a.Name, b.Name) })
	if h.NetworkMode == "default" || h.NetworkMode == "bridge" {
		h.NetworkMode = ""
	}
	h.RestartPolicy.Name = cmp.Or(h.RestartPolicy.Name, "no")
	h.Options = overlaid(h.Options)
	return h
}

// beside leaves out of a container's settings the daemon's own log options and limits, which it adds to those wanted.
func (h HostConfig) beside(wanted HostConfig) HostConfig {
	if wanted.Driver == "" {
		h.Driver = ""
	}
	maps.DeleteFunc(h.Options, func(key, _ string) bool { return wanted.Options[key] == "" })
	h.Ulimits = slices.DeleteFunc(h.Ulimits, func(held limit) bool {
		return !slices.ContainsFunc(wanted.Ulimits, func(given limit) bool { return given.Name == held.Name })
	})
	return h
}

// plain converts an API's data to a result's.
func plain(data any) value.Value {
	text, _ := json.Marshal(data)
	converted, _ := ordered.Load(string(text), nil)
	return converted
}

// differences compares two structs field by field, and gives `old` and `new` under the API's name of each that differs.
func differences[T any](held, wanted T) *value.Dict {
	changes := &value.Dict{}
	for field := range reflect.TypeFor[T]().Fields() {
		if !field.IsExported() {
			continue
		}
		old, now := plain(reflect.ValueOf(held).FieldByIndex(field.Index).Interface()), plain(reflect.ValueOf(wanted).FieldByIndex(field.Index).Interface())
		_, filled := field.Tag.Lookup("daemon")
		if value.Equal(old, now) || !value.Truthy(now) && (filled || !value.Truthy(old)) {
			continue
		}
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		changes.Set(cmp.Or(name, field.Name), value.DictOf("old", old, "new", now))
	}
	return changes
}

// differences is that of the structs, with only the names of the variables that differ.
func (c Config) differences(wanted Config) *value.Dict {
	only := func(these, others variables) (names variables) {
		for _, entry := range these {
			if name, _, _ := strings.Cut(entry, "="); !slices.Contains(others, entry) {
				names = append(names, name)
			}
		}
		return names
	}
	held := c.Env.pairs().joined("=")
	old, now := only(held, wanted.Env), only(wanted.Env, held)
	c.Env, wanted.Env = nil, nil
	changes := differences(c, wanted)
	if old != nil || now != nil {
		changes.Set("Env", value.DictOf("old", value.ListOf(old), "new", value.ListOf(now)))
	}
	return changes
}
