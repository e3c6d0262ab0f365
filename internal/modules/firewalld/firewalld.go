// Package firewalld manages the permanent zones and services of firewalld.
package firewalld

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"brine/internal/call"
	"brine/internal/host/process"
	"brine/internal/lang/value"
)

// Register adds the firewalld module.
func Register(r *call.Registry) {
	call.AddState[Present](r, "firewalld.present")
	call.AddState[Service](r, "firewalld.service")
	call.AddQuery[GetZones](r, "firewalld.get_zones")
	call.AddQuery[DefaultZone](r, "firewalld.default_zone")
	call.AddFunction[Reload](r, "firewalld.reload_rules")
}

const program = "firewall-cmd"

// edit gathers the changes to one zone or service.
type edit struct {
	env        *call.Env
	kind, name string
	isNew      bool
	commands   [][]string
	changes    *value.Dict
}

// newEdit fails if firewalld is not installed or not running, which an earlier state may yet mend.
func newEdit(ctx context.Context, env *call.Env, kind, name string) (*edit, error) {
	text, err := env.Tool(ctx, program, "--permanent", "--get-"+kind+"s")
	names := strings.Fields(text)
	e := &edit{env: env, kind: kind, name: name, isNew: !slices.Contains(names, name), changes: &value.Dict{}}
	if e.isNew {
		e.commands = [][]string{{program, "--permanent", "--new-" + kind + "=" + name}}
		e.changes.Set(name, value.DictOf("old", value.ListOf(names), "new", name))
	}
	return e, err
}

func (e *edit) command(option string) []string {
	return []string{program, "--permanent", "--" + e.kind + "=" + e.name, option}
}

// query asks a question to which firewall-cmd exits with 0 for yes and 1 for no.
func (e *edit) query(ctx context.Context, option string) (bool, error) {
	if e.isNew {
		return false, nil
	}
	output, err := e.env.Command(ctx, process.Command{Args: e.command("--query-" + option)})
	if err == nil && output.Code != 0 && output.Code != 1 {
		err = fmt.Errorf("%s exited with %d: %s", program, output.Code, strings.TrimSpace(output.Stderr))
	}
	return output.Code == 0, err
}

// list is one of the lists that a zone or a service has.
type list struct {
	key, item string
	wanted    []string
	prune     bool
}

// words reduces a rich rule to what it says, since firewalld lists one with its own quotes and order.
// Each attribute is named after its element, so that a source is never taken for a destination.
func words(entry string) string {
	parts, err := shellquote.Split(entry)
	if err != nil {
		return entry
	}
	element := ""
	for i, part := range parts {
		switch {
		case strings.EqualFold(part, "not"):
			parts[i] = element + " not"
		case strings.Contains(part, "=") || part == "limit":
			parts[i] = element + " " + part
		default:
			element = part
		}
	}
	slices.Sort(parts)
	return strings.Join(parts, "\n")
}

func (e *edit) held(ctx context.Context, item string) ([]string, error) {
	if e.isNew {
		return nil, nil
	}
	verb := "--list-"
	if e.kind == "service" {
		verb = "--get-"
	}
	text, err := e.env.Tool(ctx, e.command(verb+item+"s")...)
	return strings.FieldsFunc(text, func(char rune) bool { return char == '\n' || char == ' ' && item != "rich-rule" }), err
}

func (e *edit) reconcile(ctx context.Context, l list) error {
	if l.wanted == nil && !l.prune {
		return nil
	}
	held, err := e.held(ctx, l.item)
	if err != nil {
		return err
	}
	before := len(e.commands)
	among := func(entries []string, entry string) bool {
		return slices.ContainsFunc(entries, func(other string) bool { return words(other) == words(entry) })
	}
	var kept, removed []string
	for _, entry := range held {
		if l.prune && !among(l.wanted, entry) {
			e.commands = append(e.commands, e.command("--remove-"+l.item+"="+entry))
			removed = append(removed, entry)
		} else {
			kept = append(kept, entry)
		}
	}
	for _, entry := range l.wanted {
		if among(kept, entry) {
			continue
		}
		// firewalld may hold it under another spelling, or within a wider range of ports.
		if removed == nil {
			if has, err := e.query(ctx, l.item+"="+entry); err != nil {
				return err
			} else if has {
				continue
			}
		}
		e.commands = append(e.commands, e.command("--add-"+l.item+"="+entry))
		kept = append(kept, entry)
	}
	if len(e.commands) > before {
		e.changes.Set(l.key, value.DictOf("old", value.ListOf(held), "new", value.ListOf(kept)))
	}
	return nil
}

// plan reconciles some lists. The running firewall changes in one step, at the reload, and last comes after that.
func (e *edit) plan(ctx context.Context, lists []list, last ...[]string) (call.Plan, error) {
	for _, each := range lists {
		if err := e.reconcile(ctx, each); err != nil {
			return call.Plan{}, err
		}
	}
	if e.changes.Len() == 0 {
		return call.Unchanged("'" + e.name + "' is already in the desired state.")
	}
	return call.Foreseen("Configuration for '"+e.name+"' will change.", "'"+e.name+"' was configured.", e.changes,
		e.env.Tools(slices.Concat(e.commands, [][]string{{program, "--reload"}}, last)...))
}

// Present ensures that a zone exists, with some settings.
type Present struct {
	// Name is the zone.
	Name string `salt:"name,required"`
	// BlockICMP lists the ICMP types to block.
	BlockICMP []string `salt:"block_icmp"`
	// PruneBlockICMP unblocks the others.
	PruneBlockICMP bool `salt:"prune_block_icmp"`
	// Default makes it the default zone.
	Default bool `salt:"default"`
	// Masquerade turns masquerading on or off.
	Masquerade *bool `salt:"masquerade"`
	// Ports are those to open, such as `22/tcp`.
	Ports []string `salt:"ports"`
	// PrunePorts closes the others.
	PrunePorts bool `salt:"prune_ports"`
	// Forwards are each `PORT:TO_PORT:PROTOCOL`, with `:TO_ADDRESS` if there is one.
	Forwards []string `salt:"port_fwd"`
	// PruneForwards removes the others.
	PruneForwards bool `salt:"prune_port_fwd"`
	// Services are those to allow.
	Services []string `salt:"services"`
	// PruneServices removes the others.
	PruneServices bool `salt:"prune_services"`
	// Interfaces belong to the zone.
	Interfaces []string `salt:"interfaces"`
	// PruneInterfaces removes the others.
	PruneInterfaces bool `salt:"prune_interfaces"`
	// Sources are the addresses that belong to the zone.
	Sources []string `salt:"sources"`
	// PruneSources removes the others.
	PruneSources bool `salt:"prune_sources"`
	// RichRules are in firewalld's rich language.
	RichRules []string `salt:"rich_rules"`
	// PruneRichRules removes the others.
	PruneRichRules bool `salt:"prune_rich_rules"`
}

// Plan implements call.State.
func (a Present) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	var forwards []string
	for _, forward := range a.Forwards {
		parts := append(strings.SplitN(forward, ":", 4), "")
		if len(parts) < 4 {
			return call.Plan{}, fmt.Errorf("the port_fwd %q is not PORT:TO_PORT:PROTOCOL", forward)
		}
		forwards = append(forwards, fmt.Sprintf("port=%s:proto=%s:toport=%s:toaddr=%s", parts[0], parts[2], parts[1], parts[3]))
	}
	zone, err := newEdit(ctx, env, "zone", a.Name)
	if err != nil {
		return call.Blocked(err)
	}
	if a.Masquerade != nil {
		if held, err := zone.query(ctx, "masquerade"); err != nil {
			return call.Plan{}, err
		} else if held != *a.Masquerade {
			zone.commands = append(zone.commands, zone.command(map[bool]string{false: "--add-masquerade", true: "--remove-masquerade"}[held]))
			zone.changes.Set("masquerade", value.DictOf("old", held, "new", !held))
		}
	}
	var last [][]string
	if a.Default {
		if current, err := (DefaultZone{}).Run(ctx, env); err != nil {
			return call.Plan{}, err
		} else if current != a.Name {
			last = [][]string{{program, "--set-default-zone=" + a.Name}}
			zone.changes.Set("default", value.DictOf("old", current, "new", a.Name))
		}
	}
	return zone.plan(ctx, []list{
		{"icmp_types", "icmp-block", a.BlockICMP, a.PruneBlockICMP},
		{"ports", "port", a.Ports, a.PrunePorts},
		{"port_fwd", "forward-port", forwards, a.PruneForwards},
		{"services", "service", a.Services, a.PruneServices},
		{"interfaces", "interface", a.Interfaces, a.PruneInterfaces},
		{"sources", "source", a.Sources, a.PruneSources},
		{"rich_rules", "rich-rule", a.RichRules, a.PruneRichRules},
	}, last...)
}

// Service ensures that a service exists, with exactly some ports and protocols.
type Service struct {
	// Name is the service.
	Name string `salt:"name,required"`
	// Ports are such as `8080/tcp`.
	Ports []string `salt:"ports"`
	// Protocols are such as `igmp`.
	Protocols []string `salt:"protocols"`
}

// Plan implements call.State.
func (a Service) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	service, err := newEdit(ctx, env, "service", a.Name)
	if err != nil {
		return call.Blocked(err)
	}
	return service.plan(ctx, []list{{"ports", "port", a.Ports, true}, {"protocols", "protocol", a.Protocols, true}})
}

// GetZones lists the zones.
type GetZones struct {
	// Permanent, if False, lists those of the running firewall.
	Permanent bool `salt:"permanent" default:"true"`
}

// Run implements call.Function.
func (a GetZones) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	args := []string{program, "--get-zones"}
	if a.Permanent {
		args = append(args, "--permanent")
	}
	text, err := env.Tool(ctx, args...)
	return value.ListOf(strings.Fields(text)), err
}

// DefaultZone returns the default zone.
type DefaultZone struct{}

// Run implements call.Function.
func (DefaultZone) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	text, err := env.Tool(ctx, program, "--get-default-zone")
	return strings.TrimSpace(text), err
}

// Reload makes the permanent settings the running ones.
type Reload struct{}

// Run implements call.Function.
func (Reload) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	text, err := env.Tool(ctx, program, "--reload")
	return strings.TrimSpace(text), err
}
