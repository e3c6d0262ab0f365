//go:build linux

package fleet

import (
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"brine/internal/store/storetest"
)

// smallDisk is a tmpfs that a test may fill.
type smallDisk string

func newSmallDisk(t *testing.T, megabytes int) smallDisk {
	if os.Getenv(mountsVariable) == "" {
		storetest.Lacking(t, "root, to mount a tmpfs")
	}
	folder := storetest.Folder(t)
	storetest.Must(t, unix.Mount("tmpfs", folder, "tmpfs", 0, fmt.Sprintf("size=%dm,mode=755", megabytes)))
	t.Cleanup(func() { _ = unix.Unmount(folder, unix.MNT_DETACH) })
	return smallDisk(folder)
}

// fill leaves no room, until the returned function is called.
func (d smallDisk) fill() (empty func()) {
	var status unix.Statfs_t
	if unix.Statfs(string(d), &status) != nil || status.Type != unix.TMPFS_MAGIC {
		panic("only a tmpfs may be filled")
	}
	path := filepath.Join(string(d), "ballast")
	if ballast, err := os.Create(path); err == nil {
		for block := make([]byte, 1<<20); err == nil; {
			_, err = ballast.Write(block)
		}
		ballast.Close()
	}
	return func() { _ = os.Remove(path) }
}

// cable is the network between one minion and its masters.
type cable struct {
	port int

	mutex sync.Mutex
	// While it is cut, what is sent is lost without a word.
	cut  bool
	ends []net.Conn
}

func newCable(t *testing.T, masters []*master) *cable {
	made := &cable{port: storetest.FreePort(t)}
	for _, to := range masters {
		listener, err := net.Listen("tcp", fmt.Sprint(to.host, ":", made.port))
		storetest.Must(t, err)
		t.Cleanup(func() { listener.Close() })
		go made.serve(listener, fmt.Sprint(to.host, ":", to.port))
	}
	return made
}

func (c *cable) serve(listener net.Listener, master string) {
	for {
		near, err := listener.Accept()
		if err != nil {
			return
		}
		far, err := net.Dial("tcp", master)
		if err != nil {
			near.Close()
			continue
		}
		c.mutex.Lock()
		c.ends = append(c.ends, near, far)
		c.mutex.Unlock()
		go c.carry(near, far)
		go c.carry(far, near)
	}
}

func (c *cable) carry(to, from net.Conn) {
	defer to.Close()
	for buffer := make([]byte, 32<<10); ; {
		count, err := from.Read(buffer)
		if err != nil {
			return
		}
		c.mutex.Lock()
		var onward io.Writer = to
		if c.cut {
			onward = io.Discard
		}
		c.mutex.Unlock()
		_, _ = onward.Write(buffer[:count])
	}
}

// sever cuts the cable until the returned function is called, which resets the connections that lost data.
func (c *cable) sever() (mend func()) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.cut = true
	return func() {
		c.mutex.Lock()
		defer c.mutex.Unlock()
		for _, end := range c.ends {
			end.Close()
		}
		c.cut, c.ends = false, nil
	}
}
