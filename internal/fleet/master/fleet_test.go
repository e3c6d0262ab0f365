package master_test

import (
	"context"
	"crypto/ed25519"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"brine/internal/call"
	"brine/internal/config"
	"brine/internal/fleet/acl"
	"brine/internal/fleet/bus"
	"brine/internal/fleet/functions"
	"brine/internal/fleet/keys"
	"brine/internal/fleet/master"
	"brine/internal/fleet/minion"
	"brine/internal/fleet/operator"
	"brine/internal/fleet/pki"
	"brine/internal/fleet/wire"
	"brine/internal/job"
	"brine/internal/lang/value"
	"brine/internal/modules/cmd"
	"brine/internal/modules/grains"
	"brine/internal/modules/pillar"
	"brine/internal/modules/state"
	"brine/internal/modules/test"
	"brine/internal/store/storetest"
)

// fleet is a master in this process, with real connections to it. Its Service is root's.
type fleet struct {
	testing.TB
	operator.Service
	master   *master.Master
	settings *config.Config
	root     string
	port     int
	// extra adds functions to the minions.
	extra func(*call.Registry)
}

func newFleet(t *testing.T, settings ...value.Value) *fleet {
	t.Parallel()
	return startFleet(t, settings...)
}

func startFleet(t testing.TB, settings ...value.Value) *fleet {
	made := &fleet{TB: t, root: t.TempDir(), port: storetest.FreePort(t), extra: func(*call.Registry) {}}
	all := value.DictOf(
		"root_dir", made.root,
		"id", "master",
		"interface", "127.0.0.1",
		"brine_port", made.port,
		"auto_accept", true,
		"file_roots", value.DictOf("base", value.NewList(made.path("salt"))),
		"pillar_roots", value.DictOf("base", value.NewList(made.path("pillar"))),
	)
	all.Update(value.DictOf(settings...))
	made.settings = config.New(made.root, config.Master, all)
	made.start()
	t.Cleanup(func() { storetest.Must(t, made.master.Close()) })
	return made
}

func (f *fleet) path(name string) string {
	return filepath.Join(f.root, name)
}

func (f *fleet) write(name, text string) {
	storetest.Must(f, errors.Join(os.MkdirAll(filepath.Dir(f.path(name)), 0o700), os.WriteFile(f.path(name), []byte(text), 0o600)))
}

func (f *fleet) machine(settings *config.Config) *call.Machine {
	registry := call.NewRegistry(test.Register, cmd.Register, state.Register, grains.Register, pillar.Register, functions.Register, f.extra)
	machine, err := call.NewMachine(settings, registry, slog.New(slog.DiscardHandler))
	storetest.Must(f, err)
	return machine
}

func (f *fleet) start() {
	var err error
	// A command that another test is starting holds a copy of the last master's lock until it execs.
	f.master, err = master.Open(f.Context(), f.machine(f.settings), 10*time.Second)
	storetest.Must(f, err)
	_, err = f.master.Listen(f.Context())
	storetest.Must(f, err)
	f.Service = f.master.As(acl.User{Name: "root", Admin: true})
}

func (f *fleet) restart() {
	storetest.Must(f, f.master.Close())
	f.start()
}

func (f *fleet) minionSettings(id string, settings ...value.Value) *config.Config {
	all := value.DictOf(
		"root_dir", f.path(id),
		"id", id,
		"master", "127.0.0.1",
		"brine_port", f.port,
		"acceptance_wait_time", 0.05,
		"enable_fqdns_grains", false,
	)
	all.Update(value.DictOf(settings...))
	storetest.Must(f, os.MkdirAll(f.path(id), 0o700))
	return config.New(f.path(id), config.Minion, all)
}

// serve starts a daemon, and returns what stops it.
func (f *fleet) serve(settings *config.Config) (stop func()) {
	created, err := minion.New(f.machine(settings))
	storetest.Must(f, err)
	ctx, cancel := context.WithCancel(f.Context())
	served := make(chan error)
	go func() { served <- created.Serve(ctx, func() error { return nil }) }()
	stop = sync.OnceFunc(func() { cancel(); storetest.Must(f, <-served) })
	f.Cleanup(stop)
	return stop
}

// startMinion starts a daemon, and waits until it takes jobs.
func (f *fleet) startMinion(id string, settings ...value.Value) (stop func()) {
	stop = f.serve(f.minionSettings(id, settings...))
	f.await(id+" is up", func() bool { return value.Contains(value.OneOrMany(f.runner("manage.present")), id) })
	return stop
}

// callAs runs `brine call test.ping`.
func (f *fleet) callAs(settings *config.Config) error {
	caller, err := minion.New(f.machine(settings))
	storetest.Must(f, err)
	_, _, err = caller.Call(f.Context(), job.Call{Function: "test.ping"}, time.Minute)
	return err
}

func (f *fleet) await(what string, done func() bool) {
	f.Helper()
	storetest.Eventually(f, 30*time.Second, func() error {
		if !done() {
			return errors.New("it is still not so that " + what)
		}
		return nil
	})
}

func (f *fleet) runner(name string, args ...value.Value) value.Value {
	f.Helper()
	_, returned, err := f.Runner(f.Context(), job.Call{Function: name, Args: args}, false)
	storetest.Must(f, err)
	return returned.Result().Value
}

func request(target, function string, args ...value.Value) job.Request {
	return job.Request{Target: target, Calls: job.Calls{{Function: function, Args: args}}}
}

func (f *fleet) submit(wanted job.Request) job.Started {
	f.Helper()
	started, err := f.Start(f.Context(), wanted)
	storetest.Must(f, err)
	return started
}

func (f *fleet) results(started job.Started) map[string]job.Target {
	f.Helper()
	ended := map[string]job.Target{}
	storetest.Must(f, f.Follow(f.Context(), started.JID, func(target job.Target) error {
		ended[target.Minion] = target
		return nil
	}))
	return ended
}

// run returns what a function gives on one minion.
func (f *fleet) run(id, function string, args ...value.Value) value.Value {
	f.Helper()
	return f.results(f.submit(request(id, function, args...)))[id].Result().Value
}

// outcome returns what the store has for a target.
func (f *fleet) outcome(jid, id string) job.Outcome {
	found, _ := value.Traverse(f.runner("jobs.list_job", jid), "Outcomes:"+id, ":")
	return job.Outcome(value.Str(found))
}

func (f *fleet) keyList() string {
	all, err := f.Keys(f.Context())
	storetest.Must(f, err)
	listed := ""
	for _, key := range all {
		listed += fmt.Sprintf("%s:%s ", key.ID, key.Status)
	}
	return listed
}

func (f *fleet) move(id string, from, to keys.Status) {
	all, err := f.Keys(f.Context())
	storetest.Must(f, err)
	for _, key := range all {
		if key.ID == id && key.Status == from {
			_, err := f.MoveKeys(f.Context(), []keys.Key{key}, to)
			storetest.Must(f, err)
		}
	}
}

// puppet is a real connection that says whatever a test wants.
type puppet struct {
	*bus.Link
	key, master ed25519.PublicKey
	offers      chan wire.JobOffer
}

func newKey() ed25519.PrivateKey {
	_, key, _ := ed25519.GenerateKey(nil)
	return key
}

func (f *fleet) dial(key ed25519.PrivateKey) *puppet {
	made, routes := &puppet{key: key.Public().(ed25519.PublicKey), offers: make(chan wire.JobOffer, 100)}, bus.Routes[*puppet]{}
	bus.Route(routes, wire.Ping, func(*puppet, context.Context, wire.None) (wire.None, error) { return wire.None{}, nil })
	bus.Route(routes, wire.Offer, func(to *puppet, _ context.Context, offer wire.JobOffer) (wire.None, error) {
		to.offers <- offer
		return wire.None{}, nil
	})
	certificate, err := pki.Certificate(key)
	storetest.Must(f, err)
	made.Link, err = bus.Dial(
		f.Context(),
		bus.DialOptions{Address: fmt.Sprint("127.0.0.1:", f.port), Certificate: certificate, Handler: routes.For(made),
			Verify: func(shown *x509.Certificate) error {
				made.master = shown.PublicKey.(ed25519.PublicKey)
				return nil
			}},
	)
	storetest.Must(f, err)
	f.Cleanup(made.Close)
	return made
}

// ask makes a request that must be answered.
func ask[Request, Reply any](f *fleet, from *puppet, method bus.Method[Request, Reply], request Request) Reply {
	f.Helper()
	reply, err := method.Call(f.Context(), from.Link, request)
	storetest.Must(f, err)
	return reply
}

// refused makes a request that must be refused.
func refused[Request, Reply any](f *fleet, from *puppet, method bus.Method[Request, Reply], request Request) {
	f.Helper()
	if reply, err := method.Call(f.Context(), from.Link, request); !bus.Refused(err) {
		f.Errorf("%s gave %+v, %v", method, reply, err)
	}
}

func hello(id string) wire.Hello {
	return wire.Hello{Protocol: wire.Protocol, ID: id, Role: wire.RoleMinion, Daemon: true}
}

func packed(data value.Value) job.Packed {
	made, _ := job.Pack(data)
	return made
}

// join connects a puppet that takes jobs.
func (f *fleet) join(id string, key ed25519.PrivateKey, claimed ...value.Value) *puppet {
	f.Helper()
	joined := f.dial(key)
	if welcome := ask(f, joined, wire.Enrol, hello(id)); welcome.Refusal != "" {
		f.Fatal(welcome.Refusal)
	}
	ask(f, joined, wire.Join, wire.Facts{Grains: packed(value.DictOf(claimed...))})
	return joined
}

func result(jid, claim string, returned value.Value) wire.Result {
	return wire.Result{Run: wire.Run{JID: jid, Claim: claim}, Return: job.NewReturn(job.Result{Value: returned})}
}
