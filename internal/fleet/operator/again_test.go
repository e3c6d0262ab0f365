//go:build linux

package operator

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"path/filepath"
	"strings"
	"testing"

	"brine/internal/fleet/acl"
	"brine/internal/job"
	"brine/internal/store/storetest"
)

const foretoldJID = "20270316190000000000"

// forgetful is lost once it has named a job, and then gives an error to whoever asks for that job again.
type forgetful struct {
	Service
	again error
}

func (f forgetful) Start(ctx context.Context, wanted job.Request) (job.Started, error) {
	if wanted.Again != "" {
		return job.Started{}, f.again
	}
	return job.Started{}, errors.Join(job.Foretell(ctx, foretoldJID), ErrLost)
}

func clientOf(service Service) *Client {
	return &Client{Log: slog.New(slog.DiscardHandler), Lead: func(ctx context.Context) (net.Conn, error) {
		near, far := net.Pipe()
		go Answer(ctx, far, service)
		return near, nil
	}}
}

func TestAJobThatMayBeStoredNeverPassesForOneThatIsNot(t *testing.T) {
	for _, cause := range []error{job.ErrNoMatch, acl.ErrDenied} {
		direct := clientOf(forgetful{again: cause})
		for name, client := range map[string]*Client{"directly": direct, "through another master": clientOf(direct)} {
			_, err := client.Start(t.Context(), job.Request{})
			if !errors.Is(err, ErrLost) || errors.Is(err, cause) || !strings.Contains(err.Error(), foretoldJID) {
				t.Errorf("asking %s gave %v, which should name the job and not match %q", name, err, cause)
			}
		}
	}
}

// finished has one job, which has ended.
type finished struct {
	Service
}

func (finished) Follow(_ context.Context, _ string, each func(job.Target) error) error {
	return each(job.Target{Minion: "m1", State: job.StateNotStarted})
}

// onWrite is a log's output that acts on each message.
type onWrite func()

func (act onWrite) Write(message []byte) (int, error) {
	act()
	return len(message), nil
}

func TestFollowingWaitsForAMasterThatStoppedJustBefore(t *testing.T) {
	socket := filepath.Join(t.TempDir(), "master.sock")
	comeBack := onWrite(func() {
		listener, err := Listen(socket)
		storetest.Must(t, err)
		go Serve(t.Context(), listener, func(acl.User) Service { return finished{} })
	})
	client := &Client{Sockets: []string{socket}, Log: slog.New(slog.NewTextHandler(comeBack, nil))}
	if targets, err := job.Collect(t.Context(), client, foretoldJID); err != nil || len(targets) != 1 {
		t.Errorf("following gave %v, %v", targets, err)
	}
}
