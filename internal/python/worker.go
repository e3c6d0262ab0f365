// Package python is the one bridge to users' Python: custom modules, states, grains and runners, #!py files,
// and pyinfra deploys. It runs an embedded shim on the machine's python3, and only when one of those is used.
package python

import (
	"bufio"
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"brine/internal/call"
	"brine/internal/host/process"
	"brine/internal/lang/value"
)

//go:embed shim/boot.py shim/*/*.py shim/*/*/*.py shim/*/*/*/*.py
var shim embed.FS

// Handler answers one kind of request from Python. It may call into the worker again.
type Handler func(ctx context.Context, params *value.Dict) (value.Value, error)

// Worker is one Python process. Requests nest, as calls do, so one goroutine uses it at a time.
type Worker struct {
	requests io.WriteCloser
	replies  *bufio.Reader
	kill     context.CancelCauseFunc
	// ended is closed when the process has gone, and cause then says how.
	ended chan struct{}
	cause error
}

// Raised is an exception from the user's code.
type Raised struct {
	// Text is the traceback, less the shim's own frames.
	Text string
}

func (r *Raised) Error() string { return r.Text }

// Start starts the interpreter, which runs until Close or until a Call is cancelled.
func Start(ctx context.Context, env *call.Env, interpreter string) (*Worker, error) {
	if env.Inert {
		return nil, fmt.Errorf("the tree's Python %w", call.ErrInert)
	}
	boot, _ := shim.ReadFile("shim/boot.py")
	stdin, requests, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	replies, stdout := io.Pipe()
	ctx, kill := context.WithCancelCause(context.WithoutCancel(ctx))
	worker := &Worker{requests: requests, replies: bufio.NewReaderSize(replies, 64<<10), kill: kill, ended: make(chan struct{})}
	command := process.Command{Args: []string{interpreter, "-B", "-c", string(boot)}, Env: env.Environ.List(), Stdin: stdin, Stdout: stdout}
	go func() {
		defer kill(nil)
		output, err := env.Exec(ctx, command)
		worker.cause = describeEnd(output, err)
		close(worker.ended)
		_, _, _ = stdin.Close(), requests.Close(), stdout.Close()
	}()
	// A process that is killed may have a reply on its way that nobody will read.
	context.AfterFunc(ctx, func() { _ = replies.Close() })
	return worker, nil
}

func describeEnd(output process.Output, err error) error {
	const tail = 4000
	if err != nil {
		return fmt.Errorf("the tree needs Python: %w", err)
	}
	said := strings.TrimSpace(output.Stderr[max(0, len(output.Stderr)-tail):])
	if before, traceback, timedOut := strings.Cut(said, "Timeout ("); timedOut && (before == "" || strings.HasSuffix(before, "\n")) {
		return errors.New("the Python code ran past its time limit (" + traceback)
	}
	return fmt.Errorf("the Python process ended with status %d: %s", output.Code, cmp.Or(said, "it said nothing"))
}

// Close lets the process end by itself, so that programs which it started are left running.
func (w *Worker) Close() {
	_ = w.requests.Close()
}

// Alive reports whether the process is still there.
func (w *Worker) Alive() bool {
	select {
	case <-w.ended:
		return false
	default:
		return true
	}
}

// Request is a call of a function in the shim.
type Request struct {
	// Function is "module.name", under the package brine_shim.
	Function string
	Params   *value.Dict
	// Limit, if set, ends the process when it has run that long without asking Brine for anything.
	Limit time.Duration
	// Handlers answer what Python asks meanwhile.
	Handlers map[string]Handler
}

// Call runs a request to its end.
func (w *Worker) Call(ctx context.Context, request Request) (value.Value, error) {
	defer context.AfterFunc(ctx, func() { w.kill(context.Cause(ctx)) })()
	outgoing := value.DictOf("method", request.Function, "params", request.Params, "limit", request.Limit.Seconds())
	for {
		incoming, err := w.exchange(outgoing)
		if err != nil {
			return nil, cmp.Or(context.Cause(ctx), err)
		}
		if text, raised := incoming.Get("error"); raised {
			return nil, &Raised{value.Str(text)}
		}
		method, asks := incoming.At("method").(string)
		if !asks {
			return incoming.At("result"), nil
		}
		params, _ := incoming.At("params").(*value.Dict)
		result, err := answer(ctx, request.Handlers[method], method, params)
		outgoing = value.DictOf("result", result)
		if err != nil {
			outgoing = value.DictOf("error", err.Error())
		}
	}
}

func answer(ctx context.Context, handler Handler, method string, params *value.Dict) (value.Value, error) {
	switch {
	case handler != nil:
		return handler(ctx, params)
	case method == "source":
		return shimSource(value.Str(params.At("name"))), nil
	}
	return nil, fmt.Errorf("%q is not available here", method)
}

// shimSource returns a module of the shim and whether it is a package, or nil.
func shimSource(module string) value.Value {
	stem := "shim/" + strings.ReplaceAll(module, ".", "/")
	for _, path := range []string{stem + ".py", stem + "/__init__.py"} {
		if text, err := shim.ReadFile(path); err == nil {
			return value.NewList(string(text), strings.HasSuffix(path, "/__init__.py"))
		}
	}
	return nil
}

func (w *Worker) exchange(outgoing *value.Dict) (*value.Dict, error) {
	line, err := encode(outgoing)
	if err == nil {
		if _, err = w.requests.Write(line); err == nil {
			line, err = w.replies.ReadBytes('\n')
		}
		if err != nil {
			w.Close()
			<-w.ended
			return nil, w.cause
		}
		var incoming *value.Dict
		if incoming, err = decode(line); err == nil {
			return incoming, nil
		}
	}
	// The two sides no longer agree on whose turn it is.
	w.kill(err)
	<-w.ended
	return nil, fmt.Errorf("cannot pass data to or from Python: %w", err)
}
