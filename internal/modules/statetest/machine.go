// Package statetest tests states. It holds every convergent state to three rules: the plan writes
// nothing, the action does what was planned, and the next plan is empty.
package statetest

import (
	"io/fs"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"brine/internal/call"
	"brine/internal/compile/pillar"
	"brine/internal/compile/roots"
	"brine/internal/compile/sls"
	"brine/internal/config"
	"brine/internal/engine"
	"brine/internal/host/safefile"
	"brine/internal/lang/value"
	"brine/internal/lang/yaml"
)

// Machine is a masterless minion whose settings, cache and file roots are in temporary folders.
type Machine struct {
	*call.Machine
	// Dir is an empty folder to manage, and Tree is the root of salt://. Scripts and arguments know them as $T and $TREE.
	Dir, Tree string

	t *testing.T
}

// New returns a Machine that has a registry's functions.
func New(t *testing.T, registry *call.Registry) *Machine {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	m := &Machine{Dir: filepath.Join(root, "t"), Tree: filepath.Join(root, "tree"), t: t}
	settings := filepath.Join(root, "etc")
	for _, folder := range []string{m.Dir, m.Tree, settings} {
		must(t, os.Mkdir(folder, 0o755))
	}
	m.Machine, err = call.NewMachine(config.New(settings, config.Minion, value.DictOf(
		"root_dir", root, "file_client", "local",
		"file_roots", value.DictOf("base", value.NewList(m.Tree)), "pillar_roots", value.DictOf("base", value.NewList(filepath.Join(root, "pillar"))),
	)), registry, slog.New(slog.DiscardHandler))
	must(t, err)
	return m
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Env returns the context of a new job.
func (m *Machine) Env() *call.Env {
	m.t.Helper()
	grains, err := m.NewGrains("box")
	must(m.t, err)
	files, err := roots.New(m.Config, "file_roots")
	must(m.t, err)
	pillars, err := pillar.New(m.Config)
	must(m.t, err)
	return m.NewEnv(call.Job{ID: "box", Files: files, Pillars: pillars, GrainSource: grains})
}

// Shell runs a script with `sh -e` in Dir, and returns what it printed. The script must succeed.
func (m *Machine) Shell(script string) string {
	m.t.Helper()
	command := exec.CommandContext(m.t.Context(), "sh", "-ec", script)
	command.Dir, command.Env = m.Dir, append(m.Environ.List(), "T="+m.Dir, "TREE="+m.Tree)
	output, err := command.CombinedOutput()
	if err != nil {
		m.t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return string(output)
}

// Args reads arguments from YAML.
func (m *Machine) Args(text string) *value.Dict {
	m.t.Helper()
	args, err := yaml.Load(text, nil)
	must(m.t, err)
	return m.expand(args.(*value.Dict))
}

func (m *Machine) expand(args *value.Dict) *value.Dict {
	return call.MaskValue(args, strings.NewReplacer("$TREE", m.Tree, "$T", m.Dir).Replace).(*value.Dict)
}

// Plan plans a state, such as "file.managed", in a job of its own.
func (m *Machine) Plan(state string, args *value.Dict, test bool) (call.Plan, error) {
	m.t.Helper()
	module, function, _ := strings.Cut(state, ".")
	low := value.DictOf("state", module, "fun", function)
	low.Update(args.Clone())
	step, err := sls.FromLow(low)
	must(m.t, err)
	env := m.Env()
	env.Step, env.Test = &step.Step, test
	bound, err := engine.Bind(m.t.Context(), env, step)
	if err != nil {
		return call.Plan{}, err
	}
	return bound.Plan(m.t.Context(), env)
}

// Apply plans a state whose arguments are given as YAML, and carries it out.
func (m *Machine) Apply(state, args string) (call.Report, error) {
	m.t.Helper()
	plan, err := m.Plan(state, m.Args(args), false)
	if err != nil {
		return call.Report{}, err
	}
	return call.Execute(m.t.Context(), plan)
}

// snapshot describes everything at or below some paths. Any write shows in a file's time of change.
func snapshot(paths []string) map[string]safefile.Info {
	found := map[string]safefile.Info{}
	for _, top := range paths {
		_ = filepath.WalkDir(top, func(path string, _ fs.DirEntry, _ error) error {
			info := safefile.Lstat(path)
			info.Accessed = info.Modified
			if info.IsDir() {
				// An overlay numbers a folder anew whenever it has dropped out of the kernel's cache.
				info.Inode = 0
			}
			found[path] = info
			return nil
		})
	}
	return found
}

// Need skips a test for want of something. Under CI, where nothing may be missing, it fails it.
func Need(t *testing.T, have bool, what string) {
	t.Helper()
	switch {
	case have:
	case os.Getenv("CI") != "":
		t.Fatal("this test needs " + what)
	default:
		t.Skip("this test needs " + what)
	}
}

const insideVariable = "BRINE_TEST_THROWAWAY"

// InThrowaway reports whether the test is running in a disposable copy of the machine, where it may
// change anything. If it is not, it runs the test again in one, and the caller must return.
func InThrowaway(t *testing.T) bool {
	t.Helper()
	if os.Getenv(insideVariable) != "" {
		return true
	}
	Need(t, os.Geteuid() == 0, "root, to make a disposable copy of the machine")
	program, err := os.Executable()
	must(t, err)
	only := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
	command := exec.CommandContext(t.Context(), filepath.Join(projectRoot(t), "test/tools/throwaway"), program, "-test.v", "-test.run="+only)
	command.Env = append(os.Environ(), insideVariable+"=1")
	output, err := command.CombinedOutput()
	switch text := string(output); {
	case err == nil && strings.Contains(text, "--- SKIP: "+t.Name()):
		t.Skip(text)
	case err != nil || !strings.Contains(text, "--- PASS: "+t.Name()):
		t.Fatalf("in a disposable copy of the machine: %v\n%s", err, output)
	}
	return false
}

func projectRoot(t *testing.T) string {
	folder, err := os.Getwd()
	must(t, err)
	for !safefile.Stat(filepath.Join(folder, "go.mod")).Exists() && folder != "/" {
		folder = filepath.Dir(folder)
	}
	return folder
}
