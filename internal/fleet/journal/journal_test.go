//go:build unix

package journal

import (
	"errors"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"brine/internal/fleet/wire"
	"brine/internal/job"
	"brine/internal/store/storetest"
)

const jid = "20270316180005000042"

func begin(t testing.TB, journal Journal) *Entry {
	entry := journal.New(Header{Run: wire.Run{JID: jid, Claim: "claim"}, Calls: job.Calls{{Function: "cmd.run"}}})
	storetest.Must(t, entry.Flush(true))
	return entry
}

// adopt returns what the next process would find, or nil.
func adopt(t testing.TB, journal Journal) *Entry {
	adopted, err := journal.Adopt(func(Header) bool { return true })
	if storetest.Must(t, err); adopted == nil {
		return nil
	}
	adopted[0].Close(false)
	return adopted[0]
}

func TestAnEntryIsItsProcesssUntilThatEnds(t *testing.T) {
	journal := Journal(t.TempDir())
	entry := begin(t, journal)
	if running, _ := journal.Running(); len(running) != 1 || adopt(t, journal) != nil {
		t.Error("a live entry is not listed, or was adopted")
	}
	entry.Close(false)
	if running, _ := journal.Running(); running != nil || adopt(t, journal).Run.Claim != "claim" {
		t.Error("a dead entry is listed, or was not adopted")
	}
}

// The file was written by the first release, and every later one must read it.
func TestOnlyAWholeReturnIsRead(t *testing.T) {
	whole, err := os.ReadFile("testdata/entry-1")
	storetest.Must(t, err)
	journal := Journal(t.TempDir())
	for size := range len(whole) + 1 {
		// After a power cut, the rest of a file may be missing or zero.
		for _, data := range [][]byte{whole[:size], append(whole[:size:size], make([]byte, len(whole)-size)...)} {
			storetest.Must(t, os.WriteFile(journal.entry(jid).path, data, 0o600))
			found := adopt(t, journal)
			if returned := found != nil &&
				found.Return != nil; returned != (size == len(whole)) ||
				returned && found.Return.Result() != (job.Result{Value: "done", Retcode: 3}) {
				t.Fatalf("%d of %d bytes gave %+v", size, len(whole), found)
			}
		}
	}
}

func TestAdoptingEndsOnlyTheJobsOwnCommands(t *testing.T) {
	if boot() == "" {
		t.Skip("this test needs Linux's /proc")
	}
	journal := Journal(t.TempDir())
	entry := begin(t, journal)
	var commands [3]*exec.Cmd
	for i := range commands {
		commands[i] = exec.Command("sleep", "60")
		commands[i].SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		storetest.Must(t, commands[i].Start())
	}
	entry.Started(commands[0].Process.Pid)
	entry.Started(commands[1].Process.Pid)
	entry.Ended(commands[1].Process.Pid)
	reused := newGroup(commands[2].Process.Pid)
	reused.Birth = "1"
	entry.add(record{Started: &reused})
	entry.Close(false)
	adopt(t, journal)
	for i, want := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM, syscall.SIGTERM} {
		_ = commands[i].Process.Signal(syscall.SIGTERM)
		if exit, ok := errors.AsType[*exec.ExitError](commands[i].Wait()); !ok || exit.Sys().(syscall.WaitStatus).Signal() != want {
			t.Errorf("command %d ended with %v", i, exit)
		}
	}
}
