// Package ops has pyinfra's operations and facts. Each says what it wants in terms of Brine's own states
// and functions, which the agent then runs on the host.
package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"

	"brine/internal/agentless/agent"
	"brine/internal/agentless/remote"
	"brine/internal/call"
	"brine/internal/job"
	"brine/internal/lang/value"
)

// Operation is the bound arguments of an operation. Package bind describes the tags.
type Operation interface {
	// Apply brings the host to the wanted state. In a dry Run, the Run's methods only predict.
	Apply(ctx context.Context, run *Run) error
}

// Fact is the bound arguments of a fact.
type Fact interface {
	Read(ctx context.Context, run *Run) (value.Value, error)
}

func declare[T any](catalog call.Catalog, names ...string) {
	for _, name := range names {
		catalog[name] = &call.Declaration{Name: name, Type: reflect.TypeFor[T]()}
	}
}

// Host is the machine that a Run works on.
type Host interface {
	// Agent returns the agent that has a privilege, and starts it if need be.
	Agent(ctx context.Context, as remote.Privilege) (*remote.Agent, error)
	// Offer lets the agent fetch a local file, and returns its salt:// address.
	Offer(path string) string
	// Render renders a Jinja template with the host's variables and the given ones.
	Render(ctx context.Context, name, text string, variables, options *value.Dict) (string, error)
	// Reconnect drops the connection and makes a new one.
	Reconnect(ctx context.Context) error
	// RemoteShell returns the host as rsync names it, and the ssh command that reaches it. Both are empty for this machine.
	RemoteShell() (destination string, command []string, err error)
}

// Globals are the arguments that every operation takes, less the leading "_".
type Globals struct {
	Sudo         bool   `salt:"sudo"`
	SudoUser     string `salt:"sudo_user"`
	SudoPassword string `salt:"sudo_password"`
	SudoLogin    bool   `salt:"use_sudo_login"`
	SudoKeepEnv  bool   `salt:"preserve_sudo_env"`
	SuUser       string `salt:"su_user"`
	SuLogin      bool   `salt:"use_su_login"`
	SuKeepEnv    bool   `salt:"preserve_su_env"`
	SuShell      string `salt:"su_shell"`
	Doas         bool   `salt:"doas"`
	DoasUser     string `salt:"doas_user"`

	Shell        string        `salt:"shell_executable" default:"sh"`
	Folder       string        `salt:"chdir"`
	Env          *value.Dict   `salt:"env"`
	Stdin        []string      `salt:"stdin"`
	Terminal     bool          `salt:"get_pty"`
	Timeout      time.Duration `salt:"timeout"`
	SuccessCodes []int         `salt:"success_exit_codes"`
	TempFolder   string        `salt:"temp_dir" default:"/tmp"`

	IgnoreErrors bool          `salt:"ignore_errors"`
	Continue     bool          `salt:"continue_on_error"`
	Retries      int           `salt:"retries"`
	RetryDelay   time.Duration `salt:"retry_delay" default:"5"`
	Serial       bool          `salt:"serial"`
	Parallel     int           `salt:"parallel"`
	RunOnce      bool          `salt:"run_once"`
}

func (g Globals) privilege() remote.Privilege {
	as := remote.Privilege{SuUser: g.SuUser, SuShell: g.SuShell, SuLogin: g.SuLogin, SuKeepEnv: g.SuKeepEnv, Doas: g.Doas, DoasUser: g.DoasUser}
	if g.Sudo {
		as.Sudo, as.SudoUser, as.SudoPassword, as.SudoLogin, as.SudoKeepEnv = true, g.SudoUser, g.SudoPassword, g.SudoLogin, g.SudoKeepEnv
	}
	return as
}

func (g Globals) surroundings() agent.Surroundings {
	in := agent.Surroundings{Timeout: g.Timeout, SuccessCodes: g.SuccessCodes}
	for name, text := range g.Env.All() {
		in.Env = append(in.Env, value.Str(name)+"="+value.Str(text))
	}
	return in
}

// ErrLost means that the host went away while it worked, so that what it did is unknown.
var ErrLost = errors.New("the connection was lost")

// Run is one operation or fact on one host, and what it has done so far.
type Run struct {
	Globals
	Host Host
	// Name is the operation's or the fact's, for a declaration that serves several.
	Name string
	Dry  bool

	Changed        bool
	Stdout, Stderr []string
	// Notes are the commands that ran and the differences that were found.
	Notes []string
	// Passed holds the failures that continue_on_error let pass.
	Passed error
}

func request[Reply any](ctx context.Context, run *Run, send func(*remote.Agent) (Reply, error)) (reply Reply, err error) {
	remote, err := run.Host.Agent(ctx, run.privilege())
	if err != nil {
		return reply, err
	}
	if reply, err = send(remote); remote.Lost(err) {
		err = ErrLost
	}
	return reply, err
}

// arguments makes a dict of names and values in turn, without the empty values.
func arguments(pairs []value.Value) *value.Dict {
	given := &value.Dict{}
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != nil && pairs[i+1] != "" {
			given.Set(pairs[i], pairs[i+1])
		}
	}
	return given
}

// state brings one of Brine's states about. pairs are its arguments; empty ones are left out.
func (r *Run) state(ctx context.Context, function, name string, pairs ...value.Value) error {
	module, function, _ := strings.Cut(function, ".")
	low := value.DictOf("state", module, "fun", function, "name", name)
	low.Update(arguments(pairs))
	result, err := request(ctx, r, func(to *remote.Agent) (*value.Dict, error) {
		return agent.Converge.Call(ctx, to.Link, agent.State{Low: low, Test: r.Dry, Surroundings: r.surroundings()})
	})
	if err != nil {
		return err
	}
	if result.At("result") == false {
		return errors.New(value.Str(result.At("comment")))
	}
	if changes, _ := result.At("changes").(*value.Dict); changes.Len() > 0 || result.At("result") == nil {
		r.noteChange(value.Str(cmp.Or(changes.At("diff"), result.At("comment"))))
	}
	return nil
}

func (r *Run) noteChange(note string) {
	r.Changed = true
	r.Notes = append(r.Notes, note)
}

// predict reports whether work would change anything, and changes nothing.
func (r *Run) predict(work func(dry *Run) error) (bool, error) {
	dry := &Run{Globals: r.Globals, Host: r.Host, Name: r.Name, Dry: true}
	err := work(dry)
	return dry.Changed, err
}

// query returns the value of an execution function that changes nothing.
func (r *Run) query(ctx context.Context, function string, args ...value.Value) (value.Value, error) {
	return r.ask(ctx, job.Call{Function: function, Args: args})
}

func (r *Run) ask(ctx context.Context, question job.Call) (value.Value, error) {
	returned, err := request(ctx, r, func(to *remote.Agent) (job.Return, error) {
		return agent.Run.Call(ctx, to.Link, agent.Task{Calls: job.Calls{question}, Surroundings: r.surroundings()})
	})
	if err != nil {
		return nil, err
	}
	result := returned.Result()
	if !result.Succeeded() {
		return nil, errors.New(strings.TrimPrefix(value.Str(result.Value), "ERROR: "))
	}
	return result.Value, nil
}

// change runs an execution function that counts as a change.
func (r *Run) change(ctx context.Context, function string, args ...value.Value) error {
	r.noteChange(function)
	if r.Dry {
		return nil
	}
	_, err := r.query(ctx, function, args...)
	return err
}

// Probe runs a shell line that changes nothing. Its exit code is the caller's to judge.
func (r *Run) Probe(ctx context.Context, line string) (agent.Output, error) {
	script := agent.Script{Args: []string{r.Shell, "-c", line}, Folder: r.Folder, Surroundings: r.surroundings()}
	for _, input := range r.Stdin {
		script.Stdin += strings.TrimSuffix(input, "\n") + "\n"
	}
	if r.Terminal {
		script.Args = []string{"script", "-qec", shellquote.Join(script.Args...), "/dev/null"}
	}
	return request(ctx, r, func(to *remote.Agent) (agent.Output, error) { return agent.Shell.Call(ctx, to.Link, script) })
}

// holds reports whether a program exits with 0.
func (r *Run) holds(ctx context.Context, args ...string) (bool, error) {
	output, err := r.Probe(ctx, shellquote.Join(args...))
	return err == nil && output.Code == 0, err
}

// Read returns the lines that a shell line prints. It must succeed.
func (r *Run) Read(ctx context.Context, line string) ([]string, error) {
	output, err := r.Probe(ctx, line)
	return lines(output.Stdout), cmp.Or(err, r.judge(output))
}

// Command runs a shell line that counts as a change. shown is the line without its secrets.
func (r *Run) Command(ctx context.Context, line, shown string) error {
	r.noteChange("$ " + shown)
	if r.Dry {
		return nil
	}
	output, err := r.Probe(ctx, line)
	if err != nil {
		return err
	}
	r.Stdout, r.Stderr = append(r.Stdout, lines(output.Stdout)...), append(r.Stderr, lines(output.Stderr)...)
	if err = r.judge(output); err != nil && r.Continue {
		r.Passed = errors.Join(r.Passed, err)
		return nil
	}
	return err
}

// program runs a program that counts as a change.
func (r *Run) program(ctx context.Context, args ...string) error {
	line := shellquote.Join(slices.DeleteFunc(args, func(arg string) bool { return arg == "" })...)
	return r.Command(ctx, line, line)
}

// exitError is a command's failure.
type exitError struct{ agent.Output }

func (e exitError) Error() string {
	said := strings.TrimSpace(e.Stdout + "\n" + e.Stderr)
	return strings.TrimSuffix(fmt.Sprintf("the command exited with %d: %s", e.Code, said), ": ")
}

func (r *Run) judge(output agent.Output) error {
	if call.Accepts(r.SuccessCodes, output.Code) {
		return nil
	}
	return exitError{output}
}

// absolute resolves a path on the host, where states take only absolute ones.
func (r *Run) absolute(ctx context.Context, name string) (string, error) {
	if path.IsAbs(name) {
		return path.Clean(name), nil
	}
	if path.IsAbs(r.Folder) {
		return path.Join(r.Folder, name), nil
	}
	return request(ctx, r, func(to *remote.Agent) (string, error) { return path.Join(to.Folder, r.Folder, name), nil })
}

// inOrder runs the steps until one fails. A nil step is one that does not apply.
func inOrder(steps ...func() error) error {
	for _, step := range steps {
		if step != nil {
			if err := step(); err != nil {
				return err
			}
		}
	}
	return nil
}

func when(condition bool, step func() error) func() error {
	if condition {
		return step
	}
	return nil
}

// flag returns a command's option if it is wanted, and otherwise "", which program leaves out.
func flag(wanted bool, option string) string {
	if wanted {
		return option
	}
	return ""
}

func lines(text string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(strings.ReplaceAll(text, "\r\n", "\n"), "\n"), "\n")
}
