package operator

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"brine/internal/fleet/acl"
	"brine/internal/fleet/events"
	"brine/internal/host/account"
	"brine/internal/job"
)

// Anyone on the machine can connect, so what a user who is not an admin can hold is bounded.
const (
	maxConnectionsPerUser = 64
	maxUserRequest        = 4 << 20
	requestTime           = 30 * time.Second
)

// Listen makes the socket. The caller must hold the master's lock, since this removes an earlier master's socket.
func Listen(path string) (*net.UnixListener, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	_ = os.Remove(path)
	listener, err := viaShortPath(path, func(path string) (*net.UnixListener, error) {
		return net.ListenUnix("unix", &net.UnixAddr{Name: path, Net: "unix"})
	})
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false)
	return listener, os.Chmod(path, 0o666)
}

type server struct {
	as    func(acl.User) Service
	mutex sync.Mutex
	open  map[int]int
}

// Serve answers operators until ctx ends. as gives the Service for a user.
func Serve(ctx context.Context, listener *net.UnixListener, as func(acl.User) Service) {
	defer context.AfterFunc(ctx, func() { listener.Close() })()
	shared := &server{as: as, open: map[int]int{}}
	var serving sync.WaitGroup
	for ctx.Err() == nil {
		conn, err := listener.AcceptUnix()
		if err != nil {
			time.Sleep(10 * time.Millisecond) // Most likely there are no files to spare.
			continue
		}
		serving.Go(func() {
			defer conn.Close()
			defer context.AfterFunc(ctx, func() { conn.Close() })()
			answer, err := shared.serve(ctx, conn)
			// A master that is stopping says nothing, so that a follower waits for the next.
			if ctx.Err() != nil {
				return
			}
			if answer.Done = true; err != nil {
				answer.Error, answer.NoMatch = err.Error(), errors.Is(err, job.ErrNoMatch)
				answer.Denied, answer.NotFound = errors.Is(err, acl.ErrDenied), errors.Is(err, job.ErrNotFound)
			}
			_ = write(conn, answer) // The caller may have left.
		})
	}
	serving.Wait()
}

func (s *server) count(uid, change int) int {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.open[uid] += change
	return s.open[uid]
}

func (s *server) serve(ctx context.Context, conn *net.UnixConn) (_ reply, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a fault in Brine, please report it: %v", cause)
		}
	}()
	uid, err := peerUID(conn)
	if err != nil {
		return reply{}, err
	}
	user, limit := acl.User{Name: strconv.Itoa(uid), Admin: uid == 0 || uid == os.Geteuid()}, maxRequest
	if !user.Admin {
		defer s.count(uid, -1)
		if limit = maxUserRequest; s.count(uid, 1) > maxConnectionsPerUser {
			return reply{}, fmt.Errorf("one user may have %d requests open at once", maxConnectionsPerUser)
		}
	}
	if found, err := new(account.Directory).User(ctx, user.Name); err == nil {
		user.Name = found.Name
	}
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
	if user.Sudoer = asked.Sudoer; asked.For != nil {
		if !user.Admin {
			return reply{}, fmt.Errorf("%w: only root and the master's user may act for someone else", acl.ErrDenied)
		}
		user = asked.For.user()
	}
	if asked.Ask == askUpload {
		hash, err := s.as(user).Upload(ctx, &chunks{from: from})
		return reply{Hash: hash}, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		_, _ = from.ReadByte() // Returns when the caller leaves.
		cancel()
	}()
	return answer(ctx, s.as(user), asked, conn)
}

func answer(ctx context.Context, service Service, asked request, to io.Writer) (last reply, err error) {
	switch asked.Ask {
	case askStart:
		last.Started, err = service.Start(ctx, asked.Job)
	case askFollow:
		err = service.Follow(ctx, asked.JID, func(target job.Target) error { return write(to, reply{Target: target}) })
	case askCancel:
		last.Started.Minions, err = service.Cancel(ctx, asked.JID)
	case askRunner:
		ctx = job.Foretelling(ctx, func(jid string) error { return write(to, reply{Started: job.Started{JID: jid}}) })
		last.Started.JID, last.Return, err = service.Runner(ctx, asked.Runner, asked.Async)
	case askEvents:
		ctx = events.OnListening(ctx, func() error { return write(to, reply{Listening: true}) })
		err = service.Events(ctx, asked.Tags, func(event events.Event) error { return write(to, reply{Event: event}) })
	case askKeys:
		last.Keys, err = service.Keys(ctx)
	case askMoveKeys:
		last.Keys, err = service.MoveKeys(ctx, asked.Keys, asked.To)
	case askJobs:
		last.Jobs, err = service.Jobs(ctx, asked.Search)
	case askInspect:
		last.Record, err = service.Inspect(ctx, asked.Look, func(seen Sighting) error { return write(to, reply{Target: seen.Target, Progress: seen.Progress}) })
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
}

func (c *chunks) Read(into []byte) (count int, err error) {
	if len(c.unread) == 0 {
		if c.unread, err = read[[]byte](c.from, maxUserRequest); err != nil {
			return 0, io.ErrUnexpectedEOF
		}
		if len(c.unread) == 0 {
			return 0, io.EOF
		}
	}
	count = copy(into, c.unread)
	c.unread = c.unread[count:]
	return count, nil
}

func peerUID(conn *net.UnixConn) (uid int, err error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return 0, err
	}
	controlErr := raw.Control(func(socket uintptr) { uid, err = socketUID(int(socket)) })
	return uid, errors.Join(controlErr, err)
}
