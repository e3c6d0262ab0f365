package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"golang.org/x/term"
)

var errInterrupted = errors.New("interrupted")

// prompter puts questions to the user, one at a time.
type prompter struct {
	turn   sync.Mutex
	input  *bufio.Reader
	stderr io.Writer
}

func (a *App) prompter() *prompter {
	return &prompter{input: bufio.NewReader(a.Stdin), stderr: a.Stderr}
}

// ask returns a line of standard input or, for a secret, of the terminal. The end of the input is an error.
func (p *prompter) ask(ctx context.Context, prompt string, secret bool) (string, error) {
	p.turn.Lock()
	defer p.turn.Unlock()
	if ctx.Err() != nil {
		return "", errInterrupted
	}
	if secret {
		return askSecret(ctx, prompt)
	}
	fmt.Fprint(p.stderr, prompt)
	return unlessInterrupted(ctx, func() (string, error) {
		line, _ := p.input.ReadString('\n')
		if line == "" {
			return "", errors.New("there was no answer")
		}
		return strings.TrimRight(line, "\r\n"), nil
	})
}

func askSecret(ctx context.Context, prompt string) (string, error) {
	terminal, err := os.OpenFile("/dev/tty", os.O_RDWR, 0)
	if err != nil {
		return "", errors.New("there is no terminal to ask for a password on")
	}
	defer terminal.Close()
	descriptor := int(terminal.Fd())
	// An interrupted read would leave the echo off.
	if before, err := term.GetState(descriptor); err == nil {
		defer term.Restore(descriptor, before) //nolint:errcheck // The terminal may have gone.
	}
	fmt.Fprint(terminal, prompt)
	defer fmt.Fprintln(terminal)
	return unlessInterrupted(ctx, func() (string, error) {
		secret, err := term.ReadPassword(descriptor)
		return string(secret), err
	})
}

// unlessInterrupted waits for a read that cannot be cancelled.
func unlessInterrupted(ctx context.Context, read func() (string, error)) (string, error) {
	var text string
	done := make(chan error, 1)
	go func() {
		var err error
		text, err = read()
		done <- err
	}()
	select {
	case <-ctx.Done():
		return "", errInterrupted
	case err := <-done:
		return text, err
	}
}
