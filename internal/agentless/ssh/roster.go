// Package ssh runs jobs on the hosts of a roster, as salt-ssh does.
package ssh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"strings"
	"time"

	"brine/internal/agentless/remote"
	"brine/internal/call"
	"brine/internal/compile/target"
	"brine/internal/lang/bind"
	"brine/internal/lang/render"
	"brine/internal/lang/source"
	"brine/internal/lang/value"
)

// Host is one entry of a roster.
type Host struct {
	ID          string
	Address     string           `salt:"host"`
	User        string           `salt:"user"`
	Port        int              `salt:"port"`
	Password    string           `salt:"passwd"`
	Key         string           `salt:"priv"`
	KeyPassword string           `salt:"priv_passwd"`
	OnlyThatKey bool             `salt:"identities_only"`
	Options     []string         `salt:"ssh_options"`
	Timeout     time.Duration    `salt:"timeout"`
	Sudo        bool             `salt:"sudo"`
	SudoUser    string           `salt:"sudo_user"`
	Folder      string           `salt:"thin_dir"`
	Path        string           `salt:"set_path"`
	Settings    *value.Dict      `salt:"minion_opts"`
	Grains      *value.Dict      `salt:"grains"`
	_           bind.Ignored     `salt:"tty cmd_umask"`
	_           bind.Unsupported `salt:"winrm ssh_pre_flight ssh_pre_flight_args remote_port_forwards"`
}

// Roster is the hosts that a job can target.
type Roster struct {
	entries *value.Dict
	locator source.Locator
	// defaults lie under each entry.
	defaults *value.Dict
}

// ReadRoster renders a roster file. A missing one is empty, unless required.
func ReadRoster(ctx context.Context, env *call.Env, path string, required bool, defaults *value.Dict) (*Roster, error) {
	text, err := os.ReadFile(path)
	if err != nil && (required || !errors.Is(err, os.ErrNotExist)) {
		return nil, fmt.Errorf("cannot read the roster: %w", err)
	}
	file := &source.File{Name: path, Text: string(text)}
	document, err := env.RenderData(ctx, render.Input{File: file, Saltenv: "base"})
	entries, ok := document.Data.(*value.Dict)
	if err == nil && !ok {
		err = file.Locate(0).Errorf("a roster %w", bind.Mismatch("a dict of hosts", document.Data))
	}
	return &Roster{entries, document.Locator, defaults}, err
}

// Match returns the hosts that a target means. USER@HOST, or an address, needs no entry.
func (r *Roster) Match(kind string, expression value.Value, options target.Options) ([]Host, error) {
	matches, err := target.Compile(kind, expression, options)
	if err != nil {
		return nil, err
	}
	var hosts []Host
	var faults []error
	taken := map[string]bool{}
	for _, entry := range r.entries.Entries() {
		given, _ := entry.Value.(*value.Dict)
		grains, _ := given.At("grains").(*value.Dict)
		machine := target.Machine{ID: value.Str(entry.Key), Grains: func() *value.Dict { return grains }, Pillar: func() *value.Dict { return nil }}
		if matches(machine) && !taken[machine.ID] {
			taken[machine.ID] = true
			host, err := r.host(entry)
			hosts, faults = append(hosts, host), append(faults, err)
		}
	}
	if name := value.Str(expression); kind == "glob" && hosts == nil && isAddress(name) {
		host, err := r.host(value.Entry{Key: name, Value: name})
		return []Host{host}, err
	}
	// A listed name that is absent must not pass for a success.
	for _, id := range target.IDs(expression) {
		if kind == "list" && !taken[id] {
			taken[id] = true
			hosts = append(hosts, Host{ID: id})
		}
	}
	return hosts, errors.Join(faults...)
}

func isAddress(name string) bool {
	_, err := netip.ParseAddr(name)
	return err == nil || strings.Contains(name, "@") && !strings.ContainsAny(name, "*?[")
}

func (r *Roster) host(entry value.Entry) (Host, error) {
	merged := r.defaults.Copy()
	if given, ok := entry.Value.(*value.Dict); ok {
		merged.Update(given)
	} else if user, address, named := strings.Cut(value.Str(entry.Value), "@"); named {
		merged.Update(value.DictOf("user", user, "host", address))
	} else {
		merged.Set("host", entry.Value)
	}
	host, err := bind.Known[Host](merged)
	host.ID = value.Str(entry.Key)
	host.Address = cmp.Or(host.Address, host.ID)
	if err != nil {
		err = r.locator.Locate(entry.Offset).Errorf("the host %q: %w", host.ID, err)
	}
	return host, err
}

func (h Host) address(hostKeys string) remote.Address {
	address := remote.Address{Host: h.Address, User: h.User, Port: h.Port, Password: h.Password, Key: h.Key, KeyPassword: h.KeyPassword,
		Options: h.Options, Timeout: h.Timeout, NoAgent: h.OnlyThatKey, DefaultUser: "root"}
	if h.Key == "agent-forwarding" {
		address.Key = ""
	}
	if hostKeys != "" {
		address.Options = append([]string{"StrictHostKeyChecking=" + hostKeys}, h.Options...)
	}
	return address
}

func (h Host) privilege() remote.Privilege {
	if !h.Sudo {
		return remote.Privilege{}
	}
	return remote.Privilege{Sudo: true, SudoUser: h.SudoUser, SudoPassword: h.Password}
}
