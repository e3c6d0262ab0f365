// Package master is the master daemon: it lets minions in, sends them jobs, and records what comes back.
//
// A Master holds connections, serves files and renders pillars. Whatever has to be decided in one place is
// for its lead: its own if it is alone, or that of one of its cluster's masters.
package master

import (
	"context"
	"crypto/ed25519"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"time"

	"brine/internal/call"
	"brine/internal/compile/pillar"
	"brine/internal/compile/roots"
	"brine/internal/config"
	"brine/internal/fleet/acl"
	"brine/internal/fleet/bus"
	"brine/internal/fleet/events"
	"brine/internal/fleet/files"
	"brine/internal/fleet/keys"
	"brine/internal/fleet/operator"
	"brine/internal/fleet/pki"
	"brine/internal/fleet/reactor"
	"brine/internal/fleet/schedule"
	"brine/internal/fleet/wire"
	"brine/internal/host/grains"
	"brine/internal/host/lock"
	"brine/internal/lang/value"
	"brine/internal/store"
	"brine/internal/store/sqlite"
	"brine/internal/store/sqlstore"
)

// ErrRunning means that another process has this master's data open.
var ErrRunning = errors.New("a master with these settings is running already")

type settings struct {
	Interface   string `salt:"interface" default:"0.0.0.0"`
	PublishPort int    `salt:"publish_port" default:"4505"`
	// BrinePort is for running beside Salt, which has PublishPort.
	BrinePort *int          `salt:"brine_port"`
	Timeout   time.Duration `salt:"timeout" default:"5"`
	Gather    time.Duration `salt:"gather_job_timeout" default:"10"`
	// Silence is how long a minion that has a job may go unheard.
	Silence time.Duration `salt:"job_silence_timeout" default:"60"`
	// Keep is how long a finished job is kept. 0 is for ever.
	Keep         time.Duration `salt:"keep_jobs_seconds" default:"86400"`
	KeepHours    *float64      `salt:"keep_jobs"`
	Nodegroups   *value.Dict   `salt:"nodegroups"`
	MaxMinions   int           `salt:"max_minions"`
	OrderMasters bool          `salt:"order_masters"`
	// SyndicWait is how long a syndic has to list a job's targets.
	SyndicWait time.Duration `salt:"syndic_wait" default:"5"`
	// TellPresence sends an event every PresenceInterval that lists the connected minions.
	TellPresence     bool          `salt:"presence_events"`
	PresenceInterval time.Duration `salt:"loop_interval" default:"60"`
}

// leader is the lead as a master reaches it: a *lead, or through a *cluster.
type leader interface {
	// seat gives a connection its place. The caller holds the door's seating.
	seat(context.Context, *door) (seat, error)
	serviceFor(acl.User) operator.Service
	// readMine answers a query for one minion or, if reader is empty, for the master itself.
	readMine(ctx context.Context, query call.MineQuery, reader string) (*value.Dict, error)
	announce(context.Context, events.Event) error
}

// Master is one master. Listen makes it a daemon.
type Master struct {
	machine  *call.Machine
	settings settings
	log      *slog.Logger
	lock     *os.File
	// own is this master's database. A cluster starts from that of its first master, and then has no use for it.
	own *sqlstore.Store

	policy  keys.Policy
	access  *acl.Rules
	reactor reactor.Rules
	routes  routes
	roots   *roots.Roots
	files   *files.Server
	pillars *pillar.Compiler
	// renderers has an item for each minion's pillar that is being rendered.
	renderers chan struct{}
	runners   func() (*call.Machine, error)
	// self is the master as a machine that functions run on.
	self func() (call.Job, error)

	leader leader
	// alone is the leader of a master that has no cluster, or that is only being consulted.
	alone   *lead
	cluster *cluster

	// The rest is set by Listen.
	key ed25519.PrivateKey
	bus *bus.Server
}

// Open takes sole use of a master's data. It waits up to patience for another process to let go of it.
func Open(ctx context.Context, machine *call.Machine, patience time.Duration) (*Master, error) {
	master, opener, err := configure(machine)
	if err != nil {
		return nil, err
	}
	folder := machine.Config.StateDir()
	if master.lock, err = lock.Take(ctx, filepath.Join(folder, "master.lock"), patience); errors.Is(err, lock.ErrHeld) {
		err = fmt.Errorf("%w: it has %s", ErrRunning, folder)
	}
	if err == nil {
		master.own, err = sqlite.Open(ctx, filepath.Join(folder, "master.db"))
	}
	master.leader = master.cluster
	if err == nil && master.cluster == nil {
		master.alone, err = master.newLead(context.WithoutCancel(ctx), holdings{records: master.own, jobs: opener})
		master.leader = master.alone
	}
	if err != nil {
		return nil, errors.Join(err, master.Close())
	}
	return master, nil
}

// Consult is Open for a command that found no master running. A cluster's data can then be read, but not changed.
func Consult(ctx context.Context, machine *call.Machine) (*Master, error) {
	master, err := Open(ctx, machine, 0)
	if err != nil || master.cluster == nil {
		return master, err
	}
	if master.alone, err = master.cluster.lookOn(ctx); err != nil {
		return nil, errors.Join(err, master.Close())
	}
	master.leader = master.alone
	return master, nil
}

func configure(machine *call.Machine) (*Master, store.Opener, error) {
	from := machine.Config
	master := &Master{machine: machine, log: machine.Log, routes: newRoutes(), renderers: make(chan struct{}, max(8, 2*runtime.GOMAXPROCS(0)))}
	var settingsErr, policyErr, accessErr, rootsErr, pillarErr, reactorErr, clusterErr error
	master.settings, settingsErr = config.Section[settings](from)
	master.policy, policyErr = config.Section[keys.Policy](from)
	master.access, accessErr = acl.Load(from)
	master.roots, rootsErr = roots.New(from, "file_roots")
	master.pillars, pillarErr = pillar.New(from)
	master.reactor, reactorErr = reactor.Load(from)
	opener, storeErr := store.Choose(from)
	if storeErr == nil {
		master.cluster, clusterErr = newCluster(master)
	}
	if err := errors.Join(settingsErr, policyErr, accessErr, rootsErr, pillarErr, storeErr, reactorErr, clusterErr, schedule.Check(from)); err != nil {
		return nil, nil, err
	}
	if hours := master.settings.KeepHours; hours != nil && !from.Values.Has("keep_jobs_seconds") {
		master.settings.Keep = time.Duration(*hours * float64(time.Hour))
	}
	master.policy.Log = machine.Log
	master.files = files.NewServer(master.roots)
	master.runners = sync.OnceValues(func() (*call.Machine, error) {
		return call.NewMachine(from, Runners(), machine.Log)
	})
	master.self = sync.OnceValues(func() (call.Job, error) {
		id := grains.MinionID(from) + "_master"
		facts, err := machine.NewGrains(id)
		return call.Job{ID: id, Files: master.roots, Pillars: master.pillars, GrainSource: facts}, err
	})
	return master, opener, nil
}

// Listen starts taking minions and running jobs, until Close. It returns the address that it listens on.
func (m *Master) Listen(ctx context.Context) (_ net.Addr, err error) {
	if m.key, err = pki.OwnKey(pki.MasterKeyFile(m.machine.Config)); err != nil {
		return nil, err
	}
	options := bus.ServerOptions{Host: m.settings.Interface, Port: m.settings.PublishPort, Log: m.log, Accept: m.newDoor}
	if m.settings.BrinePort != nil {
		options.Port = *m.settings.BrinePort
	}
	if options.Certificate, err = pki.Certificate(m.key, m.endorsement()...); err == nil && m.cluster != nil {
		options.Cluster, err = m.cluster.prepare(ctx)
	}
	if err != nil {
		return nil, err
	}
	if m.bus, err = bus.Listen(options); err != nil {
		return nil, fmt.Errorf("%w; stop what has the port, or set brine_port to another", err)
	}
	if m.cluster != nil {
		m.cluster.start(ctx)
	} else {
		m.alone.start()
	}
	return m.bus.Addr(), nil
}

// As returns what a user can ask of this master.
func (m *Master) As(user acl.User) operator.Service {
	return m.leader.serviceFor(user)
}

// Trust accepts a key that has not asked yet, on a master that is alone. It is for a program that has made the key itself.
func (m *Master) Trust(ctx context.Context, id string, public ed25519.PublicKey) error {
	_, err := m.alone.keys.Ask(ctx, keys.Key{ID: id, Public: public, Role: wire.RoleMinion}, func() bool { return true })
	return err
}

// endorsement has the key of a Salt master on this machine vouch for this master's.
func (m *Master) endorsement() []pkix.Extension {
	saltKey, err := pki.SaltKey(m.machine.Config)
	if saltKey != nil && err == nil {
		var extension pkix.Extension
		if extension, err = pki.Endorse(m.key.Public().(ed25519.PublicKey), saltKey); err == nil {
			return []pkix.Extension{extension}
		}
	}
	if err != nil {
		m.log.Warn("cannot use Salt's master key, so minions that trust it need master_finger set to this master's", "error", err)
	}
	return nil
}

// fetchGit fetches the repositories of this master's files, or those of its pillar.
func (m *Master) fetchGit(ctx context.Context, ofPillar bool) (none wire.None, err error) {
	remotes := m.roots.Remotes
	if ofPillar {
		remotes = m.pillars.Remotes
	}
	for _, remote := range remotes {
		err = errors.Join(err, remote.Update(ctx, 0))
	}
	return none, err
}

func sleep(ctx context.Context, duration time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(duration):
		return true
	}
}

// Close stops the master. Jobs go on at their minions, and the next master takes them up.
func (m *Master) Close() error {
	if m.cluster != nil {
		m.cluster.close()
	}
	if m.bus != nil {
		m.bus.Close()
	}
	var problems []error
	if m.alone != nil {
		problems = append(problems, m.alone.close())
	}
	if m.own != nil {
		problems = append(problems, m.own.Close())
	}
	if m.lock != nil {
		problems = append(problems, m.lock.Close())
	}
	return errors.Join(problems...)
}
