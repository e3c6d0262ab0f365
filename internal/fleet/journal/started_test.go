package journal

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

func TestStartedRemembersTheLatestJobs(t *testing.T) {
	started := &Started{Path: filepath.Join(t.TempDir(), "started")}
	const count = 2*remembered + 10
	jid := func(number int) string { return fmt.Sprintf("%020d", number) }
	for number := range count {
		if repeated, err := started.Add(jid(number)); repeated || err != nil {
			t.Fatalf("the job %d is taken for a repeat: %v", number, err)
		}
	}
	for _, number := range []int{count - remembered, count - 11, count - 1} {
		if repeated, _ := started.Add(jid(number)); !repeated {
			t.Errorf("the job %d is forgotten", number)
		}
	}
	if text, _ := os.ReadFile(started.Path); len(text) > 22*remembered {
		t.Errorf("the file has grown to %d bytes", len(text))
	}
}
