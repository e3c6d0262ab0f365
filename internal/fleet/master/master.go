// Package master is the master daemon: it lets minions in, sends them jobs, and records what comes back.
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
	"brine/internal/fleet/orchestrate"
	"brine/internal/fleet/pki"
	"brine/internal/fleet/reactor"
	"brine/internal/fleet/schedule"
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
}

// Master is one master. After Open it answers questions in this process; Listen makes it a daemon.
type Master struct {
	machine  *call.Machine
	settings settings
	log      *slog.Logger
	lock     *os.File

	records *sqlstore.Store
	keys    *keys.Table
	rules   *acl.Rules
	roster  *roster
	jobs    *tracker
	hub     *events.Hub
	mine    *mine
	reactor reactor.Rules
	files   *files.Server
	uploads files.Blobs
	pillars *pillar.Compiler
	// rendering bounds how many pillars are rendered at once.
	rendering chan struct{}
	runners   func() (*call.Machine, error)
	// self is the master as a machine that functions run on.
	self func() (call.Job, error)
	// running holds a *runnerJob for each jid. resuming keeps two callers from both starting one again.
	running  sync.Map
	resuming sync.Mutex

	// The rest is set by Listen.
	key  ed25519.PrivateKey
	bus  *bus.Server
	ctx  context.Context
	stop context.CancelFunc
	work sync.WaitGroup
}

// Open takes sole use of a master's data. It waits up to patience for another process to let go of it.
func Open(ctx context.Context, machine *call.Machine, patience time.Duration) (*Master, error) {
	from := machine.Config
	chosen, settingsErr := config.Section[settings](from)
	policy, policyErr := config.Section[keys.Policy](from)
	rules, rulesErr := acl.Load(from)
	fileRoots, rootsErr := roots.New(from, "file_roots")
	pillars, pillarErr := pillar.New(from)
	opener, storeErr := store.Choose(from)
	reactions, reactorErr := reactor.Load(from)
	if err := errors.Join(settingsErr, policyErr, rulesErr, rootsErr, pillarErr, storeErr, reactorErr, schedule.Check(from)); err != nil {
		return nil, err
	}
	if chosen.KeepHours != nil && !from.Values.Has("keep_jobs_seconds") {
		chosen.Keep = time.Duration(*chosen.KeepHours * float64(time.Hour))
	}
	policy.Log = machine.Log
	master := &Master{
		machine: machine, settings: chosen, log: machine.Log, rules: rules, pillars: pillars, hub: &events.Hub{}, reactor: reactions,
		files: files.NewServer(fileRoots), uploads: files.Blobs(filepath.Join(from.StateDir(), "uploads")),
		rendering: make(chan struct{}, max(8, 2*runtime.GOMAXPROCS(0))),
	}
	rules.Resolve = func(target string) ([]string, error) { return master.match("compound", target, "") }
	master.runners = sync.OnceValues(func() (*call.Machine, error) {
		return call.NewMachine(from, Runners(), machine.Log)
	})
	master.self = sync.OnceValues(func() (call.Job, error) {
		id := grains.MinionID(from) + "_master"
		facts, err := machine.NewGrains(id)
		return call.Job{ID: id, Files: fileRoots, Pillars: pillars, GrainSource: facts}, err
	})
	master.ctx, master.stop = context.WithCancel(context.WithoutCancel(ctx))
	if err := master.load(ctx, policy, patience); err != nil {
		return nil, errors.Join(err, master.Close())
	}
	master.jobs = newTracker(newLedger(opener), master.roster, master.hub, chosen, machine.Log)
	return master, nil
}

func (m *Master) load(ctx context.Context, policy keys.Policy, patience time.Duration) (err error) {
	folder := m.machine.Config.StateDir()
	if m.lock, err = lock.Take(ctx, filepath.Join(folder, "master.lock"), patience); errors.Is(err, lock.ErrHeld) {
		return fmt.Errorf("%w: it has %s", ErrRunning, folder)
	}
	if err == nil {
		m.records, err = sqlite.Open(ctx, filepath.Join(folder, "master.db"))
	}
	if err == nil {
		m.keys, err = keys.Load(ctx, m.records, policy)
	}
	if err == nil {
		m.roster, err = loadRoster(ctx, m.records, m.keys)
	}
	if err == nil {
		m.mine, err = loadMine(ctx, m.records)
	}
	return err
}

// Listen starts taking minions and running jobs, until Close. It returns the address that it listens on.
func (m *Master) Listen() (_ net.Addr, err error) {
	if m.key, err = pki.OwnKey(pki.MasterKeyFile(m.machine.Config)); err != nil {
		return nil, err
	}
	certificate, err := pki.Certificate(m.key, m.endorsement()...)
	if err != nil {
		return nil, err
	}
	port := m.settings.PublishPort
	if m.settings.BrinePort != nil {
		port = *m.settings.BrinePort
	}
	// The reactor listens before any minion can come, and acts once the master is whole.
	toReact := m.hub.Listen(m.reactor.Patterns()...)
	m.jobs.master = pki.Fingerprint(m.key.Public())[:23]
	routes, forSyndics := sessionRoutes(), syndicRoutes()
	m.bus, err = bus.Listen(bus.ServerOptions{
		Host: m.settings.Interface, Port: port, Certificate: certificate, Log: m.log,
		Accept: func(peer *bus.Peer) bus.Handler { return m.newSession(peer, routes, forSyndics) },
	})
	if err != nil {
		return nil, fmt.Errorf("%w; stop what has the port, or set brine_port to another", err)
	}
	pulse := pulseFile(filepath.Join(m.machine.Config.StateDir(), "pulse"))
	downtime := pulse.age()
	m.work.Go(func() { m.jobs.record(m.ctx, downtime) })
	m.work.Go(func() { m.jobs.watch(m.ctx) })
	m.work.Go(func() { m.maintain(pulse) })
	m.work.Go(func() { m.react(toReact) })
	m.work.Go(m.keepSchedule)
	return m.bus.Addr(), nil
}

func (m *Master) react(listener *events.Listener) {
	defer listener.Close()
	as := m.localAdmin("Reactor")
	m.reactor.Serve(m.ctx, listener, as, m.log, func() (*call.Env, error) {
		own, err := as.ownJob("")
		return m.machine.NewEnv(own), err
	})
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

// pulseFile is touched while the master runs, so that the next one knows how long there was none.
type pulseFile string

func (p pulseFile) age() time.Duration {
	info, err := os.Stat(string(p))
	if err != nil {
		return time.Since(time.Time{})
	}
	return time.Since(info.ModTime())
}

func (m *Master) maintain(pulse pulseFile) {
	const uploadGrace = 10 * time.Minute
	interval := time.Minute
	if m.settings.Keep > 0 {
		interval = max(time.Second, min(interval, m.settings.Keep))
	}
	for {
		_ = os.WriteFile(string(pulse), nil, 0o600) // At worst, a rollout stops at the next restart.
		if !sleep(m.ctx, interval) {
			return
		}
		if !m.jobs.isRecovered() {
			continue
		}
		m.uploads.Sweep(uploadGrace, m.jobs.attached)
		if m.settings.Keep <= 0 {
			continue
		}
		ctx, cancel := context.WithTimeout(m.ctx, interval)
		_, err := m.jobs.ledger.Prune(ctx, time.Now().Add(-m.settings.Keep))
		if err == nil {
			err = orchestrate.Sweep(ctx, m.records, m.jobs.ledger)
		}
		// One that runs out of time goes on at the next turn.
		if err != nil && ctx.Err() == nil {
			m.log.Warn("cannot remove old jobs", "error", err)
		}
		cancel()
	}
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
	if m.bus != nil {
		m.bus.Close()
	}
	m.stop()
	m.work.Wait()
	var problems []error
	if m.jobs != nil {
		problems = append(problems, m.jobs.ledger.Close())
	}
	if m.records != nil {
		problems = append(problems, m.records.Close())
	}
	if m.lock != nil {
		problems = append(problems, m.lock.Close())
	}
	return errors.Join(problems...)
}
