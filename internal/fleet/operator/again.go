package operator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"brine/internal/fleet/acl"
	"brine/internal/job"
	"brine/internal/lang/value"
)

// This is how a request outlasts the master that it was put to.

const (
	// A command whose job may be running waits this long for a master that has stopped to come back.
	resumeTime = 10 * time.Minute
	// maxTries ends the repeats of a request, which may be what is stopping the master.
	maxTries = 4
	// restartPause lets a master that is stopping let go of its socket.
	restartPause = 100 * time.Millisecond

	resumeRunner = "state.resume"
)

// patient returns a client that waits for the next master, after one has stopped.
func (c *Client) patient() *Client {
	c.Log.Warn("the master has stopped; jobs go on, and this waits for the master to come back")
	time.Sleep(restartPause)
	waiting := *c
	waiting.Patience = resumeTime
	return &waiting
}

// askAcrossRestarts is ask for a stream, which goes on with each next master.
func (c *Client) askAcrossRestarts(ctx context.Context, asked request, each func(reply) error) (reply, error) {
	for asking := c; ; asking = c.patient() {
		if got, err := asking.ask(ctx, asked, nil, each); !errors.Is(err, ErrLost) {
			return got, err
		}
	}
}

// inquire is ask for what changes nothing, and so can be asked again of the next master.
func (c *Client) inquire(ctx context.Context, asked request, each func(reply) error) (reply, error) {
	for try := 1; ; try++ {
		got, err := c.ask(ctx, asked, nil, each)
		if !errors.Is(err, ErrLost) || try == maxTries {
			return got, err
		}
		time.Sleep(restartPause)
	}
}

// askToStart is ask for what may make a job. A master stores none until its caller has heard the id, so if the master
// is lost before then, the next is asked. Afterwards, the id comes with an error too.
func (c *Client) askToStart(ctx context.Context, asked request) (reply, error) {
	for try := 1; ; try++ {
		var foretold string
		got, err := c.ask(ctx, asked, nil, func(early reply) error {
			foretold = early.Started.JID
			return job.Foretell(ctx, foretold)
		})
		got.Started.JID = cmp.Or(got.Started.JID, foretold)
		if !errors.Is(err, ErrLost) || foretold != "" || try == maxTries {
			return got, err
		}
		time.Sleep(restartPause)
	}
}

// Start implements job.Client. If the master stops as it stores the job, the next is asked for the job by that id.
func (c *Client) Start(ctx context.Context, wanted job.Request) (job.Started, error) {
	got, err := c.askToStart(ctx, request{Ask: askStart, Job: wanted})
	switch {
	case err == nil:
		return got.Started, nil
	case !errors.Is(err, ErrLost) || got.Started.JID == "":
		return job.Started{}, err
	}
	wanted.Again = got.Started.JID
	got, err = c.patient().inquire(ctx, request{Ask: askStart, Job: wanted}, nil)
	if err != nil {
		return job.Started{}, lost("the master stopped as it stored the job %s, so look that up before running it again: %v", wanted.Again, err)
	}
	return got.Started, nil
}

// lost is ErrLost in other words. It wraps no cause, since one such as ErrNoMaster or job.ErrNoMatch says that nothing was started.
func lost(format string, args ...any) error {
	return refusal{fmt.Sprintf(format, args...), ErrLost}
}

// Follow implements job.Client. If the master stops, or has stopped since the job started, it waits for the next, and goes on from the store.
func (c *Client) Follow(ctx context.Context, jid string, each func(job.Target) error) error {
	each = job.Once(each)
	asked := request{Ask: askFollow, JID: jid}
	pass := func(got reply) error { return each(got.Target) }
	_, err := c.ask(ctx, asked, nil, pass)
	if errors.Is(err, ErrLost) || errors.Is(err, ErrNoMaster) {
		_, err = c.patient().askAcrossRestarts(ctx, asked, pass)
	}
	if errors.Is(err, ErrNoMaster) {
		return lost("the master has not come back: %v", err)
	}
	return err
}

// Runner implements Service. It gives the jid with an error too, if the runner may have been recorded.
func (c *Client) Runner(ctx context.Context, runner job.Call, async bool) (string, job.Return, error) {
	got, err := c.askToStart(ctx, request{Ask: askRunner, Runner: runner, Async: async})
	jid := got.Started.JID
	if !errors.Is(err, ErrLost) || jid == "" {
		return jid, got.Return, err
	}
	if c.Lead == nil {
		return jid, job.Return{}, fmt.Errorf("%w; when it is back, `brine run %s %s` goes on with an orchestration", err, resumeRunner, jid)
	}
	// A lead that has been replaced writes nothing more, so what the next does not find was never started.
	_, lookErr := c.patient().Inspect(ctx, Look{JID: jid}, func(Sighting) error { return nil })
	if errors.Is(lookErr, job.ErrNotFound) {
		return c.Runner(ctx, runner, async)
	}
	if !async {
		resumed, resumeErr := c.resume(ctx, jid, runner)
		if !errors.Is(resumeErr, acl.ErrDenied) {
			return jid, resumed, resumeErr
		}
	}
	return jid, job.Return{}, err
}

// resume has the next lead go on with a runner that was interrupted.
func (c *Client) resume(ctx context.Context, jid string, runner job.Call) (job.Return, error) {
	if runner.Function != resumeRunner {
		runner = job.Call{Function: resumeRunner, Args: []value.Value{jid}}
	}
	got, err := c.askAcrossRestarts(ctx, request{Ask: askRunner, Runner: runner}, func(reply) error { return nil })
	return got.Return, err
}
