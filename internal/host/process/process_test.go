//go:build unix

package process

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

func shell(script string) Command {
	return Command{Args: []string{"sh", "-c", script}, Env: os.Environ()}
}

func TestRun(t *testing.T) {
	command := shell("cat; umask >&2; exit 3")
	command.Stdin, command.Umask = strings.NewReader("in"), new(0o027)
	if got, err := Run(t.Context(), command); err != nil || got.Stdout != "in" || got.Stderr != "0027\n" || got.Code != 3 {
		t.Errorf("got %+v, %v", got, err)
	}
	if got, _ := Run(t.Context(), shell("kill -TERM $$")); got.Code != -15 {
		t.Errorf("got %+v", got)
	}
}

func TestATimeoutIsAnError(t *testing.T) {
	command := shell("sleep 600")
	command.Timeout = time.Millisecond
	if got, err := Run(t.Context(), command); !errors.Is(err, ErrTimedOut) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestCancellingEndsTheGroupAndKeepsOutput(t *testing.T) {
	fifo := filepath.Join(t.TempDir(), "fifo")
	if err := syscall.Mkfifo(fifo, 0o600); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	closed := make(chan error, 1)
	go func() {
		// The pipe opens once the shell's child runs, and ends when that child does.
		pipe, err := os.Open(fifo)
		cancel()
		if err == nil {
			defer pipe.Close()
			_, err = io.ReadAll(pipe)
		}
		closed <- err
	}()
	if got, err := Run(ctx, shell("echo early; sleep 600 >"+fifo+" & wait")); !errors.Is(err, context.Canceled) || got.Stdout != "early\n" {
		t.Errorf("got %+v, %v", got, err)
	}
	select {
	case err := <-closed:
		if err != nil {
			t.Error(err)
		}
	case <-time.After(time.Minute):
		t.Error("the shell's child has survived")
	}
}
