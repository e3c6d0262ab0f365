// Command load measures a master, or a cluster of them, under thousands of minions. They are the real daemon, each with its
// own key, journal and TLS connection, but many share a process.
//
//	go run ./test/load -brine bin/brine -minions 15000
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strconv"
	"time"

	"brine/internal/fleet/operator"
	"brine/internal/job"
	"brine/internal/lang/value"
	"brine/test/usage"
)

type options struct {
	brine, folder, minionFolder, settings string
	port, masters, minions, first, rounds int
}

func main() {
	var chosen options
	flag.StringVar(&chosen.brine, "brine", "bin/brine", "the binary to run the masters from")
	flag.StringVar(&chosen.folder, "folder", os.TempDir(), "where the masters keep their data")
	flag.StringVar(&chosen.minionFolder, "minion-folder", "/dev/shm", "where the minions keep theirs")
	flag.StringVar(&chosen.settings, "settings", "",
		"the absolute path of more settings for the masters; several need those of an empty PostgreSQL database")
	flag.IntVar(&chosen.port, "port", 14505, "the masters' port on loopback; a cluster also uses the next")
	flag.IntVar(&chosen.masters, "masters", 1, "how many masters to run")
	flag.IntVar(&chosen.minions, "minions", 1000, "how many minions to run")
	flag.IntVar(&chosen.rounds, "rounds", 15, "how many pings to take the median of")
	flag.IntVar(&chosen.first, "first", -1, "be a process of minions, from this number")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	run := chosen.measure
	if chosen.first >= 0 {
		run = chosen.serveMinions
	}
	err := run(ctx)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func (o options) measure(ctx context.Context) (err error) {
	for _, folder := range []*string{&o.folder, &o.minionFolder} {
		if *folder, err = os.MkdirTemp(*folder, "brine-load-"); err != nil {
			return err
		}
		defer os.RemoveAll(*folder)
	}
	var masters []*master
	for _, host := range o.hosts() {
		next, err := o.prepareMaster(host)
		if err == nil {
			err = next.start(o.brine)
		}
		if err != nil {
			return err
		}
		defer func() { kill(next.Cmd) }()
		// Once it answers, it or an earlier one leads.
		if _, err := next.client().Keys(ctx); err != nil {
			return err
		}
		masters = append(masters, next)
	}
	for first := 0; first < o.minions; first += minionsPerProcess {
		minions, err := start(os.Args[0], "-first", strconv.Itoa(first), "-minions", strconv.Itoa(min(minionsPerProcess, o.minions-first)),
			"-minion-folder", o.minionFolder, "-port", strconv.Itoa(o.port), "-masters", strconv.Itoa(o.masters))
		if err != nil {
			return err
		}
		defer kill(minions)
	}
	if err := errors.Join(o.awaitAll(ctx, masters[0].client(), "enrolled"), o.ping(ctx, masters)); err != nil {
		return err
	}
	kill(masters[0].Cmd)
	if len(masters) > 1 {
		return errors.Join(o.awaitAll(ctx, masters[1].client(), "on the others after the lead was killed"), o.ping(ctx, masters[1:]))
	}
	if err := masters[0].start(o.brine); err != nil {
		return err
	}
	return errors.Join(o.awaitAll(ctx, masters[0].client(), "back after the master was killed"), o.ping(ctx, masters))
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

func (o options) ping(ctx context.Context, masters []*master) error {
	var times, before []time.Duration
	for _, each := range masters {
		before = append(before, usage.ProcessorTime(each.Process.Pid))
	}
	client := masters[0].client()
	for range o.rounds {
		began := time.Now()
		started, err := client.Start(ctx, job.Request{Calls: job.Calls{{Function: "test.ping"}}, Target: "*"})
		if err != nil {
			return err
		}
		var reason string
		tally, err := job.Await(ctx, client, started, func(target job.Target) error {
			reason = cmp.Or(reason, target.Reason)
			return nil
		})
		if succeeded := tally.Count(job.Succeeded); err != nil || succeeded != o.minions {
			return errors.Join(fmt.Errorf("%d of %d minions succeeded. %s", succeeded, o.minions, reason), err)
		}
		times = append(times, time.Since(began))
	}
	slices.Sort(times)
	median := times[o.rounds/2]
	count := time.Duration(o.minions)
	fmt.Printf("ping of all: %s, or %s a minion\n", median.Round(time.Millisecond), median/count)
	for i, each := range masters {
		used := (usage.ProcessorTime(each.Process.Pid) - before[i]) / time.Duration(o.rounds) / count
		fmt.Printf("  master %d used %s of CPU for each minion of the fleet, and has had at most %d KiB\n", i+1, used, usage.PeakKilobytes(each.Process.Pid))
	}
	return nil
}
