package master_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"brine/internal/call"
	"brine/internal/fleet/journal"
	"brine/internal/fleet/wire"
	"brine/internal/job"
	"brine/internal/lang/value"
	"brine/internal/store/storetest"
)

func wantReason(t *testing.T, target job.Target, outcome job.Outcome, reason string) {
	t.Helper()
	if target.Outcome() != outcome || !strings.Contains(value.Str(target.Result().Value), reason) {
		t.Errorf("%s is %q with %v, and should be %q with %q", target.Minion, target.Outcome(), target.Result().Value, outcome, reason)
	}
}

func TestAMissingReturnSaysWhy(t *testing.T) {
	f := newFleet(t, "timeout", 0.5, "gather_job_timeout", 8, "job_silence_timeout", 1)
	deaf, silent := f.join("deaf", newKey()), f.join("silent", newKey())
	f.join("gone", newKey()).Close()
	wanted := request("deaf,gone,silent,typo", "cmd.run", "true")
	wanted.TargetType = "list"
	started := f.submit(wanted)
	run := wire.Run{JID: started.JID, Claim: "a", Progress: job.Progress{Step: "install\x00", Done: 2, Total: 9}}
	ask(f, silent, wire.Claim, run)
	ended := f.results(started)
	wantReason(t, ended["deaf"], job.NotStarted, "did not take the job in time")
	wantReason(t, ended["gone"], job.NotStarted, "Not connected since 2")
	wantReason(t, ended["typo"], job.NotStarted, "No key is accepted")
	wantReason(t, ended["silent"], job.NoAnswer, `in the state "install\x00" (3 of 9)`)
	if ask(f, deaf, wire.Claim, run) {
		t.Error("the job started late")
	}

	// A sign of life reopens the job, and a late return replaces no answer.
	f.await("the job is active again", func() bool {
		ask(f, silent, wire.Beat, run)
		return f.runner("jobs.active").(*value.Dict).Has(started.JID)
	})
	wantReason(t, f.results(started)["silent"], job.NoAnswer, "Silent since")
	ask(f, silent, wire.Return, result(started.JID, "a", "late"))
	wantReason(t, f.results(started)["silent"], job.Succeeded, "late")
}

func TestHeldJobsOutlastARestartAndRunInOrder(t *testing.T) {
	f := newFleet(t, "timeout", 0.1, "gather_job_timeout", 0.1)
	f.startMinion("m1")()
	var held []job.Started
	for _, command := range []string{"sleep 0.3; echo 1", "echo 2"} {
		wanted := request("m1", "cmd.shell", command+" >>"+f.path("order"))
		wanted.WaitOffline = time.Hour
		held = append(held, f.submit(wanted))
	}
	hurried := f.submit(request("m1", "cmd.shell", "echo late >>"+f.path("order")))
	f.restart()
	wantReason(t, f.results(hurried)["m1"], job.NotStarted, "Not connected since")
	wantReason(t, f.results(f.submit(request("m1", "test.ping")))["m1"], job.NotStarted, "before the master started")
	f.startMinion("m1")
	f.results(held[1])
	if order, _ := os.ReadFile(f.path("order")); string(order) != "1\n2\n" {
		t.Errorf("the jobs left %q", order)
	}
}

func TestUnansweredOffersDoNotKeepAJobFromTheRest(t *testing.T) {
	const fleetSize = 1100
	f := newFleet(t, "gather_job_timeout", 600)
	offers := make(chan *puppet, 2*fleetSize)
	var joining sync.WaitGroup
	for i := range fleetSize {
		joining.Go(func() {
			joined := f.join(fmt.Sprint("m", i), newKey())
			go func() {
				<-joined.offers
				offers <- joined
			}()
		})
	}
	joining.Wait()
	started := f.submit(request("*", "test.ping"))
	// None answers, and the rest are still reached.
	var offered []*puppet
	for range fleetSize {
		offered = append(offered, <-offers)
	}
	for _, each := range offered {
		joining.Go(func() { ask(f, each, wire.Return, result(started.JID, "c", true)) })
	}
	joining.Wait()
	if tally, err := job.Await(t.Context(), f, started, func(job.Target) error { return nil }); tally.Count(job.Succeeded) != fleetSize {
		t.Errorf("%d succeeded: %v", tally.Count(job.Succeeded), err)
	}
}

func TestARestoredStoreStartsNoJobAgain(t *testing.T) {
	f := newFleet(t)
	f.startMinion("m1")()
	wanted := request("m1", "cmd.shell", "echo >>"+f.path("starts"))
	wanted.WaitOffline = time.Hour
	started := f.submit(wanted)
	data, backup := f.settings.StateDir(), f.path("backup")
	storetest.Must(t, errors.Join(f.master.Close(), os.CopyFS(backup, os.DirFS(data))))
	f.start()
	f.startMinion("m1")
	if outcome := f.results(started)["m1"].Outcome(); outcome != job.Succeeded {
		t.Fatalf("the held job has %s", outcome)
	}
	f.await("the minion has let go of the result", func() bool {
		entries, _ := os.ReadDir(string(journal.Of(f.minionSettings("m1"))))
		return len(entries) == 0
	})
	storetest.Must(t, errors.Join(f.master.Close(), os.RemoveAll(data), os.Rename(backup, data)))
	f.start()
	result := f.results(started)["m1"].Result()
	if starts, _ := os.ReadFile(f.path("starts")); len(starts) != 1 || result.Succeeded() || !strings.Contains(value.Str(result.Value), "has run the job before") {
		t.Errorf("it started %d times, and gave %v", len(starts), result)
	}
}

func TestARolloutGoesOnAfterARestartAndStopsAtAFailure(t *testing.T) {
	f, key := newFleet(t), newKey()
	first, early := f.join("m1", key), f.join("m3", newKey())
	f.startMinion("m2")
	wanted := request("m*", "test.exception")
	wanted.Rollout = job.Rollout{Batch: "34%", FailHard: true}
	started := f.submit(wanted)
	if !ask(f, first, wire.Claim, wire.Run{JID: started.JID, Claim: "a"}) || ask(f, early, wire.Claim, wire.Run{JID: started.JID, Claim: "a"}) {
		t.Error("the first batch is not m1 alone")
	}
	f.restart()
	ask(f, f.join("m1", key), wire.Return, result(started.JID, "a", "done"))
	ended := f.results(started)
	wantReason(t, ended["m1"], job.Succeeded, "done")
	wantReason(t, ended["m2"], job.Failed, "")
	wantReason(t, ended["m3"], job.NotStarted, "The rollout stopped at m2")
	for _, size := range []string{"0", "-1", "1.5", "NaN%", "many"} {
		wanted.Rollout.Batch = size
		if _, err := f.Start(t.Context(), wanted); err == nil {
			t.Errorf("the batch size %s was taken", size)
		}
	}
}

func TestCancellingSparesWhatIsRunning(t *testing.T) {
	f := newFleet(t)
	running, offered := f.join("m1", newKey()), f.join("m2", newKey())
	f.join("m3", newKey())
	wanted := request("m*", "cmd.run", "true")
	wanted.Rollout.Batch, wanted.WaitOffline = "2", time.Hour
	started := f.submit(wanted)
	run := wire.Run{JID: started.JID, Claim: "a"}
	ask(f, running, wire.Claim, run)
	if withdrawn := value.Repr(f.runner("jobs.cancel", started.JID)); withdrawn != "['m2', 'm3']" || ask(f, offered, wire.Claim, run) {
		t.Errorf("it was withdrawn from %s, or m2 could still claim it", withdrawn)
	}
	ask(f, running, wire.Return, result(started.JID, "a", "done"))
	ended := f.results(started)
	wantReason(t, ended["m1"], job.Succeeded, "done")
	wantReason(t, ended["m3"], job.NotStarted, `Cancelled by "root"`)
}

func newRedisFleet(t *testing.T) (*fleet, *storetest.Process) {
	server := storetest.Redis(t, t.TempDir())
	var settings []value.Value
	for name, setting := range server.Settings.All() {
		settings = append(settings, name, setting)
	}
	return newFleet(t, settings...), server.Processes[0]
}

func TestAClaimIsJournaledOnceThereIsRoom(t *testing.T) {
	f, server := newRedisFleet(t)
	f.startMinion("m1")()
	wanted := request("m1", "cmd.run", "true")
	wanted.WaitOffline = time.Hour
	f.submit(wanted)
	server.Signal(storetest.Freeze)
	defer server.Signal(storetest.Thaw)
	blocked := journal.Of(f.minionSettings("m1"))
	storetest.Must(t, os.WriteFile(string(blocked), nil, 0o600))
	f.startMinion("m1")
	time.Sleep(300 * time.Millisecond) // By now it has failed to write, and waits for the store's answer.
	storetest.Must(t, os.Remove(string(blocked)))
	f.await("the claim is journaled", func() bool {
		running, _ := blocked.Running()
		return len(running) == 1
	})
}

func TestRetentionSparesRunningJobs(t *testing.T) {
	f := newFleet(t, "keep_jobs_seconds", 0.1)
	m1 := f.join("m1", newKey())
	running, finished := f.submit(request("m1", "test.ping")).JID, f.submit(request("m1", "test.ping")).JID
	ask(f, m1, wire.Claim, wire.Run{JID: running, Claim: "a"})
	ask(f, m1, wire.Return, result(finished, "a", true))
	f.await("only the running job is left", func() bool {
		return value.Repr(value.ListOf(f.runner("jobs.list_jobs").(*value.Dict).Keys())) == "['"+running+"']"
	})
	ask(f, m1, wire.Return, result(finished, "a", true))
}

func TestStoppingAJob(t *testing.T) {
	f := newFleet(t)
	f.write(
		"salt/long.sls",
		fmt.Sprintf(
			"wait:\n  cmd.run:\n    - name: trap 'touch %[1]s/warned; exit 0' TERM; touch %[1]s/began; sleep 60 & wait\nlater:\n  cmd.run:\n    - name: touch %[1]s/later\n",
			f.root,
		),
	)
	stop := f.startMinion("m1", "process_count_max", 1)
	exists := func(name string) bool { return os.Remove(f.path(name)) == nil }
	for _, how := range []string{"saltutil.kill_job", "saltutil.term_job", "shutdown"} {
		started := f.submit(request("m1", "state.apply", "long"))
		f.await("it has begun", func() bool { return exists("began") })
		if found := f.run("m1", "saltutil.find_job", started.JID).(*value.Dict); found.At("fun") != "state.apply" {
			t.Errorf("find_job gave %s", value.Repr(found))
		}
		if how == "shutdown" {
			stop()
		} else {
			f.run("m1", how, started.JID)
		}
		if ended := f.results(started)["m1"]; ended.Outcome() != job.Failed || exists("later") || exists("warned") != (how == "saltutil.term_job") {
			t.Errorf("%s gave %s, or the wrong commands ran", how, value.Repr(ended.Result().Value))
		}
	}
}

// restartSelf stands for a state that restarts the minion's own service.
type restartSelf struct{}

func (restartSelf) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return env.AfterReturn(ctx, func(context.Context) error {
		// What the next process would find, if this one were killed now.
		return os.CopyFS(filepath.Join(env.Config.Dir, "found"), os.DirFS(string(journal.Of(env.Config))))
	})
}

func TestAnActionAfterTheReturnFindsItJournaled(t *testing.T) {
	f := newFleet(t)
	f.extra = func(r *call.Registry) { call.AddFunction[restartSelf](r, "service.restart") }
	f.startMinion("m1")
	wanted := request("m1", "cmd.shell", fmt.Sprintf("touch %s; until test -e %s; do sleep 0.05; done", f.path("began"), f.path("go")))
	wanted.Calls = append(wanted.Calls, job.Call{Function: "service.restart"})
	f.submit(wanted)
	f.await("it runs", func() bool { return os.Remove(f.path("began")) == nil })
	storetest.Must(t, f.master.Close())
	f.write("go", "")
	f.await("the action has found the return", func() bool {
		found, _ := journal.Journal(f.path("m1/found")).Adopt(func(journal.Header) bool { return true })
		for _, entry := range found {
			entry.Close(false)
		}
		return len(found) == 1 && found[0].Return != nil && found[0].Return.Result().Value.(*value.Dict).At("service.restart") == true
	})
	f.start()
}

func TestAnEditIsSeenByTheNextJob(t *testing.T) {
	f := newFleet(t)
	f.startMinion("m1")
	padding := map[string]string{"small": "", "large": strings.Repeat("#", 2<<20)}
	for round, word := range []string{"one", "two", "six"} {
		for name, pad := range padding {
			f.write("salt/"+name+".sls", word+": test.nop\n"+pad)
			storetest.Must(t, os.Chtimes(f.path("salt/"+name+".sls"), time.Time{}, time.Unix(1e9, 0)))
		}
		if round == 1 {
			time.Sleep(2100 * time.Millisecond) // Long enough for the master to rely on what it has hashed.
		}
		for name := range padding {
			if shown, _ := f.run("m1", "state.show_sls", name).(*value.Dict); !shown.Has(word) {
				t.Errorf("the %s file that says %s gave %s", name, word, value.Repr(shown))
			}
		}
	}
}

func TestGrainsAreStoredBeforeTheReturn(t *testing.T) {
	f := newFleet(t)
	f.write("pillar/top.sls", "base:\n  'role:db': [{match: grain}, db]\n")
	f.write("pillar/db.sls", "tier: data\n")
	stop := f.startMinion("m1")
	wanted := job.Request{Target: "G@role:db and I@tier:data", TargetType: "compound", Calls: job.Calls{{Function: "test.ping"}}, Preview: true}
	if _, err := f.Start(t.Context(), wanted); !errors.Is(err, job.ErrNoMatch) {
		t.Errorf("before the grain is set: %v", err)
	}
	f.run("m1", "grains.setval", "role", "db")
	f.submit(wanted)
	stop()
	f.restart()
	f.submit(wanted)
}

func TestAMinionWithItsOwnFiles(t *testing.T) {
	f := newFleet(t)
	f.write("own/demo.sls", "own: test.nop")
	f.write("salt/demo.sls", "masters: test.nop")
	f.startMinion("m1", "file_client", "local", "file_roots", value.DictOf("base", value.NewList(f.path("own"))))
	if shown, _ := f.run("m1", "state.show_sls", "demo").(*value.Dict); !shown.Has("own") {
		t.Errorf("it shows %s", value.Repr(shown))
	}
}

func TestBlackout(t *testing.T) {
	f := newFleet(t)
	f.write("pillar/top.sls", "base: {'*': [dark]}")
	f.write("pillar/dark.sls", "{minion_blackout: true, minion_blackout_whitelist: [test.ping]}")
	f.startMinion("m1")
	if got := f.run("m1", "test.echo", "hi"); !strings.Contains(value.Str(got), "blackout") || f.run("m1", "test.ping") != true {
		t.Errorf("during the blackout, test.echo gave %v or test.ping failed", got)
	}
	f.write("pillar/dark.sls", "{}")
	f.run("m1", "saltutil.refresh_pillar")
	if f.run("m1", "test.echo", "hi") != "hi" {
		t.Error("the blackout did not end")
	}
}

func TestLargeArgumentsArrive(t *testing.T) {
	f, text := newFleet(t), strings.Repeat("argument ", 300_000)
	f.startMinion("m1")
	if f.run("m1", "test.echo", text) != text {
		t.Error("the text came back changed")
	}
}

// BenchmarkPing runs a job on one minion, alone and while another asks for all that it can get.
func BenchmarkPing(b *testing.B) {
	for _, flood := range []bool{false, true} {
		b.Run(fmt.Sprint("flood=", flood), func(b *testing.B) {
			f := startFleet(b)
			f.write("pillar/top.sls", "base: {'*': [all]}")
			f.write("pillar/all.sls", "{% for i in range(100) %}key{{ i }}: {{ grains.id }}\n{% endfor %}")
			f.startMinion("m1")
			if flood {
				rogue := f.join("rogue", newKey())
				for range 100 {
					go func() {
						for rogue.Context().Err() == nil {
							_, _ = wire.Claim.Call(rogue.Context(), rogue.Link, wire.Run{JID: job.JIDAt(time.Now()), Claim: "a"})
							_, _ = wire.GetPillar.Call(rogue.Context(), rogue.Link, wire.PillarQuery{})
						}
					}()
				}
			}
			for b.Loop() {
				f.run("m1", "test.ping")
			}
		})
	}
}

// BenchmarkManyMinions runs a job on as many connections as BRINE_MINIONS says, each of which answers at once.
func BenchmarkManyMinions(b *testing.B) {
	count := 500
	_, _ = fmt.Sscan(os.Getenv("BRINE_MINIONS"), &count)
	f := startFleet(b)
	for i := range count {
		joined := f.join(fmt.Sprint("m", i), newKey(), "os", "Debian")
		go func() {
			for offer := range joined.offers {
				_, _ = wire.Return.Call(b.Context(), joined.Link, result(offer.JID, "a", true))
			}
		}()
	}
	wanted := request("os:Debian", "test.ping")
	wanted.TargetType = "grain"
	for b.Loop() {
		tally, err := job.Await(b.Context(), f, f.submit(wanted), func(job.Target) error { return nil })
		if err != nil || tally.Count(job.Succeeded) != count {
			b.Fatal(tally.Count(job.Succeeded), err)
		}
	}
}
