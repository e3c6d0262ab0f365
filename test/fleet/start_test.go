//go:build linux

package fleet

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"brine/internal/job"
	"brine/internal/lang/value"
	"brine/internal/store/storetest"
)

// onNaming returns a context that does harm once, between a master's naming a job and its storing it.
func onNaming(t *testing.T, harm func()) context.Context {
	harm = sync.OnceFunc(harm)
	return job.Foretelling(t.Context(), func(string) error {
		harm()
		return nil
	})
}

func TestAJobRunsOnceThoughItsMasterDiesAsItStarts(t *testing.T) {
	runOnce := func(t *testing.T, through *master, id string, harm func()) {
		mark := filepath.Join(t.TempDir(), "starts")
		_, err := through.run(onNaming(t, harm), id, shell("echo >>%s", mark))
		if starts, _ := os.ReadFile(mark); err != nil || len(starts) != 1 {
			t.Errorf("it started %d times: %v", len(starts), err)
		}
	}
	t.Run("alone", func(t *testing.T) {
		t.Parallel()
		alone := startMaster(t, t.TempDir(), value.DictOf("timeout", 60))
		alone.startMinion(t, "m1", t.TempDir(), alone.port)
		runOnce(t, alone, "m1", func() { killing(alone.Process)()() })
	})
	t.Run("the lead, and then the master that was asked", func(t *testing.T) {
		s := newEstate(t, "timeout", 60)
		runOnce(t, s.cluster[1], "m2", func() { killing(s.cluster[0].Process)()() })
		runOnce(t, s.cluster[0], "m2", func() { killing(s.cluster[0].Process)()() })
	})
}

func TestARunnerOutlastsALeadThatDiesAsItStarts(t *testing.T) {
	s := newEstate(t)
	command := "echo >>" + filepath.Join(s.marks, "runner.master")
	_, err := s.cluster[1].runner(onNaming(t, s.cluster[0].Kill), "salt.cmd", "cmd.shell", command)
	storetest.Must(t, err)
	if s.starts("runner") != 1 {
		t.Errorf("it started %d times", s.starts("runner"))
	}
}
