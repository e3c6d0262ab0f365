//go:build linux

// Package wine runs Windows programs, Brine among them, in a private Wine prefix.
//
// Making a prefix is slow, so the tests of a package share one:
//
//	var shared wine.Shared
//
//	func TestMain(m *testing.M) { shared.Main(m) }
//
//	func TestPing(t *testing.T) { shared.Prefix(t).Brine(t, "call", "--local", "test.ping") }
package wine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"
)

// BrineExe is where the prefix has Brine.
const BrineExe = `C:\Program Files\Brine\brine.exe`

// patience is how long one program may run.
const patience = 3 * time.Minute

// Shared makes one prefix, when a test first asks for it. The zero Shared is ready.
type Shared struct {
	once   sync.Once
	prefix *Prefix
	err    error
}

// Main runs the tests, and then removes the prefix and ends what still runs in it.
func (s *Shared) Main(m *testing.M) {
	m.Run()
	if s.prefix != nil {
		s.prefix.remove()
	}
}

// Prefix returns the prefix. Without Wine it skips the test, or fails it in CI.
func (s *Shared) Prefix(t testing.TB) *Prefix {
	t.Helper()
	Need(t, "wine", "wineserver", "x86_64-w64-mingw32-ld")
	s.once.Do(s.make)
	if s.err != nil {
		t.Fatal(s.err)
	}
	return s.prefix
}

func (s *Shared) make() {
	var folder string
	if folder, s.err = os.MkdirTemp("", "brine-wine-"); s.err == nil {
		s.prefix = &Prefix{folder}
		s.err = s.prefix.make()
	}
}

// Need skips a test if a program is not on PATH, or fails it in CI.
func Need(t testing.TB, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil && os.Getenv("CI") != "" {
			t.Fatal("this test needs " + program)
		} else if err != nil {
			t.Skip("this test needs " + program)
		}
	}
}

// Prefix is one Windows machine: a drive C:, a registry and a wineserver.
type Prefix struct {
	folder string
}

func (p *Prefix) make() error {
	built := make(chan error)
	program := filepath.Join(p.folder, "brine.exe")
	go func() { built <- build("brine/cmd/brine", program) }()
	if err := errors.Join(p.boot(), <-built); err != nil {
		return err
	}
	return errors.Join(os.MkdirAll(filepath.Dir(p.Path(BrineExe)), 0o755), os.Rename(program, p.Path(BrineExe)))
}

func (p *Prefix) boot() error {
	// Go's runtime needs ProcessPrng, which Wine 8 has only under its older name.
	exports := filepath.Join(p.folder, "bcryptprimitives.def")
	if err := os.WriteFile(exports, []byte("LIBRARY bcryptprimitives\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n"), 0o644); err != nil {
		return err
	}
	for _, args := range [][]string{
		{"wine", "wineboot", "--init"},
		{"wine", "winecfg", "-v", "win10"},
		// The service manager of the first boot forgets each service that it is given.
		{"wineserver", "--kill"},
		{"wineserver", "--wait"},
		{"wineserver", "--persistent=120"},
		{"wine", "cmd", "/c", "ver"},
		{"x86_64-w64-mingw32-ld", "-m", "i386pep", "--shared", "--entry=0", "-o", p.Path(`C:\windows\system32\bcryptprimitives.dll`), exports},
	} {
		result, err := p.run(context.Background(), args)
		if err != nil || result.Code != 0 {
			return fmt.Errorf("%s: %w", args, errors.Join(err, errors.New(result.Stderr)))
		}
	}
	return nil
}

func (p *Prefix) remove() {
	// These reach only the server of this prefix.
	_, _ = p.run(context.Background(), []string{"wineserver", "--kill"})
	_, _ = p.run(context.Background(), []string{"wineserver", "--wait"})
	_ = os.RemoveAll(p.folder)
}

func build(pkg, program string) error {
	command := exec.Command("go", "build", "-ldflags=-s -w", "-o", program, pkg)
	command.Env = append(os.Environ(), "GOOS=windows", "GOARCH="+runtime.GOARCH, "CGO_ENABLED=0")
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("cannot build %s: %w\n%s", pkg, err, output)
	}
	return nil
}

// Build compiles a Go package, such as ./testdata/installer, to a Windows path in the prefix.
func (p *Prefix) Build(t testing.TB, pkg, program string) {
	t.Helper()
	if err := build(pkg, p.Path(program)); err != nil {
		t.Fatal(err)
	}
}

// Path returns where a path on drive C: is on this machine. Case matters here.
func (p *Prefix) Path(onC string) string {
	return filepath.Join(p.folder, "drive_c", strings.ReplaceAll(onC[len("C:"):], `\`, "/"))
}

// Write makes a file on drive C:, with its folders.
func (p *Prefix) Write(t testing.TB, onC, content string) {
	t.Helper()
	path := p.Path(onC)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)); err != nil {
		t.Fatal(err)
	}
}

// Environ returns the variables that make `wine` use this prefix. They turn off Mono and Gecko, which it would download.
func (p *Prefix) Environ() []string {
	return []string{
		"WINEPREFIX=" + p.folder, "WINEDEBUG=-all", "WINEDLLOVERRIDES=mscoree,mshtml,winemenubuilder.exe=",
		"HOME=" + p.folder, "TMPDIR=" + p.folder, "DISPLAY=", "LC_ALL=C.UTF-8",
	}
}

// Result is what a program did. Wine passes on only the low 8 bits of an exit code.
type Result struct {
	Code           int
	Stdout, Stderr string
}

// Run runs a Windows program to its end.
func (p *Prefix) Run(t testing.TB, args ...string) Result {
	t.Helper()
	result, err := p.run(t.Context(), append([]string{"wine"}, args...))
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", args, err, result.Stdout, result.Stderr)
	}
	return result
}

// Brine runs brine.exe to its end.
func (p *Prefix) Brine(t testing.TB, args ...string) Result {
	t.Helper()
	return p.Run(t, append([]string{BrineExe}, args...)...)
}

// run collects the output in files, since Wine's own services would hold pipes open.
func (p *Prefix) run(ctx context.Context, args []string) (Result, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	stdout, outErr := os.CreateTemp(p.folder, "stdout-")
	stderr, errErr := os.CreateTemp(p.folder, "stderr-")
	defer func() { _, _ = stdout.Close(), stderr.Close() }()
	if err := errors.Join(outErr, errErr); err != nil {
		return Result{}, err
	}
	command := exec.CommandContext(ctx, args[0], args[1:]...)
	command.Dir, command.Env, command.Stdout, command.Stderr = p.folder, append(os.Environ(), p.Environ()...), stdout, stderr
	if err := command.Run(); command.ProcessState == nil {
		return Result{}, err
	}
	printed, outErr := os.ReadFile(stdout.Name())
	complained, errErr := os.ReadFile(stderr.Name())
	return Result{command.ProcessState.ExitCode(), string(printed), string(complained)}, errors.Join(ctx.Err(), outErr, errErr)
}
