// Command load measures one master under thousands of minions. They are the real daemon, each with its own key, journal and
// TLS connection, but many share a process.
//
//	go run ./test/load -brine bin/brine -minions 15000
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"log/slog"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"brine/internal/call"
	"brine/internal/config"
	"brine/internal/fleet/minion"
	"brine/internal/fleet/operator"
	"brine/internal/job"
	"brine/internal/lang/value"
	"brine/internal/modules/test"
)

// Each minion holds a socket and a lock, and a process may have few open files.
const minionsPerProcess = 3000

type options struct {
	brine, folder, minionFolder string
	port, minions, first        int
}

func main() {
	var chosen options
	flag.StringVar(&chosen.brine, "brine", "bin/brine", "the binary to run the master from")
	flag.StringVar(&chosen.folder, "folder", os.TempDir(), "where the master keeps its data")
	flag.StringVar(&chosen.minionFolder, "minion-folder", "/dev/shm", "where the minions keep theirs")
	flag.IntVar(&chosen.port, "port", 14505, "the master's port on loopback")
	flag.IntVar(&chosen.minions, "minions", 1000, "how many minions to run")
	flag.IntVar(&chosen.first, "first", -1, "be a process of minions, from this number")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	run := chosen.measure
	if chosen.first >= 0 {
		run = chosen.serveMinions
	}
	err := run(ctx)
	if stop(); err != nil {
		log.Fatal(err)
	}
}

func (o options) serveMinions(ctx context.Context) error {
	registry := call.NewRegistry(test.Register)
	serving, ctx := errgroup.WithContext(ctx)
	for number := o.first; number < o.first+o.minions; number++ {
		id := fmt.Sprint("m", number)
		root := filepath.Join(o.minionFolder, id)
		settings := config.New(root, config.Minion, value.DictOf("id", id, "root_dir", root, "master", "127.0.0.1", "brine_port", o.port,
			"enable_fqdns_grains", false, "enable_gpu_grains", false, "mine_enabled", false))
		machine, err := call.NewMachine(settings, registry, slog.New(slog.DiscardHandler))
		if err != nil {
			return err
		}
		made, err := minion.New(machine)
		if err != nil {
			return err
		}
		made.WhenIdle = func() {} // The memory is not one minion's to give back.
		serving.Go(func() error { return made.Serve(ctx, func() error { return nil }) })
	}
	return serving.Wait()
}

func (o options) measure(ctx context.Context) (err error) {
	for _, folder := range []*string{&o.folder, &o.minionFolder} {
		if *folder, err = os.MkdirTemp(*folder, "brine-load-"); err != nil {
			return err
		}
		defer os.RemoveAll(*folder)
	}
	text := fmt.Sprintf("root_dir: %s\ninterface: 127.0.0.1\nbrine_port: %d\nauto_accept: true\npillar_roots: {}\nfile_roots: {}\n", o.folder, o.port)
	if err := os.WriteFile(filepath.Join(o.folder, "master"), []byte(text), 0o600); err != nil {
		return err
	}
	settings := config.New(o.folder, config.Master, value.DictOf("root_dir", o.folder))
	client := &operator.Client{Sockets: []string{operator.SocketPath(settings)}, Patience: time.Minute, Log: slog.Default()}
	master, err := start(o.brine, "master", "-c", o.folder)
	if err != nil {
		return err
	}
	defer func() { kill(master) }()
	for first := 0; first < o.minions; first += minionsPerProcess {
		minions, err := start(os.Args[0], "-first", strconv.Itoa(first), "-minions", strconv.Itoa(min(minionsPerProcess, o.minions-first)),
			"-minion-folder", o.minionFolder, "-port", strconv.Itoa(o.port))
		if err != nil {
			return err
		}
		defer kill(minions)
	}
	if err := errors.Join(o.awaitAll(ctx, client, "enrolled"), o.ping(ctx, client, master.Process.Pid)); err != nil {
		return err
	}
	kill(master)
	if master, err = start(o.brine, "master", "-c", o.folder); err != nil {
		return err
	}
	return errors.Join(o.awaitAll(ctx, client, "back after the master was killed"), o.ping(ctx, client, master.Process.Pid))
}

func start(args ...string) (*exec.Cmd, error) {
	command := exec.Command(args[0], args[1:]...)
	command.Stderr = os.Stderr
	return command, command.Start()
}

func kill(command *exec.Cmd) {
	if command.Process != nil {
		_, _ = command.Process.Kill(), command.Wait()
	}
}

func (o options) awaitAll(ctx context.Context, client *operator.Client, what string) error {
	for began := time.Now(); ; time.Sleep(time.Second) {
		_, present, err := client.Runner(ctx, job.Call{Function: "manage.present"}, false)
		if err != nil {
			return err
		}
		if len(value.OneOrMany(present.Result().Value)) == o.minions {
			fmt.Printf("%d minions %s in %s\n", o.minions, what, time.Since(began).Round(time.Second))
			return nil
		}
	}
}

func (o options) ping(ctx context.Context, client *operator.Client, master int) error {
	const rounds = 5
	var times []time.Duration
	before := processorTime(master)
	for range rounds {
		began := time.Now()
		started, err := client.Start(ctx, job.Request{Calls: job.Calls{{Function: "test.ping"}}, Target: "*"})
		if err != nil {
			return err
		}
		tally, err := job.Await(ctx, client, started, func(job.Target) error { return nil })
		if succeeded := tally.Count(job.Succeeded); err != nil || succeeded != o.minions {
			return errors.Join(fmt.Errorf("%d of %d minions succeeded", succeeded, o.minions), err)
		}
		times = append(times, time.Since(began))
	}
	slices.Sort(times)
	count := time.Duration(o.minions)
	fmt.Printf("ping of all: %s, or %s a minion; the master used %s of CPU a minion, and has had at most %s\n",
		times[rounds/2].Round(time.Millisecond), times[rounds/2]/count, (processorTime(master)-before)/rounds/count, peakMemory(master))
	return nil
}

// processorTime adds up the time that a process's threads have run.
func processorTime(pid int) (total time.Duration) {
	paths, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
	for _, path := range paths {
		text, _ := os.ReadFile(path)
		first, _, _ := strings.Cut(string(text), " ")
		nanoseconds, _ := strconv.ParseInt(first, 10, 64)
		total += time.Duration(nanoseconds)
	}
	return total
}

func peakMemory(pid int) string {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, after, _ := strings.Cut(string(status), "VmHWM:")
	line, _, _ := strings.Cut(after, "\n")
	return strings.TrimSpace(line)
}
