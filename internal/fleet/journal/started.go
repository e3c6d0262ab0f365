package journal

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"sync"

	"brine/internal/host/safefile"
)

const (
	// remembered is how many jobs are remembered, at least.
	remembered = 5000
	startedTop = "brine started 1\n"
)

// Started is a file that lists the last jobs that a daemon began, one jid a line. A job store grants each only once,
// unless it forgets, as one does that is restored from a backup or that fails over to a replica.
type Started struct {
	Path  string
	mutex sync.Mutex
}

// Add notes a job, and reports whether it was there already. It need not wait for the disk: a job's claim guards against a crash.
func (s *Started) Add(jid string) (repeated bool, err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	line := []byte(jid + "\n")
	listed, err := os.ReadFile(s.Path)
	switch {
	case bytes.Contains(listed, line):
		return true, nil
	case errors.Is(err, fs.ErrNotExist):
		line = append([]byte(startedTop), line...)
	case len(listed) > 2*remembered*len(line):
		kept := listed[len(listed)-remembered*len(line):]
		return false, safefile.Write(s.Path, bytes.Join([][]byte{[]byte(startedTop), kept, line}, nil), 0o600)
	}
	file, err := os.OpenFile(s.Path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return false, err
	}
	_, err = file.Write(line)
	return false, errors.Join(err, file.Close())
}
