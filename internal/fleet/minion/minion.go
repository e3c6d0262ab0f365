// Package minion runs jobs for a master: as the daemon that takes its offers, or as one `brine call`.
package minion

import (
	"context"
	"crypto/ed25519"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"brine/internal/call"
	"brine/internal/compile/pillar"
	"brine/internal/compile/roots"
	"brine/internal/config"
	"brine/internal/fleet/bus"
	"brine/internal/fleet/files"
	"brine/internal/fleet/journal"
	"brine/internal/fleet/keys"
	"brine/internal/fleet/pki"
	"brine/internal/host/grains"
	"brine/internal/lang/value"
)

type settings struct {
	// AcceptanceWait is how long a daemon whose key is pending waits for an operator before it asks again.
	AcceptanceWait time.Duration `salt:"acceptance_wait_time" default:"10"`
	// MaxJobs, if positive, is how many jobs run at once. The rest are claimed, and wait.
	MaxJobs int `salt:"process_count_max"`
	// Record says whether jobs that start here are recorded on the master.
	Record        bool     `salt:"pub_ret" default:"true"`
	StartupStates string   `salt:"startup_states"`
	SLSList       []string `salt:"sls_list"`
	TopFile       string   `salt:"top_file"`
	MineEnabled   bool     `salt:"mine_enabled" default:"true"`
	MineMinutes   float64  `salt:"mine_interval" default:"60"`
	GrainsMinutes float64  `salt:"grains_refresh_every"`
	StartGrains   []string `salt:"start_event_grains"`
	OldStartTag   bool     `salt:"enable_legacy_startup_events" default:"true"`
}

// Minion is one process's use of a minion's key. Use it for either Serve or Call, once.
type Minion struct {
	// WhenIdle is called when a daemon has run out of work. It gives memory back.
	WhenIdle func()

	// base has this machine's own settings, and machine has the master's over them.
	base     *call.Machine
	machine  atomic.Pointer[call.Machine]
	shared   *value.Dict
	settings settings
	log      *slog.Logger

	id          string
	key         ed25519.PrivateKey
	certificate tls.Certificate
	masters     *masters
	daemon      bool
	// relay, for a syndic, answers the master's requests.
	relay bus.Handler
	// roused has an item when the routine may have changed.
	roused chan struct{}
	// unrecorded counts the returns of scheduled jobs that wait for a jid.
	unrecorded atomic.Int32

	uplink   uplink
	reported string
	facts    *facts
	files    *files.Cache
	journal  journal.Journal
	started  journal.Started
	// local, under file_client: local, has this machine's own files and pillar in place of the master's.
	local *call.Job

	// working ends the jobs, and sending, a little later, the delivery of their returns.
	working, sending context.Context
	// places has one item for each running job, if their number is limited.
	places chan struct{}
	work   sync.WaitGroup
	mutex  sync.Mutex
	held   map[string]bool
	closed bool
	idle   *time.Timer
}

// New reads a minion's settings and key, and makes the key if there is none.
func New(machine *call.Machine) (*Minion, error) {
	from := machine.Config
	chosen, err := config.Section[settings](from)
	if err != nil {
		return nil, err
	}
	minion := &Minion{
		WhenIdle: debug.FreeOSMemory,
		base:     machine,
		settings: chosen,
		roused:   make(chan struct{}, 1),
		log:      machine.Log,
		id:       grains.MinionID(from),
		journal:  journal.Of(from),
		held:     map[string]bool{},
	}
	minion.machine.Store(machine)
	minion.started.Path = filepath.Join(from.StateDir(), "started")
	gathered, grainsErr := machine.NewGrains(minion.id)
	minion.masters, err = readMasters(from)
	if err := errors.Join(err, grainsErr, keys.CheckID(minion.id)); err != nil {
		return nil, err
	}
	if minion.key, err = pki.OwnKey(pki.MinionKeyFile(from, minion.id)); err != nil {
		return nil, fmt.Errorf("cannot use the minion's key: %w", err)
	}
	minion.facts = &facts{Set: gathered, minion: minion}
	minion.files = files.NewCache(filepath.Join(from.CacheDir(), "files"), minion.inJob)
	if from.Text("file_client") == "local" {
		ownFiles, filesErr := roots.New(from, "file_roots")
		ownPillars, err := pillar.New(from)
		if err := errors.Join(filesErr, err); err != nil {
			return nil, err
		}
		minion.local = &call.Job{Files: ownFiles, Pillars: ownPillars}
	}
	minion.certificate, err = pki.Certificate(minion.key)
	return minion, err
}

// PublicKey is what the master knows this minion by.
func (m *Minion) PublicKey() ed25519.PublicKey {
	return m.key.Public().(ed25519.PublicKey)
}

// adoptSettings lays the master's settings for state runs over this machine's.
func (m *Minion) adoptSettings(shared *value.Dict) error {
	if m.local != nil || m.shared.Len() == 0 && shared.Len() == 0 || m.shared != nil && value.Equal(m.shared, shared) {
		return nil
	}
	machine, err := call.NewMachine(m.base.Config.With(shared), m.base.Registry, m.log)
	if err != nil {
		return fmt.Errorf("cannot use the master's settings: %w", err)
	}
	machine.Environ = m.base.Environ
	m.shared = shared
	m.machine.Store(machine)
	return nil
}
