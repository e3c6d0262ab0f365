package operator

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"brine/internal/fleet/events"
	"brine/internal/job"
)

const requestTime = 30 * time.Second

// Answer serves the one request of a connection whose user is known already, and closes it.
func Answer(ctx context.Context, conn net.Conn, service Service) {
	converse(ctx, conn, func(to *replies) (reply, error) {
		return answer(ctx, conn, to, maxRequest, func(request) (Service, error) { return service, nil })
	})
}

// converse sends the last reply, which serve gives.
func converse(ctx context.Context, conn net.Conn, serve func(*replies) (reply, error)) {
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	to := newReplies(conn)
	last, err := func() (_ reply, err error) {
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("a fault in Brine, please report it: %v", cause)
			}
		}()
		return serve(to)
	}()
	// A master that is stopping says nothing, so that a follower waits for the next.
	if ctx.Err() != nil {
		return
	}
	last.Done = true
	if err != nil {
		last.fail(err)
	}
	_ = to.sendNow(last) // The caller may have left.
}

// answer reads a request of up to limit bytes, and puts it to the service that choose gives for it.
func answer(ctx context.Context, conn net.Conn, to *replies, limit int, choose func(request) (Service, error)) (reply, error) {
	from := bufio.NewReader(conn)
	_ = conn.SetReadDeadline(time.Now().Add(requestTime))
	asked, err := read[request](from, limit)
	if err != nil {
		return reply{}, err
	}
	_ = conn.SetReadDeadline(time.Time{})
	if asked.Protocol != protocol {
		return reply{}, errors.New("the master is of another release than this command; restart it")
	}
	service, err := choose(asked)
	if err != nil {
		return reply{}, err
	}
	if asked.Ask == askUpload {
		hash, err := service.Upload(ctx, &chunks{from: from})
		return reply{Hash: hash}, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	hearing := make(chan struct{}, 1)
	go func() {
		defer cancel()
		// The read fails when the caller leaves.
		for _, err := from.ReadByte(); err == nil && ctx.Err() == nil; _, err = from.ReadByte() {
			select {
			case hearing <- struct{}{}:
			case <-ctx.Done():
			}
		}
	}()
	return dispatch(ctx, service, asked, to, hearing)
}

// foretell tells the caller a job's id, and waits until they have it.
func foretell(ctx context.Context, to *replies, jid string, hearing <-chan struct{}) error {
	if err := to.sendNow(reply{Started: job.Started{JID: jid}}); err != nil {
		return err
	}
	select {
	case <-hearing:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func dispatch(ctx context.Context, service Service, asked request, to *replies, hearing <-chan struct{}) (last reply, err error) {
	foretelling := job.Foretelling(ctx, func(jid string) error { return foretell(ctx, to, jid, hearing) })
	switch asked.Ask {
	case askStart:
		last.Started, err = service.Start(foretelling, asked.Job)
	case askFollow:
		err = service.Follow(ctx, asked.JID, func(target job.Target) error { return sendSoon(to, Sighting{Target: target}) })
	case askCancel:
		last.Started.Minions, err = service.Cancel(ctx, asked.JID)
	case askRunner:
		last.Started.JID, last.Return, err = service.Runner(foretelling, asked.Runner, asked.Async)
	case askEvents:
		ctx = events.OnListening(ctx, func() error { return to.sendNow(reply{Listening: true}) })
		err = service.Events(ctx, asked.Tags, func(event events.Event) error { return sendSoon(to, reply{Event: event}) })
	case askKeys:
		last.Keys, err = service.Keys(ctx)
	case askMoveKeys:
		last.Keys, err = service.MoveKeys(ctx, asked.Keys, asked.To)
	case askJobs:
		last.Jobs, err = service.Jobs(ctx, asked.Search)
	case askInspect:
		last.Record, err = service.Inspect(ctx, asked.Look, func(seen Sighting) error { return sendSoon(to, seen) })
	case askHook:
		err = service.Hook(ctx, asked.Tags, asked.Data)
	default:
		err = fmt.Errorf("the master does not know the request %.40q; restart it if Brine was upgraded", asked.Ask)
	}
	return last, err
}

// chunks reads an upload. One that is cut short is an error, and not a shorter file.
type chunks struct {
	from   *bufio.Reader
	unread []byte
	ended  bool
}

func (c *chunks) Read(into []byte) (count int, err error) {
	if len(c.unread) == 0 && !c.ended {
		if c.unread, err = read[[]byte](c.from, maxUserRequest); err != nil {
			return 0, errors.New("the upload was cut short")
		}
		c.ended = len(c.unread) == 0
	}
	if c.ended {
		return 0, io.EOF
	}
	count = copy(into, c.unread)
	c.unread = c.unread[count:]
	return count, nil
}
