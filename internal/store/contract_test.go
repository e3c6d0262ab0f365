package store_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"brine/internal/config"
	"brine/internal/job"
	"brine/internal/lang/value"
	"brine/internal/store"
	"brine/internal/store/storetest"
)

// fixture is an open store. Each job that it makes is a second newer than the last.
type fixture struct {
	job.Store
	open  store.Opener
	clock time.Time
}

func newFixture(t testing.TB, kind storetest.Kind) (*fixture, storetest.Store) {
	folder := storetest.Folder(t)
	started := kind.Start(t, folder)
	started.Settings.Set("root_dir", folder)
	settings := config.New(folder, config.Master, started.Settings)
	open, err := store.Choose(settings)
	storetest.Must(t, errors.Join(err, os.MkdirAll(settings.StateDir(), 0o700)))
	opened, err := open(t.Context())
	storetest.Must(t, err)
	made := &fixture{Store: opened, open: open, clock: time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)}
	t.Cleanup(func() { made.Close() })
	return made, started
}

func (f *fixture) next() *job.Job {
	f.clock = f.clock.Add(time.Second)
	return &job.Job{JID: job.JIDAt(f.clock), User: "sudo_ci", Request: job.Request{Target: "m[12]", TargetType: "pcre",
		Calls: job.Calls{{Function: "cmd.run", Args: []value.Value{"echo \x00\xff é"}, Kwargs: value.DictOf("cwd", "/t")}}}}
}

func (f *fixture) create(t testing.TB, minions ...string) *job.Job {
	t.Helper()
	record := f.next()
	storetest.Must(t, f.Create(t.Context(), record, minions))
	return record
}

func (f *fixture) apply(t testing.TB, changes ...job.Change) []job.Target {
	t.Helper()
	for i := range changes {
		changes[i].To.Changed = f.clock
	}
	targets, err := f.Apply(t.Context(), changes)
	storetest.Must(t, err)
	return targets
}

func (f *fixture) loaded(t testing.TB, jid string) (loaded []job.Target) {
	t.Helper()
	targets, err := f.Targets(t.Context(), jid)
	storetest.Must(t, err)
	storetest.Must(t, job.WithData(t.Context(), f, jid, targets, func(target job.Target) error {
		loaded = append(loaded, target)
		return nil
	}))
	return loaded
}

func returning(returned value.Value, retcode int) job.Return {
	return job.NewReturn(job.Result{Value: returned, Retcode: retcode, Outputter: "highstate"})
}

func TestContract(t *testing.T) {
	for _, kind := range storetest.Kinds() {
		t.Run(kind.Name, func(t *testing.T) {
			t.Parallel()
			store, server := newFixture(t, kind)
			t.Run("pruning", store.testPruning)
			t.Run("listing", store.testListing)
			t.Run("record", store.testRecordNeverChanges)
			t.Run("one winner", store.testOneWinner)
			t.Run("model", store.testAgainstModel)
			t.Run("size", store.testSize)
			t.Run("crash", func(t *testing.T) { store.testCrash(t, server) })
		})
	}
}

func (f *fixture) testRecordNeverChanges(t *testing.T) {
	record := f.create(t, "m1", "m2")
	impostor := &job.Job{JID: record.JID, User: "other"}
	if err := f.Create(t.Context(), impostor, []string{"m3"}); !errors.Is(err, job.ErrExists) {
		t.Errorf("making the job again gave %v", err)
	}
	f.apply(t, job.Claim(record.JID, "m1", "a"), job.Finish(record.JID, "m1", "a", returning("done", 0)), job.Withdraw(record.JID, "m2", "away"))
	after, err := f.Job(t.Context(), record.JID)
	if err != nil || value.Repr(after.Describe()) != value.Repr(record.Describe()) {
		t.Errorf("the record is now %v, %v", value.Repr(after.Describe()), err)
	}
	if targets := f.loaded(t, record.JID); len(targets) != 2 || targets[0].Result().Value != "done" || targets[1].Reason != "away" {
		t.Errorf("the targets are %+v", targets)
	}
	if _, err := f.Job(t.Context(), f.next().JID); !errors.Is(err, job.ErrNotFound) {
		t.Errorf("a job that was never made gave %v", err)
	}
	if warnings, err := f.Warnings(t.Context()); err != nil || warnings != nil {
		t.Errorf("a durable server has the warnings %q, %v", warnings, err)
	}
}

// Two masters share the store here.
func (f *fixture) testOneWinner(t *testing.T) {
	other, err := f.open(t.Context())
	storetest.Must(t, err)
	defer other.Close()
	for range 20 {
		record := f.next()
		var made, claimed atomic.Int32
		var racing sync.WaitGroup
		for i, racer := range []job.Store{f.Store, other} {
			racing.Go(func() {
				if racer.Create(t.Context(), record, []string{"m1"}) == nil {
					made.Add(1)
				}
				claim := fmt.Sprint("claim", i)
				if targets, err := racer.Apply(t.Context(), []job.Change{job.Claim(record.JID, "m1", claim)}); err == nil && targets[0].Claim == claim {
					claimed.Add(1)
				}
			})
		}
		if racing.Wait(); made.Load() != 1 || claimed.Load() != 1 {
			t.Fatalf("the job was made %d times and claimed %d times", made.Load(), claimed.Load())
		}
	}
}

func (f *fixture) testAgainstModel(t *testing.T) {
	rapid.Check(t, func(draw *rapid.T) {
		jid := f.create(t, "a", "b:é").JID
		model := map[string]job.Target{}
		for _, minion := range []string{"a", "b:é"} {
			model[minion] = job.Target{Minion: minion, State: job.StatePending, Changed: f.clock}
		}
		change := rapid.Custom(func(draw *rapid.T) job.Change {
			minion, claim := rapid.SampledFrom([]string{"a", "b:é", "stranger"}).
				Draw(draw, "minion"),
				rapid.SampledFrom([]string{"x", "y"}).
					Draw(draw, "claim")
			return rapid.SampledFrom([]job.Change{
				job.Claim(
					jid,
					minion,
					claim,
				),
				job.Claim(jid, minion, claim),
				job.Withdraw(jid, minion, "away"),
				job.GiveUp(jid, minion, claim, "silent"),
				job.Finish(jid, minion, claim, returning(rapid.Int().Draw(draw, "value"), rapid.IntRange(-9, 3).Draw(draw, "retcode"))),
			}).Draw(draw, "change")
		})
		for _, group := range rapid.SliceOfN(rapid.SliceOfN(change, 1, 3), 1, 3).Draw(draw, "groups") {
			f.apply(t, group...)
			for _, change := range group {
				held := model[change.To.Minion]
				claimed := (held.State == job.StateRunning || held.State == job.StateSilent) && held.Claim == change.To.Claim
				if change.FromPending && held.State == job.StatePending || change.FromClaimed && claimed {
					model[change.To.Minion] = change.To
				}
			}
		}
		if got, want := f.loaded(t, jid), []job.Target{model["a"], model["b:é"]}; !reflect.DeepEqual(got, want) {
			draw.Fatalf("the targets are\n%+v, not\n%+v", got, want)
		}
		unfinished, err := f.Unfinished(t.Context())
		if open := model["a"].State.Open() || model["b:é"].State.Open(); err != nil || slices.Contains(unfinished, jid) != open {
			draw.Fatalf("open is %v, and the unfinished jobs are %v, %v", open, unfinished, err)
		}
		unchanged := f.apply(t, job.GiveUp(jid, "a", "z", ""), job.Claim(jid, "stranger", "x"))
		if unchanged[0].State != model["a"].State || unchanged[1].State != job.StateUnknown {
			draw.Fatalf("changes that are not allowed gave %+v", unchanged)
		}
	})
}

func (f *fixture) testPruning(t *testing.T) {
	var old []string
	for range 250 {
		old = append(old, f.create(t, "m1").JID)
		f.apply(t, job.Finish(old[len(old)-1], "m1", "a", returning(true, 0)))
	}
	pending, running, late := f.create(t, "m1").JID, f.create(t, "m1").JID, f.create(t, "m1").JID
	f.apply(t, job.Claim(running, "m1", "a"))
	cutoff := f.clock.Add(time.Second)
	fresh := f.create(t, "m1").JID
	f.apply(t, job.Withdraw(late, "m1", "away"), job.Withdraw(fresh, "m1", "away"))
	if count, err := f.Prune(t.Context(), cutoff); err != nil || count != len(old) {
		t.Errorf("pruned %d jobs, %v", count, err)
	}
	if left := f.jids(t, ""); !slices.Equal(left, []string{fresh, late, running, pending}) {
		t.Errorf("the jobs that are left are %v", left)
	}
	if targets := f.apply(t, job.Finish(old[0], "m1", "a", returning(true, 0))); targets[0].State != job.StateUnknown || f.loaded(t, old[0]) != nil {
		t.Errorf("a return for a pruned job gave %+v", targets)
	}
}

func (f *fixture) jids(t *testing.T, before string) (jids []string) {
	storetest.Must(t, job.Walk(t.Context(), f, before, func(record *job.Job) bool {
		jids = append(jids, record.JID)
		return true
	}))
	return jids
}

func (f *fixture) testListing(t *testing.T) {
	want := f.jids(t, "")
	for range 100 {
		want = slices.Insert(want, 0, f.create(t, "m1").JID)
	}
	if got := f.jids(t, want[9]); !slices.Equal(got, want[10:]) {
		t.Errorf("the jobs before the tenth newest are %v", got)
	}
}

func (f *fixture) testSize(t *testing.T) {
	minions := make([]string, 15000)
	for i := range minions {
		minions[i] = fmt.Sprintf("m%05d", i)
	}
	jid := f.create(t, minions...).JID
	large := job.Return{Data: bytes.Repeat([]byte{1, 0, 255}, 4<<20)}
	changes := []job.Change{job.Finish(jid, minions[0], "a", large)}
	for _, minion := range minions[1:600] {
		changes = append(changes, job.Finish(jid, minion, "a", returning(minion, 0)))
	}
	f.apply(t, changes...)
	targets := f.loaded(t, jid)
	if len(targets) != len(minions) || !bytes.Equal(targets[0].Return.Data, large.Data) || targets[599].Result().Value != minions[599] ||
		targets[600].State != job.StatePending {
		t.Errorf("%d targets came back, or their data is wrong", len(targets))
	}
}

func (f *fixture) testCrash(t *testing.T, server storetest.Store) {
	jid := f.create(t, "m1", "m2").JID
	f.apply(t, job.Finish(jid, "m1", "a", returning("kept", 3)))
	for _, process := range server.Processes {
		process.Kill()
	}
	if err := f.Create(t.Context(), f.next(), []string{"m1"}); err == nil && server.Processes != nil {
		t.Error("a job was made while the server was down")
	}
	storetest.Eventually(t, time.Minute, func() error {
		for _, process := range server.Processes {
			storetest.Must(t, process.Revive())
		}
		_, err := f.Unfinished(t.Context())
		return err
	})
	if result := f.loaded(t, jid)[0].Result(); result.Value != "kept" || result.Retcode != 3 {
		t.Errorf("the return is now %+v", result)
	}
}

// BenchmarkListing reads the newest 100 jobs, and the unfinished ones, of as many as BRINE_JOBS says.
func BenchmarkListing(b *testing.B) {
	count := 10_000
	_, _ = fmt.Sscan(os.Getenv("BRINE_JOBS"), &count)
	for _, kind := range storetest.Kinds() {
		b.Run(kind.Name, func(b *testing.B) {
			store, _ := newFixture(b, kind)
			store.fill(b, count)
			for b.Loop() {
				page, listErr := store.List(b.Context(), "a", 100)
				unfinished, err := store.Unfinished(b.Context())
				if len(page) != 100 || unfinished != nil || errors.Join(listErr, err) != nil {
					b.Fatal(len(page), unfinished, listErr, err)
				}
			}
			start := time.Now()
			storetest.Must(b, job.Walk(b.Context(), store, "", func(*job.Job) bool { return true }))
			b.ReportMetric(time.Since(start).Seconds(), "s/all")
		})
	}
}

func (f *fixture) fill(b *testing.B, count int) {
	const together = 500
	for range count / together {
		var changes []job.Change
		var making sync.WaitGroup
		for range together {
			record := f.next()
			changes = append(changes, job.Finish(record.JID, "m1", "a", returning(true, 0)))
			making.Go(func() {
				if err := f.Create(b.Context(), record, []string{"m1"}); err != nil {
					b.Error(err)
				}
			})
		}
		making.Wait()
		f.apply(b, changes...)
	}
}
