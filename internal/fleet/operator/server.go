package operator

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"brine/internal/fleet/acl"
	"brine/internal/host/account"
)

// Anyone on the machine can connect, so what a user who is not an admin can hold is bounded.
const (
	maxConnectionsPerUser = 64
	maxUserRequest        = 4 << 20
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
			converse(ctx, conn, func(to *replies) (reply, error) { return shared.serve(ctx, conn, to) })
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

func (s *server) serve(ctx context.Context, conn *net.UnixConn, to *replies) (reply, error) {
	uid, err := peerUID(conn)
	if err != nil {
		return reply{}, err
	}
	user := acl.User{Name: strconv.Itoa(uid), Admin: uid == 0 || uid == os.Geteuid()}
	limit := maxRequest
	if !user.Admin {
		limit = maxUserRequest
		defer s.count(uid, -1)
		if s.count(uid, 1) > maxConnectionsPerUser {
			return reply{}, fmt.Errorf("one user may have %d requests open at once", maxConnectionsPerUser)
		}
	}
	if found, err := new(account.Directory).User(ctx, user.Name); err == nil {
		user.Name = found.Name
	}
	return answer(ctx, conn, to, limit, func(asked request) (Service, error) {
		user.Sudoer = asked.Sudoer
		if asked.For == nil {
			return s.as(user), nil
		}
		if !user.Admin {
			return nil, fmt.Errorf("%w: only root and the master's user may act for someone else", acl.ErrDenied)
		}
		return s.as(asked.For.user()), nil
	})
}

func peerUID(conn *net.UnixConn) (uid int, err error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return 0, err
	}
	controlErr := raw.Control(func(socket uintptr) { uid, err = socketUID(int(socket)) })
	return uid, errors.Join(controlErr, err)
}
