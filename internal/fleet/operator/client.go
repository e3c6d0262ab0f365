package operator

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"time"

	"brine/internal/fleet/events"
	"brine/internal/fleet/keys"
)

// ErrNoMaster means that nothing listens on the socket, so nothing was asked.
var ErrNoMaster = errors.New("the master is not running")

// ErrLost means that the master may have acted on the request.
var ErrLost = errors.New("the master stopped before it answered")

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
	asked.Protocol = protocol
	asked.Sudoer = os.Getenv("SUDO_USER")
	asked.For = c.principal
	// If the master stops reading, its reply says why.
	if err = write(conn, asked); err == nil && content != nil {
		err = sendChunks(conn, content)
	}
	if _, refused := errors.AsType[*net.OpError](err); err != nil && !refused && !errors.Is(err, io.ErrClosedPipe) {
		return reply{}, err
	}
	return readReplies(ctx, conn, each)
}

func readReplies(ctx context.Context, conn net.Conn, each func(reply) error) (reply, error) {
	from := bufio.NewReaderSize(conn, 64<<10)
	for {
		switch got, err := read[reply](from, maxReply); {
		case ctx.Err() != nil:
			return reply{}, context.Cause(ctx)
		case err != nil:
			return reply{}, ErrLost
		case got.Error != "":
			return got, got.failure()
		case got.Done:
			return got, nil
		default:
			if err := each(got); err != nil {
				return reply{}, err
			}
			if got.Started.JID != "" {
				_, _ = conn.Write([]byte{heard}) // If the master has gone, the next read says so.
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

// Cancel implements Service.
func (c *Client) Cancel(ctx context.Context, jid string) ([]string, error) {
	got, err := c.ask(ctx, request{Ask: askCancel, JID: jid}, nil, nil)
	return got.Started.Minions, err
}

// Events implements Service. If the master stops, it waits for the next.
func (c *Client) Events(ctx context.Context, pattern string, each func(events.Event) error) error {
	_, err := c.askAcrossRestarts(ctx, request{Ask: askEvents, Tags: pattern}, func(got reply) error {
		if got.Listening {
			return events.Listening(ctx)
		}
		return each(got.Event)
	})
	return err
}

// Keys implements Service.
func (c *Client) Keys(ctx context.Context) ([]keys.Key, error) {
	got, err := c.inquire(ctx, request{Ask: askKeys}, nil)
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
