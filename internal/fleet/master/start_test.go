package master_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"brine/internal/fleet/acl"
	"brine/internal/fleet/keys"
	"brine/internal/fleet/operator"
	"brine/internal/fleet/wire"
	"brine/internal/job"
	"brine/internal/store"
	"brine/internal/store/storetest"
)

func TestNoJobStartsWhileTheStoreIsDown(t *testing.T) {
	f, server := newRedisFleet(t)
	f.startMinion("m1")
	running := f.submit(request("m1", "cmd.shell", fmt.Sprintf("until test -e %s; do sleep 0.05; done; echo kept", f.path("go"))))
	f.await("it runs", func() bool { return f.outcome(running.JID, "m1") == job.Running })
	server.Kill()
	f.write("go", "")
	for range 2 {
		if _, err := f.Start(t.Context(), request("m1", "cmd.run", "touch "+f.path("ran"))); err == nil || !strings.Contains(err.Error(), "no job was started: the job store is not working") {
			t.Errorf("starting a job gave %v", err)
		}
		f.restart()
	}
	storetest.Must(t, server.Revive())
	wantReason(t, f.results(running)["m1"], job.Succeeded, "kept")
	if _, err := os.Stat(f.path("ran")); err == nil {
		t.Error("a job that was refused ran")
	}
}

func TestARefusedJobNeverRunsThoughItsWriteLanded(t *testing.T) {
	f, server := newRedisFleet(t)
	f.startMinion("m1")
	wanted := request("m1", "cmd.run", "touch "+f.path("ran"))
	wanted.WaitOffline = time.Hour
	var refused job.Started
	_, err := f.Start(job.Foretelling(t.Context(), func(jid string) error {
		refused.JID = jid
		server.Kill()
		return nil
	}), wanted)
	storetest.Must(t, errors.Join(f.master.Close(), server.Revive()))
	if err == nil || !strings.Contains(err.Error(), "no job was started") {
		t.Errorf("starting a job gave %v", err)
	}
	storetest.Eventually(t, time.Minute, func() error {
		open, err := store.Choose(f.settings)
		storetest.Must(t, err)
		opened, err := open(t.Context())
		if err != nil {
			return err
		}
		defer opened.Close()
		return opened.Create(t.Context(), &job.Job{JID: refused.JID, Request: wanted}, []string{"m1"})
	})
	f.start()
	wantReason(t, f.results(refused)["m1"], job.NotStarted, "The job store failed")
	if _, err := os.Stat(f.path("ran")); err == nil {
		t.Error("a job that was refused ran")
	}
}

func TestAskingAgainJoinsOnlyTheSameJob(t *testing.T) {
	f := newFleet(t)
	f.startMinion("m1")
	wanted := request("m1", "cmd.shell", "echo >>"+f.path("starts"))
	wanted.Again = job.JIDAt(time.Now())
	for range 3 {
		started := f.submit(wanted)
		if ended := f.results(started)["m1"]; started.JID != wanted.Again || len(started.Minions) != 1 || ended.Outcome() != job.Succeeded {
			t.Errorf("asking gave %v, and then %v", started, ended)
		}
	}
	if starts, _ := os.ReadFile(f.path("starts")); len(starts) != 1 {
		t.Errorf("it started %d times", len(starts))
	}
	if _, err := f.master.As(acl.User{Name: "other", Admin: true}).Start(t.Context(), wanted); !strings.Contains(fmt.Sprint(err), "another job") {
		t.Errorf("another user's asking gave %v", err)
	}
	for jid, want := range map[string]string{
		wanted.Again:                          "another job has the id",
		job.JIDAt(time.Now().Add(time.Hour)):  "lately",
		job.JIDAt(time.Now().Add(-time.Hour)): "lately",
		"../../x":                             "lately",
	} {
		other := request("m1", "test.ping")
		other.Again = jid
		if _, err := f.Start(t.Context(), other); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("asking for %s gave %v", jid, err)
		}
	}
}

func TestAskingAgainJoinsAJobWhoseTargetNoLongerMatches(t *testing.T) {
	f := newFleet(t)
	f.join("m1", newKey())
	wanted := request("m*", "test.ping")
	wanted.Again = f.submit(wanted).JID
	f.move("m1", keys.Accepted, "")
	if started, err := f.Start(t.Context(), wanted); err != nil || started.JID != wanted.Again || fmt.Sprint(started.Minions) != "[m1]" {
		t.Errorf("asking gave %v, %v", started, err)
	}
}

func TestAskingAgainDoesNotStoreAJobThatMayHaveBeenPruned(t *testing.T) {
	f := newFleet(t, "keep_jobs_seconds", 10)
	f.join("m1", newKey())
	wanted := request("m1", "test.ping")
	wanted.Again = job.JIDAt(time.Now().Add(-time.Minute))
	if started, err := f.Start(t.Context(), wanted); !strings.Contains(fmt.Sprint(err), "keep_jobs_seconds") {
		t.Errorf("asking gave %v, %v", started, err)
	}
}

// A caller whose link to a lead breaks looks the runner up, and starts another if there is none.
func TestARunnerThatIsBeingRecordedIsNotMissing(t *testing.T) {
	f := newFleet(t)
	var early error
	look := func(ctx context.Context, jid string) error {
		_, err := f.Inspect(ctx, operator.Look{JID: jid}, func(operator.Sighting) error { return nil })
		return err
	}
	jid, _, err := f.Runner(job.Foretelling(t.Context(), func(jid string) error {
		brief, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		defer cancel()
		early = look(brief, jid)
		return nil
	}), job.Call{Function: "fileserver.update"}, false)
	storetest.Must(t, errors.Join(err, look(t.Context(), jid)))
	if !errors.Is(early, context.DeadlineExceeded) {
		t.Errorf("looking it up before it was stored gave %v, and should have waited", early)
	}
}

func TestALateRefusalLeavesAJobThatWasAskedForAgain(t *testing.T) {
	f, server := newRedisFleet(t)
	m1 := f.join("m1", newKey())
	wanted := request("m1", "cmd.run", "true")
	wanted.WaitOffline = time.Hour
	again := wanted
	_, err := f.Start(job.Foretelling(t.Context(), func(jid string) error {
		again.Again = jid
		f.submit(again)
		server.Kill()
		return nil
	}), wanted)
	storetest.Must(t, server.Revive())
	if err == nil || strings.Contains(err.Error(), "no job was started") {
		t.Errorf("the first request gave %v", err)
	}
	storetest.Eventually(t, time.Minute, func() error {
		_, err := wire.Return.Call(t.Context(), m1.Link, result(again.Again, "a", "done"))
		return err
	})
	wantReason(t, f.results(job.Started{JID: again.Again})["m1"], job.Succeeded, "done")
}
