//go:build linux

package fleet

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"

	"brine/internal/job"
	"brine/internal/lang/value"
	"brine/internal/store/storetest"
)

// journalTime is how long a minion that is not frozen may take to journal a command's result.
const journalTime = 3 * time.Second

// trial is one run of jobs under faults.
type trial struct {
	seed uint64
	// masters has one, or those of a cluster.
	masters cluster
	store   storetest.Store
	disk    smallDisk
	// marks is where each run of a job leaves evidence, which is all that the verdicts are judged by.
	// It is in memory, so that a busy disk does not come between a mark and the end of its command.
	marks   string
	minions []*victim

	mutex  sync.Mutex
	asked  []*askedJob
	faults map[string]int
}

// victim is a minion, and what was done to it.
type victim struct {
	daemon
	id    string
	disk  smallDisk
	cable *cable
	kills []time.Time
}

// askedJob is a job as its client saw it.
type askedJob struct {
	number  int
	at      time.Time
	request job.Request
	// refusal is the error from starting it.
	refusal error
	seen    []job.Target
}

func TestFaults(t *testing.T) {
	seed, _ := strconv.ParseUint(os.Getenv("BRINE_SEED"), 10, 64)
	try := func(name string, kind storetest.Kind, masters int) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run := newTrial(t, kind, masters, cmp.Or(seed, 1))
			run.play(t, scaled(400, 10_000))
			run.judge(t)
		})
	}
	try("three-masters", storetest.Kind{Start: storetest.Postgres}, 3)
	for _, kind := range storetest.Kinds() {
		try(kind.Name, kind, 1)
	}
}

func newTrial(t *testing.T, kind storetest.Kind, masters int, seed uint64) *trial {
	run := &trial{seed: seed, disk: newSmallDisk(t, 160), marks: string(newSmallDisk(t, 256)), faults: map[string]int{}}
	run.store = kind.Start(t, string(run.disk))
	// Short enough that deadlines pass and minions are given up on.
	run.store.Settings.Update(value.DictOf("timeout", 1, "gather_job_timeout", 2, "job_silence_timeout", 2))
	if masters == 1 {
		run.masters = cluster{startMaster(t, string(run.disk), run.store.Settings)}
	} else {
		run.masters = startCluster(t, string(run.disk), masters, run.store.Settings)
	}
	for i := range scaled(4, 8) {
		minion := &victim{id: fmt.Sprint("m", i), disk: newSmallDisk(t, 1), cable: newCable(t, run.masters)}
		minion.daemon = run.masters[0].startMinion(t, minion.id, string(minion.disk), minion.cable.port, "master", run.masters.hosts(0))
		run.minions = append(run.minions, minion)
	}
	return run
}

// fault does some harm, and returns what undoes it.
type fault struct {
	name string
	harm func() (undo func())
}

func killing(processes ...*storetest.Process) func() func() {
	return func() func() {
		for _, process := range processes {
			process.Kill()
		}
		return func() { revive(processes...) }
	}
}

func revive(processes ...*storetest.Process) {
	for _, process := range processes {
		if err := process.Revive(); err != nil {
			panic(err)
		}
	}
}

func freezing(process *storetest.Process) func() func() {
	return func() func() {
		process.Signal(syscall.SIGSTOP)
		return func() { process.Signal(syscall.SIGCONT) }
	}
}

// inflict goes through the faults, in a new order each round, until ctx ends after a whole round. Between two, it rests.
func (r *trial) inflict(ctx context.Context, random *rand.Rand, rest time.Duration, faults []fault, ready func()) {
	for more := true; more; more = ctx.Err() == nil {
		random.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
		for _, chosen := range faults {
			time.Sleep(rest + time.Duration(random.Int64N(int64(rest))))
			undo := chosen.harm()
			time.Sleep(time.Duration(random.Int64N(int64(scaled[time.Duration](2500, 4000) * time.Millisecond))))
			undo()
			r.mutex.Lock()
			r.faults[chosen.name]++
			r.mutex.Unlock()
		}
		ready()
	}
}

// central lists the masters, and then the store's servers.
func (r *trial) central() (processes []*storetest.Process) {
	for _, each := range r.masters {
		processes = append(processes, each.Process)
	}
	return append(processes, r.store.Processes...)
}

// depose leaves a master to wake up in the belief that it still leads.
func (r *trial) depose() (thaw func()) {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	lead, _ := r.masters.lead(ctx, 0)
	thaw = freezing(r.masters[lead].Process)()
	for next := lead; next == lead && ctx.Err() == nil; {
		next, _ = r.masters.lead(ctx, (lead+1)%len(r.masters))
	}
	return thaw
}

func (r *trial) centralFaults() []fault {
	central := r.central()
	// crashAfter kills the masters while they hold whatever they could not store.
	crashAfter := func(harm func() func()) func() func() {
		return func() func() {
			undo := harm()
			return func() {
				killing(central[:len(r.masters)]...)()
				undo()
				revive(central...)
			}
		}
	}
	// A server may stop itself when its disk is full.
	fill := func() func() {
		empty := r.disk.fill()
		return func() { empty(); revive(central...) }
	}
	faults := []fault{{"fill the master's disk", fill}}
	for _, each := range r.masters {
		faults = append(faults, fault{"kill master", killing(each.Process)}, fault{"freeze master", freezing(each.Process)})
	}
	if len(r.masters) > 1 {
		faults = append(faults, fault{"freeze the lead until it is replaced", r.depose})
	}
	if len(r.store.Processes) == 0 {
		return append(faults, fault{"stall store, then kill master", crashAfter(r.lockSQLite)})
	}
	node := r.store.Processes[int(r.seed)%len(r.store.Processes)]
	return append(faults, fault{"kill store", killing(node)}, fault{"freeze store", freezing(node)},
		fault{"stall store, then kill master", crashAfter(freezing(node))})
}

// lockSQLite holds the database's write lock, which is the nearest thing to freezing it.
func (r *trial) lockSQLite() (unlock func()) {
	database, err := sql.Open("sqlite", filepath.Join(r.masters[0].settings.StateDir(), "jobs.db")+"?_pragma=busy_timeout(5000)&_txlock=immediate")
	if err != nil {
		panic(err)
	}
	held, err := database.Begin()
	return func() {
		if err == nil {
			_ = held.Rollback()
		}
		database.Close()
	}
}

func (v *victim) faults() []fault {
	kill := func() func() {
		undo := killing(v.Process)()
		v.kills = append(v.kills, time.Now())
		return undo
	}
	// The minion dies holding results that it could not send.
	cutThenKill := func() func() {
		mend := v.cable.sever()
		return func() {
			undo := kill()
			mend()
			undo()
		}
	}
	return []fault{{"kill minion", kill}, {"freeze minion", freezing(v.Process)}, {"cut network", v.cable.sever},
		{"cut network, then kill minion", cutThenKill}, {"fill a minion's disk", v.disk.fill}}
}

// play asks for jobs until enough have run and every kind of fault has struck.
func (r *trial) play(t *testing.T, runs int) {
	harming, stopHarming := context.WithCancel(t.Context())
	asking, stopAsking := context.WithCancel(t.Context())
	var harmers, askers sync.WaitGroup
	checkCount := func() {
		if done, _ := filepath.Glob(filepath.Join(r.marks, "*.began")); len(done) >= runs {
			stopHarming()
		}
	}
	harmers.Go(func() {
		r.inflict(harming, rand.New(rand.NewPCG(r.seed, 0)), 2*time.Second, r.centralFaults(), checkCount)
	})
	for i, minion := range r.minions {
		// A kill comes at least journalTime after a thaw, or after room was made.
		harmers.Go(func() {
			r.inflict(harming, rand.New(rand.NewPCG(r.seed, uint64(1+i))), journalTime, minion.faults(), checkCount)
		})
	}
	for i := range 8 {
		random := rand.New(rand.NewPCG(r.seed, uint64(1000+i)))
		askers.Go(func() {
			for asking.Err() == nil {
				r.ask(t, random, &askers)
				time.Sleep(time.Duration(random.Int64N(int64(scaled[time.Duration](1500, 1000) * time.Millisecond))))
			}
		})
	}
	harmers.Wait()
	stopAsking()
	stopHarming()
	storetest.Eventually(t, 3*time.Minute, func() error {
		revive(r.central()...)
		return r.settled(t)
	})
	askers.Wait()
}

// The command's exit code, and so the true verdict, follows from the job's number and the minion's.
func retcodeOf(number int, minion string) int {
	index, _ := strconv.Atoi(minion[1:])
	return (number + index) % 3
}

func (r *trial) ask(t *testing.T, random *rand.Rand, following *sync.WaitGroup) {
	r.mutex.Lock()
	asked := &askedJob{number: len(r.asked), at: time.Now()}
	r.asked = append(r.asked, asked)
	r.mutex.Unlock()
	pause := []string{":", ":", "sleep 0.05", "sleep 0.4"}[random.IntN(4)]
	command := shell(`mark=%s/%d.$MINION; echo >>$mark.began; %s; echo %[2]d $MINION; : >$mark.ended; exit $(((%[2]d + ${MINION#m}) %% 3))`,
		r.marks, asked.number, pause)
	asked.request = job.Request{Calls: job.Calls{command}, Target: "m*", TargetType: "glob", Metadata: asked.number}
	switch random.IntN(8) {
	case 0:
		asked.request.Rollout.Batch = "50%"
	case 1:
		asked.request.WaitOffline = 10 * time.Second
	}
	var started job.Started
	// Any master answers for any job.
	starter, follower := r.masters[random.IntN(len(r.masters))], r.masters[random.IntN(len(r.masters))]
	if started, asked.refusal = starter.Start(t.Context(), asked.request); asked.refusal != nil {
		return
	}
	following.Go(func() {
		tally, err := job.Await(t.Context(), follower, started, func(target job.Target) error {
			asked.seen = append(asked.seen, target)
			return nil
		})
		if t.Context().Err() == nil && (err != nil || tally.Count(job.Pending, job.Running) > 0) {
			t.Errorf("following the job %s ended with %v, %v", started.JID, tally, err)
		}
	})
}
