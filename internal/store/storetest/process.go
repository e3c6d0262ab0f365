// Package storetest starts real database servers, and other daemons, for tests.
package storetest

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"brine/internal/host/process"
)

// Lacking skips a test that cannot run on this machine, or fails it in CI.
func Lacking(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatal("this test needs " + what)
	}
	t.Skip("this test needs " + what)
}

// Must fails the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually waits until done gives no error.
func Eventually(t testing.TB, patience time.Duration, done func() error) {
	t.Helper()
	for start := time.Now(); ; time.Sleep(20 * time.Millisecond) {
		if err := done(); err == nil {
			return
		} else if time.Since(start) > patience {
			t.Fatalf("after %s: %v", patience, err)
		}
	}
}

// Folder returns a temporary folder that other users can enter.
func Folder(t testing.TB) string {
	folder := t.TempDir()
	Must(t, os.Chmod(filepath.Dir(folder), 0o755))
	return folder
}

// FreePort returns a loopback port that is the test's own, even while its server is down: it is below the range
// that outgoing connections use, and the UDP port of that number is held, which keeps other tests off it.
func FreePort(t testing.TB) int {
	for {
		port := 10000 + rand.N(20000)
		address := fmt.Sprint("127.0.0.1:", port)
		held, err := net.ListenPacket("udp", address)
		if err != nil {
			continue
		}
		t.Cleanup(func() { held.Close() })
		if listener, err := net.Listen("tcp", address); err == nil {
			listener.Close()
			return port
		}
	}
}

// Process is a daemon that a test can kill, freeze and start again. It ends with the test.
type Process struct {
	Args, Env []string
	// Log takes its output.
	Log  string
	user int // 0 for this process's own

	mutex  sync.Mutex
	child  *os.Process
	exited chan struct{}
}

// Start starts a process that logs to a temporary file.
func Start(t testing.TB, process *Process) *Process {
	process.Log = filepath.Join(t.TempDir(), "log")
	Must(t, process.Revive())
	t.Cleanup(func() {
		process.Kill()
		if t.Failed() {
			logged, _ := os.ReadFile(process.Log)
			t.Logf("the end of the log of %v:\n%s", process.Args, logged[max(0, len(logged)-1500):])
		}
	})
	return process
}

// Revive starts the process unless it is running.
func (p *Process) Revive() error {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.running() {
		return nil
	}
	log, err := os.OpenFile(p.Log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	command := exec.Command(p.Args[0], p.Args[1:]...)
	command.Stdout = log
	command.Stderr = log
	command.Dir = "/"
	command.Env = append(os.Environ(), p.Env...)
	command.SysProcAttr = runAs(p.user)
	if err := command.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	p.child, p.exited = command.Process, exited
	go func() {
		_ = command.Wait()
		close(exited)
	}()
	return nil
}

func (p *Process) running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return p.child != nil
	}
}

// PID is the id of the running process.
func (p *Process) PID() int {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.child.Pid
}

// Signal signals the process and, for a server that is several processes, its children.
func (p *Process) Signal(signal syscall.Signal) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if !p.running() {
		return
	}
	if strings.HasSuffix(p.Args[0], "postgres") {
		_ = p.child.Signal(Freeze) // So that it neither starts nor reaps any meanwhile.
		children, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/children", p.child.Pid))
		for child := range strings.FieldsSeq(string(children)) {
			if pid, err := strconv.Atoi(child); err == nil {
				_, _ = process.Signal(pid, signal)
			}
		}
	}
	_ = p.child.Signal(signal)
}

// Wait waits until the process has ended.
func (p *Process) Wait() {
	p.mutex.Lock()
	exited := p.exited
	p.mutex.Unlock()
	<-exited
}

// Kill ends the process as a crash would.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	p.Wait()
}
