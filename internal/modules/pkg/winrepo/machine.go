package winrepo

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"brine/internal/call"
	"brine/internal/host/process"
	"brine/internal/lang/value"
	"brine/internal/modules/reboot"
)

// machine is all that needs Windows.
type machine interface {
	products() ([]product, error)
	// inspectMSI returns the product that a package file holds.
	inspectMSI(path string) (product, error)
	run(ctx context.Context, run invocation) (process.Output, error)
}

type thisMachine struct{ env *call.Env }

func (thisMachine) products() ([]product, error) { return registeredProducts() }

// run goes through cmd.exe, because definitions rely on it for %VARIABLES%, && and batch files.
func (m thisMachine) run(ctx context.Context, run invocation) (process.Output, error) {
	shell, _ := m.env.Environ.Lookup("ComSpec")
	shell = cmp.Or(shell, "cmd.exe")
	return m.env.Exec(ctx, process.Command{
		Args: []string{shell}, Line: `"` + shell + `" /d /s /c "` + run.line + `"`,
		Dir: run.folder, Env: m.env.Environ.List(), MergeStderr: true,
	})
}

// invocation is one run of an installer or an uninstaller.
type invocation struct {
	line, folder string
}

// newInvocation runs a file, or gives it to msiexec after a verb. The flags are as a definition wrote them.
func newInvocation(msiexec value.Value, verb, file string, flags ...string) invocation {
	parts := []string{`"` + file + `"`}
	if value.Truthy(msiexec) {
		program, _ := msiexec.(string)
		if _, err := os.Stat(program); err != nil {
			program = "msiexec"
		}
		parts = []string{`"` + program + `"`, verb, parts[0]}
	}
	for _, flag := range flags {
		// A block of YAML ends in a line break, at which cmd.exe would stop reading.
		if flag = strings.TrimSpace(strings.NewReplacer("\r", "", "\n", " ").Replace(flag)); flag != "" {
			parts = append(parts, flag)
		}
	}
	return invocation{line: strings.Join(parts, " ")}
}

// beside makes the invocation start in a file's folder, unless that is a share, where cmd.exe cannot.
func (i invocation) beside(file string) invocation {
	if filepath.IsAbs(file) && !strings.HasPrefix(file, `\\`) {
		i.folder = filepath.Dir(file)
	}
	return i
}

// The exit codes of Windows Installer, which other installers use too.
const (
	codeNotInstalled = 1605
	codeUninstalled  = 1614
	codeBusy         = 1618
)

const (
	busyPatience = 10 * time.Minute
	busyPause    = 2 * time.Second
)

// execute runs an invocation, and again for as long as another installation is in the way.
func (r *Repo) execute(ctx context.Context, run invocation) (process.Output, error) {
	for deadline, delay := time.Now().Add(busyPatience), busyPause; ; delay = min(2*delay, time.Minute) {
		output, err := r.machine.run(ctx, run)
		if err != nil || output.Code != codeBusy || time.Now().After(deadline) {
			return output, err
		}
		r.env.Log.Info("waiting for another installation to end")
		if err := pause(ctx, delay); err != nil {
			return output, fmt.Errorf("while waiting for another installation: %w", err)
		}
	}
}

func pause(ctx context.Context, delay time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(delay):
		return nil
	}
}

// conclude returns what an exit code says of a reboot, or an error if it is a failure.
func (r *Repo) conclude(output process.Output, options Options) (string, error) {
	status := reboot.Asked(output.Code)
	if status != "" && options.NoteReboot {
		reboot.Note(r.env)
	}
	if status != "" || output.Code == 0 {
		return status, nil
	}
	const most = 2000
	said := strings.TrimSpace(output.Stdout)
	said = strings.ToValidUTF8(said[max(0, len(said)-most):], "")
	return "", fmt.Errorf("exited with %d: %s", output.Code, cmp.Or(said, meaning(output.Code)))
}

func meaning(code int) string {
	return cmp.Or(map[int]string{
		1602: "it was cancelled", 1603: "a fatal error; the flag /l*v FILE makes msiexec write a log",
		codeNotInstalled: "the product is not installed", codeBusy: "another installation is still running",
		1619: "the package cannot be opened", 1620: "the package is not valid", 1625: "a system policy forbids it",
		1633: "the package is for another platform", 1638: "another version is installed", 1639: "the command line is not valid",
	}[code], "no output")
}

// expand replaces each %VARIABLE% that is set, as cmd.exe does.
func expand(text string, lookUp func(string) (string, bool)) string {
	var expanded strings.Builder
	for {
		before, rest, _ := strings.Cut(text, "%")
		name, after, closed := strings.Cut(rest, "%")
		if !closed {
			return expanded.String() + text
		}
		if held, ok := lookUp(name); ok && name != "" {
			expanded.WriteString(before + held)
			text = after
		} else {
			expanded.WriteString(before + "%")
			text = rest
		}
	}
}
