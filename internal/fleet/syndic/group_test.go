package syndic

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"os"
	"testing"
	"time"

	"brine/internal/fleet/bus"
	"brine/internal/fleet/operator"
	"brine/internal/fleet/wire"
	"brine/internal/job"
)

// stuck is a master below that has no jobs, and that names a new one and then never answers.
type stuck struct {
	operator.Service
	named func()
}

func (s stuck) Start(ctx context.Context, _ job.Request) (job.Started, error) {
	err := job.Foretell(ctx, job.JIDAt(time.Now()))
	s.named()
	<-ctx.Done()
	return job.Started{}, err
}

func (stuck) Follow(context.Context, string, func(job.Target) error) error {
	return job.ErrNotFound
}

// newSyndic has a master above that takes every request, and counts them in asked.
func newSyndic(ctx context.Context, t *testing.T, below operator.Service, asked *int) *syndic {
	log := slog.New(slog.DiscardHandler)
	connect := func(context.Context) (net.Conn, error) {
		near, far := net.Pipe()
		go operator.Answer(t.Context(), far, below)
		return near, nil
	}
	above := func(context.Context, func(*bus.Link) error) error {
		*asked++
		return nil
	}
	return &syndic{ctx: ctx, log: log, folder: t.TempDir(), above: above, below: &operator.Client{Log: log, Lead: connect}}
}

func TestStoppingDoesNotWaitForAMasterBelowThatIsStuck(t *testing.T) {
	t.Parallel()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	kept := &group{}
	err := newSyndic(ctx, t, stuck{named: stop}, new(int)).startBelow(kept, job.Request{})
	if !errors.Is(err, operator.ErrLost) || kept.Below == "" {
		t.Errorf("starting the job %q gave %v, which should leave it open whether it was stored", kept.Below, err)
	}
}

func TestAGroupEndsIfTheMasterBelowLacksItsJob(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	relayed := 0
	relay := newSyndic(ctx, t, stuck{}, &relayed)
	kept := &group{Group: wire.Group{Minions: []string{"m1", "m2"}}, Below: job.JIDAt(time.Now().Add(-time.Hour))}
	err := errors.Join(relay.save(kept), relay.follow(kept))
	if left, _ := os.ReadDir(relay.folder); err != nil || relayed < 2 || len(left) > 0 {
		t.Errorf("%d outcomes went up, and %d files are left: %v", relayed, len(left), err)
	}
}
