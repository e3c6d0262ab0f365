package redis

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"

	goredis "github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"

	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// Settings are those of Salt's redis returner, without their prefix.
type Settings struct {
	Host     string `salt:"host" default:"salt"`
	Port     int    `salt:"port" default:"6379"`
	Socket   string `salt:"unix_socket_path"`
	DB       int    `salt:"db"`
	Username string `salt:"username"`
	Password string `salt:"password"`
	Cluster  bool   `salt:"cluster_mode"`
	// Nodes are where to find the cluster. The default is Host and Port.
	Nodes []Node `salt:"cluster.startup_nodes"`
	TLS

	_ bind.Ignored `salt:"cluster.skip_full_coverage_check"`
}

// Node is the address of one node of a cluster.
type Node string

// Bind implements bind.Binder.
func (n *Node) Bind(arg value.Value) error {
	node, _ := arg.(*value.Dict)
	if node.At("host") == nil || node.At("port") == nil {
		return bind.Mismatch("a dict of host and port", arg)
	}
	*n = Node(net.JoinHostPort(value.Str(node.At("host")), value.Str(node.At("port"))))
	return nil
}

const (
	formatKey = "brine:format"
	format    = "1"
)

// quietLibrary stops the library from printing each fault that it also returns.
var quietLibrary = sync.OnceFunc(logging.Disable)

// Open connects to a server or a cluster.
func Open(ctx context.Context, settings Settings) (*Store, error) {
	quietLibrary()
	dial, err := settings.dialer()
	if err != nil {
		return nil, err
	}
	client, address := settings.connect(dial)
	found, err := client.Get(ctx, formatKey).Result()
	if errors.Is(err, goredis.Nil) {
		found, err = format, client.SetNX(ctx, formatKey, format, 0).Err()
	}
	if err == nil && found != format {
		err = fmt.Errorf("its format, %s, is from a later release of Brine", found)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot open Redis at %s: %w", address, err), client.Close())
	}
	return &Store{client: client}, nil
}

func (s Settings) connect(dial dialFunc) (goredis.UniversalClient, string) {
	// The caller's context sets each deadline, and the caller decides what to repeat.
	options := &goredis.UniversalOptions{
		Addrs: []string{net.JoinHostPort(s.Host, strconv.Itoa(s.Port))}, DB: s.DB, Username: s.Username, Password: s.Password,
		Protocol: 2, DisableIdentity: true, PoolSize: 8, MaxRetries: -1, DialerRetries: 1, Dialer: dial,
		ContextTimeoutEnabled: true, ReadTimeout: -1, WriteTimeout: -1,
	}
	if s.Cluster {
		if len(s.Nodes) > 0 {
			options.Addrs = nil
		}
		for _, node := range s.Nodes {
			options.Addrs = append(options.Addrs, string(node))
		}
		return goredis.NewClusterClient(options.Cluster()), strings.Join(options.Addrs, ", ")
	}
	single := options.Simple()
	if s.Socket != "" {
		single.Network, single.Addr = "unix", s.Socket
	}
	return goredis.NewClient(single), single.Addr
}

// Warnings implements job.Store.
func (s *Store) Warnings(ctx context.Context) ([]string, error) {
	var mutex sync.Mutex
	var warnings []string
	check := func(ctx context.Context, server *goredis.Client) error {
		for name, needed := range map[string]string{"appendonly": "yes", "appendfsync": "always", "maxmemory-policy": "noeviction"} {
			have, err := server.ConfigGet(ctx, name).Result()
			if have[name] == needed {
				continue
			}
			warning := fmt.Sprintf("Redis at %s can lose results that were acknowledged unless it has `%s %s`; ", server.Options().Addr, name, needed)
			if err != nil {
				warning += "it does not say what it has: " + err.Error()
			} else {
				warning += "it has " + have[name]
			}
			mutex.Lock()
			warnings = append(warnings, warning)
			mutex.Unlock()
		}
		return nil
	}
	var err error
	switch client := s.client.(type) {
	case *goredis.ClusterClient:
		err = client.ForEachMaster(ctx, check)
	case *goredis.Client:
		err = check(ctx, client)
	}
	slices.Sort(warnings)
	return warnings, err
}

// Close implements job.Store.
func (s *Store) Close() error {
	return s.client.Close()
}
