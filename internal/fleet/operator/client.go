package operator

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"time"

	"brine/internal/fleet/acl"
	"brine/internal/fleet/events"
	"brine/internal/fleet/keys"
	"brine/internal/job"
	"brine/internal/lang/value"
)

// ErrNoMaster means that nothing listens on the socket, so nothing was asked.
var ErrNoMaster = errors.New("the master is not running")

// ErrLost means that the master may have acted on the request.
var ErrLost = errors.New("the master stopped before it answered")

// A follower waits this long for a master that has stopped to come back.
const resumeTime = 10 * time.Minute

const resumeRunner = "state.resume"

// Client implements Service over the socket.
type Client struct {
	// Sockets are tried in order.
	Sockets []string
	// Patience is how long to wait for a master that may be starting.
	Patience time.Duration
	Log      *slog.Logger
	// Lead, if set, connects to a cluster's lead, in place of the sockets. Another soon takes the place of one that is lost.
	Lead func(context.Context) (net.Conn, error)

	principal *Principal
}

func (c *Client) dial(ctx context.Context) (net.Conn, error) {
	connect := c.Lead
	if connect == nil {
		connect = c.dialSockets
	}
	for start := time.Now(); ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		if conn, err := connect(ctx); err == nil || errors.Is(err, os.ErrPermission) || time.Since(start) >= c.Patience {
			return conn, err
		}
	}
	return nil, context.Cause(ctx)
}

func (c *Client) dialSockets(context.Context) (net.Conn, error) {
	for _, path := range c.Sockets {
		conn, err := viaShortPath(path, func(path string) (net.Conn, error) { return net.Dial("unix", path) })
		if err == nil || errors.Is(err, os.ErrPermission) {
			return conn, err
		}
	}
	return nil, fmt.Errorf("%w: nothing listens on %s; start it with `brine master`", ErrNoMaster, c.Sockets[0])
}

// ask sends a request and its content, if any, passes each reply but the last to each, and returns the last.
func (c *Client) ask(ctx context.Context, asked request, content io.Reader, each func(reply) error) (reply, error) {
	conn, err := c.dial(ctx)
	if err != nil {
		return reply{}, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	asked.Protocol, asked.Sudoer, asked.For = protocol, os.Getenv("SUDO_USER"), c.principal
	// If the master stops reading, its reply says why.
	if err = write(conn, asked); err == nil && content != nil {
		err = sendChunks(conn, content)
	}
	if _, refused := errors.AsType[*net.OpError](err); err != nil && !refused && !errors.Is(err, io.ErrClosedPipe) {
		return reply{}, err
	}
	for from := bufio.NewReaderSize(conn, 64<<10); ; {
		switch got, err := read[reply](from, maxReply); {
		case ctx.Err() != nil:
			return reply{}, context.Cause(ctx)
		case err != nil:
			return reply{}, ErrLost
		case got.NoMatch:
			return got, job.ErrNoMatch
		case got.Error != "":
			return got, got.failure()
		case got.Done:
			return got, nil
		default:
			if err := each(got); err != nil {
				return reply{}, err
			}
		}
	}
}

func sendChunks(to io.Writer, content io.Reader) error {
	for chunk := make([]byte, 256<<10); ; {
		count, err := io.ReadFull(content, chunk)
		if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
			return err
		}
		if err := write(to, chunk[:count]); err != nil || count == 0 {
			return err
		}
	}
}

// askToStart is ask for what makes a job. It gives the job's id, which the master tells before it stores the job, with an error too.
func (c *Client) askToStart(ctx context.Context, asked request) (reply, error) {
	var foretold string
	got, err := c.ask(ctx, asked, nil, func(early reply) error {
		foretold = cmp.Or(foretold, early.Started.JID)
		return job.Foretell(ctx, early.Started.JID)
	})
	got.Started.JID = cmp.Or(got.Started.JID, foretold)
	return got, err
}

// Start implements job.Client. If the master stops as it stores the job, the next is asked whether it has it.
func (c *Client) Start(ctx context.Context, wanted job.Request) (job.Started, error) {
	got, err := c.askToStart(ctx, request{Ask: askStart, Job: wanted})
	if err == nil {
		return got.Started, nil
	}
	if !errors.Is(err, ErrLost) {
		return job.Started{}, err
	}
	if found := (job.Started{JID: got.Started.JID}); found.JID != "" {
		_, lookErr := c.patient().Inspect(ctx, Look{JID: found.JID}, func(seen Sighting) error {
			found.Minions = append(found.Minions, seen.Target.Minion)
			return nil
		})
		if lookErr == nil {
			return found, nil
		}
	}
	return job.Started{}, fmt.Errorf("%w; the job may have been stored, so look in jobs.list_jobs before running it again", err)
}

// patient returns a client that waits for the next master, after one has stopped.
func (c *Client) patient() *Client {
	c.Log.Warn("the master has stopped; jobs go on, and this waits for the master to come back")
	time.Sleep(100 * time.Millisecond)
	waiting := *c
	waiting.Patience = resumeTime
	return &waiting
}

// Follow implements job.Client. If the master stops, it waits for the next, and goes on from the store.
func (c *Client) Follow(ctx context.Context, jid string, each func(job.Target) error) error {
	each = job.Once(each)
	return c.askAcrossRestarts(ctx, request{Ask: askFollow, JID: jid}, func(got reply) error { return each(got.Target) })
}

func (c *Client) askAcrossRestarts(ctx context.Context, asked request, each func(reply) error) error {
	for asking := c; ; asking = c.patient() {
		if _, err := asking.ask(ctx, asked, nil, each); !errors.Is(err, ErrLost) {
			return err
		}
	}
}

// Cancel implements Service.
func (c *Client) Cancel(ctx context.Context, jid string) ([]string, error) {
	got, err := c.ask(ctx, request{Ask: askCancel, JID: jid}, nil, nil)
	return got.Started.Minions, err
}

// Runner implements Service. It gives the jid with an error too, if the runner was recorded.
func (c *Client) Runner(ctx context.Context, runner job.Call, async bool) (string, job.Return, error) {
	got, err := c.askToStart(ctx, request{Ask: askRunner, Runner: runner, Async: async})
	jid := got.Started.JID
	if !errors.Is(err, ErrLost) || jid == "" {
		return jid, got.Return, err
	}
	if c.Lead != nil && !async {
		resumed, resumeErr := c.resume(ctx, jid, runner)
		if !errors.Is(resumeErr, acl.ErrDenied) {
			return jid, resumed, resumeErr
		}
	}
	return jid, job.Return{}, fmt.Errorf("%w; when it is back, `brine run %s %s` goes on with an orchestration", err, resumeRunner, jid)
}

// resume has the next lead go on with a runner that was interrupted.
func (c *Client) resume(ctx context.Context, jid string, runner job.Call) (job.Return, error) {
	if runner.Function != resumeRunner {
		runner = job.Call{Function: resumeRunner, Args: []value.Value{jid}}
	}
	for {
		got, err := c.patient().ask(ctx, request{Ask: askRunner, Runner: runner}, nil, func(reply) error { return nil })
		if !errors.Is(err, ErrLost) {
			return got.Return, err
		}
	}
}

// Events implements Service. If the master stops, it waits for the next.
func (c *Client) Events(ctx context.Context, pattern string, each func(events.Event) error) error {
	return c.askAcrossRestarts(ctx, request{Ask: askEvents, Tags: pattern}, func(got reply) error {
		if got.Listening {
			return events.Listening(ctx)
		}
		return each(got.Event)
	})
}

// Keys implements Service.
func (c *Client) Keys(ctx context.Context) ([]keys.Key, error) {
	got, err := c.ask(ctx, request{Ask: askKeys}, nil, nil)
	return got.Keys, err
}

// MoveKeys implements Service.
func (c *Client) MoveKeys(ctx context.Context, seen []keys.Key, to keys.Status) ([]keys.Key, error) {
	got, err := c.ask(ctx, request{Ask: askMoveKeys, Keys: seen, To: to}, nil, nil)
	return got.Keys, err
}

// Upload implements Service.
func (c *Client) Upload(ctx context.Context, content io.Reader) (string, error) {
	got, err := c.ask(ctx, request{Ask: askUpload}, content, nil)
	return got.Hash, err
}
