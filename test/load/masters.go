package main

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"brine/internal/config"
	"brine/internal/fleet/operator"
	"brine/internal/fleet/pki"
	"brine/internal/lang/value"
)

// master is one master's process.
type master struct {
	*exec.Cmd
	settings *config.Config
}

func (o options) hosts() (hosts []string) {
	for i := range o.masters {
		hosts = append(hosts, fmt.Sprint("127.0.0.", i+1))
	}
	return hosts
}

// prepareMaster writes the settings of the master on a host, and gives it the key that they all have.
func (o options) prepareMaster(host string) (*master, error) {
	home := filepath.Join(o.folder, host)
	text := fmt.Sprintf("root_dir: %s\ninterface: %s\nbrine_port: %d\nauto_accept: true\npillar_roots: {}\nfile_roots: {}\n", home, host, o.port)
	if o.masters > 1 {
		text += fmt.Sprintf("cluster_id: load\ncluster_peers: [%s]\ncluster_pool_port: %d\n", strings.Join(o.hosts(), ", "), o.port+1)
	}
	if o.settings != "" {
		text += "include: " + o.settings + "\n"
	}
	settings := config.New(home, config.Master, value.DictOf("root_dir", home))
	key, err := pki.OwnKey(filepath.Join(o.folder, "master.pem"))
	if err != nil {
		return nil, err
	}
	return &master{settings: settings}, errors.Join(os.MkdirAll(filepath.Dir(pki.MasterKeyFile(settings)), 0o700),
		os.WriteFile(pki.MasterKeyFile(settings), pki.PrivatePEM(key), 0o600), os.WriteFile(filepath.Join(home, "master"), []byte(text), 0o600))
}

func (m *master) start(brine string) (err error) {
	m.Cmd, err = start(brine, "master", "-c", m.settings.Dir)
	return err
}

func (m *master) client() *operator.Client {
	return &operator.Client{Sockets: []string{operator.SocketPath(m.settings)}, Patience: time.Minute, Log: slog.Default()}
}
