package deploy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"brine/internal/agentless/agent"
	"brine/internal/agentless/record"
	"brine/internal/agentless/remote"
	"brine/internal/fleet/files"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// host is one machine of the inventory. It implements ops.Host. One goroutine runs its operations at a time.
type host struct {
	Name   string   `salt:"name"`
	Groups []string `salt:"groups"`
	// Objects are the variables that every template has: host, inventory and state.
	Objects *value.Dict `salt:"objects"`
	Folder  string      `salt:"thin_dir"`
	sshData

	deploy  *Deploy
	index   int
	offered offers

	// mutex guards the connection, since any host's turn in Python may ask for this one's facts.
	mutex     sync.Mutex
	machine   *remote.Machine
	agents    map[remote.Privilege]*remote.Agent
	container string
	// release undoes what the connector set up. succeeded says whether to keep the work.
	release func(succeeded bool) error

	operations, finished []*operation
	claimed              bool
	failure              error
}

// sshData is the inventory's data for the SSH connector.
type sshData struct {
	Address     string           `salt:"ssh_hostname"`
	Port        int              `salt:"ssh_port"`
	User        string           `salt:"ssh_user"`
	Key         string           `salt:"ssh_key"`
	KeyPassword string           `salt:"ssh_key_password"`
	Password    string           `salt:"ssh_password"`
	UseAgent    bool             `salt:"ssh_allow_agent" default:"true"`
	DefaultKeys bool             `salt:"ssh_look_for_keys" default:"true"`
	Forward     bool             `salt:"ssh_forward_agent"`
	ConfigFile  string           `salt:"ssh_config_file"`
	KnownHosts  string           `salt:"ssh_known_hosts_file"`
	HostKeys    string           `salt:"ssh_strict_host_key_checking,literal"`
	Retries     int              `salt:"ssh_connect_retries"`
	_           bind.Unsupported `salt:"ssh_paramiko_connect_kwargs"`
}

func newHost(deploy *Deploy, described *value.Dict) (*host, error) {
	unknown := func(entry value.Entry) bool { return !hostSpec().Takes(value.Str(entry.Key)) }
	bound, err := hostSpec().Bind(nil, slices.DeleteFunc(slices.Clone(described.Entries()), unknown))
	if err != nil {
		return nil, fmt.Errorf("the data of the host %s: %w", described.At("name"), err)
	}
	added := bound.(*host)
	added.deploy = deploy
	return added, nil
}

var hostSpec = sync.OnceValue(func() *bind.Spec { return bind.NewSpec(reflect.TypeFor[host]()) })

func (h *host) address() remote.Address {
	address := remote.Address{
		Host: cmp.Or(h.Address, h.Name), Port: h.Port, User: h.User, Key: h.Key, KeyPassword: h.KeyPassword, Password: h.Password,
		NoAgent: !h.UseAgent, NoDefaultKeys: !h.DefaultKeys, ConfigFile: h.ConfigFile, HostKeys: "accept-new",
		Timeout: time.Duration(h.deploy.project.ConnectTimeout * float64(time.Second)),
	}
	if h.KnownHosts != "" {
		address.Options = append(address.Options, "UserKnownHostsFile="+h.KnownHosts)
	}
	if h.HostKeys != "" {
		address.Options = append(address.Options, "StrictHostKeyChecking="+h.HostKeys)
	}
	if h.Forward {
		address.Options = append(address.Options, "ForwardAgent=yes")
	}
	return address
}

// connect reaches the host and claims it for the job, or fails it.
func (h *host) connect(ctx context.Context, stored *record.Record) {
	err := h.Reconnect(ctx)
	for tries := 0; err != nil && tries < h.Retries && ctx.Err() == nil; tries++ {
		time.Sleep(500 * time.Millisecond)
		err = h.Reconnect(ctx)
	}
	if err == nil {
		// Now, and with the other hosts, since the first phase asks for facts one host at a time.
		_, err = h.Agent(ctx, remote.Privilege{})
	}
	if err == nil {
		err = stored.Claim(h.Name)
	}
	h.claimed = err == nil
	if err != nil {
		h.fail(err)
	}
}

// Reconnect implements ops.Host.
func (h *host) Reconnect(ctx context.Context) error {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	return h.reconnect(ctx)
}

func (h *host) reconnect(ctx context.Context) error {
	h.disconnect()
	transport, err := h.transport(ctx)
	if err == nil {
		h.machine = &remote.Machine{Transport: transport, Binaries: &h.deploy.binaries, Folder: h.Folder}
	}
	return err
}

func (h *host) disconnect() {
	for _, started := range h.agents {
		started.Close()
	}
	if h.machine != nil {
		_ = h.machine.Transport.Close()
	}
	h.machine, h.agents = nil, map[remote.Privilege]*remote.Agent{}
}

// Agent implements ops.Host. A host that --limit left out is connected if a fact of it is wanted.
func (h *host) Agent(ctx context.Context, as remote.Privilege) (*remote.Agent, error) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if h.machine == nil {
		if err := h.reconnect(ctx); err != nil {
			return nil, err
		}
	}
	if started := h.agents[as]; started != nil {
		return started, nil
	}
	started, err := h.deploy.startAgent(ctx, h, as)
	if err == nil {
		h.agents[as] = started
	}
	return started, err
}

// startAgent asks the user for sudo's password if there is none and sudo wants one.
func (d *Deploy) startAgent(ctx context.Context, h *host, as remote.Privilege) (*remote.Agent, error) {
	start := func() (*remote.Agent, error) {
		return h.machine.Start(ctx, as, agent.Settings{ID: h.Name, NoPillar: true}, files.Routes(files.NewServer(&h.offered), time.Now))
	}
	started, err := start()
	if err == nil || !as.Sudo || as.SudoPassword != "" || !strings.Contains(err.Error(), "password is required") {
		return started, err
	}
	password, askErr := d.Ask(ctx, "["+h.Name+"] sudo password: ", true)
	as.SudoPassword = password
	if askErr != nil || password == "" {
		return nil, err
	}
	return start()
}

// RemoteShell implements ops.Host.
func (h *host) RemoteShell() (string, []string, error) {
	if h.Name == "@local" {
		return "", nil, nil
	}
	address := h.address()
	if strings.HasPrefix(address.Host, "@") {
		return "", nil, errors.New("rsync needs an SSH host or @local")
	}
	command := []string{"ssh", "-o", "BatchMode=yes"}
	for _, option := range append(address.Options, "StrictHostKeyChecking=accept-new") {
		command = append(command, "-o", option)
	}
	if address.Port != 0 {
		command = append(command, "-p", strconv.Itoa(address.Port))
	}
	for _, pair := range [][2]string{{"-F", address.ConfigFile}, {"-i", address.Key}, {"-l", address.User}} {
		if pair[1] != "" {
			command = append(command, pair[:]...)
		}
	}
	return address.Host, command, nil
}

// Offer implements ops.Host.
func (h *host) Offer(path string) string {
	return h.offered.add(path)
}

func (h *host) fail(cause error) {
	if h.failure == nil {
		h.failure = cause
		h.deploy.failures.Add(1)
		h.deploy.say("[%s] FAILED: %v", h.Name, cause)
	}
}
