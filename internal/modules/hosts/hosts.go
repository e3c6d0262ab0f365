// Package hosts manages /etc/hosts, or the file that the option hosts.file names.
package hosts

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"brine/internal/call"
	"brine/internal/lang/value"
)

// Register adds the host states and the hosts functions.
func Register(r *call.Registry) {
	call.AddState[Present](r, "host.present")
	call.AddState[Absent](r, "host.absent")
	call.AddState[Only](r, "host.only")
	call.AddFunction[AddHost](r, "hosts.add_host")
	call.AddFunction[RemoveHost](r, "hosts.rm_host")
	call.AddFunction[SetHost](r, "hosts.set_host")
	call.AddFunction[SetComment](r, "hosts.set_comment")
	call.AddQuery[List](r, "hosts.list_hosts")
	call.AddQuery[GetIP](r, "hosts.get_ip")
	call.AddQuery[GetAlias](r, "hosts.get_alias")
	call.AddQuery[HasPair](r, "hosts.has_pair")
}

// Pairing is a host name and its addresses.
type Pairing struct {
	// Name is the host name.
	Name string `salt:"name,required"`
	// IP is one address or a list.
	IP []string `salt:"ip,required"`
}

// Present ensures that a name stands for each of some addresses.
type Present struct {
	Pairing
	// Comment ends the address's line.
	Comment string `salt:"comment"`
	// Clean takes the name from every other address.
	Clean bool `salt:"clean"`
}

// Plan implements call.State.
func (a Present) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	hosts, err := read(ctx, env)
	if err != nil {
		return call.Plan{}, err
	}
	changes := &value.Dict{}
	note := func(kind, address, text string) {
		value.MergeInto(changes, value.DictOf(kind, value.DictOf(address, value.NewList(text))), false)
	}
	names, comment := strings.Fields(a.Name), strings.TrimSpace(a.Comment)
	for _, address := range a.IP {
		if err := (entry{address, comment, names}).check(); err != nil {
			return call.Plan{}, err
		}
		wanted := hosts.at(address)
		lacking := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(wanted.names, name) })
		if len(lacking) > 0 {
			wanted.names = append(wanted.names, lacking...)
			note("added", address, a.Name)
			hosts.put(wanted)
		}
		if comment != "" && comment != wanted.comment {
			wanted.comment = comment
			note("comment_added", address, comment)
			hosts.put(wanted)
		}
	}
	var warnings []string
	for _, address := range hosts.addressesOf(a.Name) {
		switch {
		case slices.Contains(a.IP, address):
		case a.Clean:
			hosts.remove(address, names)
			note("removed", address, a.Name)
		default:
			warnings = append(
				warnings,
				fmt.Sprintf("Host %s also has the address %s. Add that to 'ip', or remove it with 'clean: True'.", a.Name, address),
			)
		}
	}
	if changes.Len() == 0 {
		return call.Plan{Comment: a.subject() + " already present", Warnings: warnings}, nil
	}
	plan, err := call.Action{
		Would:     a.subject() + " would be set",
		Did:       a.subject() + " was set",
		Changes:   changes,
		Predicted: true,
		Do:        hosts.save,
	}.Plan()
	plan.Warnings = warnings
	return plan, err
}

func (p Pairing) subject() string {
	return "Host " + p.Name + " (" + strings.Join(p.IP, ", ") + ")"
}

// Absent ensures that a name stands for none of some addresses.
type Absent struct{ Pairing }

// Plan implements call.State.
func (a Absent) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	hosts, err := read(ctx, env)
	found := false
	for _, address := range a.IP {
		found = hosts.remove(address, strings.Fields(a.Name)) || found
	}
	if !found {
		return call.Plan{Comment: a.subject() + " already absent"}, err
	}
	return call.Action{
		Would:   a.subject() + " needs to be removed",
		Did:     a.subject() + " was removed",
		Changes: value.DictOf("host", a.Name),
		Do:      hosts.save,
	}.Plan()
}

// Only ensures that an address has exactly some names.
type Only struct {
	// Name is the address.
	Name string `salt:"name,required"`
	// Hostnames are its names. With none, the address is removed.
	Hostnames []string `salt:"hostnames,required"`

	comment string
}

// Plan implements call.State.
func (a Only) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	wanted := entry{a.Name, a.comment, strings.Fields(strings.Join(a.Hostnames, " "))}
	if err := wanted.check(); err != nil {
		return call.Plan{}, err
	}
	hosts, err := read(ctx, env)
	found := hosts.at(a.Name)
	before, after := strings.Join(found.names, " "), strings.Join(wanted.names, " ")
	if err != nil || before == after && (a.comment == "" || a.comment == found.comment) {
		return call.Plan{Comment: fmt.Sprintf("IP address %s already set to %q", a.Name, after)}, err
	}
	hosts.put(wanted)
	change := fmt.Sprintf("%s from %q to %q", a.Name, before, after)
	return call.Action{
		Would: "Would change " + change, Did: "Changed " + change,
		Changes: value.DictOf(a.Name, value.DictOf("old", before, "new", after)), Do: hosts.save,
	}.Plan()
}

// Address is the first argument of most functions here.
type Address struct {
	// IP is the address.
	IP string `salt:"ip,required"`
}

// Pair is an address and one name.
type Pair struct {
	Address
	// Alias is the host name.
	Alias string `salt:"alias,required"`
}

// AddHost adds a name to an address.
type AddHost struct{ Pair }

// Run implements call.Function.
func (a AddHost) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return call.Enforce(ctx, env, Present{Pairing: Pairing{a.Alias, []string{a.IP}}})
}

// RemoveHost takes a name from an address.
type RemoveHost struct{ Pair }

// Run implements call.Function.
func (a RemoveHost) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return call.Enforce(ctx, env, Absent{Pairing{a.Alias, []string{a.IP}}})
}

// SetHost replaces the names of an address.
type SetHost struct {
	Pair
	// Comment ends the line.
	Comment string `salt:"comment"`
}

// Run implements call.Function.
func (a SetHost) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return call.Enforce(ctx, env, Only{a.IP, []string{a.Alias}, a.Comment})
}

// SetComment sets the comment of an address, and reports whether the file has that address.
type SetComment struct {
	Address
	// Comment ends the line.
	Comment string `salt:"comment,required"`
}

// Run implements call.Function.
func (a SetComment) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	hosts, err := read(ctx, env)
	names := hosts.at(a.IP).names
	if len(names) == 0 {
		return false, err
	}
	_, err = call.Ensure(ctx, env, Only{a.IP, names, a.Comment})
	return true, err
}

// List returns each address with its names and comment, and each line that is a comment.
type List struct{}

// Run implements call.Function.
func (List) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	hosts, err := read(ctx, env)
	listed, merged, comments := &value.Dict{}, map[string]entry{}, 0
	for _, line := range hosts.Lines {
		if found := parse(line); found.address != "" {
			all := merged[found.address]
			all.absorb(found)
			merged[found.address] = all
			details := value.DictOf("aliases", value.ListOf(all.names))
			if all.comment != "" {
				details.Set("comment", all.comment)
			}
			listed.Set(found.address, details)
		} else if line = strings.TrimSpace(line); line != "" {
			listed.Set("comment-"+strconv.Itoa(comments), value.NewList(line))
			comments++
		}
	}
	return listed, err
}

// GetIP returns the first address of a name, or "".
type GetIP struct {
	// Host is the name.
	Host string `salt:"host,required"`
}

// Run implements call.Function.
func (a GetIP) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	hosts, err := read(ctx, env)
	return append(hosts.addressesOf(a.Host), "")[0], err
}

// GetAlias returns the names of an address.
type GetAlias struct{ Address }

// Run implements call.Function.
func (a GetAlias) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	hosts, err := read(ctx, env)
	return value.ListOf(hosts.at(a.IP).names), err
}

// HasPair reports whether an address has some names.
type HasPair struct {
	Address
	// Alias is one name or a list.
	Alias []string `salt:"alias,required"`
}

// Run implements call.Function.
func (a HasPair) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	hosts, err := read(ctx, env)
	names := hosts.at(a.IP).names
	return !slices.ContainsFunc(a.Alias, func(name string) bool { return !slices.Contains(names, name) }), err
}
