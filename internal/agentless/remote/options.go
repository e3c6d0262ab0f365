package remote

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kevinburke/ssh_config"

	"brine/internal/lang/bind"
)

// Address says how to reach a machine by SSH. What it leaves empty comes from the user's SSH settings.
type Address struct {
	Host, User       string
	Port             int
	Password         string
	Key, KeyPassword string
	// ConfigFile replaces ~/.ssh/config.
	ConfigFile string
	// Options are ssh's own, as "Name=value". They win over the file.
	Options []string
	// DefaultUser is who to log in as where neither of those says, in place of this process's user.
	DefaultUser string
	// HostKeys is StrictHostKeyChecking where neither of those sets it.
	HostKeys string
	Timeout  time.Duration
	// NoAgent and NoDefaultKeys leave ssh-agent and ~/.ssh/id_* out.
	NoAgent, NoDefaultKeys bool
}

const (
	honouredOptions = `hostname user port identityfile identitiesonly identityagent proxyjump proxycommand stricthostkeychecking
		userknownhostsfile globalknownhostsfile hostkeyalias connecttimeout forwardagent serveraliveinterval
		passwordauthentication kbdinteractiveauthentication`
	// These tune OpenSSH's own client, and cannot change who is let in or what runs.
	idleOptions = `loglevel compression controlmaster controlpath controlpersist serveralivecountmax tcpkeepalive batchmode
		gssapiauthentication checkhostip hashknownhosts preferredauthentications pubkeyauthentication addressfamily connectionattempts`
)

// options are the SSH settings that apply to one host.
type options struct {
	alias string
	given map[string][]string
	files []*ssh_config.Config
}

func (d *Dialer) options(address Address) (*options, error) {
	chosen := &options{alias: address.Host, given: map[string][]string{}}
	for _, option := range address.Options {
		name, setting, found := strings.Cut(option, "=")
		if !found || strings.Contains(strings.TrimSpace(name), " ") {
			name, setting, _ = strings.Cut(strings.TrimSpace(option), " ")
		}
		name = strings.ToLower(strings.TrimSpace(name))
		if !slices.Contains(strings.Fields(honouredOptions+" "+idleOptions), name) {
			return nil, fmt.Errorf("the SSH option %q %w", name, bind.ErrUnsupported)
		}
		chosen.given[name] = append(chosen.given[name], strings.Trim(strings.TrimSpace(setting), `"`))
	}
	paths := []string{address.ConfigFile}
	if address.ConfigFile == "" {
		paths = []string{"~/.ssh/config", "/etc/ssh/ssh_config"}
	}
	for _, path := range paths {
		file, err := d.configs.get(inHome(path), readConfig)
		if err != nil && (address.ConfigFile != "" || !errors.Is(err, fs.ErrNotExist)) {
			return nil, fmt.Errorf("%s: %w", inHome(path), err)
		}
		if err == nil {
			chosen.files = append(chosen.files, file)
		}
	}
	return chosen, nil
}

func readConfig(path string) (*ssh_config.Config, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return ssh_config.DecodeBytes(bytes.TrimPrefix(text, []byte("\ufeff")))
}

func (o *options) all(name string) []string {
	found := slices.Clone(o.given[name])
	for _, file := range o.files {
		more, _ := file.GetAll(o.alias, name)
		found = append(found, more...)
	}
	return found
}

// get returns the first value of an option, as ssh does.
func (o *options) get(name string) string {
	return cmp.Or(o.all(name)...)
}

// is reports whether an option is a word such as "yes", in any case.
func (o *options) is(name, word string) bool {
	return strings.EqualFold(o.get(name), word)
}

// resolve fills in what an address leaves open.
func (o *options) resolve(address Address) (Address, error) {
	address.Host = strings.ReplaceAll(cmp.Or(o.get("hostname"), "%h"), "%h", address.Host)
	if address.User = cmp.Or(address.User, o.get("user"), address.DefaultUser); address.User == "" {
		if own, err := user.Current(); err == nil {
			address.User = own.Username
		}
	}
	port, err := strconv.Atoi(cmp.Or(o.get("port"), "22"))
	if err != nil {
		return address, fmt.Errorf("the SSH option Port must be a number, not %q", o.get("port"))
	}
	seconds, _ := strconv.Atoi(o.get("connecttimeout"))
	address.Port = cmp.Or(address.Port, port)
	address.Timeout = cmp.Or(address.Timeout, time.Duration(seconds)*time.Second, time.Minute)
	address.HostKeys = strings.ToLower(cmp.Or(o.get("stricthostkeychecking"), address.HostKeys))
	if address.Host == "" { // To the net package, that is this machine.
		return address, errors.New("the host has no name")
	}
	return address, nil
}

// expand replaces ssh's tokens. quote is applied to each replacement.
func (o *options) expand(text string, address Address, quote func(string) string) string {
	return strings.NewReplacer("%%", "%", "%h", quote(address.Host), "%p", strconv.Itoa(address.Port), "%r", quote(address.User),
		"%n", quote(o.alias), "%d", quote(inHome("~"))).Replace(text)
}

// paths returns an option's files.
func (o *options) paths(texts []string, address Address) []string {
	paths := make([]string, len(texts))
	for i, text := range texts {
		paths[i] = inHome(o.expand(strings.Trim(text, `"`), address, func(word string) string { return word }))
	}
	return paths
}

func inHome(path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		home, _ := os.UserHomeDir()
		return filepath.Join(home, path[1:])
	}
	return path
}
