package remote

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/kballard/go-shellquote"

	"brine/internal/agentless/agent"
	"brine/internal/fleet/bus"
	"brine/internal/fleet/wire"
)

// Machine is one machine on which agents are started.
type Machine struct {
	Transport Transport
	Binaries  *Binaries
	// Folder is where Brine is kept there. By default it is /var/tmp/.brine-UID.
	Folder string

	platform string
}

// Agent is a running agent.
type Agent struct {
	*bus.Link
	agent.Place
	process *Process
	stderr  *errorOutput
}

// The script checks that nobody else could have put a file in the folder, before it runs or writes one there.
// It may be read by all, so that the user whom sudo makes can run the binary. It is one line, for login shells such as csh.
const enterFolder = `umask 022; d=%s; [ -d "$d" ] || mkdir -p "$d" || exit; ` +
	`if [ -h "$d" ] || [ ! -O "$d" ] || [ -n "$(find "$d" -prune \( -perm -020 -o -perm -002 \))" ]; then ` +
	`echo "$d must be a folder that only $(id -un) owns and can write to" >&2; exit 1; fi; `

const lacking = "brine-agent: lacking for "

func (m *Machine) script(rest string) string {
	folder := `"/var/tmp/.brine-$(id -u)"`
	if m.Folder != "" {
		folder = shellquote.Join(m.Folder)
	}
	return `u=$(umask); ` + fmt.Sprintf(enterFolder, folder) + rest
}

// Start starts an agent, after uploading Brine if the machine lacks this build. handler answers the agent's requests.
func (m *Machine) Start(ctx context.Context, as Privilege, settings agent.Settings, handler bus.Handler) (*Agent, error) {
	if local, ok := m.Transport.(Local); ok && local.Prefix == nil && as == (Privilege{}) {
		self, err := os.Executable()
		if err != nil {
			return nil, err
		}
		started, _, err := m.launch(ctx, "exec "+shellquote.Join(self, "agent"), as, settings, handler)
		return started, err
	}
	for uploaded := false; ; {
		build, err := m.Binaries.find(cmp.Or(m.platform, ownPlatform))
		if err != nil {
			return nil, err
		}
		start := as.Wrap(`"$d"/`+build.name+` agent "$d"`, `"exec '$d/`+build.name+`' agent '$d'"`)
		command := m.script(fmt.Sprintf("case $(uname -sm) in %s) [ -x \"$d\"/%s ] && { umask $u; exec %s; } ;; esac; echo \"%s$(uname -sm)\"",
			unames(cmp.Or(m.platform, ownPlatform)), build.name, start, lacking))
		started, uname, err := m.launch(ctx, command, as, settings, handler)
		switch platform := platformOf(uname); {
		case uname == "":
			return started, err
		case uploaded:
			return nil, errors.New("the uploaded program cannot be run; is its folder mounted noexec? Choose another with thin_dir")
		case platform != ownPlatform && m.platform == "":
			m.platform = platform
		default:
			if err := m.upload(ctx, build); err != nil {
				return nil, err
			}
			uploaded = true
		}
	}
}

func (m *Machine) upload(ctx context.Context, build binary) error {
	file, err := os.Open(build.path)
	if err != nil {
		return err
	}
	defer file.Close()
	output, err := Run(ctx, m.Transport, m.script(
		`t="$d/brine-upload.$$"; trap 'rm -f "$t"' EXIT; cat >"$t" && chmod 755 "$t" && "$t" agent --install `+build.name), file)
	if err == nil && output.Code != 0 {
		err = errors.New(cmp.Or(strings.TrimSpace(output.Stderr), fmt.Sprint("exit status ", output.Code)))
	}
	if err != nil {
		return fmt.Errorf("cannot upload Brine (thin_dir chooses where): %w", err)
	}
	return nil
}

// launch runs a command that becomes an agent, or else says for which `uname -sm` it lacks a binary.
func (m *Machine) launch(ctx context.Context, command string, as Privilege, settings agent.Settings, handler bus.Handler) (*Agent, string, error) {
	const maxNoise = 64 << 10
	input := make(chan io.WriteCloser, 1)
	stderr := &errorOutput{limit: maxNoise, answer: passwordOnce(as.SudoPassword, input)}
	process, err := m.Transport.Start(ctx, command, stderr)
	if err != nil {
		return nil, "", err
	}
	input <- process.Stdin
	started := &Agent{process: process, stderr: stderr}
	defer context.AfterFunc(ctx, func() { _ = process.Stdin.Close() })()
	stdout := bufio.NewReader(process.Stdout)
	for noise := 0; ; {
		line, err := stdout.ReadSlice('\n')
		if uname, ok := strings.CutPrefix(strings.TrimSpace(string(line)), lacking); ok {
			started.Close()
			return nil, uname, nil
		}
		if string(line) == agent.Ready+"\n" {
			break
		}
		if noise += len(line); noise > maxNoise || err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return nil, "", fmt.Errorf("cannot start Brine there: %w", started.failure(errors.New("the command ended")))
		}
	}
	stderr.mutex.Lock()
	stderr.answer = nil
	stderr.mutex.Unlock()
	started.Link = bus.Stream(stdout, process.Stdin, wire.MaxBody, handler)
	if started.Place, err = agent.Setup.Call(ctx, started.Link, settings); err != nil {
		return nil, "", fmt.Errorf("cannot start Brine there: %w", started.failure(err))
	}
	return started, "", nil
}

// failure ends the process, and prefers what it said to err.
func (a *Agent) failure(err error) error {
	_ = a.process.Stdin.Close()
	go io.Copy(io.Discard, a.process.Stdout) //nolint:errcheck // Only so that it cannot block.
	_, waitErr := a.process.Wait()
	if said := strings.TrimSpace(a.stderr.String()); said != "" {
		return errors.New(said)
	}
	return cmp.Or(waitErr, err)
}

// Lost reports whether an error from a request means that the agent has gone, so that its outcome is unknown.
func (a *Agent) Lost(err error) bool {
	return err != nil && a.Context().Err() != nil
}

// Said returns what the agent has logged.
func (a *Agent) Said() string {
	return a.stderr.String()
}

// Close ends the agent, which ends whatever it is running.
func (a *Agent) Close() {
	if a.Link != nil {
		a.Link.Close()
	}
	_ = a.process.Stdin.Close()
	go a.process.Wait() //nolint:errcheck // Only reaps.
}
