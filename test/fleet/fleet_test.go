//go:build linux

// Package fleet tests masters, minions and stores as real processes.
//
// The tests are short unless BRINE_LONG is set. BRINE_SEED repeats a run's choice of faults.
package fleet

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"brine/internal/config"
	"brine/internal/fleet/operator"
	"brine/internal/job"
	"brine/internal/lang/json"
	"brine/internal/lang/value"
	"brine/internal/store/storetest"
)

// The tests run in a second process, which is told where the binary is. As root, it has mounts of its own.
const (
	binaryVariable  = "BRINE_BINARY"
	mountsVariable  = "BRINE_PRIVATE_MOUNTS"
	startedVariable = "BRINE_TESTS_STARTED"
)

func TestMain(m *testing.M) {
	if os.Getenv(startedVariable) != "" {
		os.Exit(m.Run())
	}
	if err := runInside(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runInside() error {
	environment := append(os.Environ(), startedVariable+"=1")
	if os.Getenv(binaryVariable) == "" {
		folder, err := os.MkdirTemp("", "brine-fleet-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(folder)
		binary := filepath.Join(folder, "brine")
		if output, err := exec.Command("go", "build", "-o", binary, "../../cmd/brine").CombinedOutput(); err != nil {
			return fmt.Errorf("cannot build: %w\n%s", err, output)
		}
		environment = append(environment, binaryVariable+"="+binary)
	}
	inside := &exec.Cmd{Path: os.Args[0], Args: os.Args, Env: environment, Stdout: os.Stdout, Stderr: os.Stderr}
	private := *inside
	private.Env, private.SysProcAttr = slices.Concat(environment, []string{mountsVariable + "=1"}), &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
	if private.Start() == nil {
		return private.Wait()
	}
	return inside.Run()
}

// scaled picks the size of a test.
func scaled[T any](short, long T) T {
	if os.Getenv("BRINE_LONG") != "" {
		return long
	}
	return short
}

// daemon is a master or a minion.
type daemon struct {
	*storetest.Process
	settings *config.Config
}

func startDaemon(t *testing.T, role config.Role, root string, settings *value.Dict, environment ...string) daemon {
	folder := t.TempDir()
	settings.Update(value.DictOf("root_dir", root, "enable_fqdns_grains", false))
	text, err := json.Dump(settings, json.DumpOptions{})
	storetest.Must(t, errors.Join(err, os.WriteFile(filepath.Join(folder, string(role)), []byte(text), 0o600)))
	process := &storetest.Process{Args: []string{os.Getenv(binaryVariable), string(role), "-c", folder}, Env: environment}
	return daemon{storetest.Start(t, process), config.New(folder, role, settings)}
}

// master is a master that accepts every key and serves the folder files.
type master struct {
	daemon
	*operator.Client
	host  string
	port  int
	files string
}

func startMaster(t *testing.T, root string, settings *value.Dict) *master {
	return master{host: "127.0.0.1", port: storetest.FreePort(t), files: t.TempDir()}.start(t, root, settings)
}

func (m master) start(t *testing.T, root string, settings *value.Dict) *master {
	started := &m
	all := value.DictOf("id", "master", "interface", m.host, "brine_port", m.port, "auto_accept", true,
		"file_roots", value.DictOf("base", value.NewList(m.files)), "pillar_roots", &value.Dict{})
	all.Update(settings)
	started.daemon = startDaemon(t, config.Master, root, all)
	started.Client = &operator.Client{
		Sockets:  []string{operator.SocketPath(started.settings)},
		Patience: time.Minute,
		Log:      slog.New(slog.DiscardHandler),
	}
	return started
}

// startMinion starts a minion whose commands have its id in $MINION, and waits until it answers. more are pairs of settings.
func (m *master) startMinion(t *testing.T, id, root string, port int, more ...value.Value) daemon {
	settings := value.DictOf("id", id, "master", m.host, "brine_port", port)
	settings.Update(value.DictOf(more...))
	started := startDaemon(t, config.Minion, root, settings, "MINION="+id)
	storetest.Eventually(t, time.Minute, func() error {
		_, err := m.run(t.Context(), id, job.Call{Function: "test.ping"})
		return err
	})
	return started
}

// run runs a function that must succeed on one minion.
func (m *master) run(ctx context.Context, id string, wanted job.Call) (value.Value, error) {
	var result job.Result
	started, err := m.Start(ctx, job.Request{Calls: job.Calls{wanted}, Target: id})
	if err == nil {
		_, err = job.Await(ctx, m, started, func(target job.Target) error {
			result = target.Result()
			return nil
		})
	}
	if err == nil && !result.Succeeded() {
		err = fmt.Errorf("%s failed: %.2000s", wanted.Function, value.Str(result.Value))
	}
	return result.Value, err
}

func shell(format string, args ...any) job.Call {
	return job.Call{Function: "cmd.run", Args: []value.Value{fmt.Sprintf(format, args...)}, Kwargs: value.DictOf("python_shell", true)}
}

// memory returns a line of the process's status, such as RssAnon, in KiB.
func (d daemon) memory(t *testing.T, line string) (size int) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", d.PID()))
	_, rest, _ := strings.Cut(string(status), line+":")
	_, scanErr := fmt.Sscan(rest, &size)
	storetest.Must(t, errors.Join(err, scanErr))
	return size
}
