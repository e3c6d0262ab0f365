//go:build linux

// Command bench times the real binary on large inputs, and on inputs of a tenth of the size.
// A time that grows much more than ten times is a fault.
//
//	go run ./test/bench -brine bin/brine -folder /var/tmp [states pillar recurse jobs output]
package main

import (
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// suite makes inputs of a size in a site, and times commands on them.
type suite struct {
	name, unit string
	large      int
	run        func(site *site, size int) error
}

func suites() []suite {
	return []suite{
		{"states", "states", 10_000, timeStates},
		{"pillar", "MB of pillar", 50, timePillar},
		{"recurse", "files", 20_000, timeRecurse},
		{"jobs", "jobs", 100_000, timeJobs},
		{"output", fmt.Sprintf("machines of %d states", statesPerMachine), 5_000, timeOutput},
	}
}

type options struct {
	brine, folder string
	seed          uint64
	keep          bool
}

func main() {
	var chosen options
	flag.StringVar(&chosen.brine, "brine", "bin/brine", "the binary to time")
	flag.StringVar(&chosen.folder, "folder", os.TempDir(), "where to put the inputs and all that Brine writes")
	flag.Uint64Var(&chosen.seed, "seed", 1, "varies the inputs")
	flag.BoolVar(&chosen.keep, "keep", false, "leave the inputs in place, to profile with")
	flag.Parse()
	all := suites()
	for _, name := range flag.Args() {
		if !slices.ContainsFunc(all, func(known suite) bool { return known.name == name }) {
			log.Fatalf("there is no suite %q", name)
		}
	}
	fmt.Println(
		"| Work | A tenth: time | CPU | memory | Large: time | CPU | memory | Growth of CPU |\n| --- | --- | --- | --- | --- | --- | --- | --- |",
	)
	for _, suite := range all {
		if flag.NArg() > 0 && !slices.Contains(flag.Args(), suite.name) {
			continue
		}
		if err := chosen.compare(suite); err != nil {
			log.Fatalf("%s: %v", suite.name, err)
		}
	}
}

func (o options) compare(suite suite) error {
	small, err := o.measure(suite, suite.large/10)
	if err != nil {
		return err
	}
	large, err := o.measure(suite, suite.large)
	if err != nil {
		return err
	}
	fmt.Printf("| **%d %s** |\n", suite.large, suite.unit)
	for i, row := range large {
		fmt.Printf("| %s | %s | %s | %.1f |\n", row.work, small[i], row, row.cpu.Seconds()/small[i].cpu.Seconds())
	}
	return nil
}

func (o options) measure(suite suite, size int) (_ []figures, err error) {
	site := &site{brine: o.brine, random: rand.New(rand.NewPCG(o.seed, 0))}
	if site.root, err = os.MkdirTemp(o.folder, fmt.Sprintf("brine-%s-%d-", suite.name, size)); err != nil {
		return nil, err
	}
	if !o.keep {
		defer os.RemoveAll(site.root)
	}
	if site.root, err = filepath.Abs(site.root); err != nil {
		return nil, err
	}
	defer site.stopDaemons()
	if err = site.configure(); err == nil {
		err = suite.run(site, size)
	}
	return site.figures, err
}

// figures is what one command took. Its CPU time and peak memory include those of the daemons that are running.
type figures struct {
	work      string
	time, cpu time.Duration
	kilobytes int64
}

func (f figures) String() string {
	return fmt.Sprintf("%d ms | %d ms | %d MB", f.time.Milliseconds(), f.cpu.Milliseconds(), f.kilobytes>>10)
}
