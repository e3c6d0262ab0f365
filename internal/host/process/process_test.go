//go:build unix

package process

import (
	"errors"
	"os"
	"strings"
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

// Run returns only when the output is closed, so it would wait out a child that survived.
func TestTimeoutEndsTheGroupAndKeepsOutput(t *testing.T) {
	command := shell("echo early; (sleep 0.6; echo late) & wait")
	command.Timeout = 300 * time.Millisecond
	if got, err := Run(t.Context(), command); !errors.Is(err, ErrTimedOut) || strings.Contains(got.Stdout, "late") {
		t.Errorf("got %+v, %v", got, err)
	}
}
